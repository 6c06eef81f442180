"""The CLAIS paper's augmentation-invariance test (section 4.2).

A query is the odd points of a damaged track. Its twin, the even points of the same track, is hidden once
among clean tracks and once among damaged ones, and the query's rank is the mean of the twin's two ranks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from model.arrays import Floats, Ints
from model.deadline import Deadline
from model.distance.corpus import Corpus
from model.distance.measures import GeometricMeasure
from model.distance.nearest import nearest
from model.encoder.augmentation import Damage, augment
from model.encoder.encoder import Encoder
from model.encoder.region import INVALID, Region
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Points

Search = Callable[[Points, int], Ints]
"""A query and k, to the indices of its k nearest tracks in order."""
SearchMethod = Callable[[Sequence[Points]], Search]
"""Tracks, to a search among them."""


class Figures(NamedTuple):
    """Equations 11 to 13. Ranks start at 0."""

    precision: float
    mean_rank: float
    rank_std: float

    @classmethod
    def of(cls, ranks: Floats) -> Self:
        return cls(float(np.mean(ranks == 0)), float(ranks.mean()), float(ranks.std(ddof=1)))


@dataclass(frozen=True)
class Twins:
    """The twin of query i is track i of each database."""

    queries: list[Points]
    clean: list[Points]
    damaged: list[Points]

    @classmethod
    def of(cls, tracks: Sequence[Points], queries: int, damage: Damage, rng: np.random.Generator) -> Self:
        damaged = [augment(track, damage, rng) for track in tracks]
        return cls([t[1::2] for t in damaged[:queries]], [t[::2] for t in tracks], [t[::2] for t in damaged])

    def figures(self, method: SearchMethod, sizes: Sequence[int]) -> list[Figures]:
        """For each size, among only that many of the tracks."""
        ranks = np.zeros((len(self.queries), len(sizes)))
        for database in (self.clean, self.damaged):
            search = method(database)
            for twin, query in enumerate(self.queries):
                ranks[twin] += (_ahead_of(twin, search, query)[:, None] < sizes).sum(axis=0) / 2
        return [Figures.of(column) for column in ranks.T]


def _ahead_of(twin: int, search: Search, query: Points) -> Ints:
    k = 4
    while twin not in (found := search(query, k)):
        k *= 8
    return found[: np.argmax(found == twin)]


def by_measure(measure: GeometricMeasure) -> SearchMethod:
    def among(tracks: Sequence[Points]) -> Search:
        corpus, rows = Corpus.of([to_xyz(track) for track in tracks]), np.arange(len(tracks))
        return lambda query, k: nearest(measure, to_xyz(query), corpus.shapes, rows, k, Deadline())[0]

    return among


def by_encoder(encoder: Encoder) -> SearchMethod:
    def among(tracks: Sequence[Points]) -> Search:
        vectors = encoder.embed(tracks)
        squared = (vectors**2).sum(axis=1)
        return lambda query, k: np.argsort(squared - 2 * vectors @ encoder.embed([query])[0])[:k]

    return among


def by_shared_cells(cell_deg: float) -> SearchMethod:
    """The cosine of the sets of cells visited: what the paper's grid tells, with no learning at all."""

    def among(tracks: Sequence[Points]) -> Search:
        region = Region.of(tracks, cell_deg, min_points=1)

        def visited(track: Points) -> Ints:
            return np.setdiff1d(region.cell(region.key(track["lon"], track["lat"])), INVALID)

        cells = [visited(track) for track in tracks]
        counts = np.array([len(own) for own in cells])
        visits = csr_array(
            (np.repeat(counts**-0.5, counts), np.concatenate(cells), np.append(0, counts.cumsum()))
        )
        by_cell = visits.T.tocsr()
        ties = np.random.default_rng(0).random(len(tracks))  # twins come first, and must not win a tie
        return lambda query, k: np.lexsort((ties, -by_cell[visited(query)].sum(axis=0)))[:k]

    return among

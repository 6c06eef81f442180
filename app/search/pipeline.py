"""One search: filter, take candidates, score them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.search.catalogue import Entry
from app.search.encoders import StoredEncoder
from app.search.filters import Filter
from app.search.snapshot import Snapshot
from app.store.models import NoModelError
from model.arrays import Floats, Floats32, Ints, Mask
from model.deadline import Deadline
from model.distance import stretch
from model.distance.corpus import Corpus
from model.distance.measures import Measure
from model.distance.nearest import nearest
from model.distance.route import nearest_routes
from model.errors import UserError
from model.tracks.geodesy import to_xyz
from model.tracks.packed import xyz_of
from model.tracks.trajectory import Trajectory, digests

SCAN_ROWS = 1_000  # `route` scores this many in about the time that choosing candidates takes
MIN_CANDIDATES, CANDIDATES_PER_MATCH = 60, 3
EMBEDDED_AT_ONCE = 64


@dataclass(frozen=True, kw_only=True)
class Question:
    k: int = 10
    measure: Measure = "route"
    filter: Filter | None = None
    partial: bool = False
    scan_rows: int = SCAN_ROWS  # `route` scores every row when no more than this pass the filter


class Hit(NamedTuple):
    key: int
    entry: Entry
    distance: float
    span: tuple[int, int] | None  # of a partial match: the first and last of the voyage's points


def search(
    snapshot: Snapshot, queries: Sequence[Trajectory], question: Question, passes: Mask, deadline: Deadline
) -> Iterator[list[Hit]]:
    """The hits for each query among the rows that pass, nearest first, without the query's own id."""
    if question.partial and question.measure != "route":
        raise UserError("A partial match has its own distance. Leave out `measure`, or set it to `route`.")
    if not len(snapshot.rows):
        raise EmptyStoreError
    passing = snapshot.rows if passes is snapshot.alive else np.flatnonzero(passes)
    by_route = question.measure == "route" and not question.partial and len(passing) > question.scan_rows
    needs_vectors = question.measure == "embedding" or (by_route and snapshot.encoder is not None)
    for at, query in enumerate(queries):
        deadline.check()
        if needs_vectors and at % EMBEDDED_AT_ONCE == 0:
            vectors = encoder_of(snapshot).embed([own.points for own in queries[at : at + EMBEDDED_AT_ONCE]])
        allowed, rows = passes, passing
        if query.id:
            allowed = passes & (snapshot.catalogue.columns["id"] != digests([query.id]))
            rows = np.flatnonzero(allowed)
        xyz, vector = to_xyz(query.points), vectors[at % EMBEDDED_AT_ONCE] if needs_vectors else None
        rows, distances = _nearest(snapshot, xyz, vector, question, allowed, rows, deadline)
        steps = stretch.steps_of(xyz) if question.partial else None
        yield [_hit(snapshot, *found, steps) for found in zip(rows.tolist(), distances.tolist(), strict=True)]


def encoder_of(snapshot: Snapshot) -> StoredEncoder:
    if not snapshot.encoder:
        raise NoModelError("encoder", "An embedding")
    return snapshot.encoder


def _nearest(
    snapshot: Snapshot,
    xyz: Floats,
    vector: Floats32 | None,
    question: Question,
    allowed: Mask,
    rows: Ints,
    deadline: Deadline,
) -> tuple[Ints, Floats | Floats32]:
    k, measure = question.k, question.measure
    if measure == "embedding":
        assert snapshot.embeddings
        assert vector is not None
        return snapshot.embeddings.nearest(vector, k, allowed, rows)
    if question.partial or measure != "route":
        return nearest(
            "stretch" if measure == "route" else measure, xyz, snapshot.corpus.shapes, rows, k, deadline
        )
    query = Corpus.of([xyz])
    if len(rows) > question.scan_rows:
        # The encoder finds voyages that overlap the query, and the sketches find those that run beside it.
        wanted = MIN_CANDIDATES + CANDIDATES_PER_MATCH * k
        sources = [(snapshot.sketches, query.sketches[0])]
        if snapshot.embeddings and vector is not None:
            sources.append((snapshot.embeddings, vector))
        else:
            wanted = max(wanted, SCAN_ROWS)
        rows = np.unique(
            np.concatenate([index.nearest(own, wanted, allowed, rows)[0] for index, own in sources])
        )
    return nearest_routes(query.routes, 0, snapshot.corpus.routes, rows, k)


def _hit(snapshot: Snapshot, row: int, distance: float, steps: Floats | None) -> Hit:
    span = None if steps is None else stretch.locate(steps, xyz_of(snapshot.corpus.shapes.tracks, row))[1:]
    return Hit(int(snapshot.keys[row]), snapshot.catalogue.entry(row), distance, span)


class EmptyStoreError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "The store is empty. Load AIS files with `clais ingest FILE`, or POST /trajectories."
        )

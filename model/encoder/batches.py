"""What the encoder is shown: two damaged views of each of some tracks, and those tracks to rank."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial import KDTree

from model.arrays import Floats
from model.distance.separation import separation_m, steps_of
from model.encoder.augmentation import Damage, augment, moved
from model.encoder.config import EncoderConfig
from model.tracks.geodesy import to_xyz
from model.tracks.polyline import even_steps
from model.tracks.thresholds import FIX_ERROR_M
from model.tracks.trajectory import Points

ELSEWHERE_SHARE = 0.2  # of groups, moved to other water so that the network does not lean on known cells
MIN_POINTS_TO_HALVE = 40
MAX_BATCH_POINTS = 250_000  # each may be a node of both its views; so many keep a step within 4 GB


class Batch(NamedTuple):
    views: list[Points]  # 2i and 2i + 1 are of track i
    ranked: list[Points]  # undamaged
    separations_m: Floats  # (ranked, ranked); 0 for a pair that was not measured


def batches(tracks: Sequence[Points], config: EncoderConfig, rng: np.random.Generator) -> Iterator[Batch]:
    """Endless batches: of tracks drawn at random, or of groups of look-alikes, measured within each group."""
    size = min(config.batch_size, len(tracks))
    while not config.hard_negatives:
        chosen = rng.permutation(len(tracks))[:size]
        chosen = chosen[np.cumsum([len(tracks[i]) for i in chosen]) <= MAX_BATCH_POINTS]
        yield Batch(
            [augment(tracks[i], Damage(), rng) for i in chosen for _ in range(2)], [], np.zeros((0, 0))
        )
    outlines = KDTree(np.stack([even_steps(to_xyz(track), 4).ravel() for track in tracks]))
    group_size = min(config.hard_negatives + 1, len(tracks))
    while True:
        drawn = outlines.data[rng.integers(len(tracks), size=size // group_size)]
        groups, taken = [], set[int]()  # a track twice in a batch would be its own negative
        for nearest in np.asarray(outlines.query(drawn, group_size)[1]).tolist():
            offset_deg = np.array([rng.uniform(-180, 180) * (rng.random() < ELSEWHERE_SHARE), 0])
            if group := [moved(tracks[i], offset_deg) for i in nearest if i not in taken]:
                groups.append([*group, group[0][::-1]])  # the same water the other way is another voyage
            taken.update(nearest)
        whole = [track for group in groups for track in group]
        views = [view for track in whole for view in _disjoint_views(track, rng)]
        yield Batch(views, whole, block_diag(*map(_separations_m, groups)))


def _separations_m(tracks: Sequence[Points]) -> Floats:
    """With a fix's error added, since nothing finer is worth ranking."""
    steps, apart_m = [steps_of(to_xyz(track)) for track in tracks], np.zeros((len(tracks), len(tracks)))
    for i, j in combinations(range(len(tracks)), 2):
        apart_m[i, j] = apart_m[j, i] = separation_m(steps[i], steps[j], np.inf) + FIX_ERROR_M
    return apart_m


def _disjoint_views(track: Points, rng: np.random.Generator) -> list[Points]:
    """Views that share no fix where the track has enough, as two receivers would hear it."""
    halves = (track[::2], track[1::2]) if len(track) >= MIN_POINTS_TO_HALVE else (track[:-1], track[1:])
    return [augment(half, Damage(), rng) for half in halves]

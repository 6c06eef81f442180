"""What the encoder is shown: two views of each of some tracks."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from model.encoder.augmentation import Damage, augment, moved
from model.encoder.config import EncoderConfig
from model.tracks.geodesy import to_xyz
from model.tracks.polyline import even_steps
from model.tracks.trajectory import Points

ELSEWHERE_SHARE = 0.2  # of groups, moved to other water so that the network does not lean on known cells
MIN_POINTS_TO_HALVE = 40


def view_pairs(
    tracks: Sequence[Points], config: EncoderConfig, rng: np.random.Generator
) -> Iterator[list[Points]]:
    """Endless batches, in which views 2i and 2i + 1 are of the same track."""
    size = min(config.batch_size, len(tracks))
    if config.rivals == 1:
        while True:
            chosen = rng.permutation(len(tracks))[:size]
            yield [augment(tracks[i], Damage(), rng) for i in chosen for _ in range(2)]
    outlines = KDTree(np.stack([even_steps(to_xyz(track), 4).ravel() for track in tracks]))
    rivals = min(config.rivals, len(tracks))
    while True:
        _, groups = outlines.query(outlines.data[rng.integers(len(tracks), size=size // rivals)], rivals)
        batch: dict[int, Points] = {}  # a track twice in a batch would be its own negative
        for group in np.asarray(groups):
            offset_deg = np.array([rng.uniform(-180, 180) * (rng.random() < ELSEWHERE_SHARE), 0])
            batch |= {i: moved(tracks[i], offset_deg) for i in group}
            batch[-1 - group[0]] = batch[group[0]][::-1]  # the same water the other way is another route
        yield [view for track in batch.values() for view in _disjoint_views(track, rng)]


def _disjoint_views(track: Points, rng: np.random.Generator) -> list[Points]:
    """Views that share no fix where the track has enough, as two receivers would hear it."""
    halves = (track[::2], track[1::2]) if len(track) >= MIN_POINTS_TO_HALVE else (track[:-1], track[1:])
    return [augment(half, Damage(), rng) for half in halves]

"""The eleven augmentations (CLAIS, section 3.2): two kinds of error, three of loss, and their six pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from model.arrays import Floats, Ints
from model.tracks.trajectory import Points

BASE_DISTORTION_DEG = 0.01


@dataclass(frozen=True, kw_only=True)
class Damage:
    """The paper's Table 3, under its names."""

    position_ratio: float = 0.2
    position_distort: float = 2
    position_loss: float = 0.2
    position_interval: int = 2
    segment_ratio: float = 0.2
    segment_distort: float = 2
    segment_loss: float = 0.2
    segment_num: int = 2


Step = Callable[[Points, Damage, np.random.Generator], Points]


def position_noise(track: Points, damage: Damage, rng: np.random.Generator) -> Points:
    hit = rng.random((len(track), 1)) < damage.position_ratio
    return moved(track, hit * rng.normal(0, damage.position_distort * BASE_DISTORTION_DEG, (len(track), 2)))


def segment_distortion(track: Points, damage: Damage, rng: np.random.Generator) -> Points:
    offsets_deg = np.zeros((len(track), 2))
    for segment in _segments(len(track), damage.segment_ratio, damage.segment_num, rng):
        offsets_deg[segment] += rng.normal(0, damage.segment_distort * BASE_DISTORTION_DEG, 2)
    return moved(track, offsets_deg)


def position_loss(track: Points, damage: Damage, rng: np.random.Generator) -> Points:
    return track[rng.random(len(track)) >= damage.position_loss]


def segment_loss(track: Points, damage: Damage, rng: np.random.Generator) -> Points:
    return np.delete(track, _segments(len(track), damage.segment_loss, damage.segment_num, rng))


def downsampling(track: Points, damage: Damage, rng: np.random.Generator) -> Points:
    return track[:: damage.position_interval]


ERRORS: tuple[Step, ...] = (position_noise, segment_distortion)
LOSSES: tuple[Step, ...] = (position_loss, segment_loss, downsampling)
AUGMENTATIONS: tuple[tuple[Step, ...], ...] = (
    *((step,) for step in ERRORS + LOSSES),
    *product(ERRORS, LOSSES),
)


def augment(track: Points, damage: Damage, rng: np.random.Generator) -> Points:
    """One of the eleven, drawn evenly. A step that would leave fewer than two points is passed over."""
    for step in AUGMENTATIONS[rng.integers(len(AUGMENTATIONS))]:
        damaged = step(track, damage, rng)
        track = damaged if len(damaged) >= 2 else track
    return track


def moved(track: Points, offsets_deg: Floats) -> Points:
    """A copy with (lon, lat) offsets added: one pair for each point, or one for all."""
    track = track.copy()
    track["lon"] = (track["lon"] + offsets_deg[..., 0] + 180) % 360 - 180
    track["lat"] = np.clip(track["lat"] + offsets_deg[..., 1], -90, 90)
    return track


def _segments(points: int, share: float, count: int, rng: np.random.Generator) -> Ints:
    """(count, length) indices of runs, which together hold that share of the points unless they overlap."""
    length = int(points * share / count)
    return rng.integers(points - length + 1, size=(count, 1)) + np.arange(length)

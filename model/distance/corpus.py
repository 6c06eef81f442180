"""Many tracks as flat arrays, with everything that the measures and their bounds need."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Floats32, Ints
from model.distance import route
from model.distance.bounds import capsules_of, frame_of

Columns = dict[str, NDArray[Any]]
SKETCH_STEPS = slice(None, None, 9)  # 8 of a route's 64 steps, both ends among them


class Shapes(NamedTuple):
    """Track i has `xyz[starts[i] : starts[i + 1]]`."""

    xyz: Floats
    starts: Ints
    frames: Floats32
    capsules: Floats32


class Corpus(NamedTuple):
    shapes: Shapes
    routes: route.Routes
    sketches: Floats32  # (tracks, 24): nearby sketches mean a small offset between routes

    @classmethod
    def of(cls, tracks_xyz: Sequence[Floats]) -> Self:
        return cls.from_columns(columns_of(tracks_xyz))

    @classmethod
    def from_columns(cls, columns: Mapping[str, NDArray[Any]]) -> Self:
        starts, line_starts = (np.append(0, np.cumsum(columns[name])) for name in ("sizes", "line_sizes"))
        return cls(
            Shapes(columns["xyz"], starts, columns["frames"], columns["capsules"]),
            route.Routes(columns["steps"], columns["samples"], columns["lines"], line_starts),
            columns["sketches"],
        )

    def xyz(self, row: int) -> Floats:
        return self.shapes.xyz[self.shapes.starts[row] : self.shapes.starts[row + 1]]


def columns_of(tracks_xyz: Sequence[Floats]) -> Columns:
    """Arrays for one or more tracks. Those of further tracks can simply be appended."""
    steps, samples, lines = zip(*map(route.describe, tracks_xyz), strict=True)
    return {
        "xyz": np.concatenate(tracks_xyz),
        "sizes": np.array([len(xyz) for xyz in tracks_xyz]),
        "frames": np.array([frame_of(xyz) for xyz in tracks_xyz]),
        "capsules": np.array([capsules_of(xyz) for xyz in tracks_xyz]),
        "steps": np.array(steps),
        "samples": np.array(samples),
        "lines": np.concatenate(lines),
        "line_sizes": np.array([len(line) for line in lines]),
        "sketches": np.array([own[SKETCH_STEPS].ravel() for own in steps]),
    }

"""Many tracks as flat arrays, with everything that the measures and their bounds need."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model.arrays import Columns, Floats, Floats32
from model.distance import separation
from model.distance.bounds.capsules import STORED_CAPSULES, capsules_of
from model.distance.bounds.frames import Frames, box_of, ends_of, longest_step_m
from model.distance.bounds.runs import runs_of
from model.distance.bounds.slabs import RUNS, STORED_CORNERS, slabs_of
from model.tracks.packed import PackedTracks, pack

SKETCH_STEPS = np.linspace(0, separation.STEPS - 1, 8).round().astype(int)


class Lines(NamedTuple):
    """Each track's even steps, by which separation is measured, and the shapes that enclose those."""

    steps: Floats32
    frames: Frames
    slabs: Floats32


class Shapes(NamedTuple):
    """The tracks, and for each what its bounds need."""

    tracks: PackedTracks
    frames: Frames
    runs: Floats32
    slabs: Floats32
    capsules: Floats32
    lines: Lines


class Corpus(NamedTuple):
    shapes: Shapes
    sketches: Floats32  # (tracks, 24): like tracks have near rows

    @classmethod
    def of(cls, tracks_xyz: Sequence[Floats]) -> Self:
        columns = columns_of(tracks_xyz)
        for column in columns.values():
            column.flags.writeable = False  # like a mapped file, or numba would compile each kernel twice
        return cls.from_columns(columns)

    @classmethod
    def from_columns(cls, columns: Mapping[str, NDArray[Any]]) -> Self:
        tracks = PackedTracks(columns["points"], np.append(0, np.cumsum(columns["sizes"])))
        frames = Frames(columns["boxes"], columns["ends"], columns["sizes"], columns["steps_m"])
        lines = Lines(columns["steps"], frames._replace(boxes=columns["step_boxes"]), columns["step_slabs"])
        shapes = Shapes(tracks, frames, columns["runs"], columns["slabs"], columns["capsules"], lines)
        return cls(shapes, columns["sketches"])


def columns_of(tracks_xyz: Sequence[Floats]) -> Columns:
    """Arrays for one or more tracks. Those of further tracks can simply be appended."""
    steps = np.array([separation.steps_of(xyz) for xyz in tracks_xyz])
    lines = np.ascontiguousarray(steps.transpose(0, 2, 1), np.float64)
    return {
        "points": pack(np.concatenate(tracks_xyz)),
        "sizes": np.array([len(xyz) for xyz in tracks_xyz]),
        "boxes": np.array([box_of(xyz) for xyz in tracks_xyz]),
        "ends": np.array([ends_of(xyz) for xyz in tracks_xyz]),
        "runs": np.array([runs_of(xyz, RUNS) for xyz in tracks_xyz]),
        "slabs": np.array([slabs_of(xyz, STORED_CORNERS) for xyz in tracks_xyz]),
        "capsules": np.array([capsules_of(xyz, STORED_CAPSULES) for xyz in tracks_xyz]),
        "steps": steps,
        "steps_m": np.array([longest_step_m(line) for line in lines], np.float32),
        "step_boxes": np.array([box_of(line) for line in lines]),
        "step_slabs": np.array([slabs_of(line, STORED_CORNERS) for line in lines]),
        "sketches": lines[:, SKETCH_STEPS].reshape(len(lines), -1).astype(np.float32),
    }

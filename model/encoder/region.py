"""The region graph (CLAIS, section 3.1): the grid cells that ships use, joined to those around them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model.arrays import Floats, Ints
from model.tracks.geodesy import DEGREE_M, to_xyz
from model.tracks.trajectory import Points

INVALID = 0  # the one cell that stands for all water with too few fixes
CELLS_ACROSS_A_TRACK = 250
CELL_RANGE_M = (40.0, 2_000.0)  # from a ship's length to a lane's width
AROUND = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]


def choose_cell_deg(tracks: Sequence[Points]) -> float:
    """A cell size in proportion to the typical track: fine in a harbour, coarse at sea."""
    spans_m = [np.linalg.norm(np.ptp(to_xyz(track), axis=0)) for track in tracks[:1000]]
    cell_m = np.clip(np.median(spans_m) / CELLS_ACROSS_A_TRACK, *CELL_RANGE_M)
    return float(f"{cell_m / DEGREE_M:.2g}")


@dataclass(frozen=True)
class Region:
    """Cell i, counted from 1, has the i-th of `keys`; a key is row * columns + column."""

    cell_deg: float
    keys: Ints

    @classmethod
    def of(
        cls, tracks: Sequence[Points], cell_deg: float, min_points: int, max_cells: int | None = None
    ) -> Self:
        grid = cls(cell_deg, np.empty(0, np.int64))
        every = np.concatenate([grid.key(track["lon"], track["lat"]) for track in tracks])
        keys, counts = np.unique(every, return_counts=True)
        busiest = np.argsort(-counts, kind="stable")[:max_cells]
        return cls(cell_deg, np.sort(keys[busiest[counts[busiest] >= min_points]]))

    @property
    def columns(self) -> int:
        return math.ceil(360 / self.cell_deg)

    def key(self, lon: Floats, lat: Floats) -> Ints:
        row, column = (lat + 90) // self.cell_deg, (lon + 180) % 360 // self.cell_deg
        return (row * self.columns + column).astype(np.int64)

    def cell(self, keys: Ints) -> Ints:
        after = np.searchsorted(self.keys, keys, side="right")
        return np.where(after > np.searchsorted(self.keys, keys), after, INVALID)

    def neighbours(self) -> Ints:
        """(cells + 1, 8): the valid cells around each cell, then INVALID to fill the row."""
        row, column = np.divmod(self.keys, self.columns)
        around = [
            self.cell((row + up) * self.columns + (column + east) % self.columns) for up, east in AROUND
        ]
        return np.pad(-np.sort(-np.stack(around, axis=1)), ((1, 0), (0, 0)), constant_values=INVALID)

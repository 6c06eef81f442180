"""What the snapshot knows of each trajectory besides its shape: enough to filter it and to name it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.store.trajectories import time_span_s
from model.arrays import Columns, Floats
from model.tracks.geodesy import along_m
from model.tracks.trajectory import Trajectory, digests


class Entry(NamedTuple):
    id: str
    vessel_id: str | None
    vessel_name: str | None
    ship_type: str | None
    start_s: float | None
    end_s: float | None
    length_m: float
    point_count: int
    end_reason: str | None


def entry_of(trajectory: Trajectory, xyz: Floats) -> Entry:
    names = (trajectory.id, trajectory.vessel_id, trajectory.vessel_name, trajectory.ship_type)
    return Entry(
        *names, *time_span_s(trajectory), round(float(along_m(xyz)[-1]), 1), len(xyz), trajectory.end_reason
    )


def columns_of(entries: Sequence[Entry]) -> Columns:
    texts = [json.dumps(entry).encode() for entry in entries]
    columns: Columns = {"entries": np.frombuffer(b"".join(texts), np.uint8)}
    columns["entry_sizes"] = np.array([len(text) for text in texts])
    for name in ("id", "vessel_id", "ship_type"):
        columns[name] = digests(getattr(entry, name) for entry in entries)
    for name in ("start_s", "end_s", "length_m"):
        columns[name] = np.array([getattr(entry, name) for entry in entries], np.float64)
    return columns


class Catalogue:
    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.columns = columns
        self._starts = np.append(0, np.cumsum(columns["entry_sizes"]))

    def entry(self, row: int) -> Entry:
        return Entry(
            *json.loads(self.columns["entries"][self._starts[row] : self._starts[row + 1]].tobytes())
        )

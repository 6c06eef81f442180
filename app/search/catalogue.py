"""What the snapshot knows of each trajectory besides its shape: enough to filter it and to name it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.store.trajectories import time_span_s
from model.arrays import Columns, Floats, Ints
from model.places import cells_of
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
    origin_cell: int  # -1 if it was under way when first heard
    destination_cell: int


def entry_of(trajectory: Trajectory, xyz: Floats) -> Entry:
    names = (trajectory.id, trajectory.vessel_id, trajectory.vessel_name, trajectory.ship_type)
    origin, destination = cells_of(*(trajectory.points[name][[0, -1]] for name in ("lon", "lat"))).tolist()
    return Entry(
        *names,
        *time_span_s(trajectory),
        round(float(along_m(xyz)[-1]), 1),
        len(xyz),
        trajectory.end_reason,
        -1 if trajectory.from_rest is False else origin,
        destination if trajectory.end_reason in ("stop", None) else -1,
    )


def columns_of(entries: Sequence[Entry]) -> Columns:
    texts = [json.dumps(entry).encode() for entry in entries]
    columns: Columns = {"entries": np.frombuffer(b"".join(texts), np.uint8)}
    columns["entry_sizes"] = np.array([len(text) for text in texts])
    for name in ("id", "vessel_id", "ship_type"):
        columns[name] = digests(getattr(entry, name) for entry in entries)
    for name in ("start_s", "end_s", "length_m"):
        columns[name] = np.array([getattr(entry, name) for entry in entries], np.float64)
    for name in ("origin_cell", "destination_cell"):
        columns[name] = np.array([getattr(entry, name) for entry in entries], np.int64)
    return columns


class Catalogue:
    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.columns = columns
        self._starts = np.append(0, np.cumsum(columns["entry_sizes"]))

    def entry(self, row: int) -> Entry:
        return Entry(
            *json.loads(self.columns["entries"][self._starts[row] : self._starts[row + 1]].tobytes())
        )

    def medians(self, rows: Ints) -> dict[str, Any]:
        """The `duration_s` of those that have times, and the `length_m`."""
        durations_s = self.columns["end_s"][rows] - self.columns["start_s"][rows]
        timed_s = durations_s[durations_s > 0]
        return {
            "duration_s": float(np.median(timed_s)) if len(timed_s) else None,
            "length_m": round(float(np.median(self.columns["length_m"][rows])), 1),
        }

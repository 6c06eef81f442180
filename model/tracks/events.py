"""Stops, gaps and loitering, read from what a ship did between each fix and the next."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from model.arrays import Floats, Ints
from model.tracks import records, splitting
from model.tracks.geodesy import to_xyz
from model.tracks.rules import CONTEXT_S
from model.tracks.splitting import Legs
from model.tracks.thresholds import LOITERING_S, SILENCE_S
from model.tracks.trajectory import Points

EventKind = Literal["stop", "gap", "loitering"]
KINDS: tuple[EventKind, ...] = get_args(EventKind)
SWING_SAMPLES = 15


class Event(NamedTuple):
    kind: EventKind
    start_s: float
    lon: float
    lat: float
    swing_m: float  # of a stop: how far the ship typically lay from its middle, over one turn of the tide
    end_s: float
    end_lon: float
    end_lat: float
    is_open: bool  # it lasts until the vessel's latest fix


def events(points: Points, vessel: Ints, true: Ints, leg: Legs) -> tuple[Ints, list[Event]]:
    """Each event's vessel, and the events, by vessel and start. `points` are in order of vessel and time."""
    time_s = points["time_s"][true]
    loiters_from, loiters_to = splitting.runs(leg == splitting.LOITERING)
    is_long = time_s[loiters_to] - time_s[loiters_from] >= LOITERING_S
    rests_from, rests_to = splitting.runs(leg == splitting.RESTING)
    silent = np.flatnonzero(np.diff(time_s) > SILENCE_S)
    silent = silent[~np.isin(leg[silent], [splitting.RESTING, splitting.END, splitting.DELETED])]

    # After the end of a tracklet, the vessel is next heard in another, or never.
    in_time = np.sort(true, kind="stable")
    ends = true[leg == splitting.END]
    heard = in_time[np.minimum(np.searchsorted(in_time, ends, "right"), len(true) - 1)]
    is_last = (heard == ends) | (vessel[heard] != vessel[ends])
    is_gap = ~is_last & (points["time_s"][heard] - points["time_s"][ends] > SILENCE_S)

    first = [true[rests_from], np.r_[true[silent], ends[is_gap]], true[loiters_from[is_long]]]
    last = np.r_[true[rests_to], true[silent + 1], heard[is_gap], true[loiters_to[is_long]]]
    kind, starts = np.repeat(np.arange(len(KINDS)), [len(own) for own in first]), np.concatenate(first)
    swing_m = np.zeros(len(kind))
    swing_m[: len(rests_from)] = _swing_m(points, true, time_s, rests_from, rests_to)
    is_open = np.isin(last, ends[is_last]) & (kind != KINDS.index("gap"))
    order, fields = np.lexsort([kind, starts]), ("time_s", "lon", "lat")
    columns = [
        *(points[name][starts] for name in fields),
        swing_m,
        *(points[name][last] for name in fields),
        is_open,
    ]
    kinds = [KINDS[own] for own in kind[order].tolist()]
    found = zip(kinds, *(column[order].tolist() for column in columns), strict=True)
    return vessel[starts[order]], list(map(Event._make, found))


def _swing_m(points: Points, true: Ints, time_s: Floats, first: Ints, last: Ints) -> Floats:
    last = last.copy()
    for stop in np.flatnonzero(time_s[last] - time_s[first] > CONTEXT_S).tolist():
        start = first.item(stop)
        last[stop] = start + time_s[start : last.item(stop)].searchsorted(time_s.item(start) + CONTEXT_S) - 1
    samples = first[:, None] + (last - first)[:, None] * np.arange(SWING_SAMPLES) // (SWING_SAMPLES - 1)
    xyz = to_xyz(records.take(points, true[samples]))
    from_middle_m = np.linalg.norm(xyz - np.median(xyz, axis=1, keepdims=True), axis=2)
    return np.asarray(np.median(from_middle_m, axis=1).round(1))

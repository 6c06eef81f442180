"""Stops, gaps and loitering, read from what a ship did between each fix and the next."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from model.arrays import Floats, Ints
from model.tracks import records, splitting
from model.tracks.geodesy import to_lon_lat, to_xyz
from model.tracks.rules import CONTEXT_S
from model.tracks.splitting import Legs
from model.tracks.thresholds import LOITERING_S, SILENCE_S
from model.tracks.trajectory import Points

EventKind = Literal["stop", "gap", "loitering"]
KINDS: tuple[EventKind, ...] = get_args(EventKind)
SWING_SAMPLES = 15
FIELDS = ("time_s", "lon", "lat")


class Event(NamedTuple):
    kind: EventKind
    start_s: float
    lon: float  # where it began; of a stop, the middle of where the ship lay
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
    head = np.stack([*(points[name][starts] for name in FIELDS), np.zeros(len(kind))])
    head[1:, : len(rests_from)] = _lying(points, true, time_s, rests_from, rests_to)
    is_open = np.isin(last, ends[is_last]) & (kind != KINDS.index("gap"))
    order = np.lexsort([kind, starts])
    columns = [*head, *(points[name][last] for name in FIELDS), is_open]
    kinds = [KINDS[own] for own in kind[order].tolist()]
    found = zip(kinds, *(column[order].tolist() for column in columns), strict=True)
    return vessel[starts[order]], list(map(Event._make, found))


def _lying(points: Points, true: Ints, time_s: Floats, first: Ints, last: Ints) -> tuple[Floats, ...]:
    """The `lon`, `lat` and `swing_m` of each stop, from its first hours or its first few fixes."""
    count = last - first
    for stop in np.flatnonzero(time_s[last] - time_s[first] > CONTEXT_S).tolist():
        own_s = time_s[first.item(stop) : last.item(stop)]
        count[stop] = min(len(own_s), max(int(own_s.searchsorted(own_s.item(0) + CONTEXT_S)), SWING_SAMPLES))
    samples = first[:, None] + count[:, None] * np.arange(SWING_SAMPLES) // (SWING_SAMPLES - 1)
    xyz = to_xyz(records.take(points, true[samples]))
    middle = np.median(xyz, axis=1)
    swing_m = np.median(np.linalg.norm(xyz - middle[:, None], axis=2), axis=1)
    return *(deg.round(6) for deg in to_lon_lat(middle)), swing_m.round(1)

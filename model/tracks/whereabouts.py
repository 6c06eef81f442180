"""Where vessels were: their true fixes, and whether each is joined to the next.

Between joined fixes a vessel moves evenly along the great circle. Across any other silence it is nowhere.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints
from model.tracks import records, splitting
from model.tracks.cleaning import SHIP_FIXES
from model.tracks.fixes import FIX, Fixes
from model.tracks.geodesy import great_circle_m, to_lon_lat, to_xyz
from model.tracks.splitting import Legs
from model.tracks.thresholds import SILENCE_S

DAY_S = 86_400

States = NDArray[np.int8]  # for each fix, what the vessel did until the next
MOVING, AT_REST, NOWHERE = range(3)

RUN = np.dtype([("first", "<i4"), ("count", "<i4"), ("state", "i1")])
"""So many of a day's fixes, one after another and in one state. A `first` of GUEST is another day's fix."""
GUEST = -1


class Tracks(NamedTuple):
    """In order of vessel, and in time order while joined. Two ships with one id overlap in time."""

    fixes: Fixes
    vessel: Ints
    state: States

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, FIX), np.empty(0, np.int64), np.empty(0, np.int8))

    def at(self, time_s: float) -> tuple[Ints, Fixes]:
        """For each vessel that was somewhere then: the row of its fix before, and that fix moved on."""
        fix_s = self.fixes["time_s"]
        is_between = (fix_s < time_s) & (np.roll(fix_s, -1) > time_s) & (self.state != NOWHERE)
        rows = np.flatnonzero(is_between | (fix_s == time_s))
        rows = rows[np.diff(self.vessel[rows], prepend=-1) != 0]
        moved, on_way = self.fixes[rows], is_between[rows]
        before, after = rows[on_way], rows[on_way] + 1
        share = (time_s - fix_s[before]) / (fix_s[after] - fix_s[before])
        moved["lon"][on_way], moved["lat"][on_way] = between(self.fixes[before], self.fixes[after], share)
        moved["time_s"] = time_s
        return rows, moved


def states_of(leg: Legs) -> States:
    return np.select([leg < splitting.RESTING, leg == splitting.RESTING], [MOVING, AT_REST], NOWHERE).astype(
        np.int8
    )


def between(starts: Fixes, ends: Fixes, share: Floats) -> tuple[Floats, Floats]:
    """The longitudes and latitudes so far along the great circles."""
    a, b = to_xyz(starts), to_xyz(ends)
    half_turns = great_circle_m(a, b) / great_circle_m(a, -a)
    weights = [(part * np.sinc(part * half_turns))[:, None] for part in (1 - share, share)]
    return to_lon_lat(weights[0] * a + weights[1] * b)


def latest(time_s: Floats, vessel: Ints, leg: Legs) -> tuple[Ints, Ints]:
    """The first and last row of each vessel's latest tracklet. A few wild fixes displace no ship."""
    last = np.flatnonzero(leg == splitting.END)
    first, own = np.r_[0, last + 1][:-1], vessel[last]
    heard_s = np.full(own.max(initial=0) + 1, -np.inf)
    np.maximum.at(heard_s, own, time_s[last])
    is_recent = time_s[last] >= heard_s[own] - SILENCE_S
    order = np.lexsort([time_s[last], np.minimum(last - first + 1, SHIP_FIXES), is_recent, own])
    chosen = order[np.diff(own[order], append=-1) != 0]
    return first[chosen], last[chosen]


class DayTracks(NamedTuple):
    """Tracks cut into days, each as runs among all of that vessel's fixes of the day, true or false.

    The joined fixes just before and after a day are its *guests*, so that each day can be read alone.
    """

    vessel: Ints
    day: Ints
    extents: Floats  # (days, 6): first and last time, west, south, east, north
    runs: list[bytes]
    guests: list[bytes]


def by_day(fixes: Fixes, vessel: Ints, true: Ints, state: States) -> DayTracks:
    """`fixes` are in order of vessel and time. `true` lists the true ones in the order of their tracks."""
    day = (fixes["time_s"] // DAY_S).astype(np.int64)
    starts_day = np.flatnonzero(np.r_[True, (day[1:] != day[:-1]) | (vessel[1:] != vessel[:-1])])
    true_day = day[true]
    changes_day = true_day[1:] != true_day[:-1]
    rows = np.flatnonzero(np.r_[True, changes_day | (np.diff(true) != 1) | (state[1:] != state[:-1])])
    rows = np.union1d(rows, np.flatnonzero(np.diff(vessel[true])) + 1)
    own = np.empty(len(rows), RUN)
    own["first"] = true[rows] - starts_day[np.searchsorted(starts_day, true[rows], "right") - 1]
    own["count"], own["state"] = np.diff(rows, append=len(true)), state[rows]

    # A leg across midnight lends its start to each later day, and its end to each earlier one.
    crossing = np.flatnonzero(changes_day & (state[:-1] != NOWHERE))
    nights = true_day[crossing + 1] - true_day[crossing]
    leg, night = np.repeat(crossing, nights), ranges(true_day[crossing], nights)
    lent = np.r_[leg, leg + 1]
    guests = np.empty(len(lent), RUN)
    guests["first"], guests["count"], guests["state"] = (
        GUEST,
        1,
        np.r_[state[leg], np.full(len(leg), NOWHERE)],
    )

    columns = [fixes[name][true] for name in ("time_s", "lon", "lat")]
    low = np.column_stack([np.r_[np.minimum.reduceat(own, rows), own[lent]] for own in columns])
    high = np.column_stack([np.r_[np.maximum.reduceat(own, rows), own[lent]] for own in columns])
    run_day, rows = np.r_[true_day[rows], night + 1, night], np.r_[rows, lent]
    order = np.lexsort([rows, run_day, vessel[true[rows]]])
    runs, run_day, at = np.r_[own, guests][order], run_day[order], true[rows[order]]
    first = np.flatnonzero(np.r_[True, (np.diff(run_day) != 0) | (np.diff(vessel[at]) != 0)])
    is_guest = runs["first"] == GUEST
    return DayTracks(
        vessel[at[first]],
        run_day[first],
        _extents(np.minimum.reduceat(low[order], first), np.maximum.reduceat(high[order], first)),
        pieces(runs, first),
        pieces(fixes[at[is_guest]], (np.cumsum(is_guest) - is_guest)[first]),
    )


def from_days(fixes: Fixes, track: Ints, runs: list[bytes], guests: list[bytes]) -> Tracks:
    """The reverse of `by_day`. `track` says which of the days each fix is of, and becomes the `vessel`."""
    run, visiting = np.frombuffer(b"".join(runs), RUN), np.frombuffer(b"".join(guests), FIX)
    of_run = np.repeat(np.arange(len(runs)), [len(own) // RUN.itemsize for own in runs])
    is_guest, count = run["first"] == GUEST, run["count"]
    first = np.searchsorted(track, of_run) + run["first"]
    first[is_guest] = len(fixes) + np.arange(len(visiting))
    taken = records.take(
        records.concatenate([fixes, visiting]) if len(visiting) else fixes, ranges(first, count)
    )
    return Tracks(taken, np.repeat(of_run, count), np.repeat(run["state"], count))


def ranges(first: Ints, count: NDArray[np.integer]) -> Ints:
    """Each `range(first, first + count)`, one after another."""
    return np.asarray(np.repeat(first - np.cumsum(count) + count, count) + np.arange(count.sum()))


def _extents(low: Floats, high: Floats) -> Floats:
    """A great circle bulges towards the pole, by less than an eighth of its width squared, in radians."""
    (first_s, west, south), (last_s, east, north) = low.T, high.T
    bulge = np.degrees(np.radians(east - west) ** 2 / 8)
    is_wide = east - west > 90  # or across the antimeridian
    box = np.column_stack([west, south - bulge, east, north + bulge])
    return np.column_stack([first_s, last_s, np.where(is_wide[:, None], [-180, -90, 180, 90], box)])


def pieces(rows: records.Records, first: Ints) -> list[bytes]:
    """The bytes of the rows, cut before each `first`."""
    data, bounds = rows.tobytes(), (np.r_[first, len(rows)] * rows.itemsize).tolist()
    return [data[start:end] for start, end in pairwise(bounds)]

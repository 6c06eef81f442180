"""What a vessel reports: fixes, and details of itself."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.tracks.trajectory import POINT, Points

FIX = np.dtype([*POINT.descr, ("heading_deg", "<f4"), ("nav_status", "<f4")])
"""A point, with the true heading and AIS's code for the navigational status. Unknown values are NaN."""

STRAY_REPORTS = 2  # a name that is said no more often than this may be damage

Fixes = NDArray[np.void]
_POINT_OF_FIX = np.dtype({"names": ["point"], "formats": [f"V{POINT.itemsize}"], "itemsize": FIX.itemsize})


class Details(NamedTuple):
    """What a vessel said of itself at some time. None where it did not say."""

    vessel_name: str | None = None
    ship_type: str | None = None
    imo: str | None = None  # seven digits
    call_sign: str | None = None
    length_m: float | None = None
    width_m: float | None = None
    draught_m: float | None = None
    destination: str | None = None
    eta: str | None = None  # MM-DDTHH:MM in UTC, since AIS sends no year


def make_fixes(points: Points, heading_deg: ArrayLike = np.nan, nav_status: ArrayLike = np.nan) -> Fixes:
    fixes = np.empty(len(points), FIX)
    fixes.view(_POINT_OF_FIX)["point"] = points.view(_POINT_OF_FIX["point"])
    fixes["heading_deg"], fixes["nav_status"] = heading_deg, nav_status
    return fixes


def points_of(fixes: Fixes) -> Points:
    return np.ascontiguousarray(fixes.view(_POINT_OF_FIX)["point"]).view(POINT)


def most_said(sayings: Iterable[tuple[Any, int, float]]) -> Any:
    """One value from (value, reports, seconds from the time in question): the nearest that is no stray."""
    reports, away_s = Counter[Any](), dict[Any, float]()
    for value, count, seconds in sayings:
        if value is not None:
            reports[value] += count
            away_s[value] = min(seconds, away_s.get(value, math.inf))
    return max(
        reports, key=lambda v: (min(reports[v], STRAY_REPORTS + 1), -away_s[v], reports[v], v), default=None
    )


def distinct(fixes: Fixes, vessel: Ints, said: Ints) -> tuple[Ints, Ints]:
    """The first index of each distinct fix, by vessel and time; and each fix's place among those.

    `said` is a digest of whatever else came with each fix. Fixes at one time go by their content, so that the
    order of the rows never matters.
    """
    order, is_tied = _by_vessel_and_time(vessel, np.ascontiguousarray(fixes["time_s"]))
    is_first = ~is_tied
    if is_tied.any():
        at = np.flatnonzero(is_tied | np.roll(is_tied, -1))
        content = said[order[at]]
        for name in FIX.names or ():
            values = np.nan_to_num(fixes[name][order[at]].astype(np.float64), nan=np.inf) + 0.0
            content = (content ^ (content >> 29) ^ values.view(np.int64)) * 0x2545F4914F6CDD1D
        ties = np.lexsort([content, np.cumsum(is_first[at])])
        order[at] = order[at][ties]
        is_first[at[1:]] |= np.diff(content[ties]) != 0
    place = np.empty(len(order), np.int64)
    place[order] = np.cumsum(is_first) - 1
    return order[is_first], place


@kernel
def _by_vessel_and_time(vessel: Ints, time_s: Floats) -> tuple[Ints, NDArray[np.bool_]]:
    """A stable order, and whether each fix in it has the vessel and time of the one before."""
    order, is_tied = np.empty(len(vessel), np.int64), np.zeros(len(vessel), np.bool_)
    sizes = np.bincount(vessel)
    ends = np.cumsum(sizes) - sizes
    for i, own in enumerate(vessel):
        order[ends[own]] = i
        ends[own] += 1
    for own, end in enumerate(ends):
        start = end - sizes[own]
        times_s = time_s[order[start:end]]
        if (times_s[1:] < times_s[:-1]).any():  # most files are in time order already
            by_time = np.argsort(times_s, kind="mergesort")
            order[start:end], times_s = order[start:end][by_time], times_s[by_time]
        for i in range(1, len(times_s)):
            is_tied[start + i] = times_s[i] == times_s[i - 1]
    return order, is_tied

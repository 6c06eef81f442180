"""Cut a ship's fixes into voyages, at gaps and at stops.

A voyage runs from the last fix at rest to the first fix at rest. Only positions and times are consulted,
since many files have no speeds. Each decision looks at nearby fixes only, so a stretch of a ship's history
splits the same way alone as within the whole.
"""

import numpy as np

from model.arrays import Floats, Ints, Mask
from model.compiled import kernel
from model.tracks.cleaning import speed_m_s
from model.tracks.geodesy import KNOT_M_S, chord_m
from model.tracks.rules import HORIZON_S, Rules

BERTH_M = 100.0  # GPS jitter and a ship's play on its lines stay within this
ANCHORAGE_M = 500.0  # a swing on a long chain, which a ship may make while it is silent
DRIFT_M_S = 0.5 * KNOT_M_S  # too slow to steer
UNDER_WAY_M_S = 3 * KNOT_M_S  # the speed above which AIS itself takes a moored ship to be moving
PACE_OVER_S = 300.0  # long enough for jitter not to pass for speed
KEPT_PACE = 0.5  # a ship that made good less of its speed through a silence did not just sail on
USUAL_INTERVALS = 3.0  # a silence within this many of the intervals beside it is the reporting rate

SAILING, RESTING, GAP, END = range(4)  # what lies between a fix and the next


def legs(xyz: Floats, time_s: Floats, bounds: Ints, rules: Rules) -> Ints:
    """What follows each fix. Each strand's fixes lie between two `bounds`, in time order."""
    return _legs(xyz, time_s, bounds, rules)


@kernel
def _legs(xyz: Floats, time_s: Floats, bounds: Ints, rules: Rules) -> Ints:
    leg = np.full(len(time_s), SAILING)
    for part in range(len(bounds) - 1):
        own = slice(bounds[part], bounds[part + 1])
        _mark_gaps(xyz[own], time_s[own], rules, leg[own])
        _mark_rests(xyz[own], time_s[own], rules.stop_s, leg[own])
        _sail_to_the_berth(xyz[own], time_s[own], leg[own])
    return leg


@kernel
def _mark_gaps(xyz: Floats, time_s: Floats, rules: Rules, leg: Ints) -> None:
    leg[-1] = END
    for i in range(len(leg) - 1):
        silent_s = time_s[i + 1] - time_s[i]
        if silent_s > rules.gap_s and (silent_s > rules.bridge_s or not _is_explained(xyz, time_s, i)):
            leg[i] = GAP


@kernel
def _is_explained(xyz: Floats, time_s: Floats, i: int) -> bool:
    """Whether the ship evidently lay still, or sailed on, through the silence after fix `i`."""
    before_m_s, after_m_s = _pace_m_s(xyz, time_s, i, -1), _pace_m_s(xyz, time_s, i + 1, 1)
    if chord_m(xyz, i, xyz, i + 1) <= ANCHORAGE_M:  # unless it left the receiver's range and came back
        return before_m_s < UNDER_WAY_M_S or 0 < after_m_s < UNDER_WAY_M_S
    if speed_m_s(xyz, time_s, i, i + 1) >= max(KEPT_PACE * max(before_m_s, after_m_s), UNDER_WAY_M_S):
        return True
    interval_s = min(
        time_s[i] - time_s[i - 1] if i > 0 else np.inf,
        time_s[i + 2] - time_s[i + 1] if i + 2 < len(time_s) else np.inf,
    )
    return bool(time_s[i + 1] - time_s[i] <= USUAL_INTERVALS * interval_s)


@kernel
def _pace_m_s(xyz: Floats, time_s: Floats, i: int, step: int) -> float:
    """The speed made good just before (`step` -1) or after (1) fix `i`; 0 if nothing shows it."""
    j = i
    while 0 <= j + step < len(time_s) and abs(time_s[j] - time_s[i]) < PACE_OVER_S:
        j += step
    return speed_m_s(xyz, time_s, i, j) if j != i else 0.0


@kernel
def _mark_rests(xyz: Floats, time_s: Floats, stop_s: float, leg: Ints) -> None:
    """Mark every stretch of `stop_s` in which the ship stays by the stretch's first fix."""
    for first in range(len(leg) if np.isfinite(stop_s) else 0):
        last = first
        while leg[last] < GAP and time_s[last] - time_s[first] < stop_s:
            last += 1
            if chord_m(xyz, first, xyz, last) > max(BERTH_M, DRIFT_M_S * (time_s[last] - time_s[first])):
                break
            if time_s[last] - time_s[first] >= stop_s:
                leg[first:last] = RESTING


@kernel
def _sail_to_the_berth(xyz: Floats, time_s: Floats, leg: Ints) -> None:
    """Give the last metres of each approach, and the first of each departure, back to the voyage."""
    first = 0
    while first < len(leg):
        last = first
        while leg[last] == RESTING:
            last += 1
        arrived, leaves = first, last
        if first > 0 and leg[first - 1] == SAILING:
            while arrived + 1 < leaves and _draws_away(xyz, time_s, first, arrived, arrived + 1):
                arrived += 1
        if leg[last] == SAILING:
            while arrived + 1 < leaves and _draws_away(xyz, time_s, last, leaves, leaves - 1):
                leaves -= 1
        leg[first:arrived] = SAILING
        leg[leaves:last] = SAILING
        first = last + 1


@kernel
def _draws_away(xyz: Floats, time_s: Floats, origin: int, i: int, j: int) -> bool:
    gained_m = chord_m(xyz, origin, xyz, j) - chord_m(xyz, origin, xyz, i)
    return bool(gained_m > DRIFT_M_S * abs(time_s[j] - time_s[i]))


def voyages(xyz: Floats, leg: Ints, rules: Rules) -> tuple[Ints, Ints]:
    """The first and the last fix of each run of sailing that is long enough to be a voyage."""
    edges = np.diff((leg == SAILING).astype(np.int8), prepend=0)
    first, last = np.flatnonzero(edges == 1), np.flatnonzero(edges == -1)
    reaches = _reaches(xyz, first, last, rules.min_reach_m)
    is_voyage = reaches & (last - first + 1 >= rules.min_points)
    return first[is_voyage], last[is_voyage]


@kernel
def _reaches(xyz: Floats, first: Ints, last: Ints, reach_m: float) -> Mask:
    reaches = np.zeros(len(first), np.bool_)
    for k in range(len(first)):
        for i in range(first[k], last[k] + 1):
            if chord_m(xyz, first[k], xyz, i) >= reach_m:
                reaches[k] = True
                break
    return reaches


def stops_s(time_s: Floats, leg: Ints, first: Ints, last: Ints) -> Floats:
    """How long the ship was seen to stay after each voyage, up to the horizon."""
    leaves = np.sort(np.r_[first, np.flatnonzero(leg >= GAP)])
    stay_s: Floats = time_s[leaves[np.searchsorted(leaves, last)]] - time_s[last]
    return np.minimum(stay_s, HORIZON_S)

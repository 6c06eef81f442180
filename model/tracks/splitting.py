"""Say what a ship did between each fix and the next, and cut its track into voyages at stops and gaps.

A voyage runs from the last fix at rest to the first fix at rest. Only positions and times are consulted,
since many files have no speeds. Each label depends on nearby fixes only, so a stretch of a ship's history
splits the same way alone as within the whole.
"""

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints, Mask
from model.compiled import kernel
from model.tracks.geodesy import KNOT_M_S, chord_m
from model.tracks.rules import CONTEXT_S, HORIZON_S, Rules
from model.tracks.thresholds import ANCHORAGE_M, AT_REST_M_S, BERTH_M, LOITERING_S, SILENCE_S, UNDER_WAY_M_S
from model.tracks.tracklets import (
    INDEX,
    STEP_M,
    TIME_S,
    Table,
    ahead_m,
    beyond_reach_m,
    elapsed_s,
    goes_on,
    speed_m_s,
)

Legs = NDArray[np.int8]  # for each fix, what the ship did until the next. The first three make up voyages.
SAILING = 0
BRIDGED = 1  # silent, but evidently sailing on
LOITERING = 2  # moving, but not under way
RESTING = 3
GAP = 4  # silent, and nothing shows what it did
END = 5  # the last fix of a tracklet
DELETED = 6  # the way to the next fix was deleted

SWING_M = 2 * ANCHORAGE_M  # from one side of the anchor to the other
SWING_S = 9000.0  # a ship that stays within one swing for this long makes under a quarter of a knot
SWING_SAMPLES = 16  # fixes enough to see whether it did
PACE_OVER_S = 300.0  # long enough for jitter not to pass for speed
MIN_PACE_OVER_S = 60.0  # and what will do when there is no more
MAX_PACE_FIXES = 20
MAX_SKIPPED_FIXES = 20  # false or another ship's; more in one long silence would lead out of the context
KEPT_PACE = 0.5  # a ship that made good less of its speed through a silence did not just sail on
LONG_SILENCE_S = 86_400.0  # time enough for a call at a port that no receiver hears
KEPT_PACE_LONG = 0.75  # so from then on this much; weather, and a route round land, take the rest
SEA_SPEED_M_S = 10 * KNOT_M_S  # a merchant ship's, steaming slowly
ON_COURSE = 0.7  # the cosine of 45°
MAX_PAUSE_S = 6 * 3600.0  # a ship that is still on its course may have drifted this long, or rested half
USUAL_INTERVALS = 3.0  # a silence within this many of the intervals beside it is the reporting rate
LOITERING_M_S = 2 * KNOT_M_S  # Global Fishing Watch's limit; a tow makes more headway
FRAGMENT_FIXES = 10  # fewer show no route, unless they span
FRAGMENT_SPAN = 10  # this many times `Rules.min_fragment_m`


def legs(table: Table, rules: Rules) -> Legs:
    leg = _silences(table, rules.gap_s, rules.bridge_s, rules.max_speed_kn * KNOT_M_S)
    if np.isfinite(rules.stop_s):
        _mark_rests(table, rules.stop_s, leg)
        _mark_loitering(table, leg)
        _mark_drifts(table, *runs((leg == LOITERING) | (leg == RESTING)), leg)
        _sail_to_the_berth(table, *runs(leg == RESTING), leg)
        _mark_swings(table, *runs(leg == LOITERING), leg)
    return leg


def runs(is_wanted: Mask) -> tuple[Ints, Ints]:
    """The first and the last fix of each run of wanted legs."""
    edges = np.flatnonzero(np.diff(is_wanted, prepend=False))
    return edges[::2].copy(), edges[1::2].copy()


@kernel
def _silences(table: Table, gap_s: float, bridge_s: float, max_speed_m_s: float) -> Legs:
    leg = np.zeros(len(table), np.int8)
    for i in range(len(table)):
        if not goes_on(table, i):
            leg[i] = END
        elif table[i, STEP_M] > SWING_M and beyond_reach_m(table, i, i + 1, max_speed_m_s) > SWING_M:
            leg[i] = GAP
        elif elapsed_s(table, i, i + 1) > gap_s:
            may_bridge = elapsed_s(table, i, i + 1) <= bridge_s and _is_in_context(table, i, i + 1)
            leg[i] = _through_silence(table, i) if may_bridge else GAP
    return leg


@kernel
def _through_silence(table: Table, i: int) -> int:
    """What the ship evidently did in the silence after fix `i`, by how it moved before and after."""
    first, last = _pace_fix(table, i, i + 1), _pace_fix(table, i + 1, i)
    before_m_s, after_m_s = speed_m_s(table, first, i), speed_m_s(table, i + 1, last)  # NaN if unknown
    slower_m_s, faster_m_s = np.fmin(before_m_s, after_m_s), np.fmax(before_m_s, after_m_s)
    step_m, silent_s, made_m_s = table[i, STEP_M], elapsed_s(table, i, i + 1), speed_m_s(table, i, i + 1)
    if step_m <= SWING_M:  # the ship lay still, unless it left the receiver's range and came back
        return GAP if slower_m_s >= UNDER_WAY_M_S else RESTING

    interval_s = np.fmin(
        elapsed_s(table, i - 1, i) if first < i else np.nan,
        elapsed_s(table, i + 1, i + 2) if last > i + 1 else np.nan,
    )
    moved = BRIDGED if made_m_s >= UNDER_WAY_M_S else LOITERING
    if silent_s <= 1.5 * LONG_SILENCE_S and not silent_s > USUAL_INTERVALS * interval_s:
        return moved
    if silent_s > LONG_SILENCE_S:
        pace_m_s = (slower_m_s + faster_m_s) / 2 if slower_m_s >= UNDER_WAY_M_S else faster_m_s
        pace_m_s = SEA_SPEED_M_S if np.isnan(pace_m_s) else pace_m_s
        return moved if KEPT_PACE_LONG * pace_m_s <= made_m_s <= 2 * pace_m_s else GAP
    if made_m_s >= max(KEPT_PACE * faster_m_s, UNDER_WAY_M_S):
        return BRIDGED if made_m_s <= 2 * max(faster_m_s, SEA_SPEED_M_S) else GAP
    if faster_m_s < UNDER_WAY_M_S:
        return LOITERING if faster_m_s / 4 <= made_m_s <= 4 * faster_m_s else GAP

    # The ship was under way for a part of the silence only: it arrived, set out or paused.
    pause_s = silent_s - step_m / faster_m_s
    if not pause_s <= (MAX_PAUSE_S if slower_m_s >= AT_REST_M_S else MAX_PAUSE_S / 2):
        return GAP
    ahead_by_m = ON_COURSE * step_m if slower_m_s >= UNDER_WAY_M_S else 0.0
    for start, end, pace_m_s in ((first, i, before_m_s), (i + 1, last, after_m_s)):
        if pace_m_s >= UNDER_WAY_M_S and ahead_m(table, i, i + 1, start, end) < ahead_by_m:
            return GAP
    return BRIDGED


@kernel
def _pace_fix(table: Table, origin: int, across: int) -> int:
    """A fix a little way from one end of a silence, away from the other; or that end, if there is none."""
    i, direction = origin, origin - across
    while abs(i - origin) < MAX_PACE_FIXES and elapsed_s(table, origin, i) < PACE_OVER_S:
        step = min(i, i + direction)
        if not (goes_on(table, step) and _is_in_context(table, origin, i + direction)):
            break
        if elapsed_s(table, origin, i) >= MIN_PACE_OVER_S and elapsed_s(table, step, step + 1) > SILENCE_S:
            break
        i += direction
    return i


@kernel
def _is_in_context(table: Table, i: int, j: int) -> bool:
    """Whether two fixes are near each other, in time or among all the vessel's fixes."""
    skipped = abs(table[j, INDEX] - table[i, INDEX]) - abs(j - i)
    return bool(skipped <= MAX_SKIPPED_FIXES or elapsed_s(table, i, j) <= CONTEXT_S / 2)


@kernel
def _mark_rests(table: Table, stop_s: float, leg: Legs) -> None:
    """Mark every stretch of `stop_s` in which the ship stays by the stretch's first fix."""
    last, marked, path_m = 0, 0, 0.0
    for first in range(len(leg)):
        if last <= first:
            last, path_m = first, 0.0
        while leg[last] < GAP and elapsed_s(table, first, last) < stop_s:
            path_m += table[last, STEP_M]
            last += 1
        if elapsed_s(table, first, last) >= stop_s:
            away = last if path_m > 0.9 * BERTH_M else first  # a short path cannot have led away
            while away > first and chord_m(table, first, table, away) <= max(
                BERTH_M, AT_REST_M_S * elapsed_s(table, first, away)
            ):
                away -= 1
            if away == first:
                for i in range(max(first, marked), last):
                    leg[i] = RESTING
                marked = last
        path_m -= table[first, STEP_M]


@kernel
def _mark_loitering(table: Table, leg: Legs) -> None:
    for i in range(len(leg)):
        if leg[i] == SAILING:
            last = i + 1
            while leg[last] < GAP and elapsed_s(table, i, last) < MIN_PACE_OVER_S:
                last += 1
            if beyond_reach_m(table, i, last, UNDER_WAY_M_S) < 0:
                leg[i] = LOITERING


@kernel
def _mark_drifts(table: Table, starts: Ints, ends: Ints, leg: Legs) -> None:
    """Tell drifting from swinging, in each spell in which the ship is not under way.

    Both are as slow as rest at one time and faster at another. A drift leads away, and a swing does not.
    """
    for spell in range(len(starts)):
        start, end, reach_m = starts[spell], ends[spell], 0.0
        for i in range(start, end + 1):
            reach_m = max(reach_m, chord_m(table, start, table, i))
        if reach_m <= BERTH_M:  # as for most ships in port
            continue
        first = last = start
        for i in range(start, end):
            while first < i and elapsed_s(table, first + 1, i + 1) >= SWING_S:
                first += 1
            while last < end and (last <= i or elapsed_s(table, i, last) < SWING_S):
                last += 1
            if leg[i] == RESTING and _lies_still(table, i, start, end):
                continue
            came, goes = _leads_away(table, i + 1, first), _leads_away(table, i, last)
            stayed = not came and elapsed_s(table, first, i + 1) >= SWING_S
            stays = not goes and elapsed_s(table, i, last) >= SWING_S
            if stayed and stays:
                leg[i] = RESTING
            elif (came or goes) and not (stayed or stays):
                leg[i] = LOITERING


@kernel
def _lies_still(table: Table, i: int, start: int, end: int) -> bool:
    """Whether the ship makes under a tenth of a knot for a while before fix `i`, or after it."""
    for step, bound in ((1, end), (-1, start)):
        j = i
        while j != bound and elapsed_s(table, i, j) < PACE_OVER_S:
            j += step
        if elapsed_s(table, i, j) >= PACE_OVER_S and beyond_reach_m(table, i, j, AT_REST_M_S / 5) < 0:
            return True
    return False


@kernel
def _leads_away(table: Table, i: int, j: int) -> bool:
    """Whether, between fix `i` and fix `j`, the ship gets farther from the former than it could swing."""
    for sample in range(SWING_SAMPLES, 0, -1):
        if chord_m(table, i, table, i + (j - i) * sample // SWING_SAMPLES) > SWING_M:
            return True
    return False


@kernel
def _sail_to_the_berth(table: Table, starts: Ints, ends: Ints, leg: Legs) -> None:
    """Give the last metres of each approach, and the first of each departure, back to the voyage."""
    for rest in range(len(starts)):
        first, last = starts[rest], ends[rest]
        arrived, leaves = first, last
        if leg[first - 1] < RESTING:
            while arrived + 1 < leaves and _draws_away(table, first, arrived, arrived + 1):
                leg[arrived] = LOITERING
                arrived += 1
        if leg[last] < RESTING:
            while arrived + 1 < leaves and _draws_away(table, last, leaves, leaves - 1):
                leaves -= 1
                leg[leaves] = LOITERING


@kernel
def _draws_away(table: Table, origin: int, i: int, j: int) -> bool:
    gained_m = chord_m(table, origin, table, j) - chord_m(table, origin, table, i)
    return gained_m > AT_REST_M_S * elapsed_s(table, i, j) and elapsed_s(table, i, j) <= SILENCE_S


@kernel
def _mark_swings(table: Table, starts: Ints, ends: Ints, leg: Legs) -> None:
    """Join to a rest any loitering beside it that neither leads away nor gets under way."""
    for spell in range(len(starts)):
        first, last = starts[spell], ends[spell]
        is_swing = min(leg[first - 1], leg[last]) == RESTING
        if is_swing and elapsed_s(table, first, last) <= SWING_S and not _leads_away(table, first, last):
            leg[first:last] = RESTING


def voyages(table: Table, leg: Legs, rules: Rules) -> tuple[Ints, Ints]:
    """The first and the last fix of each run of movement that is enough for a voyage.

    A run beside a gap is only a fragment of what the ship did, and must show more.
    """
    first, last = runs(leg < RESTING)
    count = last - first + 1
    fragment_m = rules.min_fragment_m * np.where(count < FRAGMENT_FIXES, FRAGMENT_SPAN, 1)
    reach_m = np.where((leg[first - 1] == GAP) | (leg[last] == GAP), fragment_m, rules.min_reach_m)
    is_voyage = _reaches(table, first, last, reach_m) & (count >= rules.min_points)
    return first[is_voyage], last[is_voyage]


@kernel
def _reaches(table: Table, first: Ints, last: Ints, reach_m: Floats) -> Mask:
    reaches = np.zeros(len(first), np.bool_)
    for k in range(len(first)):
        for i in range(first[k], last[k] + 1):
            if chord_m(table, first[k], table, i) >= reach_m[k]:
                reaches[k] = True
                break
    return reaches


def stops_s(table: Table, leg: Legs, first: Ints, last: Ints) -> Floats:
    """How long the ship was seen to stay after each voyage, up to the horizon."""
    leaves = np.sort(np.r_[first, np.flatnonzero(leg >= GAP)])
    stay_s: Floats = table[leaves[np.searchsorted(leaves, last)], TIME_S] - table[last, TIME_S]
    return np.minimum(stay_s, HORIZON_S)


def settle(table: Table, leg: Legs, in_voyage: Mask) -> None:
    """Once the voyages are known, label the legs as events and tracks read them.

    A shift along a quay is part of the stop, only a voyage spans a silence, and loitering takes a while.
    """
    first, last = runs(leg < RESTING)
    is_scrap = ~in_voyage[first]
    for start, end in zip(first[is_scrap].tolist(), last[is_scrap].tolist(), strict=True):
        if leg[start - 1] == leg[end] == RESTING:
            leg[start:end] = RESTING
        else:
            leg[start:end][np.diff(table[start : end + 1, TIME_S]) > SILENCE_S] = GAP
    loiters = _loiters(table, leg)
    leg[leg == LOITERING], leg[loiters] = SAILING, LOITERING


@kernel
def _loiters(table: Table, leg: Legs) -> Mask:
    """Every stretch of `LOITERING_S` in which the ship, though moving, is slow and makes little headway."""
    loiters, last, marked, path_m = np.zeros(len(leg), np.bool_), 0, 0, 0.0
    for first in range(len(leg)):
        if last <= first:
            last, path_m = first, 0.0
        while (leg[last] == SAILING or leg[last] == LOITERING) and elapsed_s(
            table, first, last
        ) < LOITERING_S:
            path_m += table[last, STEP_M]
            last += 1
        spent_s = elapsed_s(table, first, last)
        is_slow = leg[first] == leg[last - 1] == LOITERING and path_m <= UNDER_WAY_M_S * spent_s
        if spent_s >= LOITERING_S and is_slow and beyond_reach_m(table, first, last, LOITERING_M_S) < 0:
            for i in range(max(first, marked), last):
                loiters[i] = True
            marked = last
        path_m -= table[first, STEP_M]
    return loiters

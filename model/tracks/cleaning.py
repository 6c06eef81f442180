"""Tell a vessel's true fixes from its false ones.

Comparing each fix with the one before would drop the good fixes after a bad one. So each fault has a test of
its own, which weighs a fix against those on both sides of it:

- a *stray* is out of reach of most fixes around it;
- a *spoofed* run of fixes begins or ends with a jump, and goes round a circle or leaves the ship's track;
- two ships may *share an id*, and then each gets a tracklet;
- a *coarse* fix comes from message 27, which rounds positions to 185 m;
- a *spike* is out and straight back, at a speed that a faster ship could have made;
- an *echo* comes from a receiver whose clock is late, so the ship seems to step back along its track.

Each test first looks for a step that is long enough to matter, so a vessel at rest costs next to nothing.
"""

import math

import numpy as np

from model.arrays import Ints, Mask
from model.compiled import kernel
from model.tracks.geodesy import KNOT_M_S, chord_m
from model.tracks.thresholds import AT_REST_M_S, CLOCK_ERROR_M, FIX_ERROR_M, SILENCE_S, UNDER_WAY_M_S
from model.tracks.tracklets import (
    STEP_M,
    TIME_S,
    Table,
    ahead_m,
    beyond_reach_m,
    elapsed_s,
    goes_on,
    indices,
    speed_m_s,
    table_of,
    without,
)
from model.tracks.trajectory import Points

OTHER_SHIP_M = 20_000.0  # more than a fast ship sails in the half hour by which a faulty clock may be out
NEARBY_S = 900.0  # a fix is weighed against those within this time,
NEARBY_FIXES = 8  # or this many each way if they are sparse,
MAX_NEARBY_FIXES = 128  # but no more than this many, which bounds the work on an id that a whole fleet shares
SHIP_FIXES = 10  # so many fixes that agree are a ship, however many others surround them
MAX_RUN_S = 9000.0  # how long a run of fixes is followed, be it spoofed or another ship's
TRACK_STEPS = 3  # so many in a row show where a ship is going
CIRCLE_M = 2000.0  # the width of a spoofed circle that is looked for even where there is no jump
ROUNDNESS = 0.1  # a circle's radius varies by less than this share; a shuttle's along a line by far more
GRID_PER_DEG = 600  # message 27 gives tenths of a minute
GRID_ERROR = 0.005  # of a cell: what five decimals, or a float32, can be out by
SPIKE_M = 200.0  # several times the error of a poor GPS fix
SPIKE_SPEEDUP = 3.0  # no ship trebles its speed for one report and is back on its track for the next
SPIKE_WITHIN_S = 600.0  # with more time between reports, the ship may really have gone there and back
IN_LINE = 0.9  # the cosine of 25°
ABRUPT_S = 40.0  # no ship goes astern and ahead again so quickly
MIN_BACK_M = 3.0  # a shorter step has no direction to speak of
ROUNDS = 4  # dropping one echo can bare another; on real data a fifth round finds next to none


def true_fixes(points: Points, vessel: Ints, max_speed_kn: float) -> Table:
    """The tracklets among fixes that are in order of vessel and time."""
    max_speed_m_s = max_speed_kn * KNOT_M_S
    table = table_of(points, vessel)
    table = without(table, _spoofed(table, max_speed_m_s))
    table = without(table, _strays(table, max_speed_m_s, OTHER_SHIP_M))
    table = _one_ship_each(table, max_speed_m_s)
    on_grid = _is_on_grid(points)
    if on_grid.any():
        table = without(table, _coarse(table, on_grid[indices(table)]))
    for _ in range(ROUNDS):
        size = len(table)
        table = without(table, _strays(table, max_speed_m_s, CLOCK_ERROR_M))
        table = without(table, _repeats(table))
        table = without(table, _spikes(table))
        table = without(table, _echoes(table))
        if len(table) == size:
            break
    return table


@kernel
def _strays(table: Table, max_speed_m_s: float, noise_m: float) -> Mask:
    """Of two fixes that one ship cannot have made, mark the one that is at odds with more of its neighbours.

    Fixes as far off as `OTHER_SHIP_M` are spared if there are enough of them to be another ship.
    """
    suspects, count = np.empty(len(table), np.int64), 0
    for step in range(len(table) - 1):
        if table[step, STEP_M] > noise_m and beyond_reach_m(table, step, step + 1, max_speed_m_s) > noise_m:
            first = max(_nearby(table, step + 1)[0], suspects[count - 1] + 1 if count else 0)
            for i in range(first, _nearby(table, step)[1] + 1):
                suspects[count], count = i, count + 1
    odds, stray = np.zeros(len(table), np.int32), np.zeros(len(table), np.bool_)
    for i in suspects[:count]:
        first, last = _nearby(table, i)
        for j in range(first, last + 1):
            odds[i] += beyond_reach_m(table, i, j, max_speed_m_s) > noise_m
    for i in suspects[:count]:
        first, last = _nearby(table, i) if odds[i] else (0, -1)
        allies = 0  # the fixes at odds with an opponent of this one are on its side
        for j in range(first, last + 1):
            if beyond_reach_m(table, i, j, max_speed_m_s) > noise_m:
                allies = max(allies, odds[j])
                stray[i] |= odds[i] > odds[j] or (odds[i] == odds[j] and _is_worse(table, i, j))
        if noise_m >= OTHER_SHIP_M and allies > 1:
            stray[i] = allies < SHIP_FIXES and odds[i] >= 2 * allies
    return stray


@kernel
def _nearby(table: Table, i: int) -> tuple[int, int]:
    """The first and the last fix that fix `i` is weighed against."""
    first = last = i
    while i - first < MAX_NEARBY_FIXES and goes_on(table, first - 1):
        if i - first >= NEARBY_FIXES and elapsed_s(table, first - 1, i) > NEARBY_S:
            break
        first -= 1
    while last - i < MAX_NEARBY_FIXES and goes_on(table, last):
        if last - i >= NEARBY_FIXES and elapsed_s(table, i, last + 1) > NEARBY_S:
            break
        last += 1
    return first, last


@kernel
def _is_worse(table: Table, i: int, j: int) -> bool:
    """Whether the track would be longer through fix `i` than through fix `j`. Any tie goes to the south."""
    first, last = min(i, j), max(i, j)
    longer_m = 0.0
    for beside, exists in ((first - 1, goes_on(table, first - 1)), (last + 1, goes_on(table, last))):
        if exists:
            longer_m += chord_m(table, i, table, beside) - chord_m(table, j, table, beside)
    return bool(longer_m > 0 if abs(longer_m) > 1 else table[i, 2] > table[j, 2])


@kernel
def _spoofed(table: Table, max_speed_m_s: float) -> Mask:
    spoofed = np.zeros(len(table), np.bool_)
    for step in range(len(table) - 1):
        if not table[step, STEP_M] > CLOCK_ERROR_M:
            continue
        if _is_jump(table, step, max_speed_m_s):
            first, last = _run_around(table, step, max_speed_m_s, np.inf)
            if _is_excursion(table, first, step, last, max_speed_m_s):
                spoofed[step + 1 : last + 1] = True
            _mark_circle(table, first, step, spoofed)
            _mark_circle(table, step + 1, last, spoofed)
        if table[step, STEP_M] > CIRCLE_M:  # the circle's other end may be hidden in a silence, or both may
            first, last = _run_around(table, step, max_speed_m_s, CIRCLE_M)
            _mark_circle(table, first, step, spoofed)
            _mark_circle(table, step + 1, last, spoofed)
    return spoofed


@kernel
def _is_jump(table: Table, i: int, max_speed_m_s: float) -> bool:
    """Whether the step after fix `i` is impossible, or fast and quite unlike the steps beside it."""
    if not table[i, STEP_M] > CLOCK_ERROR_M:
        return False
    beside_m_s = max_speed_m_s / 4
    for beside in (i - 1, i + 1):
        if goes_on(table, beside):
            beside_m_s = max(beside_m_s, speed_m_s(table, beside, beside + 1))
    return beyond_reach_m(table, i, i + 1, min(2 * beside_m_s, max_speed_m_s)) > CLOCK_ERROR_M


@kernel
def _run_around(table: Table, step: int, max_speed_m_s: float, within_m: float) -> tuple[int, int]:
    """How far the fixes before a step, and those after it, run on nearby without a jump or a silence."""
    first, last = step, step + 1
    while _runs_on(table, first - 1, max_speed_m_s) and elapsed_s(table, first - 1, step) <= MAX_RUN_S:
        if chord_m(table, first - 1, table, step) > within_m:
            break
        first -= 1
    while _runs_on(table, last, max_speed_m_s) and elapsed_s(table, step + 1, last + 1) <= MAX_RUN_S:
        if chord_m(table, step + 1, table, last + 1) > within_m:
            break
        last += 1
    return first, last


@kernel
def _runs_on(table: Table, i: int, max_speed_m_s: float) -> bool:
    is_heard = goes_on(table, i) and elapsed_s(table, i, i + 1) <= SILENCE_S
    return is_heard and not _is_jump(table, i, max_speed_m_s)


@kernel
def _mark_circle(table: Table, first: int, last: int, spoofed: Mask) -> None:
    """Mark the fixes if they go round and round a circle, too fast for a swing at anchor."""
    count = last - first + 1
    if count < SHIP_FIXES:
        return
    centre = np.zeros((1, 3))
    for axis in range(3):
        low, high = np.inf, -np.inf
        for i in range(first, last + 1):
            low, high = min(low, table[i, axis]), max(high, table[i, axis])
        centre[0, axis] = (low + high) / 2
    sailed_m = radius_m = square_m2 = 0.0
    for i in range(first, last + 1):
        sailed_m += table[i, STEP_M] if i < last else 0.0
        out_m = chord_m(table, i, centre, 0)
        radius_m, square_m2 = radius_m + out_m / count, square_m2 + out_m**2 / count
    is_round = square_m2 - radius_m**2 < (ROUNDNESS * radius_m) ** 2
    if is_round and sailed_m > max(3 * math.pi * radius_m, UNDER_WAY_M_S * elapsed_s(table, first, last)):
        spoofed[first : last + 1] = True


@kernel
def _is_excursion(table: Table, first: int, left: int, last: int, max_speed_m_s: float) -> bool:
    """Whether the fixes after `left`, up to `last`, jump off a track that then goes on where it should."""
    back = last + 1
    if not _is_jump(table, last, max_speed_m_s):
        return False
    if _is_leap(table, left, left + 1, max_speed_m_s) and _is_leap(table, last, back, max_speed_m_s):
        return False
    end = _run_around(table, last, max_speed_m_s, np.inf)[1]
    if min(left - first, end - back) < TRACK_STEPS:
        return False
    pace_m_s = max(speed_m_s(table, left - TRACK_STEPS, left), speed_m_s(table, back, back + TRACK_STEPS))
    if beyond_reach_m(table, left, back, 1.5 * pace_m_s) > CLOCK_ERROR_M:
        return False
    if speed_m_s(table, left, back) > max(2 * speed_m_s(table, left + 1, last), UNDER_WAY_M_S):
        return True  # the ship sailed on, and the run went nowhere
    is_clock = abs(ahead_m(table, left, left + 1, left - TRACK_STEPS, left)) > IN_LINE * table[left, STEP_M]
    is_outlasted = 2 * elapsed_s(table, left + 1, last) < elapsed_s(table, first, end)
    return is_outlasted and not (is_clock and pace_m_s > AT_REST_M_S)


@kernel
def _is_leap(table: Table, i: int, j: int, max_speed_m_s: float) -> bool:
    """Whether two fixes are too far apart to be one ship's, whatever the clocks."""
    return beyond_reach_m(table, i, j, max_speed_m_s) > OTHER_SHIP_M


def _one_ship_each(table: Table, max_speed_m_s: float) -> Table:
    """Cut the tracklets wherever they leap to another ship, and join the pieces of each ship."""
    order = _by_ship(table, max_speed_m_s)
    return table.take(order, axis=0) if len(order) else table


@kernel
def _by_ship(table: Table, max_speed_m_s: float) -> Ints:
    """Mend the steps, and return the new order of the rows; or nothing, if every tracklet is one ship's."""
    leaps = [
        i
        for i in range(len(table) - 1)
        if table[i, STEP_M] > OTHER_SHIP_M and _is_leap(table, i, i + 1, max_speed_m_s)
    ]
    if not leaps:
        return np.zeros(0, np.int64)
    after, is_continued = np.arange(1, len(table) + 1), np.zeros(len(table), np.bool_)
    for k, leap in enumerate(leaps):
        after[leap], start = -1, leap + 1
        first = start
        for earlier in range(k - 1, max(k - MAX_NEARBY_FIXES, 0) - 1, -1):
            end = leaps[earlier]
            while first > end and goes_on(table, first - 1):
                first -= 1
            if first > end or (start - end > 2 * NEARBY_FIXES and elapsed_s(table, end, start) > MAX_RUN_S):
                break
            if after[end] < 0 and not _is_leap(table, end, start, max_speed_m_s):
                after[end], is_continued[start] = start, True
                break
    order, size = np.empty(len(table), np.int64), 0
    for start in range(len(table)):
        i = -1 if is_continued[start] else start
        while i >= 0:
            order[size], is_continued[i], size = i, True, size + 1
            following = after[i] if goes_on(table, i) else -1
            table[i, STEP_M] = chord_m(table, i, table, following) if following >= 0 else np.nan
            i = following
    return order


def _is_on_grid(points: Points) -> Mask:
    cells = points["lat"] * GRID_PER_DEG
    on_grid: Mask = np.abs(cells - np.rint(cells)) < GRID_ERROR
    cells = points["lon"][on_grid] * GRID_PER_DEG
    on_grid[on_grid] = np.abs(cells - np.rint(cells)) < GRID_ERROR
    return on_grid


@kernel
def _coarse(table: Table, on_grid: Mask) -> Mask:
    """Mark the fixes on message 27's grid that lie between precise ones, and off the line that joins them."""
    coarse = np.zeros(len(table), np.bool_)
    precise = -1
    for i in range(len(table)):
        if not on_grid[i]:
            if 0 <= precise < i - 1 and elapsed_s(table, precise, i) <= SPIKE_WITHIN_S:
                for j in range(precise + 1, i):
                    via_m = chord_m(table, precise, table, j) + chord_m(table, j, table, i)
                    coarse[j] = via_m > chord_m(table, precise, table, i) + FIX_ERROR_M / 3
            precise = i
        if not goes_on(table, i):
            precise = -1
    return coarse


@kernel
def _repeats(table: Table) -> Mask:
    """Mark all but one of the fixes that share a time: the one on the shortest path, or else the first."""
    repeat = np.zeros(len(table), np.bool_)
    first = 0
    for last in range(len(table)):
        if goes_on(table, last) and table[last + 1, TIME_S] == table[last, TIME_S]:
            continue
        if last > first:
            best, best_m = first, np.inf
            for i in range(first, last + 1):
                via_m = chord_m(table, first - 1, table, i) if goes_on(table, first - 1) else 0.0
                via_m += chord_m(table, i, table, last + 1) if goes_on(table, last) else 0.0
                if via_m < best_m:
                    best, best_m = i, via_m
                repeat[i] = True
            repeat[best] = False
        first = last + 1
    return repeat


@kernel
def _spikes(table: Table) -> Mask:
    spike = np.zeros(len(table), np.bool_)
    for i in range(2, len(table) - 2):
        out_m, back_m = table[i - 1, STEP_M] - SPIKE_M, table[i, STEP_M] - SPIKE_M
        if out_m > 0 and back_m > 0 and goes_on(table, i - 2) and goes_on(table, i + 1):
            spike_m_s = min(out_m / elapsed_s(table, i - 1, i), back_m / elapsed_s(table, i, i + 1))
            spike[i] = (
                elapsed_s(table, i - 1, i + 1) <= SPIKE_WITHIN_S
                and beyond_reach_m(table, i - 1, i + 1, spike_m_s / SPIKE_SPEEDUP) < 0
                and beyond_reach_m(table, i - 2, i - 1, spike_m_s / SPIKE_SPEEDUP) < 0
                and beyond_reach_m(table, i + 1, i + 2, spike_m_s / SPIKE_SPEEDUP) < 0
            )
    return spike


@kernel
def _echoes(table: Table) -> Mask:
    """Where a ship that is making way steps straight back and on again, mark the fewest fixes to mend it."""
    echo = np.zeros(len(table), np.bool_)
    for top in range(1, len(table) - 2):
        if not (table[top, STEP_M] > MIN_BACK_M and goes_on(table, top - 1)):
            continue
        if chord_m(table, top - 1, table, top + 2) + table[top - 1, STEP_M] < FIX_ERROR_M / 3:
            continue
        before = top - 1
        while (
            table[before, STEP_M] < MIN_BACK_M and top - before < TRACK_STEPS and goes_on(table, before - 1)
        ):
            before -= 1
        if not ahead_m(table, top, top + 1, before, top) < -IN_LINE * table[top, STEP_M]:
            continue
        bottom = top + 1
        while bottom - top <= TRACK_STEPS and goes_on(table, bottom):
            if ahead_m(table, bottom, bottom + 1, before, top) > IN_LINE * table[bottom, STEP_M]:
                break
            bottom += 1
        if bottom - top > TRACK_STEPS or not goes_on(table, bottom):
            continue
        first, last = _nearby(table, top)
        if not _is_clock_error(table, first, top, bottom, last):
            continue
        late, early = bottom, top
        while late < last and ahead_m(table, top, late + 1, bottom, top) < MIN_BACK_M:
            late += 1
        while early > first and ahead_m(table, bottom, early - 1, bottom, top) > 0:
            early -= 1
        if late < last and (late - top <= bottom - early or early == first):
            echo[top + 1 : late + 1] = True
        elif early > first:
            echo[early:bottom] = True
    return echo


@kernel
def _is_clock_error(table: Table, first: int, top: int, bottom: int, last: int) -> bool:
    """Whether the steps back from `top` to `bottom` are an echo's, and not a ferry's off a pier."""
    back_m, back_s = ahead_m(table, bottom, top, first, last), elapsed_s(table, top, bottom)
    pace_m_s = speed_m_s(table, first, last)
    makes_way = pace_m_s > 2 * AT_REST_M_S and 0 < 2 * back_m < chord_m(table, first, table, last)
    if not makes_way or back_s > SPIKE_WITHIN_S:
        return False
    if back_s <= ABRUPT_S:
        return True
    if min(speed_m_s(table, top - 1, top), speed_m_s(table, bottom, bottom + 1)) < pace_m_s / 2:
        return False
    if bottom == top + 1 and back_m / back_s > max(pace_m_s / 2, UNDER_WAY_M_S):
        return True
    for i in range(first + 1, last - 1):  # a step far faster than those beside it makes up for the step back
        beside_m_s = pace_m_s
        for j in (i - 1, i + 1):
            beside_m_s = max(beside_m_s, ahead_m(table, j, j + 1, i, i + 1) / elapsed_s(table, j, j + 1))
        if ahead_m(table, i, i + 1, first, last) > 1.5 * beside_m_s * elapsed_s(table, i, i + 1) + back_m / 2:
            return True
    return False

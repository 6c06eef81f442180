"""Tell a vessel's true fixes from its wild ones.

A receiver now and then reports a position far from the ship, and two ships may share one MMSI. Comparing
each fix with the one before would drop the good fixes after a bad one, and shred both of two ships. So each
fix joins a *strand*: a run of fixes that one ship could have made. A few fixes that make a strand of their
own, amid many others, are wild.
"""

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.tracks.geodesy import KNOT_M_S, arc_m, chord_m
from model.tracks.rules import HORIZON_S, Fate

NOISE_M = 500.0  # how far a fast ship sails in the half minute by which receivers' clocks disagree
MOST_STRANDS = 16  # followed at once for one id; bounds the work on an id that a whole fleet shares
SETTLED_FIXES = 3  # a strand this long is preferred to a stray fix that happens to be in reach
SCRAP_FIXES = 10  # a strand this long is a ship, however many other fixes surround it
SPIKE_M = 200.0  # several times the error of a poor GPS fix
SPIKE_SPEEDUP = 3.0  # no ship trebles its speed for one report and is back on its track for the next
SPIKE_WITHIN_S = 600.0  # with more time between reports, it may really have gone there and back

DUPLICATE, JUMP = -int(Fate.duplicate), -int(Fate.jump)


def strands(xyz: Floats, time_s: Floats, vessel: Ints, max_speed_kn: float) -> Ints:
    """For fixes in order of vessel and time: the number of each one's strand, or minus its Fate."""
    starts_anew = (np.diff(vessel) != 0) | (np.diff(time_s) > HORIZON_S)
    bounds = np.r_[0, np.flatnonzero(starts_anew) + 1, len(vessel)]
    return _strands(xyz, time_s, bounds, max_speed_kn * KNOT_M_S)


@kernel
def _strands(xyz: Floats, time_s: Floats, bounds: Ints, max_speed_m_s: float) -> Ints:
    strand = np.empty(len(time_s), np.int64)  # a strand's number is the index of its first fix
    before = np.full(len(time_s), -1)  # the previous fix of the same strand
    for part in range(len(bounds) - 1):
        start, end = bounds[part], bounds[part + 1]
        _follow(xyz, time_s, start, end, max_speed_m_s, strand, before)
        _drop_scraps(strand, start, end)
    _drop_spikes(xyz, time_s, strand, before)
    return strand


@kernel
def _follow(
    xyz: Floats, time_s: Floats, start: int, end: int, max_speed_m_s: float, strand: Ints, before: Ints
) -> None:
    tips = np.full(MOST_STRANDS, -1)  # the latest fix of each open strand
    sizes = np.zeros(MOST_STRANDS, np.int64)
    opened = 0
    for i in range(start, end):
        best, follows, best_rank = -1, -1, -1
        for k in range(opened):
            fix = _fix_to_follow(xyz, time_s, before, tips[k], i, max_speed_m_s)
            rank = (2 * (sizes[k] >= SETTLED_FIXES) + (fix == tips[k])) * end + tips[k]
            if fix >= 0 and rank > best_rank:
                best, follows, best_rank = k, fix, rank
        if best < 0:
            best = opened if opened < MOST_STRANDS else int(np.argmin((sizes >= SETTLED_FIXES) * end + tips))
            opened = max(opened, best + 1)
            strand[i], tips[best], sizes[best] = i, i, 1
        elif time_s[i] == time_s[follows]:
            strand[i] = DUPLICATE
        else:
            if follows != tips[best]:
                strand[tips[best]] = JUMP
            strand[i], before[i], tips[best] = strand[follows], follows, i
            sizes[best] += 1


@kernel
def _fix_to_follow(xyz: Floats, time_s: Floats, before: Ints, tip: int, i: int, max_speed_m_s: float) -> int:
    """The strand's tip if fix `i` is in reach of it; the fix before if `i` shows the tip to be wild; or -1."""
    if _in_reach(xyz, time_s, tip, i, max_speed_m_s):
        return tip
    earlier = int(before[tip])
    if earlier < 0 or not _in_reach(xyz, time_s, earlier, i, max_speed_m_s):
        return -1
    # One of the two is wild. The true one lies nearer to where the ship's own motion was taking it.
    return (
        earlier
        if _surprise_m(xyz, time_s, before, earlier, i) < _surprise_m(xyz, time_s, before, earlier, tip)
        else -1
    )


@kernel
def _in_reach(xyz: Floats, time_s: Floats, i: int, j: int, max_speed_m_s: float) -> bool:
    elapsed_s = time_s[j] - time_s[i]
    return bool(elapsed_s <= HORIZON_S and chord_m(xyz, i, xyz, j) <= max_speed_m_s * elapsed_s + NOISE_M)


@kernel
def _surprise_m(xyz: Floats, time_s: Floats, before: Ints, i: int, j: int) -> float:
    """How far fix `j` is from dead reckoning out of fix `i`."""
    h = before[i] if before[i] >= 0 else i
    legs = (time_s[j] - time_s[i]) / (time_s[i] - time_s[h]) if h != i else 0.0
    squared = 0.0
    for axis in range(3):
        squared += (xyz[j, axis] - xyz[i, axis] - legs * (xyz[i, axis] - xyz[h, axis])) ** 2
    return float(np.sqrt(squared))


@kernel
def _drop_scraps(strand: Ints, start: int, end: int) -> None:
    """Drop each short strand that the fixes around it outnumber two to one."""
    sizes, last = np.zeros(end - start, np.int64), np.zeros(end - start, np.int64)
    counted = np.zeros(end - start + 1, np.int64)  # fixes before each, less those already dropped
    for i in range(end - start):
        counted[i + 1] = counted[i] + (strand[start + i] >= 0)
        if strand[start + i] >= 0:
            sizes[strand[start + i] - start] += 1
            last[strand[start + i] - start] = counted[i + 1]
    for i in range(start, end):
        own = strand[i] - start
        if strand[i] >= 0 and sizes[own] < SCRAP_FIXES:
            around = min(last[own] + SCRAP_FIXES, counted[-1]) - max(counted[own] - SCRAP_FIXES, 0)
            if around - sizes[own] >= 2 * sizes[own]:
                strand[i] = JUMP


@kernel
def _drop_spikes(xyz: Floats, time_s: Floats, strand: Ints, before: Ints) -> None:
    """Drop a fix that a fast ship could have reached, but this one did not: it is out and straight back."""
    for after in range(len(strand)):
        last = before[after]
        spike = before[last] if last >= 0 else -1
        first = before[spike] if spike >= 0 else -1
        if first < 0 or strand[after] < 0 or strand[first] < 0 or before[first] < 0:
            continue
        out_m, back_m = chord_m(xyz, first, xyz, spike), chord_m(xyz, spike, xyz, last)
        if min(out_m, back_m) <= SPIKE_M or time_s[last] - time_s[first] > SPIKE_WITHIN_S:
            continue
        usual_m_s = max(
            speed_m_s(xyz, time_s, before[first], first),
            speed_m_s(xyz, time_s, first, last),
            speed_m_s(xyz, time_s, last, after),
        )
        out_s, back_s = time_s[spike] - time_s[first], time_s[last] - time_s[spike]
        if min((out_m - SPIKE_M) / out_s, (back_m - SPIKE_M) / back_s) > SPIKE_SPEEDUP * usual_m_s:
            strand[spike] = JUMP


@kernel
def speed_m_s(xyz: Floats, time_s: Floats, i: int, j: int) -> float:
    return float(arc_m(chord_m(xyz, i, xyz, j)) / abs(time_s[j] - time_s[i]))

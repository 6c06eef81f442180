"""Tell a vessel's true fixes from its wild ones.

A receiver now and then reports a position far from the ship. One whose clock is wrong reports an echo that
trails the ship by minutes. And two ships may share one MMSI. Comparing each fix with the one before would
drop the good fixes after a bad one, and shred both of two ships. So there are three steps:

1. Sort the fixes into *strands*, one for each ship, forgiving enough to keep an echo with its ship.
2. In each strand keep the longest chain of fixes that one ship could have made.
3. Drop the strands that are only scraps, and the spikes that a faster ship could have made.
"""

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.tracks.geodesy import KNOT_M_S, arc_m, chord_m
from model.tracks.rules import HORIZON_S, RowOutcome

NOISE_M = 500.0  # how far a fast ship sails in the half minute by which receivers' clocks disagree
ECHO_M = 20_000.0  # how far it sails in the half hour by which a faulty clock may be out
MAX_STRANDS = 16  # followed at once for one id; bounds the work on an id that a whole fleet shares
SETTLED_FIXES = 3  # a strand this long is preferred to a stray fix that happens to be in reach
LOOK_BACK = 64  # fixes tried as the link before each, beside the end of the best chain so far
LINK = 1 << 32  # a chain scores this for a fix, less the millimetres to it: a day's sailing has fewer
SCRAP_FIXES = 10  # a strand this long is a ship, however many other fixes surround it
SPIKE_M = 200.0  # several times the error of a poor GPS fix
SPIKE_SPEEDUP = 3.0  # no ship trebles its speed for one report and is back on its track for the next
SPIKE_WITHIN_S = 600.0  # with more time between reports, it may really have gone there and back

DUPLICATE, JUMP = -int(RowOutcome.duplicate), -int(RowOutcome.jump)


def strands(xyz: Floats, time_s: Floats, vessel: Ints, max_speed_kn: float) -> Ints:
    """For fixes in order of vessel and time: the number of each one's strand, or minus its RowOutcome."""
    starts_anew = (np.diff(vessel) != 0) | (np.diff(time_s) > HORIZON_S)
    bounds = np.r_[0, np.flatnonzero(starts_anew) + 1, len(vessel)]
    return _strands(xyz, time_s, bounds, max_speed_kn * KNOT_M_S)


@kernel
def _strands(xyz: Floats, time_s: Floats, bounds: Ints, max_speed_m_s: float) -> Ints:
    strand = np.empty(len(time_s), np.int64)  # a strand's number is the index of its first fix
    before = np.full(len(time_s), -1)  # the previous fix of the same strand
    for part in range(len(bounds) - 1):
        _follow(xyz, time_s, bounds[part], bounds[part + 1], max_speed_m_s, strand, before)
    before = _keep_longest_chains(xyz, time_s, max_speed_m_s, strand, before)
    for part in range(len(bounds) - 1):
        _drop_scraps(strand, bounds[part], bounds[part + 1])
    _drop_spikes(xyz, time_s, strand, before)
    return strand


@kernel
def _follow(
    xyz: Floats, time_s: Floats, start: int, end: int, max_speed_m_s: float, strand: Ints, before: Ints
) -> None:
    """Give each fix to the strand in reach that was heard last, a settled one first; or start another."""
    tips = np.zeros(MAX_STRANDS, np.int64)  # the latest fix of each open strand
    ranks = np.full(MAX_STRANDS, -1)
    sizes = np.zeros(MAX_STRANDS, np.int64)
    for i in range(start, end):
        best = -1
        for k in range(MAX_STRANDS):
            if sizes[k] == 0:
                break
            for j in (tips[k], before[tips[k]]):  # the tip itself may be wild
                is_better = j >= 0 and (best < 0 or ranks[k] > ranks[best])
                if is_better and _beyond_reach_m(xyz, time_s, j, i, max_speed_m_s) <= ECHO_M:
                    best = k
        if best < 0:
            best = int(np.argmin(ranks))
            strand[i], sizes[best] = i, 0
        else:
            strand[i], before[i] = strand[tips[best]], tips[best]
        sizes[best] += 1
        tips[best], ranks[best] = i, i + (end if sizes[best] >= SETTLED_FIXES else 0)


@kernel
def _keep_longest_chains(
    xyz: Floats, time_s: Floats, max_speed_m_s: float, strand: Ints, before: Ints
) -> Ints:
    """Of chains with as many fixes, the shortest path wins. Returns the link before each fix."""
    score, link = np.zeros(len(strand), np.int64), np.full(len(strand), -1)
    leader = np.arange(len(strand))  # the end of the strand's best chain, up to each fix
    for i in range(len(strand)):
        j = before[i]
        for tries in range(LOOK_BACK + 1):
            if j < 0 or score[leader[j]] + LINK <= score[i]:
                break
            j = j if tries < LOOK_BACK else leader[j]
            if time_s[j] < time_s[i] and _beyond_reach_m(xyz, time_s, j, i, max_speed_m_s) <= NOISE_M:
                through_j = score[j] + LINK - int(1000 * chord_m(xyz, j, xyz, i))
                if through_j > score[i]:
                    score[i], link[i] = through_j, j
            j = before[j]
        if before[i] >= 0 and score[leader[before[i]]] >= score[i]:
            leader[i] = leader[before[i]]

    wanted = np.full(len(strand), -2)  # by strand: the next fix of its chain, going back
    kept_s = np.full(len(strand), np.nan)  # and the time of the last one met
    for i in range(len(strand) - 1, -1, -1):
        own = strand[i]
        wanted[own] = leader[i] if wanted[own] == -2 else wanted[own]
        if i == wanted[own]:
            wanted[own], kept_s[own] = link[i], time_s[i]
        else:
            repeats = time_s[i] == kept_s[own] or (wanted[own] >= 0 and time_s[i] == time_s[wanted[own]])
            strand[i] = DUPLICATE if repeats else JUMP
    return link


@kernel
def _beyond_reach_m(xyz: Floats, time_s: Floats, i: int, j: int, max_speed_m_s: float) -> float:
    """How much farther fix `j` is from fix `i` than a ship could have sailed."""
    elapsed_s = time_s[j] - time_s[i]
    return float(chord_m(xyz, i, xyz, j) - max_speed_m_s * elapsed_s) if elapsed_s <= HORIZON_S else np.inf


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

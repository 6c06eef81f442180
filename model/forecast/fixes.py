"""Which of a vessel's recent fixes to believe.

Ingest's cleaning judges a fix by those on both sides of it. A forecast leans hardest on the last fix, which
has only a past.
"""

import math

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import inlined, kernel
from model.tracks.geodesy import KNOT_M_S, chord_m
from model.tracks.rules import Rules

PAST_S = 1800.0  # of a track, only this much is read
FASTEST_M_S = Rules().max_speed_kn * KNOT_M_S
NOISE_M = 100.0  # scatter of a poor receiver, and of a time stamp that is a few seconds off
ACCELERATION_M_S2 = 0.15  # a fast ferry gains 18 knots in a minute
COURSE_S = 60.0  # over less than this, noise hides the course
ANCHORS = 3  # so two wild fixes in a row at the end are survived


@kernel
def trusted_fixes(time_s: Floats, xyz: Floats, begin: int, end: int) -> Ints:
    """The recent fixes of `begin:end` that one vessel can have made, newest first. Times must not fall."""
    best = _reachable(time_s, xyz, begin, end - 1)
    for anchor in range(end - 2, max(begin, end - ANCHORS) - 1, -1):
        other = _reachable(time_s, xyz, begin, anchor)
        if len(other) > len(best) and time_s[best[0]] - time_s[anchor] < PAST_S / 2:
            best = other
    return _without_spikes(time_s, xyz, best)


@kernel
def _reachable(time_s: Floats, xyz: Floats, begin: int, anchor: int) -> Ints:
    """Walk back from a fix until PAST_S is covered, skipping repeats and fixes that are out of reach."""
    kept, count = np.empty(anchor - begin + 1, np.int64), 1
    kept[0] = later = anchor
    for i in range(anchor - 1, begin - 1, -1):
        gap_s = time_s[later] - time_s[i]
        if time_s[anchor] - time_s[i] > PAST_S and count > 1:
            break
        if gap_s > 0 and chord_m(xyz, i, xyz, later) <= FASTEST_M_S * gap_s + NOISE_M:
            kept[count] = later = i
            count += 1
    return kept[:count]


@kernel
def _without_spikes(time_s: Floats, xyz: Floats, fixes: Ints) -> Ints:
    """From the oldest on, drop each fix that is a surprise, unless the next one bears it out."""
    newest = older = len(fixes) - 1  # those kept so far are fixes[newest:]
    for k in range(len(fixes) - 2, -1, -1):
        while older - 1 > newest and time_s[fixes[newest]] - time_s[fixes[older - 1]] >= COURSE_S:
            older -= 1
        is_spike = older > newest and _is_surprise(time_s, xyz, fixes[older], fixes[newest], fixes[k])
        if not is_spike or (k > 0 and _is_surprise(time_s, xyz, fixes[older], fixes[newest], fixes[k - 1])):
            newest -= 1
            fixes[newest] = fixes[k]
    return fixes[newest:]


@inlined
def _is_surprise(time_s: Floats, xyz: Floats, older: int, before: int, fix: int) -> bool:
    """Whether a fix is further from where two earlier ones lead than a hard turn or start explains."""
    gap_s = time_s[fix] - time_s[before]
    onward = gap_s / (time_s[before] - time_s[older])
    miss_m2 = 0.0
    for axis in range(3):
        miss_m2 += (xyz[fix, axis] - xyz[before, axis] - onward * (xyz[before, axis] - xyz[older, axis])) ** 2
    turn_m = onward * chord_m(xyz, older, xyz, before)
    return bool(math.sqrt(miss_m2) > NOISE_M + turn_m + ACCELERATION_M_S2 * gap_s**2 / 2)

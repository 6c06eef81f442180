"""Tell a track's wild fixes from where the ship really went, by positions alone.

Every test compares a step with the steps around it, so none depends on the scale or the reporting rate. Only
a few fixes in a row are ever dropped: a longer excursion cannot be told from a trip that the ship made.
"""

import math

import numpy as np

from model.arrays import Floats, Mask
from model.compiled import inlined, kernel
from model.tracks.geodesy import chord_m

MIN_POINTS = 10  # fewer cannot tell a corner from a spike
MAX_RUN = 3  # wild fixes in a row; a ferry that reports seldom makes a whole round trip in little more
JUMP = 2.0  # a step this many times those beside it is not the ship's pace
END_JUMP = 4.0  # the same at an end, where there is no way back to bear it out
KINK = math.radians(15)  # the least turning that dropping a fix must save: more than a helmsman's yaw
ON_COURSE_PRICE = 4.0  # times that for a fix in line with its neighbours, so that a short round trip stays
OFF_COURSE = math.radians(30)  # more than a ship turns between two reports in open water
NO_COURSE = math.radians(60)  # so much turning at most fixes is a drawn zigzag, or jitter at a berth


@kernel
def without_spikes(xyz: Floats) -> Floats:
    if len(xyz) < MIN_POINTS:
        return xyz
    xyz = xyz[_not_out_and_back(xyz)]
    if len(xyz) < MIN_POINTS:
        return xyz
    last = len(xyz) - 1
    xyz = xyz[_is_wild_end(xyz, 0, 1) : last + 1 - _is_wild_end(xyz, last, -1)]
    return xyz[_straightest(xyz)]


@kernel
def _not_out_and_back(xyz: Floats) -> Mask:
    """Drop each short run that lies a jump away, and further off than the ship moved meanwhile."""
    kept, before, i = np.ones(len(xyz), np.bool_), -1, 0
    while i < len(xyz) - 2:
        after, pace_m = i + 1, chord_m(xyz, before, xyz, i) if i else np.inf
        for j in range(i + 2, min(i + 2 + MAX_RUN, len(xyz))):
            away_m = np.inf
            for between in range(i + 1, j):
                away_m = min(away_m, chord_m(xyz, i, xyz, between), chord_m(xyz, j, xyz, between))
            onward_m = chord_m(xyz, j, xyz, j + 1) if j + 1 < len(xyz) else np.inf
            if away_m > max(chord_m(xyz, i, xyz, j), JUMP * min(pace_m, onward_m)):
                kept[i + 1 : j], after = False, j
                break
        before, i = i, after
    return kept


@kernel
def _is_wild_end(xyz: Floats, end: int, inward: int) -> int:
    """1 if the end is a jump away from the next two steps together, and off their course."""
    near, far = end + inward, end + 3 * inward
    is_jump = chord_m(xyz, end, xyz, near) > END_JUMP * chord_m(xyz, near, xyz, far)
    return int(is_jump and _turn(xyz, end, near, far) > OFF_COURSE)


@kernel
def _straightest(xyz: Floats) -> Mask:
    """The choice of fixes with the least turning, at a price for each one dropped.

    Cutting a corner saves no turning, so corners stay. A fix beside the line costs three turns, so it goes.
    The price rises with the track's own usual turn, which spares a winding river.
    """
    n, skips = len(xyz), MAX_RUN + 1
    turns = np.array([_turn(xyz, i, i + 1, i + 2) for i in range(n - 2)])
    usual = np.sort(turns)[len(turns) // 4]  # the lower quartile, since each wild fix spoils three turns
    if usual > NO_COURSE:
        return np.ones(n, np.bool_)
    prices = (KINK + usual) * np.where(turns < KINK + usual, ON_COURSE_PRICE, 1.0)  # from the second fix on
    # For the best choice whose last step ends on fix k and skips so many: its cost, and the skip before.
    cost, earlier = np.full((n, skips), np.inf), np.zeros((n, skips), np.int8)
    for k in range(1, n):
        for skip in range(min(skips, k)):
            j = k - skip - 1
            best = np.inf if j else 0.0
            for other in range(min(skips, j)):
                if cost[j, other] < best:
                    total = cost[j, other] + _turn(xyz, j - other - 1, j, k)
                    if total < best:
                        best, earlier[k, skip] = total, other
            cost[k, skip] = best + prices[j : k - 1].sum()
    kept, k, skip = np.zeros(n, np.bool_), n - 1, int(np.argmin(cost[-1]))
    while k:
        kept[k] = True
        k, skip = k - skip - 1, earlier[k, skip]
    kept[0] = True
    return kept


@inlined
def _turn(xyz: Floats, i: int, j: int, k: int) -> float:
    """The change of the unit heading at j, on the way from i to k: about the angle in radians."""
    came_m, goes_m, squared = chord_m(xyz, i, xyz, j) + 1e-9, chord_m(xyz, j, xyz, k) + 1e-9, 0.0
    for axis in range(3):
        squared += ((xyz[j, axis] - xyz[i, axis]) / came_m - (xyz[k, axis] - xyz[j, axis]) / goes_m) ** 2
    return math.sqrt(squared)

"""LCSS (Vlachos, Kollios and Gunopulos, 2002) and EDR (Chen, Özsu and Oria, 2005).

Both ask only whether two points match: whether they lie within a tolerance of each other. Neighbouring cells
of their tables then differ by at most one, so a machine word holds the differences for 64 points, and a few
operations on it take all of them one point along the other track (Hyyrö, 2004, for LCSS; Myers, 1999, for
EDR).
"""

import math

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats
from model.compiled import kernel, vectorised
from model.tracks.geodesy import EARTH_RADIUS_M

WORD = 64
ZERO, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)
ROUNDING_M = 1e-6  # a stored point moves by less, so that it matches its original at any tolerance


@kernel
def lcss(a: Floats, b: Floats, tolerance_m: float) -> float:
    """The share of the shorter track's points that the longest common subsequence leaves out."""
    grows = np.zeros(len(b), np.uint64)  # 1 where a point of b lengthens the subsequence with a's so far
    for start in range(0, len(a), WORD):
        level = ALL  # the points of this block that do not lengthen it
        for j, matches in enumerate(_matches(a[start : start + WORD], b, tolerance_m)):
            added = level + (level & matches)
            carried = added + grows[j]
            grows[j] = (added < level) | (carried < added)
            level = carried | (level & ~matches)
    return least_share(True, int(np.count_nonzero(grows)), len(a), len(b))


@kernel
def edr(a: Floats, b: Floats, tolerance_m: float) -> float:
    """The fewest insertions, deletions and replacements that turn a into b, over the longer one's points."""
    # 1 where a point of b adds an edit to, or takes one from, those for a's points so far.
    adds, takes = np.ones(len(b), np.uint64), np.zeros(len(b), np.uint64)
    for start in range(0, len(a), WORD):
        rises, falls, top = ALL, ZERO, np.uint64(min(len(a) - start, WORD) - 1)  # the same down this block
        for j, matches in enumerate(_matches(a[start : start + WORD], b, tolerance_m)):
            seeds = matches | takes[j]
            as_corner = (((seeds & rises) + rises) ^ rises) | seeds | falls
            added, taken = falls | ~(as_corner | rises), rises & as_corner
            added_above, taken_above = added << ONE | adds[j], taken << ONE | takes[j]
            adds[j], takes[j] = added >> top & ONE, taken >> top & ONE
            rises, falls = taken_above | ~(as_corner | added_above), added_above & as_corner
    return (len(a) + np.count_nonzero(adds) - np.count_nonzero(takes)) / max(len(a), len(b))


@kernel
def least_share(is_lcss: bool, most_matches: int, a_size: int, b_size: int) -> float:
    """The least that either measure can be with so many matches."""
    shorter, longer = min(a_size, b_size), max(a_size, b_size)
    whole = shorter if is_lcss else longer
    return (whole - min(most_matches, shorter)) / whole


@vectorised
def _matches(block: Floats, b: Floats, tolerance_m: float) -> NDArray[np.uint64]:
    """For each point of b, a bit for each point of the block that it matches."""
    reach_m = 2 * EARTH_RADIUS_M * math.sin(min(tolerance_m / EARTH_RADIUS_M, math.pi) / 2) + ROUNDING_M
    lanes, middle, radius_m = np.full((3, WORD), 1e10), block[len(block) // 2], 0.0
    for i in range(len(block)):
        x, y, z = block[i, 0] - middle[0], block[i, 1] - middle[1], block[i, 2] - middle[2]
        lanes[0, i], lanes[1, i], lanes[2, i] = x, y, z
        radius_m = max(radius_m, math.sqrt(x * x + y * y + z * z))
    words = np.zeros(len(b), np.uint64)
    for j in range(len(b)):
        x, y, z, word = b[j, 0] - middle[0], b[j, 1] - middle[1], b[j, 2] - middle[2], ZERO
        if x * x + y * y + z * z <= (radius_m + reach_m) ** 2:
            for i in range(WORD):
                squared = (lanes[0, i] - x) ** 2 + (lanes[1, i] - y) ** 2 + (lanes[2, i] - z) ** 2
                word |= np.uint64(squared <= reach_m**2) << np.uint64(i)
        words[j] = word
    return words

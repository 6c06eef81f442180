"""The symmetric Hausdorff distance between two sets of points.

A point matters only if no point of the other track is within the largest distance found so far (Taha and
Hanbury, 2015). Tracks are continuous, so the partner of the last point is nearly always such a witness,
or lies a few steps from one. Only the points left without a witness pay for a full scan.
"""

import math

import numpy as np

from model.arrays import Floats
from model.compiled import inlined, vectorised
from model.tracks.geodesy import arc_m


@vectorised
def hausdorff_m(a: Floats, b: Floats, cutoff_m: float) -> float:
    """Infinity may stand for any result above the cutoff."""
    cutoff = min(cutoff_m, 1e9) ** 2
    worst = 0.0
    for spread in (4, 32, max(len(a), len(b))):  # coarse passes first, so that `worst` grows early
        worst = _directed(a, b, spread, worst, cutoff)
        worst = _directed(b, a, spread, worst, cutoff)
    return np.inf if worst > cutoff else arc_m(math.sqrt(worst))


@vectorised
def _directed(a: Floats, b: Floats, spread: int, worst: float, cutoff: float) -> float:
    """Raise `worst`, a squared chord, to cover about `spread` points of `a`."""
    j = 0
    for i in range(len(a) - 1, -1, -max(len(a) // spread, 1)):
        if worst > cutoff:
            break
        nearest = _squared(a, i, b, j)
        for step in (-1, 1):
            while nearest > worst and 0 <= j + step < len(b) and _squared(a, i, b, j + step) <= nearest:
                j += step
                nearest = _squared(a, i, b, j)
        if nearest > worst:
            for other in range(len(b)):
                squared = _squared(a, i, b, other)
                if squared < nearest:
                    nearest, j = squared, other
                    if nearest <= worst:
                        break
            worst = max(worst, nearest)
    return worst


@inlined
def _squared(a: Floats, i: int, b: Floats, j: int) -> float:
    p, q = np.uint64(i), np.uint64(j)
    return float((a[p, 0] - b[q, 0]) ** 2 + (a[p, 1] - b[q, 1]) ** 2 + (a[p, 2] - b[q, 2]) ** 2)

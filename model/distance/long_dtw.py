"""Exact DTW of long tracks, from a narrow band of their table.

A cell can be on the best path only if its total, and the least that the points after it will add, stay within
the cost of some known path. The tighter those two bounds, the narrower the band.
"""

import numpy as np

from model.arrays import Floats, Floats32
from model.compiled import kernel
from model.distance.bounds.capsules import capsule_bound, capsules_of, point_blocks_of, sum_ahead
from model.distance.warping import NO_BEAM, warp_m

MIN_CELLS_A_POINT = 500  # the bounds cost each point about as much as this many cells
CAPSULES = 128  # enough to follow an ocean passage to a few hundred metres
BEAM = 48  # cells of each diagonal in which a good path is sought first


@kernel
def is_long(a: Floats, b: Floats) -> bool:
    return len(a) * len(b) > MIN_CELLS_A_POINT * (len(a) + len(b))


@kernel
def long_dtw_m(a: Floats, b: Floats, cutoff_m: float) -> float:
    """Infinity may stand for any result above the cutoff."""
    ahead_m = np.empty(len(a), np.float32), np.empty(len(b), np.float32)
    if _bound_m(a, b, cutoff_m, ahead_m[0]) > cutoff_m or _bound_m(b, a, cutoff_m, ahead_m[1]) > cutoff_m:
        return np.inf
    known_m = warp_m(a, b, True, cutoff_m, ahead_m, BEAM) * 1.001 + 1  # with its rounding
    return warp_m(a, b, True, min(known_m, cutoff_m), ahead_m, NO_BEAM)


@kernel
def _bound_m(a: Floats, b: Floats, cutoff_m: float, ahead_m: Floats32) -> float:
    """The least that all of a's points add. Within the cutoff, also fill in what lies ahead of each."""
    blocks = point_blocks_of(a)
    bound_m = capsule_bound(blocks, capsules_of(b, CAPSULES), True, min(cutoff_m, 1e300))
    sum_ahead(blocks, ahead_m)
    return bound_m

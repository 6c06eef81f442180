"""DTW and discrete Fréchet: one sweep over the anti-diagonals of the table of pairs.

The cells of an anti-diagonal do not depend on each other, so they are computed in SIMD lanes, in memory
linear in the tracks. The sweep runs in float32 around a local origin. Where a bound on its rounding error
passes half of the promised tolerance (0.1% or 1 m), it is run again in float64.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Floats32
from model.compiled import inlined, kernel, vectorised
from model.tracks.geodesy import EARTH_RADIUS_M, arc_m

Lanes = NDArray[Any]  # float32 or float64
Ahead = tuple[Floats32, Floats32]  # for each point of a and of b, the least that those after it will add

BLOCK = 16  # diagonals between prunings, and the multiple to which their length is padded
PAD = 2 * BLOCK
UNREACHED = 1e30
FAR_M = 1e10  # where the padding lies, so that no path leads through it
ROUNDING = 2.0**-24
ERROR_SHARE = 5e-4
NEAR_M = 1e6  # within this radius, two terms of the arcsine's series are right to 0.005%
WORST_CHORD_SQUARED, SUM_NEAR, SUM_ANYWHERE = range(3)
NO_BEAM = 2**62


@kernel
def warp_m(a: Floats, b: Floats, add: bool, cutoff_m: float, ahead_m: Ahead, beam: int) -> float:
    """DTW if `add`, else Fréchet. Infinity may stand for any result above the cutoff.

    Either of `ahead_m` may be empty. With a `beam`, only so many cells of a diagonal are followed, and the
    result is the cost of some good path.
    """
    origin = (a[0] + a[-1]) / 2
    a32, a_radius_m = _lanes(a, origin, 1, np.empty((3, len(a) + 2 * PAD), np.float32))
    b32, b_radius_m = _lanes(b, origin, -1, np.empty((3, len(b) + 2 * PAD), np.float32))
    steps = len(a) + len(b) if add else 1
    error_m, drift = steps * ROUNDING * (a_radius_m + b_radius_m), steps * ROUNDING
    if not add or (max(a_radius_m, b_radius_m) < NEAR_M and drift < ERROR_SHARE):
        mode = SUM_NEAR if add else WORST_CHORD_SQUARED
        result_m = _sweep_m(a32, b32, mode, cutoff_m * (1 + drift) + error_m, ahead_m, beam)
        if result_m == np.inf or error_m + drift * result_m <= max(ERROR_SHARE * result_m, 0.5):
            return result_m
        cutoff_m = result_m * (1.001 + drift) + error_m
    a64, _ = _lanes(a, origin, 1, np.empty(a32.shape))
    b64, _ = _lanes(b, origin, -1, np.empty(b32.shape))
    return _sweep_m(a64, b64, SUM_ANYWHERE if add else WORST_CHORD_SQUARED, cutoff_m, ahead_m, beam)


@vectorised
def _lanes(xyz: Floats, origin: Floats, direction: int, lanes: Lanes) -> tuple[Lanes, float]:
    """Fill (3, PAD + n + PAD) with the points about the origin; also give the furthest one's distance."""
    lanes[:, :PAD] = lanes[:, -PAD:] = direction * FAR_M
    first = PAD if direction > 0 else PAD + len(xyz) - 1
    furthest = 0.0
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0] - origin[0], xyz[i, 1] - origin[1], xyz[i, 2] - origin[2]
        at = np.uint64(first + direction * i)
        lanes[0, at], lanes[1, at], lanes[2, at] = x, y, z
        furthest = max(furthest, x * x + y * y + z * z)
    return lanes, math.sqrt(furthest)


@vectorised
def _sweep_m(a: Lanes, b_reversed: Lanes, mode: int, cutoff_m: float, ahead_m: Ahead, beam: int) -> float:
    n, m = a.shape[1] - 2 * PAD, b_reversed.shape[1] - 2 * PAD
    cutoff = min(cutoff_m, UNREACHED**0.5 / 2) ** (2 if mode == WORST_CHORD_SQUARED else 1)
    # The last three diagonals, in rotation. Slot i + 1 holds the cell of a[i].
    cells = np.full((3, n + PAD + 1), UNREACHED, a.dtype)
    older, old, new = 0, 1, 2
    cells[older, 0] = 0
    low, high = 0, 0  # the points of `a` whose cells may still lead to a result
    for first in range(0, n + m - 1, BLOCK):
        low = max(low, first - m)
        width = (min(high + BLOCK, n) - low + BLOCK - 1) // BLOCK * BLOCK
        for diagonal in range(first, min(first + BLOCK, n + m - 1)):
            window = (older, old, new, low, PAD + m - 1 - diagonal + low, width)
            if mode == SUM_NEAR:  # a constant mode gives each a loop of its own, free of branches
                _diagonal(cells, a, b_reversed, window, SUM_NEAR)
            elif mode == SUM_ANYWHERE:
                _diagonal(cells, a, b_reversed, window, SUM_ANYWHERE)
            else:
                _diagonal(cells, a, b_reversed, window, WORST_CHORD_SQUARED)
            cells[older, low] = UNREACHED
            older, old, new = old, new, older
        computed = low + width
        high = min(computed, n)
        while low < high and _least_total(cells, older, old, low, diagonal, ahead_m) > cutoff:
            low += 1
        while low < high and _least_total(cells, older, old, high - 1, diagonal, ahead_m) > cutoff:
            high -= 1
        while high - low > beam:  # drop the end that promises less
            low_m = _least_total(cells, older, old, low, diagonal, ahead_m)
            high_m = _least_total(cells, older, old, high - 1, diagonal, ahead_m)
            low, high = (low + 1, high) if low_m > high_m else (low, high - 1)
        if low == high:
            return np.inf
        for row in range(3):
            cells[row, low] = UNREACHED
            cells[row, high + 1 : computed + 1] = UNREACHED
    result = float(cells[old, n])
    if result > cutoff:
        return np.inf
    return arc_m(math.sqrt(result)) if mode == WORST_CHORD_SQUARED else result


@inlined
def _least_total(cells: Lanes, older: int, old: int, i: int, diagonal: int, ahead_m: Ahead) -> float:
    """Of any path through a[i] on the last two diagonals, where it meets b[j] and the point before."""
    at, j, (a_ahead_m, b_ahead_m) = np.uint64(i + 1), diagonal - i, ahead_m
    a_m = a_ahead_m[i] if len(a_ahead_m) else 0
    b_m = b_ahead_m[j] if 0 <= j < len(b_ahead_m) else 0
    return float(min(cells[older, at], cells[old, at]) + max(a_m, b_m))


@inlined
def _diagonal(cells: Lanes, a: Lanes, b: Lanes, window: tuple[int, ...], mode: int) -> None:
    older, old, new, low, b_low, width = window
    # LLVM vectorises this only with unsigned indices, and with conditional expressions for min and max.
    one, pad = np.uint64(1), np.uint64(PAD)
    for lane in range(np.uint64(width)):
        i, j = np.uint64(low) + np.uint64(lane), np.uint64(b_low) + np.uint64(lane)
        x, y, z = a[0, pad + i] - b[0, j], a[1, pad + i] - b[1, j], a[2, pad + i] - b[2, j]
        squared = x * x + y * y + z * z
        up, left, corner = cells[old, i], cells[old, i + one], cells[older, i]
        best = up if up < left else left
        best = best if best < corner else corner
        if mode == WORST_CHORD_SQUARED:
            cells[new, i + one] = best if best > squared else squared
        elif mode == SUM_NEAR:
            bend = np.float32(1 / (24 * EARTH_RADIUS_M**2))
            cells[new, i + one] = best + np.sqrt(squared) * (np.float32(1) + bend * squared)
        else:
            cells[new, i + one] = best + (
                _arc_m(np.float32(squared)) if squared < FAR_M**2 / 4 else UNREACHED
            )


@inlined
def _arc_m(squared: np.float32) -> np.float32:
    """`arc_m` of a squared chord, for SIMD lanes: right to 0.001%, and at the very antipode to 0.04%."""
    f32 = np.float32
    sine_squared = min(squared * f32(1 / (2 * EARTH_RADIUS_M) ** 2), f32(1))
    is_wide = sine_squared > f32(0.25)  # the arcsine's series is slow there, so take the angle's complement
    z = (f32(1) - np.sqrt(sine_squared)) * f32(0.5) if is_wide else sine_squared
    series = f32(35 / 1152) + z * (f32(63 / 2816) + z * f32(231 / 13312))
    angle = np.sqrt(z) * (f32(1) + z * (f32(1 / 6) + z * (f32(3 / 40) + z * (f32(5 / 112) + z * series))))
    return f32(f32(2 * EARTH_RADIUS_M) * (f32(math.pi / 2) - f32(2) * angle if is_wide else angle))

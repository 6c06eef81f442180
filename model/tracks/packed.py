"""Places on the Earth in twelve bytes, half the size of `xyz`, to within a ten-thousandth of a millimetre.

The sphere is projected onto an octahedron, which is unfolded into a square, as graphics does with normals.
Each of the square's two coordinates takes 48 bits. Unpacking needs no trigonometry, so it runs in SIMD lanes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints
from model.compiled import inlined, kernel
from model.tracks.geodesy import EARTH_RADIUS_M

Packed = NDArray[np.int32]  # (points, 3): the high 32 bits of each coordinate, then the low 16 of both
ONE = 2.0**47 - 1


class PackedTracks(NamedTuple):
    """Track i has `points[starts[i] : starts[i + 1]]`."""

    points: Packed
    starts: Ints


@kernel
def pack(xyz: Floats) -> Packed:
    packed = np.empty((len(xyz), 3), np.int32)
    for i, (x, y, z) in enumerate(xyz):
        scale = ONE / (abs(x) + abs(y) + abs(z))
        a, b = x * scale, y * scale
        if z < 0:
            a, b = math.copysign(ONE - abs(b), a), math.copysign(ONE - abs(a), b)
        u, v = round(a), round(b)
        packed[i, 0], packed[i, 1], packed[i, 2] = u >> 16, v >> 16, (u << 16) | (v & 0xFFFF)
    return packed


@kernel
def unpack(packed: Packed) -> Floats:
    words, xyz = packed.ravel(), np.empty(packed.size)  # flat, so that the compiler knows the stride
    for i in range(len(packed)):
        x = words[3 * i] * 65536.0 + np.int32((words[3 * i + 2] >> 16) & 0xFFFF)
        y = words[3 * i + 1] * 65536.0 + np.int32(words[3 * i + 2] & 0xFFFF)
        z = ONE - abs(x) - abs(y)
        fold = -z if z < 0 else 0.0
        x, y = x - math.copysign(fold, x), y - math.copysign(fold, y)
        scale = EARTH_RADIUS_M / math.sqrt(x * x + y * y + z * z)
        xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2] = x * scale, y * scale, z * scale
    return xyz.reshape(packed.shape)


@inlined
def points_of(tracks: PackedTracks, row: int) -> Packed:
    return tracks.points[tracks.starts[row] : tracks.starts[row + 1]]


@inlined
def xyz_of(tracks: PackedTracks, row: int) -> Floats:
    return unpack(points_of(tracks, row))

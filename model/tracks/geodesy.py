"""The Earth as a sphere.

Geometry is done on `xyz`: (n, 3) metres from the Earth's centre. It has no seam at the antimeridian and
no trouble at the poles.
"""

import math

import numpy as np

from model.arrays import Floats
from model.compiled import kernel
from model.tracks.trajectory import Points

EARTH_RADIUS_M = 6_371_008.8
DEGREE_M = math.radians(EARTH_RADIUS_M)
KNOT_M_S = 1852 / 3600


def to_xyz(points: Points) -> Floats:
    lon, lat = np.radians(points["lon"]), np.radians(points["lat"])
    from_axis_m = EARTH_RADIUS_M * np.cos(lat)
    xyz = np.empty((*points.shape, 3))
    xyz[..., 0], xyz[..., 1] = from_axis_m * np.cos(lon), from_axis_m * np.sin(lon)
    xyz[..., 2] = EARTH_RADIUS_M * np.sin(lat)
    return xyz


def to_lon_lat(xyz: Floats) -> tuple[Floats, Floats]:
    """Degrees of the place straight above or below each position."""
    x, y, z = xyz[..., 0], xyz[..., 1], xyz[..., 2]
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


@kernel
def arc_m(chord_m: float) -> float:
    """The great-circle distance between two places that are `chord_m` apart in a straight line."""
    return 2 * EARTH_RADIUS_M * math.asin(min(chord_m / (2 * EARTH_RADIUS_M), 1.0))


@kernel
def chord_m(a: Floats, i: int, b: Floats, j: int) -> float:
    """The straight line from `a[i]` to `b[j]`."""
    return math.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)


def great_circle_m(a_xyz: Floats, b_xyz: Floats) -> Floats:
    """Distances between positions, broadcast against each other."""
    half_chord = np.linalg.norm(a_xyz - b_xyz, axis=-1) / (2 * EARTH_RADIUS_M)
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(half_chord, 1)))


@kernel
def along_m(xyz: Floats) -> Floats:
    """The distance sailed up to each point; the last is the track's length."""
    along = np.zeros(len(xyz))
    for i in range(1, len(xyz)):
        along[i] = along[i - 1] + arc_m(chord_m(xyz, i - 1, xyz, i))
    return along

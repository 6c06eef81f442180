"""Which tracks pass through a box of longitudes and latitudes."""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import inlined, kernel
from model.tracks.geodesy import EARTH_RADIUS_M, to_xyz
from model.tracks.packed import PackedTracks, xyz_of
from model.tracks.trajectory import Points

Sides = tuple[tuple[float, float, float, float], ...]


def width_deg(west: float, east: float) -> float:
    return east - west if east >= west else east - west + 360


def sides_of(west: float, south: float, east: float, north: float) -> list[Sides]:
    """The box as one or two wedges, each of four planes (x, y, z, offset) that face inwards.

    It runs eastwards from `west`, so a box whose west is greater than its east spans the antimeridian.
    """
    width = width_deg(west, east)
    if width > 180:
        return [
            *sides_of(west, south, west + width / 2, north),
            *sides_of(west + width / 2, south, west + width, north),
        ]
    w, e = math.radians(west), math.radians(west + max(width, 1e-7))
    low_m, high_m = (EARTH_RADIUS_M * math.sin(math.radians(lat)) for lat in (south, north))
    meridians = (-math.sin(w), math.cos(w), 0.0, 0.0), (math.sin(e), -math.cos(e), 0.0, 0.0)
    return [((0.0, 0.0, 1.0, -low_m), (0.0, 0.0, -1.0, high_m), *meridians)]


def meets_during(wedges: list[Sides], points: Points, after_s: float, before_s: float) -> bool:
    """Whether a track is in one of the wedges at some time in the range. Only points with a time count."""
    timed = points[~np.isnan(points["time_s"])]
    timed = timed[np.argsort(timed["time_s"], kind="stable")]
    time_s, xyz = timed["time_s"], to_xyz(timed)
    first_s, last_s = max(after_s, time_s[0]), min(before_s, time_s[-1])
    ends = np.stack([np.interp([first_s, last_s], time_s, axis) for axis in xyz.T], axis=1)
    ends *= EARTH_RADIUS_M / np.linalg.norm(ends, axis=1, keepdims=True)
    during = np.vstack([ends[:1], xyz[(time_s >= first_s) & (time_s <= last_s)], ends[1:]])
    return bool(first_s <= last_s) and any(_any_meets(sides, during) for sides in wedges)


@kernel
def pass_through(sides: Sides, tracks: PackedTracks, capsules: Floats32, rows: Ints) -> Mask:
    """Whether a point of each row's track, or the line between two, is in the wedge.

    Its points are read only if a capsule grazes the wedge and none runs well inside.
    """
    inside = np.zeros(len(rows), np.bool_)
    for at, row in enumerate(rows):
        grazes = False
        for i in range(capsules.shape[1]):
            x, y, z = capsules[row, i, 0], capsules[row, i, 1], capsules[row, i, 2]
            radius = capsules[row, i, 6]
            end = x + capsules[row, i, 3], y + capsules[row, i, 4], z + capsules[row, i, 5]
            if _meets(sides, (x, y, z), end, radius):
                grazes, inside[at] = True, _meets(sides, (x, y, z), end, -radius)
                if inside[at]:
                    break
        if grazes and not inside[at]:
            inside[at] = _any_meets(sides, xyz_of(tracks, row))
    return inside


@kernel
def _any_meets(sides: Sides, xyz: Floats) -> bool:
    for i in range(len(xyz)):
        j = min(i + 1, len(xyz) - 1)
        if _meets(sides, (xyz[i, 0], xyz[i, 1], xyz[i, 2]), (xyz[j, 0], xyz[j, 1], xyz[j, 2]), 1e-6):
            return True
    return False


@inlined
def _meets(sides: Sides, a: tuple[float, ...], b: tuple[float, ...], margin_m: float) -> bool:
    """Clip the chord from a to b by each side in turn (Liang and Barsky), and see if any is left."""
    enters, leaves = 0.0, 1.0
    for x, y, z, offset_m in sides:
        a_m = x * a[0] + y * a[1] + z * a[2] + offset_m + margin_m
        b_m = x * b[0] + y * b[1] + z * b[2] + offset_m + margin_m
        if a_m < 0 and b_m < 0:
            return False
        if a_m < 0:
            enters = max(enters, a_m / (a_m - b_m))
        elif b_m < 0:
            leaves = min(leaves, a_m / (a_m - b_m))
    return enters <= leaves

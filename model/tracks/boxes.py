"""Which tracks pass through a box of longitudes and latitudes."""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import inlined, kernel
from model.tracks.geodesy import EARTH_RADIUS_M


def width_deg(west: float, east: float) -> float:
    return east - west if east >= west else east - west + 360


def sides_of(west: float, south: float, east: float, north: float) -> list[Floats]:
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
    meridians = [(-math.sin(w), math.cos(w), 0, 0), (math.sin(e), -math.cos(e), 0, 0)]
    return [np.array([(0, 0, 1, -low_m), (0, 0, -1, high_m), *meridians], np.float64)]


@kernel
def pass_through(sides: Floats, xyz: Floats, starts: Ints, capsules: Floats32, rows: Ints) -> Mask:
    """Whether a point of each row's track, or the line between two, is in the wedge."""
    inside = np.zeros(len(rows), np.bool_)
    for at, row in enumerate(rows):
        near = False
        for c in capsules[row]:
            near = near or _meets(sides, (c[0], c[1], c[2]), (c[0] + c[3], c[1] + c[4], c[2] + c[5]), c[6])
        for i in range(starts[row], starts[row + 1] if near else 0):
            a, b = xyz[i], xyz[min(i + 1, starts[row + 1] - 1)]
            if _meets(sides, (a[0], a[1], a[2]), (b[0], b[1], b[2]), 1e-6):
                inside[at] = True
                break
    return inside


@inlined
def _meets(sides: Floats, a: tuple[float, ...], b: tuple[float, ...], margin_m: float) -> bool:
    """Clip the chord from a to b by each side in turn (Liang and Barsky), and see if any is left."""
    enters, leaves = 0.0, 1.0
    for i in range(len(sides)):
        a_m = sides[i, 0] * a[0] + sides[i, 1] * a[1] + sides[i, 2] * a[2] + sides[i, 3] + margin_m
        b_m = sides[i, 0] * b[0] + sides[i, 1] * b[1] + sides[i, 2] * b[2] + sides[i, 3] + margin_m
        if a_m < 0 and b_m < 0:
            return False
        if a_m < 0:
            enters = max(enters, a_m / (a_m - b_m))
        elif b_m < 0:
            leaves = min(leaves, a_m / (a_m - b_m))
    return enters <= leaves

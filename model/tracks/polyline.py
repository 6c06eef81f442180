"""A track as a chain of straight chords."""

import heapq
import math

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import inlined, kernel
from model.tracks.geodesy import EARTH_RADIUS_M, along_m, to_lon_lat, to_xyz
from model.tracks.trajectory import Points, make_points


@inlined
def onto_segment(xyz: Floats, i: int, line: Floats, start: int, end: int) -> tuple[float, float]:
    """The squared distance from `xyz[i]` to a chord of `line`, and how far along the chord that is."""
    x, y, z = xyz[i, 0] - line[start, 0], xyz[i, 1] - line[start, 1], xyz[i, 2] - line[start, 2]
    u, v, w = line[end, 0] - line[start, 0], line[end, 1] - line[start, 1], line[end, 2] - line[start, 2]
    share = min(max((x * u + y * v + z * w) / (u * u + v * v + w * w + 1e-12), 0.0), 1.0)
    return (x - share * u) ** 2 + (y - share * v) ** 2 + (z - share * w) ** 2, share


@kernel
def furthest_from_chord(xyz: Floats, start: int, end: int) -> tuple[float, int]:
    """The distance and index of the point between two others that strays most from their chord."""
    worst, index = 0.0, start
    for i in range(start + 1, end):
        squared, _ = onto_segment(xyz, i, xyz, start, end)
        if squared > worst:
            worst, index = squared, i
    return math.sqrt(worst), index


@kernel
def douglas_peucker(xyz: Floats, most: int, tolerance_m: float) -> Ints:
    """Indices of the ends and the sharpest corners: `most`, or fewer if the rest lie within tolerance."""
    last = len(xyz) - 1
    kept = [0, last] if last else [0]
    stray_m, index = furthest_from_chord(xyz, 0, last)
    chords = [(-stray_m, index, 0, last)]
    while len(kept) < most and -chords[0][0] > tolerance_m:
        _, corner, start, end = heapq.heappop(chords)
        kept.append(corner)
        for left, right in ((start, corner), (corner, end)):
            stray_m, index = furthest_from_chord(xyz, left, right)
            heapq.heappush(chords, (-stray_m, index, left, right))
    return np.sort(np.array(kept))


@kernel
def corners_of(xyz: Floats, count: int) -> Ints:
    """Exactly so many of those indices. The last is repeated if the track has too few corners."""
    corners = douglas_peucker(xyz, count, 0.0)
    return corners[np.minimum(np.arange(count), len(corners) - 1)]


@kernel
def even_steps(xyz: Floats, count: int) -> Floats:
    """`count` positions, two or more, evenly spaced along the track from its first point to its last."""
    return _even_steps(xyz, count, False)


@kernel
def even_steps_on_earth(xyz: Floats, count: int) -> Floats:
    """The same on great circles. A chord of 100 km passes 200 m below the sea."""
    return _even_steps(xyz, count, True)


@kernel
def _even_steps(xyz: Floats, count: int, on_earth: bool) -> Floats:
    along = along_m(xyz)
    steps = np.empty((count, 3))
    i = 0
    for step in range(count):
        target_m = along[-1] * step / (count - 1)
        while i + 2 < len(xyz) and along[i + 1] < target_m:
            i += 1
        j = min(i + 1, len(xyz) - 1)
        ahead = (target_m - along[i]) / max(along[j] - along[i], 1e-9)
        behind, angle = 1 - ahead, (along[j] - along[i]) / EARTH_RADIUS_M
        if on_earth and math.sin(angle) > 1e-6:  # no one great circle joins a place to itself or its antipode
            behind, ahead = (
                math.sin(behind * angle) / math.sin(angle),
                math.sin(ahead * angle) / math.sin(angle),
            )
        for axis in range(3):
            steps[step, axis] = behind * xyz[i, axis] + ahead * xyz[j, axis]
    return steps


def resampled(points: Points, count: int) -> Points:
    """`count` positions evenly along a track, without times."""
    return make_points(*to_lon_lat(even_steps(to_xyz(points), count)))

"""Cheap lower bounds on the distance between two tracks.

Every measure here pairs each point of one track with some point of the other, and then takes the largest
distance or the sum. So each point's distance to any shape that encloses the other track bounds its share.
Two such shapes are kept for every track: a box, and a chain of capsules (chords with a radius). Bounds are
straight lines through the Earth, which are never longer than great circles.
"""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel, vectorised
from model.tracks.polyline import douglas_peucker, furthest_from_chord

CAPSULES = 16
LANES = 32
SLACK_M = 2.0  # float32 places a point on the Earth to within half a metre
SLACK_SHARE = 1e-5  # and its sums of distances are right to this share
DTW, FRECHET, HAUSDORFF, STRETCH = range(4)
LOW, HIGH, FIRST, LAST = 0, 3, 6, 9


@kernel
def frame_of(xyz: Floats) -> Floats32:
    """Twelve numbers: the box's LOW and HIGH corners, and the FIRST and LAST points."""
    frame = np.empty(12, np.float32)
    for axis in range(3):
        frame[LOW + axis], frame[HIGH + axis] = xyz[:, axis].min(), xyz[:, axis].max()
        frame[FIRST + axis], frame[LAST + axis] = xyz[0, axis], xyz[-1, axis]
    return frame


@kernel
def capsules_of(xyz: Floats) -> Floats32:
    """(CAPSULES, 7): a start, the way to the end, and a radius that encloses that part of the line."""
    corners = douglas_peucker(xyz, CAPSULES + 1, 0.0)
    capsules = np.empty((CAPSULES, 7), np.float32)
    for i in range(CAPSULES):
        start, end = corners[min(i, len(corners) - 1)], corners[min(i + 1, len(corners) - 1)]
        length_m = 0.0
        for axis in range(3):
            capsules[i, axis], capsules[i, 3 + axis] = xyz[start, axis], xyz[end, axis] - xyz[start, axis]
            length_m += abs(capsules[i, 3 + axis])
        capsules[i, 6] = furthest_from_chord(xyz, start, end)[0] + SLACK_M + 1e-6 * length_m
    return capsules


@vectorised
def frame_bounds(
    measure: int, query: Floats, frames: Floats32, starts: Ints, rows: Ints
) -> tuple[Floats32, Floats32]:
    """For each row, a bound from its frame alone, and a guess at how far it is, to choose where to start."""
    own, runs = frame_of(query), _runs(query)
    bounds, guesses = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        frame = frames[row]
        first, last = _gap_m(own, frame, FIRST), _gap_m(own, frame, LAST)
        side = np.float32(0)  # the furthest that a side of one box lies from the same side of the other
        for i in range(6):
            side = max(side, abs(own[i] - frame[i]))
        if measure == FRECHET:
            bound = max(side, first, last)
        elif measure == HAUSDORFF:  # it pairs ends with any point, so their gaps bound nothing
            bound = side
        elif measure == DTW:
            bound = max(side, first, last, _outside_box_m(runs, frame))
        else:
            bound = _outside_box_m(runs, frame)
        bounds[at] = bound * (1 - SLACK_SHARE) - SLACK_M
        guesses[at] = bound if measure in (HAUSDORFF, STRETCH) else side + first + last
        if measure == DTW:  # a sum has at least as many terms as the longer track has points
            guesses[at] *= max(len(query), starts[row + 1] - starts[row])
    return bounds, guesses


@vectorised
def _runs(xyz: Floats) -> Floats32:
    """(4, 16): the mean of each sixteenth of the points, and how many it holds."""
    runs = np.zeros((4, 16), np.float32)
    for run in range(16):
        start, end = run * len(xyz) // 16, (run + 1) * len(xyz) // 16
        runs[3, run] = end - start
        for axis in range(3):
            runs[axis, run] = xyz[start:end, axis].sum() / max(end - start, 1)
    return runs


@inlined
def _gap_m(a: Floats32, b: Floats32, at: int) -> np.float32:
    x, y, z = a[at] - b[at], a[at + 1] - b[at + 1], a[at + 2] - b[at + 2]
    return np.float32(np.sqrt(x * x + y * y + z * z))


@inlined
def _outside_box_m(runs: Floats32, frame: Floats32) -> np.float32:
    """Distance to a box is convex, so a run of points lies, on average, no nearer than its mean (Jensen)."""
    total = zero = np.float32(0)
    for run in range(runs.shape[1]):
        x = max(frame[LOW] - runs[0, run], runs[0, run] - frame[HIGH], zero)
        y = max(frame[LOW + 1] - runs[1, run], runs[1, run] - frame[HIGH + 1], zero)
        z = max(frame[LOW + 2] - runs[2, run], runs[2, run] - frame[HIGH + 2], zero)
        total += runs[3, run] * max(np.sqrt(x * x + y * y + z * z) - np.float32(SLACK_M), zero)
    return total


@vectorised
def capsule_bound(xyz: Floats, capsules: Floats32, add: bool, cutoff_m: float, each_m: Floats32) -> float:
    """The sum or the largest of the points' distances to the capsules, which are left in `each_m`.

    Points are taken in combs that each span the track, and it stops at the first that passes the cutoff.
    """
    lanes = np.zeros((4, LANES), np.float32)
    combs = math.ceil(len(xyz) / LANES)
    bound_m = 0.0
    for comb in range(combs):
        teeth = range(len(xyz) - 1 - comb, -1, -combs)
        for lane, i in enumerate(teeth):
            lanes[0, lane], lanes[1, lane], lanes[2, lane] = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        _to_capsules(lanes, capsules)
        for lane, i in enumerate(teeth):
            each_m[i] = max(lanes[3, lane] * (1 - SLACK_SHARE), 0)
            bound_m = bound_m + each_m[i] if add else max(bound_m, each_m[i])
        if bound_m > cutoff_m:
            break
    return bound_m


@inlined
def _to_capsules(lanes: Floats32, capsules: Floats32) -> None:
    """Set row 3 to the distance from the points in rows 0 to 2 to the nearest capsule."""
    zero, one = np.float32(0), np.float32(1)
    lanes[3] = 1e30
    for i in range(len(capsules)):
        a, b, c, radius = capsules[i, 0], capsules[i, 1], capsules[i, 2], capsules[i, 6]
        u, v, w = capsules[i, 3], capsules[i, 4], capsules[i, 5]
        inverse = one / (u * u + v * v + w * w + np.float32(1e-6))
        for lane in range(lanes.shape[1]):
            x, y, z = lanes[0, lane] - a, lanes[1, lane] - b, lanes[2, lane] - c
            share = min(max((x * u + y * v + z * w) * inverse, zero), one)
            x, y, z = x - share * u, y - share * v, z - share * w
            lanes[3, lane] = min(lanes[3, lane], np.sqrt(x * x + y * y + z * z) - radius)

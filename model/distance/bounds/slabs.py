"""Slabs, each the space between two parallel planes, that together hug a track's convex hull.

Unlike a box they follow its bearing, and so tell apart the voyages in one lane.
"""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel, prefetch, vectorised
from model.distance.bounds import SLACK_M, SLACK_SHARE
from model.distance.bounds.runs import runs_of
from model.distance.separation import STEPS
from model.tracks.geodesy import chord_m
from model.tracks.polyline import corners_of

STORED_CORNERS, QUERY_CORNERS = 4, 6  # a query's slabs take no room, so it has more
STORED_SLABS, QUERY_SLABS = (n * (n - 1) // 2 + 1 for n in (STORED_CORNERS, QUERY_CORNERS))
RUNS = 16  # one SIMD register of float32
AHEAD = 16  # rows: about as many as are measured while one is fetched from memory


@kernel
def slabs_of(xyz: Floats, corner_count: int) -> Floats32:
    """(slabs, 5): a unit normal, the middle and half the width.

    One lies along the line through each pair of the track's corners, and one across the longest such line.
    """
    corners = corners_of(xyz, corner_count)
    slabs, at, longest_m = np.empty((corner_count * (corner_count - 1) // 2 + 1, 5), np.float32), 0, -1.0
    for i in range(corner_count):
        for j in range(i):
            a, b = xyz[corners[j]], xyz[corners[i]]
            u, v, w = b[0] - a[0], b[1] - a[1], b[2] - a[2]
            _enclose(xyz, v * a[2] - w * a[1], w * a[0] - u * a[2], u * a[1] - v * a[0], slabs[at])
            at += 1
            length_m = chord_m(xyz, corners[i], xyz, corners[j])
            if length_m > longest_m:
                _enclose(xyz, u, v, w, slabs[-1])
                longest_m = length_m
    return slabs


@kernel
def _enclose(xyz: Floats, x: float, y: float, z: float, slab: Floats32) -> None:
    """Fill in the thinnest slab that faces this way."""
    scale = 1 / max(math.sqrt(x * x + y * y + z * z), 1e-9)
    slab[0], slab[1], slab[2] = x * scale, y * scale, z * scale
    low, high = np.inf, -np.inf
    for i in range(len(xyz)):
        across = xyz[i, 0] * slab[0] + xyz[i, 1] * slab[1] + xyz[i, 2] * slab[2]
        low, high = min(low, across), max(high, across)
    slab[3], slab[4] = (low + high) / 2, (high - low) / 2 + 2 * SLACK_M


@vectorised
def query_outside_m(query: Floats, slabs: Floats32, rows: Ints) -> Floats32:
    """For each row, a bound on the sum of the distances from the query's points to the row's track."""
    runs, bounds = runs_of(query, RUNS)[None], np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        prefetch(slabs[rows[min(at + AHEAD, len(rows) - 1)]])
        bounds[at] = _outside_m(runs, np.uint64(0), slabs, np.uint64(rows[at]), STORED_SLABS)
    return bounds


@vectorised
def tracks_outside_m(own_slabs: Floats32, runs: Floats32, rows: Ints) -> Floats32:
    """The same from the points of each row's track to the query."""
    slabs, bounds = own_slabs[None], np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        prefetch(runs[rows[min(at + AHEAD, len(rows) - 1)]])
        bounds[at] = _outside_m(runs, np.uint64(rows[at]), slabs, np.uint64(0), QUERY_SLABS)
    return bounds


@inlined
def _outside_m(runs: Floats32, a: np.uint64, slabs: Floats32, b: np.uint64, count: int) -> np.float32:
    """With a constant count the inner loop is unrolled, and the outer is one pass of SIMD."""
    total = np.float32(0)
    for run in range(RUNS):
        total += runs[a, 3, run] * _beyond_m(runs, a, run, slabs, b, count)
    return total * np.float32(1 - SLACK_SHARE)


@vectorised
def query_steps_outside_m(own_steps: Floats32, slabs: Floats32, rows: Ints) -> Floats32:
    """For each row, a bound on the one-way separation from the query to the row's line."""
    steps, bounds = own_steps[None], np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        prefetch(slabs[rows[min(at + AHEAD, len(rows) - 1)]])
        bounds[at] = _steps_outside_m(steps, np.uint64(0), slabs, np.uint64(rows[at]), STORED_SLABS)
    return bounds


@vectorised
def track_steps_outside_m(own_slabs: Floats32, steps: Floats32, rows: Ints) -> Floats32:
    """The same from each row's steps to the query's line."""
    slabs, bounds = own_slabs[None], np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        prefetch(steps[rows[min(at + AHEAD // 4, len(rows) - 1)]])
        bounds[at] = _steps_outside_m(steps, np.uint64(rows[at]), slabs, np.uint64(0), QUERY_SLABS)
    return bounds


@inlined
def _steps_outside_m(steps: Floats32, a: np.uint64, slabs: Floats32, b: np.uint64, count: int) -> np.float32:
    total = np.float32(0)
    for step in range(STEPS):
        total += np.sqrt(_beyond_m(steps, a, step, slabs, b, count))
    return total * total * np.float32((1 - SLACK_SHARE) / STEPS**2)


@inlined
def _beyond_m(
    points: Floats32, a: np.uint64, at: int, slabs: Floats32, b: np.uint64, count: int
) -> np.float32:
    """How far one point of track a lies outside the furthest of track b's slabs."""
    x, y, z, worst = points[a, 0, at], points[a, 1, at], points[a, 2, at], np.float32(0)
    for i in range(count):
        across = x * slabs[b, i, 0] + y * slabs[b, i, 1] + z * slabs[b, i, 2]
        beyond = abs(across - slabs[b, i, 3]) - slabs[b, i, 4]
        worst = beyond if beyond > worst else worst
    return worst

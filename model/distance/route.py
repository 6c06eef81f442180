"""`route`: how far apart two voyages run.

It has two parts. The *offset* is the mean distance between the two backbones at 64 even steps, which is
what the eye calls alike. The *overlap*, from 0 to 1, is the share of each track's fixes that lie on the
other's line, in order and heading the same way. Spikes, shifted stretches and gaps spoil only their own
share of it. Overlap discounts the offset steeply, so a damaged copy of a voyage comes before its neighbours.
The result is given in metres as the distance between two parallel lines that would score the same.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel, vectorised
from model.tracks.backbone import backbone
from model.tracks.geodesy import arc_m, chord_m
from model.tracks.packed import PackedTracks, xyz_of
from model.tracks.polyline import douglas_peucker, even_steps

STEPS = 64
SAMPLES = 64
LINE_POINTS, LINE_TOLERANCE_M = 256, 1.5
ON_LINE_M = 10.0  # the error of a satellite fix: one this far from the line counts half
DISCOUNT = 23.0  # from the twin test: higher favours damaged copies, lower favours close neighbours
AT_REST_M = 15.0
HEADING_M = 100.0  # a shorter step says less about the heading
FULL_CREDIT = 1 << 16  # whole numbers make the running maximum one cycle a cell
CORNER, SAMPLE_AHEAD, SAMPLE_BEHIND = 1, 2, 4  # a sample takes its heading from the fix ahead or behind

Marks = NDArray[np.uint8]


class Routes(NamedTuple):
    """What the measure needs of some tracks."""

    tracks: PackedTracks
    marks: Marks  # for each point
    steps: Floats32  # (tracks, STEPS, 3)


@kernel
def steps_of(xyz: Floats) -> Floats32:
    return even_steps(backbone(xyz), STEPS).astype(np.float32)


@kernel
def marks_of(xyz: Floats) -> Marks:
    """Mark the corners of the track's line, and a sample of fixes spread over it.

    Fixes at rest are at most a third of the sample, so that a shared berth is not enough.
    """
    n, marks = len(xyz), np.zeros(len(xyz), np.uint8)
    marks[douglas_peucker(xyz, LINE_POINTS, LINE_TOLERANCE_M)] = CORNER
    behind, step_m = np.zeros(n, np.bool_), np.zeros(n)  # to each fix's nearer neighbour, seldom a spike
    for i in range(n if n > 1 else 0):
        behind[i] = i == n - 1 or (i > 0 and chord_m(xyz, i, xyz, i - 1) < chord_m(xyz, i, xyz, i + 1))
        step_m[i] = chord_m(xyz, i, xyz, i - 1 if behind[i] else i + 1)
    resting = (step_m < AT_REST_M).sum()
    weights = np.cumsum(np.where(step_m < AT_REST_M, min(max(n - resting, 1) / (2 * resting + 1e-9), 1), 1))
    count = min(math.ceil(weights[-1]), SAMPLES)
    for sample in range(count):
        i = np.searchsorted(weights, (sample + 0.5) / count * weights[-1])
        marks[i] |= SAMPLE_BEHIND if behind[i] else SAMPLE_AHEAD
    return marks


@kernel
def nearest_routes(queries: Routes, query: int, routes: Routes, rows: Ints, k: int) -> tuple[Ints, Floats]:
    """The k of these rows that are nearest to one of the queries, nearest first, and their distances."""
    scores = np.full(min(k, len(rows)), np.inf)
    best = np.zeros(len(scores), np.int64)
    own = _marked(queries, query)
    own_chords, own_samples = _chords(*own), _samples(*own)
    for row in rows:
        other, offset_m = _marked(routes, row), arc_m(_mean_gap_m(queries.steps[query], routes.steps[row]))
        overlap = _overlap(_samples(*other), own_chords)
        if _score(offset_m, overlap) < scores[-1]:  # the other direction can only lower the overlap
            overlap = min(overlap, _overlap(own_samples, _chords(*other)))
            keep_if_nearer(best, scores, row, _score(offset_m, overlap))
    return best, np.array([_parallel_m(score) for score in scores])


@kernel
def keep_if_nearer(rows: Ints, distances: Floats, row: int, distance: float) -> None:
    """Put a row in its place among the nearest so far, if it has one and is not there yet."""
    at = len(rows) - 1
    if distance < distances[at] and not ((rows == row) & (distances < np.inf)).any():
        while at and distances[at - 1] > distance:
            rows[at], distances[at] = rows[at - 1], distances[at - 1]
            at -= 1
        rows[at], distances[at] = row, distance


@inlined
def _score(offset_m: float, overlap: float) -> float:
    return offset_m * math.exp(-DISCOUNT * overlap * math.sqrt(overlap))


@kernel
def _parallel_m(score: float) -> float:
    """How far apart two parallel lines with this score are, by bisection."""
    low, high = 0.0, score + 20 * ON_LINE_M
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _score(middle, ON_LINE_M / (ON_LINE_M + middle)) < score else (low, middle)
        )
    return low


@inlined
def _marked(routes: Routes, row: int) -> tuple[Floats, Marks]:
    return xyz_of(routes.tracks, row), routes.marks[routes.tracks.starts[row] : routes.tracks.starts[row + 1]]


@kernel
def _where(marks: Marks, wanted: int) -> Ints:
    """Like `np.flatnonzero`, without a branch to mispredict at every point."""
    found, count = np.empty(len(marks), np.int64), 0
    for i in range(len(marks)):
        found[np.uint64(count)] = i
        count += (marks[i] & wanted) != 0
    return found[:count]


@vectorised
def _samples(xyz: Floats, marks: Marks) -> Floats32:
    """(samples, 6): position and heading."""
    chosen = _where(marks, SAMPLE_AHEAD | SAMPLE_BEHIND)
    samples = np.empty((len(chosen), 6), np.float32)
    for at in range(len(chosen)):
        i = chosen[at]
        start = i - (marks[i] & SAMPLE_BEHIND != 0)
        end = min(start + 1, len(xyz) - 1)
        scale = 1 / max(chord_m(xyz, start, xyz, end), HEADING_M)
        for axis in range(3):
            samples[at, axis] = xyz[i, axis]
            samples[at, 3 + axis] = (xyz[end, axis] - xyz[start, axis]) * scale
    return samples


@vectorised
def _mean_gap_m(a: Floats32, b: Floats32) -> float:
    total = 0.0
    for i in range(len(a)):
        total += chord_m(a, i, b, i)  # type: ignore[arg-type]
    return total / len(a)


@vectorised
def _chords(xyz: Floats, marks: Marks) -> Floats32:
    """(7, chords): the start, the way to the end and the squared length. The last fills the SIMD lanes."""
    corners = _where(marks, CORNER)
    chords = np.empty((7, (len(corners) + 15) // 16 * 16), np.float32)
    for j in range(chords.shape[1]):
        last = min(j + 1, len(corners) - 1)
        start, end = corners[max(last - 1, 0)], corners[last]
        chords[6, j] = 1e-6
        for axis in range(3):
            chords[axis, j], chords[3 + axis, j] = xyz[start, axis], xyz[end, axis] - xyz[start, axis]
            chords[6, j] += chords[3 + axis, j] ** 2
    return chords


@vectorised
def _overlap(samples: Floats32, chords: Floats32) -> float:
    """The best mean credit when each sample takes a chord no earlier than that of the sample before."""
    zero, one, near = np.float32(0), np.float32(1), np.float32(ON_LINE_M)
    best = np.zeros(chords.shape[1], np.int32)
    for i in range(len(samples)):
        a, b, c = samples[i, 0], samples[i, 1], samples[i, 2]
        east, north, up = samples[i, 3], samples[i, 4], samples[i, 5]
        for j in range(len(best)):
            x, y, z = a - chords[0, j], b - chords[1, j], c - chords[2, j]
            u, v, w, squared = chords[3, j], chords[4, j], chords[5, j], chords[6, j]
            share = min(max((x * u + y * v + z * w) / squared, zero), one)
            x, y, z = x - share * u, y - share * v, z - share * w
            credit = np.float32(FULL_CREDIT) * near / (near + np.sqrt(x * x + y * y + z * z))
            along = east * u + north * v + up * w
            opposed = along * abs(along) < np.float32(-0.25) * squared  # by more than 120 degrees
            best[j] += np.int32(zero if opposed else credit)
        running = best[0]
        for j in range(len(best)):
            running = best[j] = max(running, best[j])
    return float(best[-1] / (FULL_CREDIT * len(samples)))

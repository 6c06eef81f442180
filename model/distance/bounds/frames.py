"""A track's box and its two ends: small enough to read for every stored track."""

from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import kernel, vectorised
from model.distance.bounds import DTW, FRECHET, HAUSDORFF, SEPARATION, SLACK_M, SLACK_SHARE, STRETCH
from model.distance.bounds.runs import runs_of

BLOCK = 128  # consecutive rows that are bounded together, one to a SIMD lane
BOX_RUNS = 6  # more would cost every row more than they rule out


class Frames(NamedTuple):
    boxes: Floats32  # (tracks, 6): the low corner, then the high
    ends: Floats32  # (tracks, 6): the first point, then the last
    sizes: Ints


@kernel
def box_of(xyz: Floats) -> Floats32:
    box = np.empty(6, np.float32)
    for axis in range(3):
        box[axis], box[3 + axis] = xyz[:, axis].min(), xyz[:, axis].max()
    return box


@kernel
def ends_of(xyz: Floats) -> Floats32:
    ends = np.empty(6, np.float32)
    for axis in range(3):
        ends[axis], ends[3 + axis] = xyz[0, axis], xyz[-1, axis]
    return ends


@vectorised
def frames_within(
    measure: int, query: Floats, frames: Frames, rows: Ints, cutoff_m: float
) -> tuple[Ints, Floats32, Floats32]:
    """The rows whose frame allows less than the cutoff; their bounds; and a guess at how far each is."""
    own, runs = (box_of(query), ends_of(query), len(query)), runs_of(query, BOX_RUNS)
    kept, found, count = np.empty_like(rows), np.empty((2, len(rows)), np.float32), 0
    boxes, ends = np.empty(6 * BLOCK, np.float32), np.empty(6 * BLOCK, np.float32)
    bounds, guesses, start = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32), -BLOCK
    for row in rows:
        if not start <= row < start + BLOCK:
            start = row
            _transpose(frames.boxes[row : row + BLOCK].ravel(), boxes)
            _transpose(frames.ends[row : row + BLOCK].ravel(), ends)
            _compare(measure, own, runs, boxes, ends, frames.sizes[row : row + BLOCK], bounds, guesses)
        at, lane = np.uint64(count), np.uint64(row - start)
        kept[at], found[0, at], found[1, at] = row, bounds[lane], guesses[lane]
        count += bounds[lane] < cutoff_m
    return kept[:count], found[0, :count], found[1, :count]


@vectorised
def _transpose(sixes: Floats32, block: Floats32) -> None:
    """LLVM does this with shuffles for flat arrays and a constant width up to 8, and slowly otherwise."""
    for lane in range(len(sixes) // 6):
        for i in range(6):
            block[i * BLOCK + lane] = sixes[6 * lane + i]


@vectorised
def _compare(
    measure: int,
    own: tuple[Floats32, Floats32, int],
    runs: Floats32,
    boxes: Floats32,
    ends: Floats32,
    sizes: Ints,
    bounds: Floats32,
    guesses: Floats32,
) -> None:
    zero, slack_m, (own_box, own_ends, own_size) = np.float32(0), np.float32(SLACK_M), own
    bounds[:] = 0
    for run in range(BOX_RUNS if measure in (DTW, STRETCH) else 0):
        a, b, c, count = runs[0, run], runs[1, run], runs[2, run], runs[3, run]
        for lane in range(len(sizes)):
            x = max(boxes[lane] - a, a - boxes[3 * BLOCK + lane], zero)
            y = max(boxes[BLOCK + lane] - b, b - boxes[4 * BLOCK + lane], zero)
            z = max(boxes[2 * BLOCK + lane] - c, c - boxes[5 * BLOCK + lane], zero)
            bounds[lane] += count * max(np.sqrt(x * x + y * y + z * z) - slack_m, zero)
    for axis in range(3 if measure == SEPARATION else 0):  # no step is nearer than the boxes are
        for lane in range(len(sizes)):
            low, high = boxes[axis * BLOCK + lane], boxes[(3 + axis) * BLOCK + lane]
            bounds[lane] = max(bounds[lane], low - own_box[3 + axis], own_box[axis] - high)
    for lane in range(len(sizes)):
        side = first = last = zero  # `side` is the furthest that a side of one box lies from its fellow
        for i in range(6):
            side = max(side, abs(own_box[i] - boxes[i * BLOCK + lane]))
        for i in range(3):
            first += (own_ends[i] - ends[i * BLOCK + lane]) ** 2
            last += (own_ends[3 + i] - ends[(3 + i) * BLOCK + lane]) ** 2
        first, last = np.sqrt(first), np.sqrt(last)
        bound = guess = side if measure == HAUSDORFF else bounds[lane]
        if measure in (DTW, FRECHET):  # only these pair the two tracks' ends
            bound, guess = max(bound, side, first, last), side + first + last
        if measure == SEPARATION:
            guess = side + first + last
        if measure == DTW:  # a sum has at least as many terms as the longer track has points
            guess *= np.float32(max(own_size, sizes[lane]))
        bounds[lane], guesses[lane] = bound * np.float32(1 - SLACK_SHARE) - slack_m, guess

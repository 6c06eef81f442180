"""A track's box and its two ends: small enough to read for every stored track."""

from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel, vectorised
from model.distance.bounds import DTW, FRECHET, HAUSDORFF, SEPARATION, SLACK_M, SLACK_SHARE, STRETCH
from model.distance.bounds.runs import runs_of
from model.distance.separation import STEPS
from model.tracks.geodesy import chord_m

BLOCK = 128  # consecutive rows that are bounded together, one to a SIMD lane
BOX_RUNS = 6  # more would cost every row more than they rule out


class Frames(NamedTuple):
    boxes: Floats32  # (tracks, 6): the low corner, then the high
    ends: Floats32  # (tracks, 6): the first point, then the last
    sizes: Ints
    steps_m: Floats32  # the longest of the even steps by which separation is measured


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


@kernel
def longest_step_m(xyz: Floats) -> float:
    longest_m = 0.0
    for i in range(1, len(xyz)):
        longest_m = max(longest_m, chord_m(xyz, i - 1, xyz, i))
    return longest_m


@vectorised
def frames_within(
    measure: int, query: Floats, frames: Frames, rows: Ints, cutoff_m: float
) -> tuple[Ints, Floats32, Floats32]:
    """The rows whose frame allows less than the cutoff; their bounds; and a guess at how far each is."""
    own, runs = (box_of(query), ends_of(query), len(query)), runs_of(query, BOX_RUNS)
    step_m = np.float32(longest_step_m(query))
    kept, found, count = np.empty_like(rows), np.empty((2, len(rows)), np.float32), 0
    boxes, ends = np.empty(6 * BLOCK, np.float32), np.empty(6 * BLOCK, np.float32)
    bounds, guesses, start = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32), -BLOCK
    for row in rows:
        if not start <= row < start + BLOCK:
            start = row
            _transpose(frames.boxes[row : row + BLOCK].ravel(), boxes)
            _transpose(frames.ends[row : row + BLOCK].ravel(), ends)
            _compare(measure, own, runs, boxes, ends, frames.sizes[row : row + BLOCK], bounds, guesses)
            if measure == SEPARATION:
                _bound_separation(own[0], step_m, boxes, frames.steps_m[row : row + BLOCK], bounds)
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


@vectorised
def _bound_separation(
    own_box: Floats32, own_step_m: np.float32, boxes: Floats32, steps_m: Floats32, bounds: Floats32
) -> None:
    """No step is nearer than the boxes are, and the steps where one box overhangs the other are further."""
    zero, slack_m = np.float32(0), np.float32(SLACK_M)
    for lane in range(len(steps_m)):
        gap_m = own_over_m = other_over_m = zero
        for axis in range(3):
            low, high = boxes[axis * BLOCK + lane], boxes[(3 + axis) * BLOCK + lane]
            gap_m = max(gap_m, low - own_box[3 + axis], own_box[axis] - high)
            own_over_m = max(own_over_m, low - own_box[axis], own_box[3 + axis] - high)
            other_over_m = max(other_over_m, own_box[axis] - low, high - own_box[3 + axis])
        there_m, back_m = _overhang_m(own_over_m, own_step_m), _overhang_m(other_over_m, steps_m[lane])
        both_m = np.sqrt((there_m * there_m + back_m * back_m) * np.float32(0.5))
        bounds[lane] = max(gap_m, both_m) * np.float32(1 - SLACK_SHARE) - slack_m


@inlined
def _overhang_m(furthest_m: np.float32, step_m: np.float32) -> np.float32:
    """A bound on the one-way separation of a line that has a step so far from the other.

    At least half of the steps follow that one or lead to it, and each is at most a step nearer. Until they
    reach the other line, the mean of their square roots is at least two thirds of the first.
    """
    share = min(furthest_m / (np.float32(STEPS) * step_m + np.float32(SLACK_M)), np.float32(0.5))
    return np.float32(furthest_m * share * share * np.float32(4 / 9))

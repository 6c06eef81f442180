"""Improve a list of the nearest tracks with those among some rows.

Tracks are taken in growing waves, the likeliest first, so that the k-th best so far soon sets a tight cutoff.
Each must pass bounds of rising cost, and those left are scored in order of their bounds until none can make
the list.
"""

import math
from functools import partial

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import kernel, prefetch
from model.deadline import Deadline
from model.distance import stretch
from model.distance.bounds import DTW, HAUSDORFF, SEPARATION, STRETCH
from model.distance.bounds.capsules import capsule_bound, point_blocks_of, sum_ahead
from model.distance.bounds.frames import frames_within
from model.distance.bounds.slabs import (
    QUERY_CORNERS,
    query_outside_m,
    query_steps_outside_m,
    slabs_of,
    track_steps_outside_m,
    tracks_outside_m,
)
from model.distance.corpus import Lines, Shapes
from model.distance.hausdorff import hausdorff_m
from model.distance.long_dtw import is_long, long_dtw_m
from model.distance.measures import CELLS_A_TURN
from model.distance.separation import STEPS, both_ways_m, chords_of, in_any_order_m, separation_m
from model.distance.warping import NO_BEAM, warp_m
from model.tracks.packed import points_of, xyz_of

LIKELY_PER_MATCH, WAVE_GROWTH = 4, 8
LINES_A_TURN = CELLS_A_TURN // STEPS**2

Nearest = tuple[Ints, Floats]  # rows and their distances, nearest first; infinity fills the places not taken


def improved(
    code: int, query: Floats, shapes: Shapes, deadline: Deadline, so_far: Nearest, rows: Ints
) -> Nearest:
    best, best_m = so_far[0].copy(), so_far[1].copy()
    slabs = slabs_of(query, QUERY_CORNERS)
    if code == SEPARATION:
        frames, steps = shapes.lines.frames, np.ascontiguousarray(query.T, np.float32)
        examine = partial(_examine_lines, steps, slabs, shapes.lines, deadline)
    else:
        frames = shapes.frames
        examine = partial(_examine_tracks, code, query, slabs, point_blocks_of(query), shapes, deadline)
    left, floors, guesses = frames_within(code, query, frames, rows, best_m[-1])
    count, wanted = len(left), LIKELY_PER_MATCH * len(best)
    while count:
        wave, count = _take(left[:count], floors, guesses, best_m[-1], _about_nth(guesses[:count], wanted))
        examine(wave, best, best_m)
        wanted *= WAVE_GROWTH
    return best, best_m


def _examine_lines(
    steps: Floats32, slabs: Floats32, lines: Lines, deadline: Deadline, wave: Ints, best: Ints, best_m: Floats
) -> None:
    for at in range(0, len(wave), LINES_A_TURN):
        deadline.check()
        _score_lines(steps, slabs, lines.steps, lines.slabs, wave[at : at + LINES_A_TURN], best, best_m)


def _examine_tracks(
    code: int,
    query: Floats,
    slabs: Floats32,
    blocks: Floats32,
    shapes: Shapes,
    deadline: Deadline,
    wave: Ints,
    best: Ints,
    best_m: Floats,
) -> None:
    if code == DTW:
        wave = wave.compress(tracks_outside_m(slabs, shapes.runs, wave) < best_m[-1])
    if code in (DTW, STRETCH):
        wave = wave.compress(query_outside_m(query, shapes.slabs, wave) < best_m[-1])
    bounds, turn = np.empty(len(wave)), CELLS_A_TURN // (16 * len(query))
    for at in range(0, len(wave), turn):
        deadline.check()
        bounds[at : at + turn] = _capsule_bounds(
            code, blocks, shapes.capsules, wave[at : at + turn], best_m[-1]
        )
    order = np.flatnonzero(bounds < best_m[-1])
    order = order[np.argsort(bounds[order], kind="stable")]
    while len(order):
        deadline.check()
        order = order[_score(code, query, blocks, shapes, wave[order], bounds[order], best, best_m) :]


def _about_nth(values: Floats32, n: int) -> float:
    stride = n // 8 or 1
    sample, place = values[::stride], n // stride
    return float(np.partition(sample, place)[place]) if place < len(sample) else np.inf


@kernel
def _take(rows: Ints, floors: Floats32, guesses: Floats32, cutoff_m: float, limit: float) -> tuple[Ints, int]:
    """Of the rows under the cutoff, take those whose guess is within the limit.

    The rest are moved to the front of the three arrays, and counted.
    """
    likely, taken, kept = np.empty_like(rows), 0, 0
    for i in range(len(rows)):
        row, floor_m, guess, to = rows[i], floors[i], guesses[i], np.uint64(kept)
        likely[np.uint64(taken)], rows[to], floors[to], guesses[to] = row, row, floor_m, guess
        taken += (floor_m < cutoff_m) & (guess <= limit)
        kept += (floor_m < cutoff_m) & (guess > limit)
    return likely[:taken], kept


@kernel
def _capsule_bounds(code: int, blocks: Floats32, capsules: Floats32, rows: Ints, cutoff_m: float) -> Floats:
    bounds = np.empty(len(rows))
    for at, row in enumerate(rows):
        prefetch(capsules[rows[min(at + 2, len(rows) - 1)]])
        bounds[at] = capsule_bound(blocks, capsules[row], code in (DTW, STRETCH), cutoff_m)
    return bounds


@kernel
def _score(
    code: int,
    query: Floats,
    blocks: Floats32,
    shapes: Shapes,
    rows: Ints,
    bounds: Floats,
    best: Ints,
    best_m: Floats,
) -> int:
    """Score rows, in order of their bounds, for one turn. Returns how many are settled."""
    ahead_m, cells = np.empty(len(query) if code == DTW else 0, np.float32), 0
    for at, row in enumerate(rows):
        if bounds[at] >= best_m[-1]:
            break
        if cells > CELLS_A_TURN:
            return at
        prefetch(points_of(shapes.tracks, rows[min(at + 1, len(rows) - 1)]))
        track = xyz_of(shapes.tracks, row)
        cells += len(query) * len(track)
        if code == STRETCH:
            distance_m = stretch.locate(query, track)[0] * len(query)  # a sum, like its bounds
        elif code == HAUSDORFF:
            distance_m = hausdorff_m(query, track, best_m[-1])
        elif code == DTW and is_long(query, track):
            distance_m = long_dtw_m(query, track, best_m[-1])
        else:
            if code == DTW:
                capsule_bound(blocks, shapes.capsules[row], True, 1e300)
                sum_ahead(blocks, ahead_m)
            distance_m = warp_m(query, track, code == DTW, best_m[-1], (ahead_m, ahead_m[:0]), NO_BEAM)
        keep_if_nearer(best, best_m, row, distance_m)
    return len(rows)


@kernel
def _score_lines(
    own: Floats32,
    own_slabs: Floats32,
    steps: Floats32,
    slabs: Floats32,
    rows: Ints,
    best: Ints,
    best_m: Floats,
) -> None:
    """Each of a separation's two ways has its own bounds."""
    there_m = query_steps_outside_m(own, slabs, rows)
    near = np.flatnonzero(there_m < math.sqrt(2) * best_m[-1])
    rows, there_m = rows[near], there_m[near]
    back_m = track_steps_outside_m(own_slabs, steps, rows)
    bounds_m = np.array([both_ways_m(there_m[at], back_m[at]) for at in range(len(rows))])
    near, chords = np.flatnonzero(bounds_m < best_m[-1]), chords_of(own)
    for at in near[np.argsort(bounds_m[near])]:
        if bounds_m[at] >= best_m[-1]:
            break
        other = chords_of(steps[rows[at]])
        way_m = in_any_order_m(chords, other)
        if both_ways_m(way_m, back_m[at]) >= best_m[-1]:
            continue
        if both_ways_m(way_m, in_any_order_m(other, chords)) < best_m[-1]:
            keep_if_nearer(best, best_m, rows[at], separation_m(own, steps[rows[at]], best_m[-1]))


@kernel
def keep_if_nearer(rows: Ints, distances: Floats, row: int, distance: float) -> None:
    """Put a row in its place among the nearest so far, if it has one and is not there yet."""
    at = len(rows) - 1
    if distance < distances[at] and not ((rows == row) & (distances < np.inf)).any():
        while at and distances[at - 1] > distance:
            rows[at], distances[at] = rows[at - 1], distances[at - 1]
            at -= 1
        rows[at], distances[at] = row, distance

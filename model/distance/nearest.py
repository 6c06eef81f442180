"""Exact top-k: the same answer as scoring every track, for a small part of the work.

Tracks are taken in growing waves, the likeliest first, so that the k-th best so far soon sets a tight cutoff.
Each must pass bounds of rising cost, and those left are scored in order of their bounds until none can make
the list.
"""

from typing import Literal

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import kernel
from model.deadline import Deadline
from model.distance import stretch
from model.distance.bounds import DTW, FRECHET, HAUSDORFF, STRETCH, capsule_bound, capsules_of, frame_bounds
from model.distance.corpus import Shapes
from model.distance.hausdorff import hausdorff_m
from model.distance.measures import ExactMeasure
from model.distance.route import keep_if_nearer
from model.distance.warping import warp_m

CODES = {"dtw": DTW, "frechet": FRECHET, "hausdorff": HAUSDORFF, "stretch": STRETCH}
LIKELY_PER_MATCH, WAVE_GROWTH = 4, 8
CELLS_A_TURN = 200_000_000  # the compiled loops hand back this often, so that the clock can be read


def nearest(
    measure: Literal[ExactMeasure, "stretch"],
    query: Floats,
    shapes: Shapes,
    rows: Ints,
    k: int,
    deadline: Deadline,
) -> tuple[Ints, Floats]:
    """The k of these rows that are nearest to the query, nearest first, and their distances."""
    code, k = CODES[measure], min(k, len(rows))
    best, best_m = np.zeros(k, np.int64), np.full(k, np.inf)
    if not k:
        return best, best_m
    query = stretch.steps_of(query) if code == STRETCH else query
    capsules = capsules_of(query)

    def examine(candidates: Ints) -> None:
        turn = CELLS_A_TURN // (16 * len(query))
        bounds = np.empty(len(candidates))
        for at in range(0, len(candidates), turn):
            deadline.check()
            bounds[at : at + turn] = _bounds(
                code, query, capsules, shapes, candidates[at : at + turn], best_m[-1]
            )
        order = np.flatnonzero(bounds < best_m[-1])
        order = order[np.argsort(bounds[order], kind="stable")]
        while len(order):
            deadline.check()
            order = order[_score(code, query, shapes, candidates[order], bounds[order], best, best_m) :]

    floors, guesses = frame_bounds(code, query, shapes.frames, shapes.starts, rows)
    wanted = LIKELY_PER_MATCH * k
    while len(rows):
        stride = wanted // 8 or 1  # a sample tells well enough where the likeliest end
        sample = guesses[::stride]
        place = min(wanted // stride, len(sample) - 1)
        likely = guesses <= np.partition(sample, place)[place] if wanted < len(rows) else guesses >= -np.inf
        examine(rows[likely])
        left = np.flatnonzero((floors < best_m[-1]) & ~likely)
        rows, floors, guesses, wanted = rows[left], floors[left], guesses[left], wanted * WAVE_GROWTH
    return best, best_m / len(query) if code == STRETCH else best_m


@kernel
def _bounds(
    code: int, query: Floats, capsules: Floats32, shapes: Shapes, rows: Ints, cutoff_m: float
) -> Floats:
    bounds, each_m = np.empty(len(rows)), np.empty(len(query), np.float32)
    add = code in (DTW, STRETCH)
    for at, row in enumerate(rows):
        bounds[at] = capsule_bound(query, shapes.capsules[row], add, cutoff_m, each_m)
        if bounds[at] < cutoff_m and code != STRETCH:  # a voyage may go anywhere beyond the stretch
            track = shapes.xyz[shapes.starts[row] : shapes.starts[row + 1]]
            back_m = capsule_bound(track, capsules, add, cutoff_m, np.empty(len(track), np.float32))
            bounds[at] = max(bounds[at], back_m)
    return bounds


@kernel
def _score(
    code: int, query: Floats, shapes: Shapes, rows: Ints, bounds: Floats, best: Ints, best_m: Floats
) -> int:
    """Score rows, in order of their bounds, for one turn. Returns how many are settled."""
    ahead_m, cells = np.empty(len(query) if code == DTW else 0, np.float32), 0
    for at, row in enumerate(rows):
        if bounds[at] >= best_m[-1]:
            break
        if cells > CELLS_A_TURN:
            return at
        track = shapes.xyz[shapes.starts[row] : shapes.starts[row + 1]]
        cells += len(query) * len(track)
        if code == STRETCH:
            distance_m = stretch.locate(query, track)[0] * len(query)  # a sum, like its bounds
        elif code == HAUSDORFF:
            distance_m = hausdorff_m(query, track, best_m[-1])
        else:
            if code == DTW:
                capsule_bound(query, shapes.capsules[row], True, 1e300, ahead_m)
                _sum_ahead(ahead_m)
            distance_m = warp_m(query, track, code == DTW, best_m[-1], ahead_m)
        keep_if_nearer(best, best_m, row, distance_m)
    return len(rows)


@kernel
def _sum_ahead(each_m: Floats32) -> None:
    """Replace each value by the sum of those after it."""
    total = 0.0
    for i in range(len(each_m) - 1, -1, -1):
        each_m[i], total = total, total + each_m[i]

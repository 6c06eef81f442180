"""The nearest tracks by LCSS or EDR.

No more of the query's points can match a track than lie within the tolerance of the capsules around it.
Tracks are scored in the order of that bound, until none can make the list.
"""

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import kernel
from model.deadline import Deadline
from model.distance.bounds import LCSS, SLACK_M
from model.distance.bounds.capsules import STORED_CAPSULES, count_within, point_blocks_of
from model.distance.bounds.frames import box_of
from model.distance.corpus import Shapes
from model.distance.edits import edr, lcss, least_share
from model.distance.measures import CELLS_A_TURN
from model.distance.waves import Nearest, keep_if_nearer
from model.tracks.packed import xyz_of


def improved(
    code: int,
    query: Floats,
    tolerance_m: float,
    shapes: Shapes,
    deadline: Deadline,
    so_far: Nearest,
    rows: Ints,
) -> Nearest:
    best, shares = so_far[0].copy(), so_far[1].copy()
    bounds, turn = np.empty(len(rows)), CELLS_A_TURN // (STORED_CAPSULES * len(query)) + 1
    for at in range(0, len(rows), turn):
        deadline.check()
        bounds[at : at + turn] = _bounds(code == LCSS, query, tolerance_m, shapes, rows[at : at + turn])
    order = np.argsort(bounds, kind="stable")
    while len(order):
        deadline.check()
        order = order[
            _score(code == LCSS, query, tolerance_m, shapes, rows[order], bounds[order], best, shares) :
        ]
    return best, shares


@kernel
def _bounds(is_lcss: bool, query: Floats, tolerance_m: float, shapes: Shapes, rows: Ints) -> Floats:
    blocks, box, bounds = point_blocks_of(query), box_of(query), np.ones(len(rows))
    for at, row in enumerate(rows):
        if _gap_m(box, shapes.frames.boxes[row]) <= tolerance_m + SLACK_M:
            near = count_within(blocks, shapes.capsules[row], tolerance_m)
            bounds[at] = least_share(is_lcss, near, len(query), shapes.frames.sizes[row])
    return bounds


@kernel
def _gap_m(a: Floats32, b: Floats32) -> float:
    return float(max(a[0] - b[3], a[1] - b[4], a[2] - b[5], b[0] - a[3], b[1] - a[4], b[2] - a[5]))


@kernel
def _score(
    is_lcss: bool,
    query: Floats,
    tolerance_m: float,
    shapes: Shapes,
    rows: Ints,
    bounds: Floats,
    best: Ints,
    shares: Floats,
) -> int:
    """Score rows, in order of their bounds, for one turn. Returns how many are settled."""
    cells = 0
    for at, row in enumerate(rows):
        if bounds[at] >= shares[-1]:
            break
        if cells > CELLS_A_TURN:
            return at
        track = xyz_of(shapes.tracks, row)
        cells += len(query) * len(track)
        share = lcss(query, track, tolerance_m) if is_lcss else edr(query, track, tolerance_m)
        keep_if_nearer(best, shares, row, share)
    return len(rows)

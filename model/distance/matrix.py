"""The distances between all pairs of some tracks, on every core."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.cores import CORES
from model.deadline import Deadline
from model.distance.measures import CELLS_A_TURN, CODES, TOLERANCE_M, GeometricMeasure, measured, prepared


def distance_matrix(
    measure: GeometricMeasure,
    tracks_xyz: Sequence[Floats],
    deadline: Deadline,
    tolerance_m: float = TOLERANCE_M,
) -> Floats:
    """(tracks, tracks): symmetric, with zeros on its diagonal."""
    tracks = [prepared(measure, xyz) for xyz in tracks_xyz]
    xyz, starts = np.concatenate(tracks), np.cumsum([0, *map(len, tracks)])
    matrix = np.zeros((len(tracks), len(tracks)))

    def fill(row: int) -> None:
        column = 0
        while column < row:
            deadline.check()
            column = _fill(CODES[measure], xyz, starts, float(tolerance_m), matrix, row, column)

    with ThreadPoolExecutor(CORES) as pool:  # the longest rows first, so that the cores finish together
        list(pool.map(fill, np.argsort(-np.diff(starts) * starts[:-1]).tolist()))
    return matrix


@kernel
def _fill(
    code: int, xyz: Floats, starts: Ints, tolerance_m: float, matrix: Floats, row: int, column: int
) -> int:
    """Fill in a row and its mirror image from this column on, for one turn. Returns the next column."""
    own, cells = xyz[starts[row] : starts[row + 1]], 0
    while column < row and cells < CELLS_A_TURN:
        other = xyz[starts[column] : starts[column + 1]]
        matrix[row, column] = matrix[column, row] = measured(code, own, other, tolerance_m)
        column, cells = column + 1, cells + len(own) * len(other)
    return column

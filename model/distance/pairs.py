"""Which points a measure pairs with each other: the picture behind a distance."""

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.distance.measures import PairingMeasure
from model.errors import UserError
from model.tracks.geodesy import arc_m, chord_m

MAX_CELLS = 50_000_000  # a byte each, and about half a second


def matched_pairs(measure: PairingMeasure, a: Floats, b: Floats) -> Ints:
    """(pairs, 2) indices into a and b: the warping path, or for Hausdorff each point with its nearest."""
    if len(a) * len(b) > MAX_CELLS:
        raise UserError(
            f"Pairs are listed when the point counts multiply to at most {MAX_CELLS:,}, and these are "
            f"{len(a):,} and {len(b):,}. Set `resample` to 5000 or less."
        )
    if measure != "hausdorff":
        return _warping_path(a, b, measure == "dtw")
    return np.unique(np.vstack([_with_nearest(a, b), _with_nearest(b, a)[:, ::-1]]), axis=0)


def _with_nearest(a: Floats, b: Floats) -> Ints:
    from scipy.spatial import KDTree  # a fifth of a second, which a search need not wait for

    return np.column_stack([np.arange(len(a)), KDTree(b).query(a)[1]])


@kernel
def _warping_path(a: Floats, b: Floats, add: bool) -> Ints:
    came_from = np.empty((len(a), len(b)), np.int8)  # 0 diagonal, 1 above, 2 left
    above = np.full(len(b) + 1, np.inf)
    above[0] = 0
    for i in range(len(a)):
        row = np.full(len(b) + 1, np.inf)
        for j in range(len(b)):
            before_m = min(above[j], above[j + 1], row[j])
            came_from[i, j] = 0 if before_m == above[j] else 1 if before_m == above[j + 1] else 2
            step_m = arc_m(chord_m(a, i, b, j))
            row[j + 1] = before_m + step_m if add else max(before_m, step_m)
        above = row
    path = [(len(a) - 1, len(b) - 1)]
    while path[-1] != (0, 0):
        i, j = path[-1]
        path.append((i - (came_from[i, j] != 2), j - (came_from[i, j] != 1)))
    return np.array(path[::-1])

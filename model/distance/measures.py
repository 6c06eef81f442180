"""The measures between two tracks, by name."""

from typing import Literal

import numpy as np

from model.arrays import Floats
from model.compiled import kernel
from model.distance.bounds import DTW, EDR, FRECHET, HAUSDORFF, LCSS, SEPARATION, STRETCH
from model.distance.edits import edr, lcss
from model.distance.hausdorff import hausdorff_m
from model.distance.long_dtw import is_long, long_dtw_m
from model.distance.separation import separation_m, steps_of
from model.distance.warping import NO_BEAM, warp_m

PairingMeasure = Literal["dtw", "frechet", "hausdorff"]  # each pairs every point with one of the other track
MetresMeasure = Literal["route", PairingMeasure]
EditMeasure = Literal["lcss", "edr"]  # a share of the points, from 0 to 1
GeometricMeasure = Literal[MetresMeasure, EditMeasure]
Measure = Literal[GeometricMeasure, "embedding"]

CODES = {
    "route": SEPARATION,
    "dtw": DTW,
    "frechet": FRECHET,
    "hausdorff": HAUSDORFF,
    "lcss": LCSS,
    "edr": EDR,
    "stretch": STRETCH,
}
TOLERANCE_M = 200.0  # half of what a ship sails at 13 knots between reports a minute apart
CELLS_A_TURN = 200_000_000  # the compiled loops hand back this often, so that the clock can be read


def distance(
    measure: GeometricMeasure, a_xyz: Floats, b_xyz: Floats, tolerance_m: float = TOLERANCE_M
) -> float:
    return measured(CODES[measure], prepared(measure, a_xyz), prepared(measure, b_xyz), float(tolerance_m))


def prepared(measure: GeometricMeasure, xyz: Floats) -> Floats:
    """The positions that the measure reads."""
    return np.ascontiguousarray(steps_of(xyz).T, np.float64) if measure == "route" else xyz


@kernel
def measured(code: int, a: Floats, b: Floats, tolerance_m: float) -> float:
    """Between two prepared tracks."""
    if code == SEPARATION:
        a_steps, b_steps = np.ascontiguousarray(a.T), np.ascontiguousarray(b.T)
        return separation_m(a_steps.astype(np.float32), b_steps.astype(np.float32), np.inf)
    if code == HAUSDORFF:
        return hausdorff_m(a, b, np.inf)
    if code in (LCSS, EDR):
        return lcss(a, b, tolerance_m) if code == LCSS else edr(a, b, tolerance_m)
    if code == DTW and is_long(a, b):
        return long_dtw_m(a, b, np.inf)
    unknown = np.empty(0, np.float32)
    return warp_m(a, b, code == DTW, np.inf, (unknown, unknown), NO_BEAM)

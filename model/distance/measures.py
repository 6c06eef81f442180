"""The measures between two tracks, by name."""

from typing import Literal

import numpy as np

from model.arrays import Floats
from model.distance.hausdorff import hausdorff_m
from model.distance.separation import separation_m, steps_of
from model.distance.warping import warp_m

ExactMeasure = Literal["dtw", "frechet", "hausdorff"]
GeometricMeasure = Literal["route", ExactMeasure]
Measure = Literal[GeometricMeasure, "embedding"]

NO_BOUNDS = np.empty(0, np.float32)


def distance_m(measure: GeometricMeasure, a_xyz: Floats, b_xyz: Floats) -> float:
    if measure == "route":
        return separation_m(steps_of(a_xyz), steps_of(b_xyz), np.inf)
    if measure == "hausdorff":
        return hausdorff_m(a_xyz, b_xyz, np.inf)
    return warp_m(a_xyz, b_xyz, measure == "dtw", np.inf, NO_BOUNDS)

"""The measures between two tracks, by name."""

from typing import Literal

import numpy as np

from model.arrays import Floats
from model.distance.corpus import Corpus
from model.distance.hausdorff import hausdorff_m
from model.distance.route import nearest_routes
from model.distance.warping import warp_m

ExactMeasure = Literal["dtw", "frechet", "hausdorff"]
GeometricMeasure = Literal["route", ExactMeasure]
Measure = Literal[GeometricMeasure, "embedding"]

NO_BOUNDS = np.empty(0, np.float32)


def distance_m(measure: GeometricMeasure, a_xyz: Floats, b_xyz: Floats) -> float:
    if measure == "route":
        both = Corpus.of([a_xyz, b_xyz]).routes
        return float(nearest_routes(both, 0, both, np.array([1]), 1)[1][0])
    if measure == "hausdorff":
        return hausdorff_m(a_xyz, b_xyz, np.inf)
    return warp_m(a_xyz, b_xyz, measure == "dtw", np.inf, NO_BOUNDS)

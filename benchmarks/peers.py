"""How a script finds the nearest voyages today: by scanning them with the fastest library."""

import timeit
from collections.abc import Sequence

import numpy as np
import traj_dist_rs
from scipy.spatial.distance import directed_hausdorff

from model.tracks.geodesy import DEGREE_M
from model.tracks.trajectory import Points


def planar_m(points: Points, about: Points) -> np.ndarray:
    return np.column_stack([points["lon"] * np.cos(np.radians(about["lat"][0])), points["lat"]]) * DEGREE_M


def scan_s(measure: str, query: Points, tracks: Sequence[Points]) -> float:
    own, others = planar_m(query, query), [planar_m(track, query) for track in tracks]
    metric = getattr(traj_dist_rs.Metric, measure.replace("frechet", "discret_frechet"))(type_d="euclidean")
    seconds = timeit.timeit(
        lambda: traj_dist_rs.cdist([own], others, metric=metric, parallel=False), number=1
    )
    if measure != "hausdorff":
        return seconds
    pairs = [pair for other in others for pair in ((own, other), (other, own))]
    return min(seconds, timeit.timeit(lambda: [directed_hausdorff(*pair) for pair in pairs], number=1))

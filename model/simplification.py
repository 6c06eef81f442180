"""Stand for a track with a few points.

Feature points are the method of Ma, Zuo and Li, "Vessel Navigation Behavior Analysis and Multiple-Trajectory
Prediction Model Based on AIS Data" (2022, section 2.2.1). The other two methods are that paper's baselines.
"""

import heapq
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy.interpolate import BSpline
from scipy.sparse import eye_array
from scipy.sparse.linalg import spsolve

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.distance.measures import distance
from model.tracks.geodesy import along_m, chord_m, to_lon_lat, to_xyz
from model.tracks.polyline import douglas_peucker
from model.tracks.trajectory import Points, make_points

SimplifyMethod = Literal["feature_points", "douglas_peucker", "spline"]

MIN_DECLINE = 0.15  # the paper stops where one more point takes 15% off the loss
CHOICES_OF_K = range(2, 41)


def simplify(points: Points, most: int, method: SimplifyMethod = "feature_points") -> Points:
    """At most `most` points, which is two or more. A track that has no more is returned as it is."""
    return points if len(points) <= most else METHODS[method](points, most)


def loss_m(original: Points, simplified: Points) -> float:
    """The DTW distance between the two, for each point of the original."""
    return distance("dtw", to_xyz(original), to_xyz(simplified)) / len(original)


def losses_by_k_m(tracks: Sequence[Points]) -> Floats:
    """The mean loss of feature points at each of CHOICES_OF_K."""
    return np.array([np.mean([loss_m(track, simplify(track, k)) for track in tracks]) for k in CHOICES_OF_K])


def declines(losses_m: Floats) -> Floats:
    """The share of the loss that each further point removes."""
    return np.asarray(1 - losses_m[1:] / np.maximum(losses_m[:-1], 1e-9) - (losses_m[:-1] < 1e-9))


def choose_k(losses_m: Floats) -> int:
    """The first number of points at which the loss has fallen by no more than MIN_DECLINE."""
    slow = np.flatnonzero(declines(losses_m) <= MIN_DECLINE)
    return CHOICES_OF_K[slow[0] + 1 if len(slow) else -1]


def cluster_means(xyz: Floats, times_s: Floats, count: int) -> tuple[Floats, Floats]:
    """Feature points: the mean place and the mean time of each of `count` clusters."""
    starts = _cluster_starts(xyz, count)
    sizes = np.append(starts[1:], len(xyz)) - starts
    return np.add.reduceat(xyz, starts) / sizes[:, None], np.add.reduceat(times_s, starts) / sizes


def _feature_points(points: Points, count: int) -> Points:
    xyz, times_s = cluster_means(to_xyz(points), points["time_s"], count)
    return make_points(*to_lon_lat(xyz), times_s)


@kernel
def _cluster_starts(xyz: Floats, count: int) -> Ints:
    """Merge the two neighbouring clusters whose means are nearest, until `count` remain."""
    n = len(xyz)
    means, merges = xyz.copy(), np.zeros(n, np.int64)  # a cluster goes by its first point
    before, after = np.arange(n + 1) - 1, np.arange(n) + 1
    gaps = [(chord_m(means, i, means, i + 1), i, 0) for i in range(n - 1)]
    heapq.heapify(gaps)
    for _ in range(n - count):
        _, left, seen = heapq.heappop(gaps)
        while seen != merges[left]:  # one of the two has changed since the gap was measured
            _, left, seen = heapq.heappop(gaps)
        right, end = after[left], after[after[left]]
        for axis in range(3):
            means[left, axis] += (means[right, axis] - means[left, axis]) * (end - right) / (end - left)
        after[left], before[end], merges[right] = end, left, -1
        for i in (before[left], left):
            if i >= 0:
                merges[i] += 1
                if after[i] < n:
                    heapq.heappush(gaps, (chord_m(means, i, means, after[i]), i, merges[i]))
    return np.flatnonzero(merges >= 0)


def _corners(points: Points, count: int) -> Points:
    """Douglas-Peucker: the ends and the sharpest corners, as they were reported."""
    return points[douglas_peucker(to_xyz(points), count, 0.0)]


def _control_points(points: Points, count: int) -> Points:
    """Of the least-squares cubic B-spline with even knots along the track's length."""
    xyz, degree = to_xyz(points), min(3, count - 1)
    along = along_m(xyz) + 1e-6 * np.arange(len(xyz))  # rises even where the vessel lies still
    knots = np.pad(np.linspace(0, along[-1], count - degree + 1), degree, "edge")
    centres = np.convolve(
        knots[1:-1], np.ones(degree) / degree, "valid"
    )  # where each control point pulls most
    guess = np.stack([np.interp(centres, along, axis) for axis in xyz.T], axis=1)

    # A gap in the track leaves some control points free; a slight pull keeps them on the track.
    basis = BSpline.design_matrix(along, knots, degree)
    control = guess + spsolve(
        (basis.T @ basis + 1e-3 * eye_array(count)).tocsc(), basis.T @ (xyz - basis @ guess)
    )
    return make_points(*to_lon_lat(control), np.interp(centres, along, points["time_s"]))


METHODS: dict[SimplifyMethod, Callable[[Points, int], Points]] = {
    "feature_points": _feature_points,
    "douglas_peucker": _corners,
    "spline": _control_points,
}

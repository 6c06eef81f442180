"""The usual routes, and which of them a voyage is on.

A route is known by the voyages that were clustered into it. Any voyage, seen in training or not, is on the
route of the nearest of those if it is within that route's reach.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from model.arrays import Floats, Floats32, Ints, Mask, read_only
from model.compiled import kernel
from model.tracks.backbone import backbone
from model.tracks.geodesy import chord_m, to_xyz
from model.tracks.polyline import even_steps
from model.tracks.thresholds import ANCHORAGE_M, BERTH_M
from model.tracks.trajectory import Trajectory
from model.traffic.lines import from_line_m

NO_ROUTE = -1
STEPS = 37  # positions evenly along a voyage
OUTLINE = slice(None, None, 4)  # ten of them, enough to tell which way a round trip was sailed
CANDIDATES = 4  # the nearest by outline, which are then measured
ALONG_SHARE = 0.15  # of its size: voyages that start or end further apart go to different places
LANE_M = 400.0  # lanes widen as the root of their length times this: 2 km in 10, 6 km in 100, 20 km in 1,000
FAN = 0.15  # about 9°: a lane bends this much unremarked beyond where a receiver lost one of its ships


def steps_of(voyages: Sequence[Trajectory]) -> Floats32:
    """(voyages, STEPS, 3): where each really went, whatever its reporting rate."""
    steps = [even_steps(backbone(to_xyz(voyage.points)), STEPS) for voyage in voyages]
    return np.array(steps, np.float32).reshape(-1, STEPS, 3)


def outlines_of(steps: Floats32) -> Floats32:
    """A row for each voyage, such that like voyages have near rows."""
    chosen = steps[:, OUTLINE]
    return chosen.reshape(len(steps), 3 * chosen.shape[1])


def most_typical(sketches: Floats | Floats32, lengths_m: Floats) -> int:
    """The voyage that is nearest to the median of them all, in both its way and the distance sailed.

    A row of `sketches` holds the x, y and z of a few positions evenly along a voyage.
    """
    gaps_m = np.linalg.norm(sketches - np.median(sketches, axis=0), axis=1) / np.sqrt(sketches.shape[1] / 3)
    return int(np.argmin(gaps_m + abs(lengths_m - np.median(lengths_m))))


class RouteMap:
    def __init__(self, steps: Floats32, routes: Ints, reaches: Floats) -> None:
        """`routes` gives each voyage's route, or NO_ROUTE. A route's reach is a separation."""
        self._steps, self._routes, self._reaches = steps, routes, reaches
        self._index(np.flatnonzero(routes != NO_ROUTE))

    def _index(self, members: Ints) -> None:
        self._members, self._tree = members, KDTree(outlines_of(self._steps)[members], balanced_tree=False)

    def among(self, present: Mask) -> Self:
        narrowed = copy.copy(self)
        narrowed._index(self._members[present[self._members]])
        return narrowed

    def routes_of(self, steps: Floats32) -> Ints:
        if not len(self._members) or not len(steps):
            return np.full(len(steps), NO_ROUTE)
        count = min(CANDIDATES, len(self._members))
        candidates = self._members[np.reshape(self._tree.query(outlines_of(steps), count)[1], (-1, count))]
        apart = separations(steps, self._steps, candidates)
        routes = self._routes[candidates[np.arange(len(steps)), apart.argmin(axis=1)]]
        return np.where(apart.min(axis=1) <= self._reaches[routes], routes, NO_ROUTE)


def separations(steps: Floats32, others: Floats32, rows: Ints, along_share: float = ALONG_SHARE) -> Floats:
    """How far each voyage is from some rows of the others, where 1 is too far to be on the same route.

    Two voyages are separated by the greater of two things: how far apart they are at equal shares of their
    way, against `along_share` of their size; and how far one strays beside the other, against a lane's width.
    """
    return _separations(read_only(steps), read_only(others), rows, along_share)


@kernel
def _separations(steps: Floats32, others: Floats32, rows: Ints, along_share: float) -> Floats:
    apart = np.empty(rows.shape)
    for i, own in enumerate(steps):
        own_size_m = _size_m(own)
        for j, row in enumerate(rows[i]):
            other = others[row]
            size_m = max(own_size_m, _size_m(other))
            along_m = math.sqrt(((own - other) ** 2).sum() / STEPS)
            aside_m = max(_aside_m(own, other), _aside_m(other, own))
            lane_m = min(ALONG_SHARE * size_m + BERTH_M, math.sqrt(LANE_M * size_m))
            apart[i, j] = max(along_m / (along_share * size_m + BERTH_M), aside_m / lane_m)
    return apart


@kernel
def _size_m(steps: Floats32) -> float:
    """About the length of a straight voyage, and the width of the water that a winding one covers."""
    variance_m2 = 0.0
    for axis in range(3):
        variance_m2 += (steps[:, axis] - steps[0, axis]).var()
    return max(math.sqrt(12 * variance_m2), ANCHORAGE_M)


@kernel
def _aside_m(own: NDArray[Any], other: NDArray[Any]) -> float:
    """The furthest that a voyage lies beside another, whose course is carried on past its ends as a fan."""
    gaps_m = from_line_m(np.ascontiguousarray(own.T), other)
    for end, inner in ((0, 1), (STEPS - 1, STEPS - 2)):
        step_m = max(chord_m(other, end, other, inner), 1.0)
        for i in range(STEPS):
            from_end_m2 = chord_m(own, i, other, end) ** 2
            beyond_m = (chord_m(own, i, other, inner) ** 2 - from_end_m2 - step_m**2) / (2 * step_m)
            if beyond_m > 0:
                gaps_m[i] = min(gaps_m[i], math.sqrt(max(from_end_m2 - beyond_m**2, 0)) - FAN * beyond_m)
    return float(gaps_m.max())

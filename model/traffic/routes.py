"""The usual routes, and which of them a voyage is on.

A route is known by the outlines of the voyages that were clustered into it. Any voyage, seen in training or
not, is on the route of the nearest outline if it is within that route's reach. No encoder is involved, so
the answer holds when the encoder is replaced.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from model.arrays import Floats, Floats32, Ints

NO_ROUTE = -1
OUTLINE_POINTS = 10  # enough to tell which way a round trip was sailed
MIN_SIZE_M = 500.0  # within a smaller space, the error of the fixes is most of the shape


def outlines_of(steps: Floats32, rows: Ints) -> Floats:
    """(rows, 3 * OUTLINE_POINTS), from positions at even steps along each track.

    They are scaled so that the distance between two is the root mean square of the gaps, in metres.
    """
    chosen = np.linspace(0, steps.shape[1] - 1, OUTLINE_POINTS).round().astype(int)
    return np.asarray(
        steps[rows[:, None], chosen].reshape(len(rows), 3 * OUTLINE_POINTS) / np.sqrt(OUTLINE_POINTS)
    )


def sizes_m(outlines: Floats) -> Floats:
    """About the length of a straight voyage, and the width of the water that a winding one covers."""
    spread_m = np.sqrt(outlines.reshape(-1, OUTLINE_POINTS, 3).var(axis=1).sum(axis=1) * OUTLINE_POINTS)
    return np.asarray(np.maximum(np.sqrt(12) * spread_m, MIN_SIZE_M))


def most_typical(outlines: Floats, lengths_m: Floats) -> int:
    """The voyage that is nearest to the median of them all, in both its outline and the distance sailed."""
    gaps_m = np.linalg.norm(outlines - np.median(outlines, axis=0), axis=1)
    return int(np.argmin(gaps_m + abs(lengths_m - np.median(lengths_m))))


class RouteMap:
    def __init__(self, outlines: Floats, routes: Ints, reaches: Floats) -> None:
        """`routes` numbers each outline's route from 0. Each route's reach is a share of a voyage's size."""
        self.outlines, self.routes, self.reaches = outlines, routes, reaches
        self._tree = KDTree(outlines)

    def routes_of(self, outlines: Floats) -> Ints:
        if not len(self.routes):
            return np.full(len(outlines), NO_ROUTE)
        gaps_m, nearest = self._tree.query(outlines)
        routes = self.routes[nearest]
        return np.where(gaps_m <= self.reaches[routes] * sizes_m(outlines), routes, NO_ROUTE)

    def dump(self) -> dict[str, NDArray[Any]]:
        return {"outlines": self.outlines, "outline_routes": self.routes, "reaches": self.reaches}

    @classmethod
    def load(cls, tensors: dict[str, NDArray[Any]]) -> Self:
        return cls(tensors["outlines"], tensors["outline_routes"], tensors["reaches"])

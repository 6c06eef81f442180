"""Berths and anchorages, learned from where vessels stop.

Clustering by density would chain a whole waterfront into one place. So the busiest spot takes the stops
within a fixed reach, then the busiest that is left, and so on. A ship swings at anchor, and not at a berth.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from model.arrays import Floats, Ints, Mask
from model.compiled import kernel
from model.tracks.geodesy import chord_m, to_lon_lat, to_xyz
from model.tracks.trajectory import make_points

CELLS_PER_DEG = 2000  # stops are counted in cells of at most 56 m
COLUMNS = 360 * CELLS_PER_DEG + 1
BERTH_RADIUS_M = 250.0  # a quay for one large ship, or a ferry terminal
ANCHORAGE_RADIUS_M = 2000.0  # room for a dozen ships to swing
ANCHORED_S = 2 * 3600.0  # a tug that stands by swings too, but not for as long
MIN_CALLS = 3  # two ships that meet at sea make no place
SWINGING_M = 10.0  # a moored ship's fixes typically lie within half of this


class Circles(NamedTuple):
    lon: Floats
    lat: Floats
    radius_m: Floats
    is_anchorage: Mask

    def holding(self, cells: Ints) -> Ints:
        """The nearest berth that reaches each cell, or else the nearest anchorage that does, or else -1."""
        distinct, inverse = np.unique(cells, return_inverse=True)
        xyz = to_xyz(make_points(self.lon, self.lat))
        order = np.argsort(xyz[:, 2])
        found = _nearest(_middles(distinct), xyz[order], self.radius_m[order], self.is_anchorage[order])
        return np.where(distinct < 0, -1, np.append(order, -1)[found])[inverse]


def cells_of(lon: ArrayLike, lat: ArrayLike) -> Ints:
    """Cells are numbered from south to north, so a band of latitude is a range of them."""
    row, column = (np.rint(np.add(deg, low) * CELLS_PER_DEG) for deg, low in ((lat, 90), (lon, 180)))
    return np.asarray(row * COLUMNS + column, np.int64)


def learn(cells: Ints, calls: Ints, stay_s: Floats, anchorings: Ints, anchored_s: Floats) -> Circles:
    """From the stops in each cell, in the cells' order: how many and how long, in all and at anchor."""
    xyz, found = _middles(cells), []
    is_free = np.ones(len(cells), np.bool_)
    for is_anchorage, stops, reach_m in (
        (False, calls, BERTH_RADIUS_M),
        (True, anchorings, ANCHORAGE_RADIUS_M),
    ):
        at = np.flatnonzero(is_free & (stops > 0))
        leaders, group = np.unique(_leaders(xyz[at], stops[at], reach_m), return_inverse=True)
        count, stayed_s, swung_s = (np.bincount(group, own[at]) for own in (stops, stay_s, anchored_s))
        middle = (
            np.column_stack([np.bincount(group, axis * stops[at]) for axis in xyz[at].T]) / count[:, None]
        )
        extent_m = np.zeros(len(leaders))
        if is_anchorage:
            np.maximum.at(extent_m, group, np.linalg.norm(xyz[at] - middle[group], axis=1))
        is_place = (count >= MIN_CALLS) & (is_anchorage | (2 * swung_s <= stayed_s))
        is_free[at[is_place[group]]] = False
        columns = (*to_lon_lat(middle), extent_m + BERTH_RADIUS_M, np.full(len(leaders), is_anchorage))
        found.append([column[is_place] for column in columns])
    lon, lat, radius_m, is_anchorages = map(np.concatenate, zip(*found, strict=True))
    return Circles(lon.round(5), lat.round(5), radius_m.round(), is_anchorages)


def _middles(cells: Ints) -> Floats:
    row, column = np.divmod(cells, COLUMNS)
    return to_xyz(make_points(column / CELLS_PER_DEG - 180, row / CELLS_PER_DEG - 90))


def _leaders(xyz: Floats, calls: Ints, reach_m: float) -> Ints:
    """For each cell, the busiest spot that reaches it. Cells go from south to north."""
    first, end = (np.searchsorted(xyz[:, 2], xyz[:, 2] + side * reach_m) for side in (-1, 1))
    order = np.argsort(-_calls_near(xyz, calls, first, end, reach_m / 2), kind="stable")
    return _take_in_turn(xyz, order, first, end, reach_m)


@kernel
def _calls_near(xyz: Floats, calls: Ints, first: Ints, end: Ints, reach_m: float) -> Floats:
    near = np.zeros(len(xyz))
    for i in range(len(xyz)):
        for j in range(first[i], end[i]):
            near[i] += calls[j] * max(1 - chord_m(xyz, i, xyz, j) / reach_m, 0.0)
    return near


@kernel
def _take_in_turn(xyz: Floats, order: Ints, first: Ints, end: Ints, reach_m: float) -> Ints:
    leader = np.full(len(xyz), -1)
    for i in order:
        if leader[i] < 0:
            for j in range(first[i], end[i]):
                if leader[j] < 0 and chord_m(xyz, i, xyz, j) <= reach_m:
                    leader[j] = i
    return leader


def _nearest(xyz: Floats, centres: Floats, radius_m: Floats, is_anchorage: Mask) -> Ints:
    reach_m = radius_m.max(initial=0)
    first, end = (np.searchsorted(centres[:, 2], xyz[:, 2] + side * reach_m) for side in (-1, 1))
    return _nearest_among(xyz, first, end, centres, radius_m, is_anchorage * reach_m)


@kernel
def _nearest_among(
    xyz: Floats, first: Ints, end: Ints, centres: Floats, radius_m: Floats, handicap_m: Floats
) -> Ints:
    nearest = np.full(len(xyz), -1)
    for i in range(len(xyz)):
        best_m = np.inf
        for j in range(first[i], end[i]):
            apart_m = chord_m(xyz, i, centres, j)
            if apart_m <= radius_m[j] and apart_m + handicap_m[j] < best_m:
                nearest[i], best_m = j, apart_m + handicap_m[j]
    return nearest

"""A way over water between two places that no stored voyage joins.

It is the cheapest path through a grid laid along the great circle between them. Water is where ships have
been, or else what the coastline calls sea: that lacks rivers, lakes and small islands, so it costs more.
There are no depths, so this is no route to steer by.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from model import deadline
from model.arrays import Floats, Mask
from model.arrival.history import SAILED, Tracks
from model.coast import MAX_INLAND_M, Coast, is_inland
from model.compiled import kernel
from model.tracks.geodesy import EARTH_RADIUS_M, great_circle_m, to_xyz
from model.tracks.polyline import douglas_peucker
from model.tracks.thresholds import BERTH_M, SILENCE_S
from model.tracks.trajectory import make_points

HALF = 80  # cells from the middle of the grid to its edge
SIZE = 2 * HALF + 1
END_CELLS = (48, 16, 4)  # from the middle to each end; each try sees further round, and less finely
SEA_COST, INSHORE_COST, LAND_COST = 1.3, 4.0, 100.0  # of a metre, where one that ships have sailed costs 1


def way_over_water(
    coast: Coast, sailed: Sequence[tuple[Tracks, Mask]], start: Floats, end: Floats
) -> Floats | None:
    """Its corners as xyz, or None. `sailed` has tracks, each with a mask of those that are to be left out."""
    apart_m = float(great_circle_m(start, end))
    if apart_m <= BERTH_M:
        return np.array([start, end])
    axes = _axes(start, end)
    for end_cells in END_CELLS:
        deadline.current.get().check()
        cell_m = apart_m / (2 * end_cells)
        degrees = np.degrees(cell_m / EARTH_RADIUS_M) * np.arange(-HALF, HALF + 1)
        xyz = to_xyz(make_points(*np.meshgrid(degrees, degrees.clip(-89, 89)))).reshape(-1, 3) @ axes
        costs = np.full(SIZE * SIZE, np.nan)
        for tracks, is_hidden in sailed:
            _mark_tracks(tracks, is_hidden, axes, cell_m, costs)
        _mark_coast(coast, xyz, costs)
        if (costs == LAND_COST).any():  # near the coastline, sea may well be land
            from_land_m = cell_m * distance_transform_edt(costs.reshape(SIZE, SIZE) != LAND_COST).ravel()
            costs[(costs == SEA_COST) & (from_land_m < MAX_INLAND_M)] = INSHORE_COST
        cells = _cheapest(xyz, costs, len(xyz) // 2 - end_cells, len(xyz) // 2 + end_cells)
        if costs[cells[-1]] == LAND_COST and is_inland(coast, xyz[cells[-1]], 2 * MAX_INLAND_M):
            break  # a coarser grid would only hide that it is not on the water

        # A berth is often inland by the coastline, so land is allowed at the two ends, and nowhere else.
        ashore = xyz[[cell for cell in cells if costs[cell] == LAND_COST]]
        if (np.minimum(great_circle_m(ashore, start), great_circle_m(ashore, end)) <= 2 * MAX_INLAND_M).all():
            return xyz[cells][douglas_peucker(xyz[cells], SIZE, cell_m / 2)]
    return None


def _axes(start: Floats, end: Floats) -> Floats:
    """Unit vectors of a globe turned so that the two places are on its equator, astride longitude 0."""
    along = (end - start) / np.linalg.norm(end - start)
    middle = start + end + np.cross(along, [1e-3, 2e-3, 3e-3])  # antipodes have no middle of their own
    middle -= along * (middle @ along)
    middle /= np.linalg.norm(middle)
    return np.array([middle, along, np.cross(middle, along)])


@kernel
def _mark_tracks(tracks: Tracks, is_hidden: Mask, axes: Floats, cell_m: float, costs: Floats) -> None:
    places, turned, cell_rad = tracks.places, np.empty(3), cell_m / EARTH_RADIUS_M
    reach_rad = 1.5 * HALF * cell_rad + 0.005  # to the grid's corners, and the longest step beyond
    least_m = EARTH_RADIUS_M * math.cos(min(reach_rad, math.pi))
    for track in np.flatnonzero(~is_hidden):
        for i in range(tracks.bounds[track], tracks.bounds[track + 1] - 1):
            if places[i, 0] * axes[0, 0] + places[i, 1] * axes[0, 1] + places[i, 2] * axes[0, 2] < least_m:
                continue
            is_heard = tracks.time_s[i + 1] - tracks.time_s[i] <= SILENCE_S
            steps = (
                min(math.ceil((places[i + 1, SAILED] - places[i, SAILED]) / cell_m + 1e-9), SIZE)
                if is_heard
                else 1
            )
            for step in range(steps):
                turned[:] = 0
                for axis in range(3):
                    between = places[i, axis] + (places[i + 1, axis] - places[i, axis]) * step / steps
                    for k in range(3):
                        turned[k] += between * axes[k, axis]
                column = HALF + round(math.atan2(turned[1], turned[0]) / cell_rad)
                row = HALF + round(math.atan2(turned[2], math.hypot(turned[0], turned[1])) / cell_rad)
                if 0 <= row < SIZE and 0 <= column < SIZE:
                    costs[row * SIZE + column] = 1


@kernel
def _mark_coast(coast: Coast, xyz: Floats, costs: Floats) -> None:
    for cell in np.flatnonzero(np.isnan(costs)):
        costs[cell] = LAND_COST if is_inland(coast, xyz[cell], 0.0) else SEA_COST


def _cheapest(xyz: Floats, costs: Floats, start: int, end: int) -> list[int]:
    grid = np.arange(SIZE * SIZE).reshape(SIZE, SIZE)
    neighbours = [
        (grid[:, :-1], grid[:, 1:]),
        (grid[:-1], grid[1:]),
        (grid[:-1, :-1], grid[1:, 1:]),
        (grid[:-1, 1:], grid[1:, :-1]),
    ]
    a, b = (np.concatenate(side, axis=None) for side in zip(*neighbours, strict=True))
    weights = (np.linalg.norm(xyz[a] - xyz[b], axis=1) + 1e-3) * (costs[a] + costs[b])
    graph = csr_array((weights, (a, b)), shape=(len(xyz), len(xyz)))
    towards_end = dijkstra(graph, False, [end], True)[1][0]  # undirected, and with predecessors
    cells = [start]
    while cells[-1] != end:
        cells.append(int(towards_end[cells[-1]]))
    return cells

"""The world's coastline, and whether a place is on land.

Edges are filed by strips of longitude. A place is on land if a line from it to the North Pole crosses an odd
number of them, which needs no care at the antimeridian.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import inlined, kernel
from model.tracks.geodesy import DEGREE_M

MAX_INLAND_M = 1700.0  # from the sea or a track; the coastline is up to a mile out in harbours
STRIPS = 3600  # a tenth of a degree each, which holds some hundreds of edges


class Coast(NamedTuple):
    edges: Floats  # (n, 4) longitude and latitude of the western end, and degrees east and north to the other
    bounds: Ints  # the edges that touch strip s are bounds[s]:bounds[s + 1]


def coast_of(lines: Sequence[Floats]) -> Coast:
    """From (n, 2) lines of longitude and latitude that together enclose the land."""
    starts, ends = (
        np.concatenate([np.empty((0, 2)), *(line[part] for line in lines)])
        for part in (slice(-1), slice(1, None))
    )
    steps = ends - starts
    steps[:, 0] = (steps[:, 0] + 180) % 360 - 180
    edges = np.where(steps[:, :1] < 0, np.hstack([ends, -steps]), np.hstack([starts, steps]))
    first, last = (
        np.floor(lon * (STRIPS / 360)).astype(np.int64) for lon in (edges[:, 0], edges[:, 0] + edges[:, 2])
    )
    counts = last - first + 1
    edge = np.repeat(np.arange(len(edges)), counts)
    strip = ((np.arange(len(edge)) + (first + counts - np.cumsum(counts))[edge]) % STRIPS).astype(np.int16)
    order = strip.argsort(kind="stable")
    return Coast(edges[edge[order]], np.searchsorted(strip[order], np.arange(STRIPS + 1)))


@kernel
def is_inland(coast: Coast, xyz: Floats, beyond_m: float) -> bool:
    """Whether a position is on land, and further than `beyond_m` from the sea."""
    lon = math.degrees(math.atan2(xyz[1], xyz[0])) + 1e-9  # off the round meridians on which corners lie
    lat = math.degrees(math.atan2(xyz[2], math.hypot(xyz[0], xyz[1])))
    edges, own, crossings = coast.edges, math.floor(lon * (STRIPS / 360)), 0
    for i in range(coast.bounds[own % STRIPS], coast.bounds[own % STRIPS + 1]):
        east = _east_of(lon, edges[i, 0])
        crossings += 0 <= east < edges[i, 2] and edges[i, 1] + edges[i, 3] * east / edges[i, 2] > lat
    if crossings % 2 == 0:
        return False

    shrink, beyond_deg = math.cos(math.radians(lat)), beyond_m / DEGREE_M
    reach = math.ceil(min(beyond_deg / shrink, 180) * (STRIPS / 360))
    for strip in range(own - reach, own + reach + 1):
        for i in range(coast.bounds[strip % STRIPS], coast.bounds[strip % STRIPS + 1]):
            x, y, u, v = (
                shrink * _east_of(lon, edges[i, 0]),
                lat - edges[i, 1],
                shrink * edges[i, 2],
                edges[i, 3],
            )
            if abs(y) < beyond_deg + abs(v):
                share = min(max((x * u + y * v) / (u * u + v * v + 1e-18), 0.0), 1.0)
                if math.hypot(x - share * u, y - share * v) < beyond_deg:
                    return False
    return True


@inlined
def _east_of(lon: float, other: float) -> float:
    """Degrees, from -180 to 180."""
    return lon - other - 360 * np.rint((lon - other) / 360)  # type: ignore[no-any-return]

"""Tracks as GeoJSON (RFC 7946)."""

from itertools import pairwise
from typing import Any

import numpy as np

from model.arrays import Floats


def line_geometry(lon: Floats, lat: Floats) -> dict[str, Any]:
    """A LineString; a Point for one position; a MultiLineString where the antimeridian cuts the track.

    A cut adds a position on the antimeridian to the end of one part and to the start of the next.
    """
    positions = np.column_stack([lon, lat]).tolist()
    if len(positions) == 1:
        return {"type": "Point", "coordinates": positions[0]}
    opening: list[list[float]] = []
    parts, start = [], 0
    for i in np.flatnonzero(abs(np.diff(lon)) > 180).tolist():
        (lon_a, lat_a), (lon_b, lat_b) = positions[i : i + 2]
        edge = 180.0 if lon_a > 0 else -180.0
        across = lon_b + 2 * edge - lon_a
        cut_lat = lat_a + (lat_b - lat_a) * (edge - lon_a) / across if across else lat_a
        parts.append([*opening, *positions[start : i + 1], [edge, cut_lat]])
        opening, start = [[-edge, cut_lat]], i + 1
    if not parts:
        return {"type": "LineString", "coordinates": positions}
    return {"type": "MultiLineString", "coordinates": [*parts, [*opening, *positions[start:]]]}


def uncut(parts: list[list[Any]]) -> list[Any]:
    """The positions of a MultiLineString, less those that only mark a cut at the antimeridian."""
    parts = [list(part) for part in parts]
    for before, after in pairwise(parts):
        match before[-1:], after[:1]:
            case [[180 | -180 as edge, lat]], [other_side] if other_side == [-edge, lat]:
                del before[-1], after[0]
    return [position for part in parts for position in part]

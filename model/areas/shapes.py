"""Areas, and the parts of segments that lie in them. An area's boundary belongs to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import shapely
from shapely.affinity import translate

from model import deadline
from model.areas.segments import Segments, approach, chord_of, minus, parts
from model.arrays import Floats, Ints
from model.compiled import kernel
from model.errors import UserError
from model.tracks.geodesy import DEGREE_M, great_circle_m, to_lon_lat, to_xyz
from model.tracks.trajectory import make_points

DECIMALS = 10  # of a degree: 0.01 mm. Rounding to them undoes the error of a round trip through `xyz`.
GROUP_SEGMENTS = 16  # segments are tested against a boundary this many at a time, before one by one
MAX_PAIRS = 2_000_000  # of a segment and an edge, in memory at once

Bounds = tuple[float, float, float, float]
"""West, south, east and north. A west that is greater than the east spans the antimeridian."""
Ring = Sequence[Sequence[float]]


class Circle(NamedTuple):
    lon: float
    lat: float
    radius_m: float

    @classmethod
    def around(cls, xyz: Floats, margin_m: float) -> Self:
        """One that holds these places, with this much to spare."""
        centre = make_points(*to_lon_lat((xyz.min(axis=0) + xyz.max(axis=0)) / 2))
        radius_m = great_circle_m(xyz, to_xyz(centre)).max() + margin_m
        return cls(float(centre["lon"]), float(centre["lat"]), float(radius_m))

    @property
    def centre_xyz(self) -> Floats:
        return to_xyz(make_points(self.lon, self.lat))

    @property
    def bounds(self) -> Bounds:
        radius_deg = self.radius_m / DEGREE_M
        south, north = self.lat - radius_deg, self.lat + radius_deg
        if south <= -90 or north >= 90:
            return -180, max(south, -90), 180, min(north, 90)
        sine = math.sin(math.radians(radius_deg)) / math.cos(math.radians(self.lat))
        half_deg = math.degrees(math.asin(min(sine, 1)))
        return _wrapped(self.lon - half_deg), south, _wrapped(self.lon + half_deg), north

    def clip(self, segments: Segments) -> Segments:
        first, last, _, nearest_m = self.approaches(segments)
        at = np.flatnonzero(nearest_m <= chord_of(self.radius_m))
        return parts(segments, at, first[at], last[at])

    def approaches(self, segments: Segments) -> Floats:
        """Four rows: what `approach` says of each segment and the centre."""
        return _approaches(segments, self.centre_xyz, chord_of(self.radius_m))


class Polygons:
    """As in GeoJSON, an edge is straight on a chart of longitude and latitude."""

    def __init__(self, polygons: Sequence[shapely.Polygon]) -> None:
        """The polygons may overlap, and their longitudes may run past 180 degrees."""
        west, south, east, north = shapely.bounds(polygons).T
        self.bounds = _bounds(west, east - west, south.min(), north.max())
        copies = [  # a segment that crosses the antimeridian ends a little beyond it
            translate(polygon, shift) if shift else polygon
            for shift in (-360, 0, 360)
            for polygon, is_near in zip(polygons, (west + shift < 181) & (east + shift > -181), strict=True)
            if is_near
        ]
        self._shape = shapely.union_all(copies)
        self._boundary = self._shape.boundary
        shapely.prepare([self._shape, self._boundary])
        corners, ring = shapely.get_coordinates(shapely.get_parts(self._boundary), return_index=True)
        self._edges = np.stack([corners[:-1], corners[1:]], axis=1)[ring[:-1] == ring[1:]]
        self._tree = shapely.STRtree(shapely.linestrings(self._edges))

    @classmethod
    def from_box(cls, west: float, south: float, east: float, north: float) -> Self:
        least = 10.0**-DECIMALS  # a polygon cannot be a mere line
        east += 360 * (east < west)
        return cls([shapely.box(west, south, max(east, west + least), max(north, south + least))])

    @classmethod
    def from_rings(cls, polygons: Sequence[Sequence[Ring]]) -> Self:
        """Each polygon is its outer ring, and then its holes."""
        return cls([_polygon(rings) for rings in polygons])

    def clip(self, segments: Segments) -> Segments:
        """Segments are cut where they meet an edge. The middle of each part says which side it is on."""
        ends = np.stack([np.stack(to_lon_lat(segments[end]), 1) for end in ("start_xyz", "end_xyz")], axis=1)
        ends[:, 1, 0] -= 360 * np.round((ends[:, 1, 0] - ends[:, 0, 0]) / 360)
        ends = ends.round(DECIMALS)  # (segment, start or end, lon or lat)
        cut_segment, cut = self._cuts(ends, self._near_boundary(ends))
        segment = np.insert(np.arange(len(segments)), cut_segment, cut_segment)
        first = np.insert(np.zeros(len(segments)), cut_segment + 1, cut)
        last = np.insert(np.ones(len(segments)), cut_segment, cut)
        middle = ends[segment, 0] + (ends[segment, 1] - ends[segment, 0]) * ((first + last) / 2)[:, None]
        inside = shapely.intersects_xy(self._shape, middle)
        return parts(segments, segment[inside], first[inside], last[inside])

    def _near_boundary(self, ends: Floats) -> Ints:
        corners, firsts = ends.reshape(-1, 2), np.arange(0, 2 * len(ends), 2 * GROUP_SEGMENTS)
        low, high = np.minimum.reduceat(corners, firsts), np.maximum.reduceat(corners, firsts)
        is_near = shapely.intersects(self._boundary, shapely.box(*(low - 1e-9).T, *(high + 1e-9).T))
        return np.flatnonzero(np.repeat(is_near, GROUP_SEGMENTS)[: len(ends)])

    def _cuts(self, ends: Floats, near: Ints) -> tuple[Ints, Floats]:
        """In order, each segment and fraction of its way at which it meets an edge, or very nearly."""
        segments, fractions, count = [near[:0]], [np.empty(0)], 0
        for batch in np.array_split(near, len(near) * len(self._edges) // MAX_PAIRS + 1):
            deadline.current.get().check()
            line, edge = self._tree.query(shapely.linestrings(ends[batch]))
            (start, end), (corner, next_corner) = (
                own.transpose(1, 2, 0) for own in (ends[batch[line]], self._edges[edge])
            )
            way, side, offset = end - start, next_corner - corner, corner - start
            with np.errstate(divide="ignore", invalid="ignore"):  # parallel lines do not meet
                on_segment, on_edge = (_cross(offset, own) / _cross(way, side) for own in (side, way))
            meets = (on_segment > 0) & (on_segment < 1) & (abs(on_edge - 0.5) < 0.5 + 1e-6)
            segments.append(batch[line[meets]])
            fractions.append(on_segment[meets])
            if (count := count + len(segments[-1])) > MAX_PAIRS:
                raise UserError("Ships cross the boundary of this area too often. Simplify it.")
        segment, fraction = np.concatenate(segments), np.concatenate(fractions)
        order = np.lexsort((fraction, segment))
        return segment[order], fraction[order]


Area = Circle | Polygons


def _polygon(rings: Sequence[Ring]) -> shapely.Polygon:
    shell, *holes = map(_unwrapped, rings)
    middle = (shell[:, 0].min() + shell[:, 0].max()) / 2
    for hole in holes:
        hole[:, 0] -= 360 * np.round(((hole[:, 0].min() + hole[:, 0].max()) / 2 - middle) / 360)
    polygon = shapely.Polygon(shell, holes)
    if not polygon.is_valid:
        raise UserError(
            f"The area is not a valid polygon: {shapely.is_valid_reason(polygon)}. "
            "Its rings may not cross, and each needs three corners that are not in line."
        )
    return polygon


def _unwrapped(ring: Ring) -> Floats:
    """An edge that spans over 180 degrees goes the short way round, unless it spans the whole chart."""
    corners = np.array([corner[:2] for corner in (*ring, ring[0])], float)
    spans = abs(np.diff(corners[:, 0]))
    if ((spans > 180) & (spans != 360)).any():
        corners[1:, 0] -= 360 * np.round(np.diff(corners[:, 0]) / 360).cumsum()
        if abs(corners[-1, 0] - corners[0, 0]) > 180:
            raise UserError(
                "A ring of the area goes round a pole, since edges take the short way. Keep each under "
                "180 degrees of longitude, and close a polar area along longitudes 180 and -180."
            )
    return corners


def _bounds(west: Floats, width: Floats, south: float, north: float) -> Bounds:
    """Of parts that each run east from their west: the narrower on a chart cut at 180 degrees or at 0."""
    charts = [(west - seam) % 360 + seam for seam in (-180, 0)]
    span, start = min(((own + width).max() - own.min(), own.min()) for own in charts)
    start, span = start - 1e-9, span + 2e-9
    west_east = (-180.0, 180.0) if span >= 360 else (_wrapped(start), _wrapped(start + span))
    return west_east[0], float(south), west_east[1], float(north)


def _wrapped(lon: float) -> float:
    return float((lon + 180) % 360 - 180)


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[0] * b[1] - a[1] * b[0])


@kernel
def _approaches(segments: Segments, centre: Floats, reach_m: float) -> Floats:
    found = np.empty((4, len(segments)))
    for i in range(len(segments)):
        start, end = minus(segments[i]["start_xyz"], centre), minus(segments[i]["end_xyz"], centre)
        found[0, i], found[1, i], found[2, i], found[3, i] = approach(start, end, reach_m)
    return found

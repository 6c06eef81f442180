"""A trajectory in a request: as `points`, as a GeoJSON line, or as the rows of an export.

The other forms are rewritten as `points` before validation. The schema stays one shape, since a union of
shapes makes poor generated clients.
"""

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from app.export.geojson import uncut
from app.fields import MAX_ITEMS, Name, Strict
from app.schemas import Point
from model.errors import UserError
from model.tracks.ship_types import ShipType
from model.tracks.trajectory import Trajectory, make_points

SPEED_UNAVAILABLE_KN, COURSE_UNAVAILABLE_DEG = 102.25, 360  # AIS sends 102.3 and 360

# What an export calls each field of a Track, and each list that has a value for every point.
LABELS = {
    "trajectory_id": "id",
    "vessel_id": "vessel_id",
    "vessel_name": "vessel_name",
    "ship_type": "ship_type",
}
SERIES = {"times": "time", "sog_kn": "sog_kn", "cog_deg": "cog_deg"}

EXAMPLE: dict[str, Any] = {  # the Staten Island ferry, leaving Manhattan
    "points": [
        {"lon": -74.0132, "lat": 40.7005, "time": "2020-12-08T12:00:00Z"},
        {"lon": -74.0265, "lat": 40.6900, "time": "2020-12-08T12:05:00Z"},
        {"lon": -74.0420, "lat": 40.6690, "time": "2020-12-08T12:11:00Z"},
        {"lon": -74.0712, "lat": 40.6440, "time": "2020-12-08T12:22:00Z"},
    ]
}


class Track(Strict):
    """A trajectory that you send: its points, in the order sailed.

    A GeoJSON line or Feature, or the rows that `clais export` writes for one, may stand in its place.
    """

    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    points: list[Point] = Field(min_length=1, fail_fast=True)
    id: Name | None = Field(None, description="Read by POST /trajectories and /compare/matrix.")
    vessel_id: Name | None = None
    vessel_name: Name | None = None
    ship_type: ShipType | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_points(cls, sent: Any) -> Any:
        if isinstance(sent, list):
            sent = {"points": sent}
        if not isinstance(sent, dict):
            return sent
        if "points" not in sent:
            return _from_geojson(sent) if "type" in sent else sent
        points = sent["points"]
        if isinstance(points, Iterator):  # as in a large body
            first = list(islice(points, 1))
            points = chain(first, points)
        else:
            first = points[:1] if isinstance(points, list) else []
        is_export = first and isinstance(first[0], dict) and LABELS.keys() & first[0].keys()
        return _from_rows(list(points), sent) if is_export else sent | {"points": points}

    def to_trajectory(self, max_points: int) -> Trajectory:
        if len(self.points) > max_points:
            raise UserError(
                f"`points` has {len(self.points):,} points and the limit is {max_points:,}. "
                "Thin or split the trajectory, or raise CLAIS_MAX_POINTS."
            )
        given: list[Any] = self.points
        points = make_points([point["lon"] for point in given], [point["lat"] for point in given])
        if any(len(point) > 2 for point in given):
            points["time_s"] = [time.timestamp() if (time := p.get("time")) else math.nan for p in given]
            for name, top in (("sog_kn", SPEED_UNAVAILABLE_KN), ("cog_deg", COURSE_UNAVAILABLE_DEG)):
                points[name] = [
                    v if (v := p.get(name)) is not None and 0 <= v < top else math.nan for p in given
                ]
        return Trajectory(points, "", self.vessel_id, self.vessel_name, self.ship_type)


def _each_trajectory(sent: Any) -> Any:
    if isinstance(sent, dict) and sent.get("type") == "FeatureCollection":
        return sent.get("features")
    if sent and isinstance(sent, list) and all(isinstance(row, dict) and "lon" in row for row in sent):
        if "trajectory_id" not in sent[0]:
            raise ValueError("give a list of trajectories, or rows that each have a `trajectory_id`")
        by_id: dict[str, list[Any]] = {}
        for row in sent:
            by_id.setdefault(str(row.get("trajectory_id")), []).append(row)
        return list(by_id.values())
    return sent


Tracks = Annotated[
    list[Track], Field(min_length=1, max_length=MAX_ITEMS, fail_fast=True), BeforeValidator(_each_trajectory)
]
"""Many trajectories. A FeatureCollection, or an export's rows for all of them, may stand in their place."""


def _from_rows(rows: list[Any], beside: dict[str, Any]) -> dict[str, Any]:
    """The labels are the first row's, unless they are given `beside` the rows."""
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("every row must be an object")
    for name in ("trajectory_id", "vessel_id"):
        if any(row.get(name) != rows[0].get(name) for row in rows):
            raise ValueError(f"the rows have more than one `{name}`; send those of one trajectory")
    points = [{key: row[key] for key in row if key not in LABELS and key != "geometry"} for row in rows]
    return _labels(rows[0]) | beside | {"points": points}


def _from_geojson(sent: dict[str, Any]) -> dict[str, Any]:
    """Properties that an export does not write are passed over, as GeoJSON allows any."""
    if sent["type"] == "FeatureCollection":
        match sent.get("features"):
            case [dict() as only]:
                sent = only
            case _:
                raise ValueError("a FeatureCollection must hold one line here")
    geometry = sent.get("geometry") if sent.get("type") == "Feature" else sent
    properties = sent["properties"] if isinstance(sent.get("properties"), dict) else {}
    points = [{"lon": position[0], "lat": position[1]} for position in _positions(geometry)]
    for name, field in SERIES.items():
        if (values := properties.get(name)) is None or (name != "times" and not isinstance(values, list)):
            continue
        if not isinstance(values, list) or len(values) != len(points):
            raise ValueError(
                f"`properties.{name}` must list a value for each of the {len(points):,} positions"
            )
        for point, value in zip(points, values, strict=True):
            point[field] = value
    return _labels({"trajectory_id": properties.get("id")} | properties) | {"points": points}


def _positions(geometry: Any) -> list[Any]:
    match geometry:
        case {"type": "Point", "coordinates": position}:
            positions = [position]
        case {"type": "LineString", "coordinates": list() as positions}:
            pass
        case {"type": "MultiLineString", "coordinates": list() as parts} if _are_lists(parts):
            positions = uncut(parts)
        case _:
            raise ValueError("GeoJSON must be a LineString with `coordinates`, or a Feature that holds one")
    if not _are_lists(positions):
        raise ValueError("each of the `coordinates` must be [lon, lat]")
    return positions


def _are_lists(values: list[Any]) -> bool:
    """Whether each is a list of two or more, as a position and a line are."""
    return all(isinstance(value, list) and len(value) >= 2 for value in values)


def _labels(given: dict[str, Any]) -> dict[str, Any]:
    """A reader of CSV takes an MMSI for a number."""
    labels = {field: given.get(name) for name, field in LABELS.items()}
    return {field: str(value) if type(value) is int else value for field, value in labels.items()}

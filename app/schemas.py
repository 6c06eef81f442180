"""The forms of a trajectory in answers."""

import math
from datetime import datetime
from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from app import budget
from app.fields import Instant, Latitude, Longitude, Number, instant
from app.search.catalogue import Entry
from model.tracks.geodesy import to_xyz
from model.tracks.polyline import douglas_peucker
from model.tracks.trajectory import EndReason, Points

GEOMETRY_POINTS, GEOMETRY_TOLERANCE_M = 500, 1.0


@with_config(ConfigDict(extra="forbid"))
class Point(TypedDict):  # not a model: that would take three times as long to read
    """One fix. A speed or course out of range counts as missing."""

    lon: Longitude
    lat: Latitude
    time: NotRequired[Annotated[Instant | None, Field(description="With its zone.")]]
    sog_kn: NotRequired[Annotated[Number | None, Field(description="Speed over ground in knots.")]]
    cog_deg: NotRequired[Annotated[Number | None, Field(description="Course over ground; 0 is north.")]]


class Line(BaseModel):
    """A trajectory that is only its points."""

    points: list[Point]


class Page(BaseModel):
    total: int = Field(description="How many there are on all pages.")
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class Summary(BaseModel):
    """A stored trajectory without its points."""

    id: str
    vessel_id: str | None
    vessel_name: str | None
    ship_type: str | None
    start_time: datetime | None
    end_time: datetime | None
    length_m: float = Field(description="Distance sailed.")
    point_count: int
    end_reason: EndReason | None = Field(description="Why the voyage ended. Null if it was stored as given.")


class Listed(Summary):
    points: list[Point] | None = Field(None, description="If `geometry_points` was given.")


class TrajectoryPage(Page):
    trajectories: list[Listed]


class StoredTrajectory(Summary):
    stop_s: float | None = Field(description="How long the vessel then lay at rest.")
    points: list[Point]


class Span(BaseModel):
    """Where the stretch lies in a voyage: between these two of its points, counted from 0."""

    start_index: int
    end_index: int
    start_time: datetime | None
    end_time: datetime | None


def summary_of(entry: Entry) -> dict[str, Any]:
    """The fields of a Summary."""
    fields = entry._asdict()
    return {"start_time": instant(fields.pop("start_s")), "end_time": instant(fields.pop("end_s")), **fields}


def outline(points: Points, most: int = GEOMETRY_POINTS) -> list[Point]:
    return points_out(points[douglas_peucker(to_xyz(points), most, GEOMETRY_TOLERANCE_M)])


def points_out(points: Points) -> list[Point]:
    """Points as in a request, without the values that are unknown."""
    budget.spend(len(points))
    out: list[Point] = []
    for lon, lat, time_s, sog_kn, cog_deg in points.tolist():
        point = Point(lon=lon, lat=lat)
        if time := instant(time_s):
            point["time"] = time
        if not math.isnan(sog_kn):
            point["sog_kn"] = round(sog_kn, 4)  # float32 in the store
        if not math.isnan(cog_deg):
            point["cog_deg"] = round(cog_deg, 4)
        out.append(point)
    return out

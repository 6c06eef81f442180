"""The forms of a trajectory in answers."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from app import budget
from app.fields import Instant, Latitude, Longitude, Number, instant
from app.search.catalogue import Entry
from app.store.places import NO_PLACE, Label, Places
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
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class CountedPage(Page):
    total: int = Field(description="How many there are on all pages.")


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
    origin_id: str | None = Field(description="The place that it set out from, if any.")
    origin_name: str | None
    destination_id: str | None = Field(description="The place where it stopped, if any.")
    destination_name: str | None


class Listed(Summary):
    points: list[Point] | None = Field(None, description="If `geometry_points` was given.")


class TrajectoryPage(CountedPage):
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


def summary_of(entry: Entry, origin: Label = NO_PLACE, destination: Label = NO_PLACE) -> dict[str, Any]:
    """The fields of a Summary."""
    fields: dict[str, Any] = dict(zip(entry._fields[:-2], entry, strict=False))
    fields["start_time"], fields["end_time"] = instant(fields.pop("start_s")), instant(fields.pop("end_s"))
    fields["origin_id"], fields["origin_name"] = origin
    fields["destination_id"], fields["destination_name"] = destination
    return fields


def summaries_of(entries: Sequence[Entry], places: Places) -> list[dict[str, Any]]:
    """With the places at their ends."""
    ends = places.labels_at([cell for own in entries for cell in own[-2:]])
    return list(map(summary_of, entries, ends[::2], ends[1::2]))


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

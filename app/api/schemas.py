"""The forms of a trajectory in requests and answers."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, NotRequired, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator, with_config
from typing_extensions import TypedDict

from app import budget
from app.fields import Instant, Latitude, Longitude, Name, Number, Strict, instant
from app.search.catalogue import Entry
from app.store import trajectories
from app.store.bulk import in_chunks
from app.store.store import Store
from model.errors import UserError
from model.tracks.ship_types import ShipType
from model.tracks.trajectory import Points, Trajectory, make_points

MAX_BATCH = 10_000
MAX_BATCH_POINTS = 5_000_000  # of the stored trajectories that one request may name
SPEED_UNAVAILABLE_KN, COURSE_UNAVAILABLE_DEG = 102.25, 360  # AIS sends 102.3 and 360

EXAMPLE: dict[str, Any] = {  # the Staten Island ferry, leaving Manhattan
    "points": [
        {"lon": -74.0132, "lat": 40.7005, "time": "2020-12-08T12:00:00Z"},
        {"lon": -74.0265, "lat": 40.6900, "time": "2020-12-08T12:05:00Z"},
        {"lon": -74.0420, "lat": 40.6690, "time": "2020-12-08T12:11:00Z"},
        {"lon": -74.0712, "lat": 40.6440, "time": "2020-12-08T12:22:00Z"},
    ]
}


@with_config(ConfigDict(extra="forbid"))
class Point(TypedDict):  # not a model: that would take three times as long to read
    """One fix. A speed or course out of range counts as missing."""

    lon: Longitude
    lat: Latitude
    time: NotRequired[Annotated[Instant | None, Field(description="With its zone.")]]
    sog_kn: NotRequired[Annotated[Number | None, Field(description="Speed over ground in knots.")]]
    cog_deg: NotRequired[Annotated[Number | None, Field(description="Course over ground; 0 is north.")]]


class Track(Strict):
    """A trajectory that you send: its points, in the order sailed."""

    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    points: list[Point] = Field(min_length=1, fail_fast=True)
    id: Name | None = Field(None, description="Read only by POST /trajectories.")
    vessel_id: Name | None = None
    vessel_name: Name | None = None
    ship_type: ShipType | None = None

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


def resolve(store: Store, tracks: Sequence[Track] | None, ids: Sequence[str] | None) -> list[Trajectory]:
    """The trajectories that a request sent, or the stored ones that it named. Only those have an id."""
    if tracks is not None:
        return [track.to_trajectory(store.settings.max_points) for track in tracks]
    found: list[Trajectory] = []
    points = 0
    with store.reading() as connection:
        for chunk in in_chunks(ids or (), 50):
            found += trajectories.get(connection, chunk)
            points += sum(len(trajectory.points) for trajectory in found[-len(chunk) :])
            if points > MAX_BATCH_POINTS:
                raise UserError(
                    f"Those trajectories hold over {MAX_BATCH_POINTS:,} points. Name fewer at once."
                )
    return found


def require_one(request: BaseModel, sent: str, named: str) -> None:
    if (getattr(request, sent) is None) == (getattr(request, named) is None):
        raise ValueError(f"give either `{sent}` or `{named}`")


class OneTrajectory(Strict):
    """A request about one trajectory, sent or stored."""

    trajectory: Track | None = None
    trajectory_id: Name | None = Field(None, description="A stored trajectory, in place of `trajectory`.")

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        require_one(self, "trajectory", "trajectory_id")
        return self

    def resolve(self, store: Store) -> Trajectory:
        return resolve(store, [self.trajectory] if self.trajectory else None, [self.trajectory_id or ""])[0]


class ManyTrajectories(Strict):
    """A request about many trajectories, sent or stored."""

    trajectories: list[Track] | None = Field(None, min_length=1, max_length=MAX_BATCH, fail_fast=True)
    trajectory_ids: list[Name] | None = Field(
        None,
        min_length=1,
        max_length=MAX_BATCH,
        description="Stored trajectories, in place of `trajectories`.",
    )

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        require_one(self, "trajectories", "trajectory_ids")
        return self

    def resolve(self, store: Store) -> list[Trajectory]:
        return resolve(store, self.trajectories, self.trajectory_ids)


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


def summary_of(entry: Entry) -> dict[str, Any]:
    """The fields of a Summary."""
    fields = entry._asdict()
    return {"start_time": instant(fields.pop("start_s")), "end_time": instant(fields.pop("end_s")), **fields}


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

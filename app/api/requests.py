"""The forms in which requests give trajectories, and narrow lists."""

import math
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from app.fields import Name, Strict
from app.schemas import GEOMETRY_POINTS, Point
from app.search.filters import Box, Filter
from app.service import Service
from model.errors import UserError
from model.tracks.ship_types import ShipType
from model.tracks.trajectory import Trajectory, make_points

MAX_BATCH = 10_000
SPEED_UNAVAILABLE_KN, COURSE_UNAVAILABLE_DEG = 102.25, 360  # AIS sends 102.3 and 360

EXAMPLE: dict[str, Any] = {  # the Staten Island ferry, leaving Manhattan
    "points": [
        {"lon": -74.0132, "lat": 40.7005, "time": "2020-12-08T12:00:00Z"},
        {"lon": -74.0265, "lat": 40.6900, "time": "2020-12-08T12:05:00Z"},
        {"lon": -74.0420, "lat": 40.6690, "time": "2020-12-08T12:11:00Z"},
        {"lon": -74.0712, "lat": 40.6440, "time": "2020-12-08T12:22:00Z"},
    ]
}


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


def resolve(service: Service, sent: Track | None, named: str | None) -> Trajectory:
    """The trajectory that a request sent, or the stored one that it named. Only that has an id."""
    return sent.to_trajectory(service.settings.max_points) if sent else service.stored([named or ""])[0]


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

    def resolve(self, service: Service) -> Trajectory:
        return resolve(service, self.trajectory, self.trajectory_id)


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

    def resolve(self, service: Service) -> list[Trajectory]:
        if self.trajectories is None:
            return service.stored(self.trajectory_ids or ())
        return [resolve(service, track, None) for track in self.trajectories]


BoxText = Annotated[
    Box | None,
    BeforeValidator(Box.from_text),
    WithJsonSchema({"type": "string", "examples": ["-74.1,40.6,-74,40.7"]}),
]
MetresText = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ListQuery(Filter):
    """The search's filters, as a query string spells them. A list is a parameter that is repeated."""

    box: BoxText = Field(None, description="Passes through west,south,east,north, within any times given.")
    min_length_m: MetresText | None = Field(None, description="Sails at least this far.")
    max_length_m: MetresText | None = Field(None, description="Sails at most this far.")
    vessel_id: Name | None = Field(None, description="Only this vessel's.")
    geometry_points: int | None = Field(
        None, ge=2, le=GEOMETRY_POINTS, description="Include points, simplified to so many."
    )

    def filter(self) -> Filter:
        if self.vessel_id is None:
            return self
        is_allowed = self.vessel_ids is None or self.vessel_id in self.vessel_ids
        return self.model_copy(update={"vessel_ids": [self.vessel_id] if is_allowed else []})

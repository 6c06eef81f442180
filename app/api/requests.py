"""The forms in which requests give trajectories, and narrow lists."""

from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, Field, model_validator

from app.api.tracks import Track, Tracks
from app.fields import Name, Strict
from app.schemas import GEOMETRY_POINTS
from app.search.filters import BoxText, Filter
from app.service import Service
from model.errors import UserError
from model.tracks.ship_types import ShipType
from model.tracks.trajectory import Trajectory

MAX_BATCH = 10_000


def resolve(service: Service, sent: Track | None, named: str | None) -> Trajectory:
    """The trajectory that a request sent, or the stored one that it named. Only that has an id."""
    return sent.to_trajectory(service.settings.max_points) if sent else service.stored([named or ""])[0]


def require_one(request: BaseModel, sent: str, named: str) -> None:
    if (getattr(request, sent) is None) == (getattr(request, named) is None):
        raise ValueError(f"give either `{sent}` or `{named}`")


class OneTrajectory(Strict):
    """A request about one trajectory: sent, stored, or being sailed."""

    needs_voyage: ClassVar[bool] = False  # whether a vessel that lies at rest is refused

    trajectory: Track | None = None
    trajectory_id: Name | None = Field(None, description="A stored trajectory, in place of `trajectory`.")
    vessel_id: Name | None = Field(None, description="A vessel, for its voyage under way.")

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if sum(own is not None for own in (self.trajectory, self.trajectory_id, self.vessel_id)) != 1:
            raise ValueError("give either `trajectory` or `trajectory_id` or `vessel_id`")
        return self

    def resolve(self, service: Service) -> Trajectory:
        if self.vessel_id is None:
            return resolve(service, self.trajectory, self.trajectory_id)
        way, is_under_way = service.positions.way_of(self.vessel_id)
        if self.needs_voyage and not is_under_way:
            raise UserError(
                f"The vessel {self.vessel_id!r} is on no voyage. Give a past one as `trajectory_id`."
            )
        return way


class ManyTrajectories(Strict):
    """A request about many trajectories, sent or stored."""

    trajectories: Tracks | None = None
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


MetresText = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class FilterQuery(Filter):
    """The search's filters, as a query string spells them. A list is a parameter that is repeated."""

    box: BoxText = Field(None, description="Passes through west,south,east,north, within any times given.")
    min_length_m: MetresText | None = Field(None, description="Sails at least this far.")
    max_length_m: MetresText | None = Field(None, description="Sails at most this far.")
    vessel_id: Name | None = Field(None, description="Only this vessel's.")
    ship_type: ShipType | None = Field(None, description="Only by ships of this type.")

    def filter(self) -> Filter:
        narrowed = {}
        for one, many in (("vessel_id", "vessel_ids"), ("ship_type", "ship_types")):
            if (value := getattr(self, one)) is not None:
                narrowed[many] = [value] if value in (getattr(self, many) or [value]) else []
        return self.model_copy(update=narrowed)


class ListQuery(FilterQuery):
    geometry_points: int | None = Field(
        None, ge=2, le=GEOMETRY_POINTS, description="Include points, simplified to so many."
    )

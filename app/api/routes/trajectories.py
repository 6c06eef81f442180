"""Store, list, read and delete trajectories."""

from dataclasses import replace
from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import ListQuery
from app.api.tracks import EXAMPLE, Tracks
from app.fields import Name, Strict
from app.schemas import StoredTrajectory, TrajectoryPage

router = router_for("read", tags=["trajectories"])
writing_router = router_for("write", tags=["trajectories"])

Id = Annotated[Name, Path(examples=["ferry-1"])]


class StoreRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"trajectories": [EXAMPLE | {"id": "ferry-1"}]}]}
    )

    trajectories: Tracks


class Stored(BaseModel):
    ids: list[str]


class TrajectoryQuery(ListQuery):
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$", description="From the page before.")
    limit: int = Field(100, ge=1, le=2_000)


@writing_router.post("/trajectories")
def store_trajectories(request: StoreRequest, service: ServiceDep) -> Stored:
    """Store trajectories as given, all or none. The same id replaces. They are searchable on return."""
    max_points = service.settings.max_points
    return Stored(
        ids=service.put(
            [replace(own.to_trajectory(max_points), id=own.id or "") for own in request.trajectories]
        )
    )


@router.get("/trajectories", responses=documented(404, 409))
def list_trajectories(query: Annotated[TrajectoryQuery, Query()], service: ServiceDep) -> TrajectoryPage:
    """The stored trajectories, in the order they were stored."""
    return service.list_trajectories(query.filter(), query.cursor, query.limit, query.geometry_points)


@router.get("/trajectories/{id:path}", responses=documented(404))
def get_trajectory(id: Id, service: ServiceDep) -> StoredTrajectory:
    """One trajectory with all its points. The id of a voyage that has since grown gives the grown voyage."""
    return service.trajectory(id)


@writing_router.delete("/trajectories/{id:path}", status_code=204, responses=documented(404))
def delete_trajectory(id: Id, service: ServiceDep) -> None:
    """Delete one trajectory. No other changes, and no later load of other fixes brings it back."""
    service.delete(id)

"""Store, list, read and delete trajectories."""

import hashlib
from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.matches import GEOMETRY_POINTS, outline
from app.api.problems import documented
from app.api.schemas import EXAMPLE, MAX_BATCH, Page, Point, Summary, Track, points_out, resolve, summary_of
from app.api.service import ServiceDep
from app.fields import Name, Strict
from app.search.catalogue import entry_of
from app.search.filters import Filter
from app.store import embeddings, tables, trajectories
from model.errors import UserError
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import EndReason, Trajectory

router = router_for("read", tags=["trajectories"])
writing_router = router_for("write", tags=["trajectories"])

Id = Annotated[Name, Path(examples=["ferry-1"])]


class StoreRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"trajectories": [EXAMPLE | {"id": "ferry-1"}]}]}
    )

    trajectories: list[Track] = Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)


class Stored(BaseModel):
    ids: list[str]


class Listed(Summary):
    points: list[Point] | None = Field(None, description="If `geometry_points` was given.")


class TrajectoryPage(Page):
    trajectories: list[Listed]


class StoredTrajectory(Summary):
    end_reason: EndReason | None = Field(description="Why the voyage ended. Null if it was stored as given.")
    stop_s: float | None = Field(description="How long the vessel then lay at rest.")
    points: list[Point]


@writing_router.post("/trajectories")
def store_trajectories(request: StoreRequest, service: ServiceDep) -> Stored:
    """Store trajectories as given, all or none. The same id replaces. They are searchable on return."""
    given = resolve(service.store, request.trajectories, None)
    new = [replace(t, id=sent.id or _id_of(t)) for t, sent in zip(given, request.trajectories, strict=True)]
    named = [sent.id for sent in request.trajectories if sent.id]
    if len(set(named)) < len(named):
        raise UserError("Two of `trajectories` have the same `id`. Give each its own.")
    distinct = list({trajectory.id: trajectory for trajectory in new}.values())
    encoder = service.snapshots.current().encoder
    vectors = encoder.embed([t.points for t in distinct]) if encoder else None
    with service.store.writing() as write:
        keys = trajectories.put(write, distinct)
        if encoder and vectors is not None:
            embeddings.put(write, encoder.id, keys, vectors)
    return Stored(ids=[trajectory.id for trajectory in new])


@router.get("/trajectories")
def list_trajectories(
    service: ServiceDep,
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}$", description="From the page before.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=2_000)] = 100,
    vessel_id: Annotated[Name | None, Query(description="Only this vessel's.")] = None,
    geometry_points: Annotated[
        int | None, Query(ge=2, le=GEOMETRY_POINTS, description="Include points, simplified to so many.")
    ] = None,
) -> TrajectoryPage:
    """The stored trajectories, in the order they were stored."""
    snapshot = service.snapshots.current()
    rows = np.flatnonzero(Filter(vessel_ids=[vessel_id]).passes(snapshot)) if vessel_id else snapshot.rows
    later = rows[np.searchsorted(rows, np.searchsorted(snapshot.keys, int(cursor or 0), "right")) :]
    page = {
        int(snapshot.keys[row]): Listed(**summary_of(snapshot.catalogue.entry(row))) for row in later[:limit]
    }
    if geometry_points:
        with service.store.reading() as connection:
            for batch in trajectories.batches(connection, tables.trajectories.c.key.in_(page)):
                for key, trajectory in batch.items():
                    page[key].points = outline(trajectory.points, geometry_points)
    next_cursor = str(max(page)) if len(later) > limit else None
    return TrajectoryPage(trajectories=list(page.values()), total=len(rows), next_cursor=next_cursor)


@router.get("/trajectories/{id:path}", responses=documented(404))
def get_trajectory(id: Id, service: ServiceDep) -> StoredTrajectory:
    """One trajectory with all its points. The id of a voyage that has since grown gives the grown voyage."""
    [found] = resolve(service.store, None, [id])
    summary = summary_of(entry_of(found, to_xyz(found.points)))
    points = points_out(found.points)
    return StoredTrajectory(**summary, end_reason=found.end_reason, stop_s=found.stop_s, points=points)


@writing_router.delete("/trajectories/{id:path}", status_code=204, responses=documented(404))
def delete_trajectory(id: Id, service: ServiceDep) -> None:
    """Delete one trajectory."""
    with service.store.writing() as write:
        trajectories.remove(write, [found.id for found in trajectories.get(write.connection, [id])])


def _id_of(trajectory: Trajectory) -> str:
    """From the content, so that repeating a request stores nothing twice."""
    content = trajectory.points.tobytes() + (trajectory.vessel_id or "").encode()
    return hashlib.sha256(content).hexdigest()[:20]

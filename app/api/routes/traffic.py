"""The usual routes, and the voyages that break them."""

from typing import Annotated

import numpy as np
from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.matches import GEOMETRY_POINTS, outline
from app.api.problems import documented
from app.api.schemas import EXAMPLE, OneTrajectory, Page, Point, Summary, summary_of
from app.api.service import ServiceDep
from app.store import tables, trajectories
from app.traffic.findings import UnusualStretch, stretch_of
from app.traffic.listing import CURSOR_PATTERN, highest_first, usual_of
from model.traffic.routes import NO_ROUTE

PATH_POINTS = 100

router = router_for("read", tags=["traffic"], responses=documented(409))

Cursor = Annotated[str | None, Query(pattern=CURSOR_PATTERN, description="From the page before.")]
Limit = Annotated[int, Query(ge=1, le=500)]
Score = Annotated[float, Field(description="From 0 to 1: the share of stored traffic that is more usual.")]
Findings = Annotated[
    list[UnusualStretch], Field(description="Most unusual first. Empty below a score of 0.9.")
]


class Route(BaseModel):
    id: str = Field(description="For `filter.route_id`. It holds until the next training.")
    voyage_count: int
    duration_s: float | None = Field(description="The median of its voyages. Null if none has times.")
    length_m: float = Field(description="The median of its voyages.")
    representative_id: str = Field(description="Its most typical stored voyage.")
    path: list[Point] = Field(description=f"That voyage, simplified to at most {PATH_POINTS} points.")


class RoutePage(Page):
    routes: list[Route]


class AnomalyRequest(OneTrajectory):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectory": EXAMPLE}]})


class Anomaly(BaseModel):
    score: Score
    findings: Findings


class ScoredVoyage(Anomaly, Summary):
    points: list[Point] | None = Field(None, description="If `geometry_points` was given.")


class AnomalyPage(Page):
    anomalies: list[ScoredVoyage]
    unscored: int = Field(
        description="Newly stored voyages that are not listed yet. Each request scores more."
    )


@router.get("/routes")
def list_routes(service: ServiceDep, cursor: Cursor = None, limit: Limit = 100) -> RoutePage:
    """The usual routes, busiest first. Each direction is a route of its own."""
    snapshot = service.snapshots.current()
    ids, routes = service.traffic.routes(snapshot)
    counts = np.bincount(routes[routes != NO_ROUTE])
    sailed = np.flatnonzero(counts)
    chosen, next_cursor = highest_first(counts[sailed], sailed, cursor, limit)
    usual = {route: usual_of(snapshot, np.flatnonzero(routes == route)) for route in sailed[chosen].tolist()}
    with service.store.reading() as connection:
        batches = trajectories.batches(
            connection, tables.trajectories.c.key.in_(u.key for u in usual.values())
        )
        paths = {key: outline(own.points, PATH_POINTS) for batch in batches for key, own in batch.items()}
    page = [
        Route(
            id=ids[route],
            voyage_count=counts[route],
            duration_s=own.duration_s,
            length_m=own.length_m,
            representative_id=own.id,
            path=paths.get(own.key, []),
        )
        for route, own in usual.items()
    ]
    return RoutePage(routes=page, total=len(sailed), next_cursor=next_cursor)


@router.post("/anomaly", responses=documented(404))
def score_anomaly(request: AnomalyRequest, service: ServiceDep) -> Anomaly:
    """How unusual a voyage is, finished or under way; and where and why. Speed is judged if it has times."""
    model, voyage = service.traffic.model(service.snapshots.current()), request.resolve(service.store)
    with service.store.reading() as connection:
        keys = list(trajectories.where(connection, tables.trajectories.c.id == voyage.id))
    [(score, findings)] = model.traffic.score([voyage], keys or [-1])
    return Anomaly(score=score, findings=[stretch_of(finding, voyage.points) for finding in findings])


@router.get("/anomalies")
def list_anomalies(
    service: ServiceDep,
    cursor: Cursor = None,
    limit: Limit = 100,
    min_score: Annotated[float, Query(ge=0, le=1, description="Only those that score this or more.")] = 0,
    geometry_points: Annotated[
        int | None, Query(ge=2, le=GEOMETRY_POINTS, description="Include points, simplified to so many.")
    ] = None,
) -> AnomalyPage:
    """The stored voyages by score, most unusual first."""
    snapshot = service.snapshots.current()
    model = service.traffic.model(snapshot)
    scores = model.scores.by_row(snapshot, service.traffic.catch_up_s)
    rows = np.flatnonzero(scores >= min_score)
    chosen, next_cursor = highest_first(scores[rows], snapshot.keys[rows], cursor, limit)
    listed = {int(snapshot.keys[row]): summary_of(snapshot.catalogue.entry(row)) for row in rows[chosen]}
    scored = {}
    with service.store.reading() as connection:
        for batch in trajectories.batches(connection, tables.trajectories.c.key.in_(listed)):
            for (key, voyage), (score, findings) in zip(
                batch.items(), model.traffic.score([*batch.values()], [*batch]), strict=True
            ):
                scored[key] = ScoredVoyage(
                    **listed[key],
                    score=score,
                    findings=[stretch_of(finding, voyage.points) for finding in findings],
                    points=outline(voyage.points, geometry_points) if geometry_points else None,
                )
    return AnomalyPage(
        anomalies=[scored[key] for key in listed if key in scored],
        total=len(rows),
        unscored=np.isnan(scores[snapshot.rows]).sum(),
        next_cursor=next_cursor,
    )

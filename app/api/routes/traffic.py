"""The usual routes, and the voyages that break them."""

from typing import Annotated

from fastapi import Query
from pydantic import ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import FilterQuery, ListQuery, OneTrajectory
from app.api.tracks import EXAMPLE
from app.search.listing import RANKED_CURSOR
from app.traffic.answers import Anomaly, AnomalyPage, RoutePage

MAX_LIMIT = 500

router = router_for("read", tags=["traffic"], responses=documented(404, 409))


class AnomalyRequest(OneTrajectory):
    needs_voyage = True
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectory": EXAMPLE}]})


class RouteQuery(FilterQuery):
    cursor: str | None = Field(None, pattern=RANKED_CURSOR, description="From the page before.")
    limit: int = Field(100, ge=1, le=MAX_LIMIT)


class AnomalyQuery(RouteQuery, ListQuery):
    min_score: float = Field(0, ge=0, le=1, description="Only those that score this or more.")


@router.get("/routes")
def list_routes(query: Annotated[RouteQuery, Query()], service: ServiceDep) -> RoutePage:
    """The usual routes, busiest first. Each direction is a route of its own. Filters choose the voyages."""
    return service.routes(query.filter(), query.cursor, query.limit)


@router.post("/anomaly")
def score_anomaly(request: AnomalyRequest, service: ServiceDep) -> Anomaly:
    """How unusual a voyage is, finished or under way; and where and why. Speed is judged if it has times."""
    return service.anomaly(request.resolve(service))


@router.get("/anomalies")
def list_anomalies(query: Annotated[AnomalyQuery, Query()], service: ServiceDep) -> AnomalyPage:
    """The stored voyages by score, most unusual first."""
    return service.anomalies(
        query.filter(), query.min_score, query.cursor, query.limit, query.geometry_points
    )

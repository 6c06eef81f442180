"""Top-k search."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import ManyTrajectories, OneTrajectory
from app.api.tracks import EXAMPLE
from app.search.pipeline import Matches, SearchOptions
from app.service import Service
from model.errors import UserError
from model.tracks.trajectory import Trajectory

MAX_MATCHES, MAX_GEOMETRIES = 100_000, 2_000  # in one answer

router = router_for("read", tags=["search"], responses=documented(404, 409))


class SimilarRequest(SearchOptions, OneTrajectory):
    needs_voyage = True
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectory": EXAMPLE, "k": 3}]})


class SimilarBatchRequest(SearchOptions, ManyTrajectories):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectories": [EXAMPLE], "k": 3}]})


class MatchesBatch(BaseModel):
    results: list[Matches] = Field(description="One for each query, in their order.")


@router.post("/similar")
def find_similar(request: SimilarRequest, service: ServiceDep) -> Matches:
    """The stored trajectories most like this one. A search by `trajectory_id` leaves that one out."""
    return _within_limits(service, [request.resolve(service)], request)[0]


@router.post("/similar/batch")
def find_similar_batch(request: SimilarBatchRequest, service: ServiceDep) -> MatchesBatch:
    """The same search for many trajectories."""
    return MatchesBatch(results=_within_limits(service, request.resolve(service), request))


def _within_limits(service: Service, queries: Sequence[Trajectory], options: SearchOptions) -> list[Matches]:
    if options.k > service.settings.max_k:
        raise UserError(f"`k` is over the limit of {service.settings.max_k}. Lower it, or raise CLAIS_MAX_K.")
    most = max(MAX_GEOMETRIES if options.geometry else MAX_MATCHES, service.settings.max_k)
    if len(queries) * options.k > most:
        raise UserError(f"This answer may hold {most:,} matches. Lower `k`, or send fewer queries at once.")
    return service.search(queries, options)

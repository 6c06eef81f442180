"""Top-k search."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.matches import Match, matches_of
from app.api.problems import documented
from app.api.schemas import EXAMPLE, ManyTrajectories, OneTrajectory
from app.api.service import Service, ServiceDep
from app.fields import Count, Flag, Strict
from app.search.filters import Filter
from app.search.pipeline import Question
from model.distance.measures import Measure
from model.errors import UserError
from model.tracks.trajectory import Trajectory

MAX_MATCHES, MAX_GEOMETRIES = 100_000, 2_000  # in one answer

router = router_for("read", tags=["search"], responses=documented(404, 409))


class SearchOptions(Strict):
    k: Count = Field(10, ge=1, description="How many matches.")
    measure: Measure = "route"
    filter: Filter | None = None
    partial: Flag = Field(False, description="Find voyages that contain this stretch, and say where.")
    geometry: Flag = Field(False, description="Include each match's points, simplified to at most 500.")


class SimilarRequest(SearchOptions, OneTrajectory):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectory": EXAMPLE, "k": 3}]})


class SimilarBatchRequest(SearchOptions, ManyTrajectories):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectories": [EXAMPLE], "k": 3}]})


class Matches(BaseModel):
    measure: Measure
    matches: list[Match] = Field(description="Nearest first.")


class MatchesBatch(BaseModel):
    results: list[Matches] = Field(description="One for each query, in their order.")


@router.post("/similar")
def find_similar(request: SimilarRequest, service: ServiceDep) -> Matches:
    """The stored trajectories most like this one. A search by `trajectory_id` leaves that one out."""
    return _answers(service, [request.resolve(service.store)], request)[0]


@router.post("/similar/batch")
def find_similar_batch(request: SimilarBatchRequest, service: ServiceDep) -> MatchesBatch:
    """The same search for many trajectories."""
    return MatchesBatch(results=_answers(service, request.resolve(service.store), request))


def _answers(service: Service, queries: Sequence[Trajectory], options: SearchOptions) -> list[Matches]:
    if options.k > service.settings.max_k:
        raise UserError(f"`k` is over the limit of {service.settings.max_k}. Lower it, or raise CLAIS_MAX_K.")
    most = max(MAX_GEOMETRIES if options.geometry else MAX_MATCHES, service.settings.max_k)
    if len(queries) * options.k > most:
        raise UserError(f"This answer may hold {most:,} matches. Lower `k`, or send fewer queries at once.")
    question = Question(k=options.k, measure=options.measure, filter=options.filter, partial=options.partial)
    found = service.search(queries, question, service.deadline())
    return [
        Matches(measure=options.measure, matches=matches_of(service.store, hits, geometry=options.geometry))
        for hits in found
    ]

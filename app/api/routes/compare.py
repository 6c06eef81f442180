"""Distances between two trajectories, or among many."""

from typing import Self

from fastapi import Response
from pydantic import ConfigDict, Field, model_validator

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import ManyTrajectories, require_one, resolve
from app.api.tracks import EXAMPLE, Track
from app.fields import Name
from app.search.comparing import MAX_MATRIX_TRAJECTORIES, CompareOptions, Comparison, Matrix, MatrixOptions

router = router_for("read", tags=["search"], responses=documented(404, 409))


class CompareRequest(CompareOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"a": EXAMPLE, "b": {"points": EXAMPLE["points"][::3]}}]}
    )

    a: Track | None = None
    b: Track | None = None
    a_id: Name | None = Field(None, description="A stored trajectory, in place of `a`.")
    b_id: Name | None = Field(None, description="A stored trajectory, in place of `b`.")

    @model_validator(mode="after")
    def _has_both(self) -> Self:
        require_one(self, "a", "a_id")
        require_one(self, "b", "b_id")
        return self


class MatrixRequest(MatrixOptions, ManyTrajectories):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"trajectories": [EXAMPLE, {"points": EXAMPLE["points"][::3]}]}]}
    )

    @model_validator(mode="after")
    def _has_few_enough(self) -> Self:
        if len(self.ids()) > MAX_MATRIX_TRAJECTORIES:
            raise ValueError(f"a matrix holds at most {MAX_MATRIX_TRAJECTORIES:,} trajectories; send fewer")
        return self

    def ids(self) -> list[str]:
        """A trajectory that was sent without one has its place in the list, from 0."""
        return self.trajectory_ids or [own.id or str(at) for at, own in enumerate(self.trajectories or ())]


@router.post("/compare")
def compare(request: CompareRequest, service: ServiceDep) -> Comparison:
    """How far apart two trajectories are, by each measure asked for."""
    a, b = resolve(service, request.a, request.a_id), resolve(service, request.b, request.b_id)
    return service.compare(a, b, request)


@router.post("/compare/matrix", response_model=Matrix)
def compare_matrix(request: MatrixRequest, service: ServiceDep) -> Response:
    """The distance between each two of up to 2,000 trajectories, by one measure."""
    matrix = service.compare_matrix(request.ids(), request.resolve(service), request)
    return Response(matrix.model_dump_json(), media_type="application/json")  # here, off the event loop

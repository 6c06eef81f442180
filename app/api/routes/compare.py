"""Distances between two trajectories."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import EXAMPLE, Track, require_one, resolve
from app.fields import Name
from app.search.comparing import CompareOptions, Comparison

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


@router.post("/compare")
def compare(request: CompareRequest, service: ServiceDep) -> Comparison:
    """How far apart two trajectories are, by each measure asked for."""
    a, b = resolve(service, request.a, request.a_id), resolve(service, request.b, request.b_id)
    return service.compare(a, b, request)

"""A few points that stand for a track."""

from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import OneTrajectory
from app.api.tracks import EXAMPLE
from app.fields import Count
from app.schemas import Line, points_out
from model import simplification
from model.simplification import SimplifyMethod

PAPERS_K = 13
MAX_POINTS = 10_000  # bounds the work of measuring the loss

router = router_for("read", tags=["forecast"], responses=documented(404))


class SimplifyRequest(OneTrajectory):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectory": EXAMPLE, "max_points": 3}]})

    max_points: Count = Field(PAPERS_K, ge=2, le=MAX_POINTS, description="A track with no more is unchanged.")
    method: SimplifyMethod = "feature_points"


class Simplified(BaseModel):
    method: SimplifyMethod
    trajectory: Line
    loss: float = Field(description="Metres: the DTW distance from the original, over its number of points.")


@router.post("/simplify")
def simplify(request: SimplifyRequest, service: ServiceDep) -> Simplified:
    """Cluster means (`feature_points`), corners (`douglas_peucker`) or a `spline`'s control points."""
    points = request.resolve(service).points
    fewer = simplification.simplify(points, request.max_points, request.method)
    return Simplified(
        method=request.method,
        trajectory=Line(points=points_out(fewer)),
        loss=simplification.loss_m(points, fewer),
    )

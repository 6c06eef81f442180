"""Distances between two trajectories."""

from typing import Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.api.access import router_for
from app.api.problems import documented
from app.api.schemas import EXAMPLE, Point, Track, require_one, resolve
from app.api.service import ServiceDep
from app.fields import Count, Name, Strict
from app.search.pipeline import encoder_of
from model.arrays import Floats
from model.distance.measures import ExactMeasure, GeometricMeasure, Measure, distance_m
from model.distance.pairs import matched_pairs
from model.errors import UserError
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.polyline import resampled
from model.tracks.trajectory import Points

router = router_for("read", tags=["search"], responses=documented(404, 409))


class CompareRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"a": EXAMPLE, "b": {"points": EXAMPLE["points"][::3]}}]}
    )

    a: Track | None = None
    b: Track | None = None
    a_id: Name | None = Field(None, description="A stored trajectory, in place of `a`.")
    b_id: Name | None = Field(None, description="A stored trajectory, in place of `b`.")
    measures: list[Measure] = Field(list(get_args(GeometricMeasure)), min_length=1, max_length=20)
    resample: Count | None = Field(None, ge=2, description="First space this many points evenly along each.")
    pairs: ExactMeasure | None = Field(None, description="List the points that this measure matches.")

    @model_validator(mode="after")
    def _has_both(self) -> Self:
        require_one(self, "a", "a_id")
        require_one(self, "b", "b_id")
        return self


class Pair(BaseModel):
    """Two matched points. Indices count from 0, after any resampling."""

    a_index: int
    b_index: int
    a: Point
    b: Point
    distance_m: float


class Comparison(BaseModel):
    distances: dict[str, float] = Field(description="By measure: metres, but no unit for `embedding`.")
    pairs: list[Pair] | None = None


@router.post("/compare")
def compare(request: CompareRequest, service: ServiceDep) -> Comparison:
    """How far apart two trajectories are, by each measure asked for."""
    sides = ((request.a, request.a_id), (request.b, request.b_id))
    tracks = [
        resolve(service.store, [sent] if sent else None, [named or ""])[0].points for sent, named in sides
    ]
    if request.resample:
        if request.resample > service.settings.max_points:
            raise UserError(f"`resample` is over the limit of {service.settings.max_points:,}. Lower it.")
        tracks = [resampled(points, request.resample) for points in tracks]
    a, b = map(to_xyz, tracks)
    pairs = _pairs(request.pairs, tracks, a, b) if request.pairs else None
    distances: dict[str, float] = {}
    deadline = service.deadline()
    for measure in dict.fromkeys(request.measures):
        deadline.check()
        if measure == "embedding":
            vectors = encoder_of(service.snapshots.current()).embed(tracks)
            distances[measure] = float(np.linalg.norm(vectors[0] - vectors[1]))
        else:
            distances[measure] = distance_m(measure, a, b)
    return Comparison(distances=distances, pairs=pairs)


def _pairs(measure: ExactMeasure, tracks: list[Points], a: Floats, b: Floats) -> list[Pair]:
    i, j = matched_pairs(measure, a, b).T
    a_points, b_points = ([Point(lon=x, lat=y) for x, y in own[["lon", "lat"]].tolist()] for own in tracks)
    rows = zip(i.tolist(), j.tolist(), great_circle_m(a[i], b[j]).tolist(), strict=True)
    return [Pair(a_index=i, b_index=j, a=a_points[i], b=b_points[j], distance_m=gap) for i, j, gap in rows]

"""Distances between two trajectories."""

from collections.abc import Callable
from typing import get_args

import numpy as np
from pydantic import BaseModel, Field

from app import budget
from app.fields import Count, Strict
from app.registry.kinds import LazyEncoder
from app.schemas import Point
from model import deadline
from model.arrays import Floats
from model.distance.measures import ExactMeasure, GeometricMeasure, Measure, distance_m
from model.distance.pairs import matched_pairs
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.polyline import resampled
from model.tracks.trajectory import Points


class CompareOptions(Strict):
    measures: list[Measure] = Field(
        list(get_args(GeometricMeasure)), min_length=1, max_length=20, fail_fast=True
    )
    resample: Count | None = Field(None, ge=2, description="First space this many points evenly along each.")
    pairs: ExactMeasure | None = Field(None, description="List the points that this measure matches.")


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


def compare(
    first: Points, second: Points, options: CompareOptions, encoder: Callable[[], LazyEncoder]
) -> Comparison:
    tracks = [
        resampled(points, options.resample) if options.resample else points for points in (first, second)
    ]
    a, b = map(to_xyz, tracks)
    pairs = _pairs(options.pairs, tracks, a, b) if options.pairs else None
    distances: dict[str, float] = {}
    for measure in dict.fromkeys(options.measures):
        deadline.current.get().check()
        if measure == "embedding":
            vectors = encoder().embed(tracks)
            distances[measure] = float(np.linalg.norm(vectors[0] - vectors[1]))
        else:
            distances[measure] = distance_m(measure, a, b)
    return Comparison(distances=distances, pairs=pairs)


def _pairs(measure: ExactMeasure, tracks: list[Points], a: Floats, b: Floats) -> list[Pair]:
    i, j = matched_pairs(measure, a, b).T
    budget.spend(len(i))
    a_points, b_points = ([Point(lon=x, lat=y) for x, y in own[["lon", "lat"]].tolist()] for own in tracks)
    rows = zip(i.tolist(), j.tolist(), great_circle_m(a[i], b[j]).tolist(), strict=True)
    return [Pair(a_index=i, b_index=j, a=a_points[i], b=b_points[j], distance_m=gap) for i, j, gap in rows]

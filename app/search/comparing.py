"""Distances between two trajectories, or among many."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, get_args

import numpy as np
from pydantic import BaseModel, Field

from app import budget
from app.fields import Count, Metres, Strict
from app.registry.kinds import LazyEncoder
from app.schemas import Point
from model import deadline
from model.arrays import Floats
from model.distance.matrix import distance_matrix
from model.distance.measures import TOLERANCE_M, EditMeasure, Measure, MetresMeasure, PairingMeasure, distance
from model.distance.pairs import matched_pairs
from model.errors import UserError
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.polyline import resampled
from model.tracks.trajectory import Points

MAX_MATRIX_TRAJECTORIES = 2_000
MAX_RESAMPLED_POINTS = 5_000_000  # in one matrix: as many as the stored trajectories that it names may hold
DISTANCES_A_POINT = 20  # so many distances of a matrix take as much memory as one point of an answer
UNITS = "Metres; a share from 0 to 1 for `lcss` and `edr`; no unit for `embedding`."

Resample = Annotated[Count | None, Field(ge=2, description="First space this many points evenly along each.")]
ToleranceUsed = Annotated[float | None, Field(description="The one used, for `lcss` and `edr`.")]


class ToleranceOption(Strict):
    tolerance_m: Metres | None = Field(
        None, description=f"For `lcss` and `edr`: two points this near match. {TOLERANCE_M:g} if left out."
    )

    def tolerance_for(self, *measures: Measure) -> float | None:
        """None if no measure has one."""
        if set(measures) & set(get_args(EditMeasure)):
            return TOLERANCE_M if self.tolerance_m is None else self.tolerance_m
        if self.tolerance_m is not None:
            raise UserError(
                "Only `lcss` and `edr` have a `tolerance_m`. Ask for one of them, or leave it out."
            )
        return None


class CompareOptions(ToleranceOption):
    measures: list[Measure] = Field(
        list(get_args(MetresMeasure)), min_length=1, max_length=20, fail_fast=True
    )
    resample: Resample = None
    pairs: PairingMeasure | None = Field(None, description="List the points that this measure matches.")


class MatrixOptions(ToleranceOption):
    measure: Measure = "route"
    resample: Resample = None


class Pair(BaseModel):
    """Two matched points. Indices count from 0, after any resampling."""

    a_index: int
    b_index: int
    a: Point
    b: Point
    distance_m: float


class Comparison(BaseModel):
    distances: dict[str, float] = Field(description=f"By measure. {UNITS}")
    tolerance_m: ToleranceUsed = None
    pairs: list[Pair] | None = None


class Matrix(BaseModel):
    measure: Measure
    tolerance_m: ToleranceUsed = None
    ids: list[str] = Field(description="Of the rows, and of the columns.")
    # Read once, a row at a time: as Python numbers, the largest matrix would take 130 MB.
    distances: Iterable[list[float]] = Field(description=f"A row for each trajectory. {UNITS}")


def compare(
    first: Points, second: Points, options: CompareOptions, encoder: Callable[[], LazyEncoder]
) -> Comparison:
    tolerance_m, tracks = (
        options.tolerance_for(*options.measures),
        _resampled([first, second], options.resample),
    )
    a, b = map(to_xyz, tracks)
    pairs = _pairs(options.pairs, tracks, a, b) if options.pairs else None
    distances: dict[str, float] = {}
    for measure in dict.fromkeys(options.measures):
        deadline.current.get().check()
        if measure == "embedding":
            vectors = encoder().embed(tracks)
            distances[measure] = float(np.linalg.norm(vectors[0] - vectors[1]))
        else:
            distances[measure] = distance(measure, a, b, tolerance_m or 0)
    return Comparison(distances=distances, tolerance_m=tolerance_m, pairs=pairs)


def matrix(
    ids: Sequence[str], tracks: Sequence[Points], options: MatrixOptions, encoder: Callable[[], LazyEncoder]
) -> Matrix:
    measure, tolerance_m = options.measure, options.tolerance_for(options.measure)
    if len(tracks) * (options.resample or 0) > MAX_RESAMPLED_POINTS:
        raise UserError(f"`resample` may make {MAX_RESAMPLED_POINTS:,} points in all. Lower it.")
    budget.spend(len(tracks) ** 2 // DISTANCES_A_POINT)
    tracks = _resampled(tracks, options.resample)
    if measure == "embedding":
        vectors = encoder().embed(tracks)
        distances = np.array([np.linalg.norm(vectors - own, axis=1) for own in vectors], np.float64)
    else:
        distances = distance_matrix(
            measure, list(map(to_xyz, tracks)), deadline.current.get(), tolerance_m or 0
        )
    decimals = 1 if measure in get_args(MetresMeasure) else 6
    rows = (row.round(decimals).tolist() for row in distances)
    return Matrix(measure=measure, tolerance_m=tolerance_m, ids=list(ids), distances=rows)


def _resampled(tracks: Sequence[Points], count: int | None) -> list[Points]:
    return [resampled(points, count) if count else points for points in tracks]


def _pairs(measure: PairingMeasure, tracks: list[Points], a: Floats, b: Floats) -> list[Pair]:
    i, j = matched_pairs(measure, a, b).T
    budget.spend(len(i))
    a_points, b_points = ([Point(lon=x, lat=y) for x, y in own[["lon", "lat"]].tolist()] for own in tracks)
    rows = zip(i.tolist(), j.tolist(), great_circle_m(a[i], b[j]).tolist(), strict=True)
    return [Pair(a_index=i, b_index=j, a=a_points[i], b=b_points[j], distance_m=gap) for i, j, gap in rows]

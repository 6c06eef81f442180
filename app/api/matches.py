"""Hits in the form that a person can judge."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from app.api.schemas import Point, Summary, points_out, summary_of
from app.fields import instant
from app.search.pipeline import Hit
from app.store import tables, trajectories
from app.store.store import Store
from model.tracks.geodesy import to_xyz
from model.tracks.polyline import douglas_peucker
from model.tracks.trajectory import Points

GEOMETRY_POINTS, GEOMETRY_TOLERANCE_M = 500, 1.0


class Span(BaseModel):
    """Where the stretch lies in a voyage: between these two of its points, counted from 0."""

    start_index: int
    end_index: int
    start_time: datetime | None
    end_time: datetime | None


class Match(Summary):
    distance: float = Field(description="Metres; no unit for `embedding`.")
    span: Span | None = Field(None, description="For a partial match.")
    points: list[Point] | None = Field(None, description="If `geometry` was asked for.")


def matches_of(store: Store, hits: Sequence[Hit], *, geometry: bool) -> list[Match]:
    matches = {hit.key: Match(**summary_of(hit.entry), distance=hit.distance) for hit in hits}
    spans = {hit.key: hit.span for hit in hits if hit.span}
    if not geometry and not spans:
        return list(matches.values())
    still_stored: set[int] = set()
    with store.reading() as connection:
        for batch in trajectories.batches(connection, tables.trajectories.c.key.in_(matches)):
            still_stored |= batch.keys()
            for key, trajectory in batch.items():
                if spans:
                    matches[key].span = _span(trajectory.points, *spans[key])
                if geometry:
                    matches[key].points = outline(trajectory.points)
    return [match for key, match in matches.items() if key in still_stored]


def outline(points: Points, most: int = GEOMETRY_POINTS) -> list[Point]:
    return points_out(points[douglas_peucker(to_xyz(points), most, GEOMETRY_TOLERANCE_M)])


def _span(points: Points, start: int, end: int) -> Span:
    start_time, end_time = map(instant, points["time_s"][[start, end]].tolist())
    return Span(start_index=start, end_index=end, start_time=start_time, end_time=end_time)

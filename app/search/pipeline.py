"""One search: the nearest of the trajectories that pass a filter."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from app.fields import Count, Flag, instant
from app.registry.kinds import LazyEncoder
from app.schemas import GEOMETRY_POINTS, Point, Span, Summary
from app.search.comparing import UNITS, ToleranceOption, ToleranceUsed
from app.search.filters import Filter
from app.search.listing import described
from app.search.snapshot import Snapshot
from app.store.store import Store
from model import deadline
from model.arrays import Floats, Floats32, Ints, Mask
from model.deadline import Deadline
from model.distance import stretch
from model.distance.corpus import Corpus
from model.distance.matrix import distance_matrix
from model.distance.measures import Measure, distance
from model.distance.nearest import nearest
from model.distance.pairs import matched_pairs
from model.errors import EmptyStoreError, UserError
from model.tracks.boxes import pass_through, sides_of
from model.tracks.geodesy import to_xyz
from model.tracks.packed import xyz_of
from model.tracks.trajectory import Trajectory, digests, make_points

EMBEDDED_AT_ONCE = 64


class SearchOptions(ToleranceOption):
    k: Count = Field(10, ge=1, description="How many matches.")
    measure: Measure = "route"
    filter: Filter | None = None
    partial: Flag = Field(False, description="Find voyages that contain this stretch, and say where.")
    geometry: Flag = Field(False, description="Include each match's points, simplified to at most 500.")


class Match(Summary):
    distance: float = Field(description=UNITS)
    span: Span | None = Field(None, description="For a partial match.")
    points: list[Point] | None = Field(None, description="If `geometry` was asked for.")


class Matches(BaseModel):
    measure: Measure
    tolerance_m: ToleranceUsed = None
    matches: list[Match] = Field(description="Nearest first.")


class Hit(NamedTuple):
    distance: float
    span: tuple[int, int] | None  # of a partial match: the first and last of the voyage's points


def search(
    snapshot: Snapshot,
    encoder: Callable[[], LazyEncoder],
    queries: Sequence[Trajectory],
    options: SearchOptions,
    passes: Mask,
) -> Iterator[dict[int, Hit]]:
    """The hits for each query by row, among those that pass, nearest first, without the query's own id."""
    if options.partial and options.measure != "route":
        raise UserError("A partial match has its own distance. Leave out `measure`, or set it to `route`.")
    if not len(snapshot.rows):
        raise EmptyStoreError
    passing, limit = rows_of(snapshot, passes), deadline.current.get()
    needs_vectors = options.measure == "embedding"
    for at, query in enumerate(queries):
        limit.check()
        if needs_vectors and at % EMBEDDED_AT_ONCE == 0:
            vectors = encoder().embed([own.points for own in queries[at : at + EMBEDDED_AT_ONCE]])
        allowed, rows = passes, passing
        if query.id:
            allowed = passes & (snapshot.catalogue.columns["id"] != digests([query.id]))
            rows = np.flatnonzero(allowed)
        xyz, vector = to_xyz(query.points), vectors[at % EMBEDDED_AT_ONCE] if needs_vectors else None
        rows, distances = _nearest(snapshot, xyz, vector, options, allowed, rows, limit)
        steps = stretch.steps_of(xyz) if options.partial else None
        yield {
            row: _hit(snapshot, row, m, steps)
            for row, m in zip(rows.tolist(), distances.tolist(), strict=True)
        }


def rows_of(snapshot: Snapshot, passes: Mask) -> Ints:
    return snapshot.rows if passes is snapshot.alive else np.flatnonzero(passes)


def matches_of(store: Store, snapshot: Snapshot, hits: dict[int, Hit], options: SearchOptions) -> Matches:
    rows, geometry_points = np.fromiter(hits, np.int64), GEOMETRY_POINTS if options.geometry else None
    matches = []
    for row, fields, voyage in described(store, snapshot, rows, geometry_points, fetch=options.partial):
        if voyage and (span := hits[row].span):
            start_time, end_time = map(instant, voyage.points["time_s"][list(span)].tolist())
            fields["span"] = Span(
                start_index=span[0], end_index=span[1], start_time=start_time, end_time=end_time
            )
        matches.append(Match(**fields, distance=hits[row].distance))
    return Matches(
        measure=options.measure, tolerance_m=options.tolerance_for(options.measure), matches=matches
    )


def warm_up() -> None:
    """Run every kernel of search once, the default measure's first, so that no request waits for one."""
    xyz = to_xyz(make_points([0, 0.01, 0.02], [1, 1, 1]))
    shapes, rows = Corpus.of([xyz]).shapes, np.arange(1)
    nearest("route", xyz, shapes, rows, 1, Deadline())
    pass_through(sides_of(0, 0, 1, 1)[0], shapes.tracks, shapes.capsules, rows)
    for measure in ("dtw", "stretch", "lcss"):
        nearest(measure, xyz, shapes, rows, 1, Deadline())
    distance("route", xyz, xyz)
    distance_matrix("route", [xyz, xyz], Deadline())
    matched_pairs("dtw", xyz, xyz)


def _nearest(
    snapshot: Snapshot,
    xyz: Floats,
    vector: Floats32 | None,
    options: SearchOptions,
    allowed: Mask,
    rows: Ints,
    limit: Deadline,
) -> tuple[Ints, Floats | Floats32]:
    k, measure = options.k, options.measure
    if measure == "embedding":
        assert vector is not None
        return (
            snapshot.embeddings.nearest(vector, k, allowed, rows)
            if snapshot.embeddings
            else (rows[:0], vector[:0])
        )
    shapes, tolerance_m = snapshot.corpus.shapes, options.tolerance_for(measure) or 0
    return nearest("stretch" if options.partial else measure, xyz, shapes, rows, k, limit, tolerance_m)


def _hit(snapshot: Snapshot, row: int, distance: float, steps: Floats | None) -> Hit:
    span = None if steps is None else stretch.locate(steps, xyz_of(snapshot.corpus.shapes.tracks, row))[1:]
    return Hit(distance, span)

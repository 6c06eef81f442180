"""The usual routes and the unusual voyages, as the API lists them."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, Field

from app.registry.following import Loaded
from app.schemas import CountedPage, Listed, Point
from app.search.listing import described, highest_first
from app.search.snapshot import Snapshot
from app.store import places, trajectories
from app.store.places import Places
from app.store.store import Store
from app.traffic.findings import UnusualStretch, stretch_of
from app.whereabouts.gazetteer import position_of
from model.arrays import Ints, Mask
from model.errors import NotYetError, UserError
from model.tracks.trajectory import Trajectory

if TYPE_CHECKING:
    from model.traffic.traffic import Traffic

PATH_POINTS = 100
MAX_UNROUTED = 2_000  # new voyages that a request puts on their routes itself, in about 0.2 s


class Route(BaseModel):
    id: str = Field(description="For `filter.route_id`. It holds until the next training.")
    name: str = Field(description="Where most of its voyages came from and went to.")
    origin_id: str | None = Field(description="The place that most of them set out from, if there is one.")
    destination_id: str | None
    voyage_count: int
    duration_s: float | None = Field(description="The median of its voyages. Null if none has times.")
    length_m: float = Field(description="The median of its voyages.")
    representative_id: str = Field(description="Its most typical stored voyage.")
    path: list[Point] = Field(description=f"That voyage, simplified to at most {PATH_POINTS} points.")


class RoutePage(CountedPage):
    routes: list[Route]


class Anomaly(BaseModel):
    score: float = Field(description="From 0 to 1: the share of stored traffic that is more usual.")
    findings: list[UnusualStretch] = Field(description="Most unusual first. Empty below a score of 0.9.")


class ScoredVoyage(Anomaly, Listed):
    pass


class AnomalyPage(CountedPage):
    anomalies: list[ScoredVoyage]
    unscored: int = Field(
        description="Newly stored voyages that are still being scored, and are not listed yet."
    )


def routes(
    store: Store, snapshot: Snapshot, live: Loaded["Traffic"], passes: Mask, cursor: str | None, limit: int
) -> RoutePage:
    """Counted, and named, by the voyages that pass."""
    from model.traffic.traffic import most_typical

    route_of = np.where(passes, _route_by_row(store, snapshot, live.model), -1)
    counts, columns = np.bincount(route_of[route_of >= 0]), snapshot.catalogue.columns
    sailed = np.flatnonzero(counts)
    chosen, next_cursor = highest_first(counts[sailed], sailed, cursor, limit)
    members = {}
    for route in sailed[chosen].tolist():
        rows = np.flatnonzero(route_of == route)
        members[rows.item(most_typical(snapshot.corpus.sketches[rows], columns["length_m"][rows]))] = rows
    known, page, names = places.at(store, snapshot.revision), [], Counter[str]()
    for typical, fields, _ in described(store, snapshot, np.fromiter(members, np.int64), PATH_POINTS):
        rows = members[typical]
        origin_id, origin = _usual_end(known, columns["origin_cell"][rows], fields["points"][0])
        destination_id, destination = _usual_end(
            known, columns["destination_cell"][rows], fields["points"][-1]
        )
        name = f"{origin} and back" if origin == destination else f"{origin} to {destination}"
        names[name] += 1
        page.append(
            Route(
                id=_route_id(live.id, route_of[typical]),
                name=f"{name} ({names[name]})" if names[name] > 1 else name,
                origin_id=origin_id,
                destination_id=destination_id,
                voyage_count=len(rows),
                **snapshot.catalogue.medians(rows),
                representative_id=fields["id"],
                path=fields["points"],
            )
        )
    return RoutePage(routes=page, total=len(sailed), next_cursor=next_cursor)


def on_route(store: Store, snapshot: Snapshot, live: Loaded["Traffic"], route_id: str) -> Mask:
    ids = [_route_id(live.id, route) for route in range(live.saved.config["routes"])]
    if route_id not in ids:
        raise UserError(
            f"No route has the `route_id` {route_id!r}. Ids change with training; see GET /routes."
        )
    return np.asarray(_route_by_row(store, snapshot, live.model) == ids.index(route_id))


def anomaly_of(model: "Traffic", key: int, voyage: Trajectory) -> Anomaly:
    [(score, findings)] = model.score([voyage], [key])
    return Anomaly(score=score, findings=[stretch_of(finding, voyage.points) for finding in findings])


def anomalies(
    store: Store,
    snapshot: Snapshot,
    model: "Traffic",
    passes: Mask,
    min_score: float,
    cursor: str | None,
    limit: int,
    geometry_points: int | None,
) -> AnomalyPage:
    """The order and the scores are the stored ones. Only the page's findings are worked out here."""
    scored, scores = len(snapshot.scores), snapshot.scores.astype(np.float64).round(7)
    rows = np.flatnonzero(passes[:scored] & (scores >= min_score))
    chosen, next_cursor = highest_first(snapshot.scores[rows], snapshot.keys[rows], cursor, limit)
    page = []
    for row, fields, voyage in described(store, snapshot, rows[chosen], geometry_points, fetch=True):
        assert voyage
        findings = anomaly_of(model, snapshot.keys.item(row), voyage).findings
        page.append(ScoredVoyage(**fields, score=scores[row], findings=findings))
    unscored = np.count_nonzero(passes[scored:])
    return AnomalyPage(anomalies=page, total=len(rows), unscored=unscored, next_cursor=next_cursor)


def _usual_end(known: Places, cells: Ints, typical: Point) -> tuple[str | None, str]:
    """The id and name of the place that holds most of these ends; or else where the typical one is."""
    [(number, count)] = Counter(known.circles.holding(cells).tolist()).most_common(1)
    if number >= 0 and 2 * count > len(cells):
        return known.every[number].id, known.every[number].name
    return None, position_of(typical["lon"], typical["lat"]).removeprefix("at ")


def _route_id(model_id: str, route: int) -> str:
    """An id names its model, so that one from before a retraining is refused and not misread."""
    return f"{model_id.removeprefix('traffic-')}-{route + 1}"


def _route_by_row(store: Store, snapshot: Snapshot, model: "Traffic") -> Ints:
    """Negative for a voyage that is on no route, or deleted."""
    route_of = np.full(len(snapshot.keys), -1)
    route_of[: len(snapshot.routes)] = snapshot.routes
    waiting = snapshot.rows[snapshot.rows >= len(snapshot.routes)]
    if len(waiting) > MAX_UNROUTED:
        raise NotYetError(
            f"{len(waiting):,} newly stored voyages are still being put on their routes. Ask again."
        )
    if len(waiting):
        with store.reading() as connection:
            new = dict(trajectories.by_keys(connection, snapshot.keys[waiting].tolist()))
        route_of[np.searchsorted(snapshot.keys, list(new))] = model.routes_of(list(new.values()))
    return np.where(snapshot.alive, route_of, -1)

"""Port statistics: the events, the places with their calls, and the flows between places."""

from datetime import datetime
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, or_, select

from app import budget
from app.fields import Instant, Name, Strict, instant
from app.schemas import CountedPage, Page, Point
from app.search.filters import BoxText
from app.search.snapshot import Snapshot
from app.store import events, places, tables, vessels
from app.store.places import Places
from app.store.store import Store, head
from model.arrays import Ints
from model.places import cells_of
from model.tracks.events import EventKind
from model.tracks.geodesy import DEGREE_M
from model.tracks.rules import MAX_SILENCE_S
from model.tracks.ship_types import ShipType
from model.tracks.thresholds import SILENCE_S

MAX_LIMIT = 50_000
OFFSET = r"^[0-9]{1,18}$"
EVENT = tables.events.c


class Paging(Strict):
    cursor: str | None = Field(None, pattern=OFFSET, description="From the page before.")
    limit: int = Field(1_000, ge=1, le=MAX_LIMIT)

    def of(self, count: int) -> tuple[slice, str | None]:
        """This page of a ranked list, and the cursor for the next."""
        start = int(self.cursor or 0)
        return slice(start, start + self.limit), str(
            start + self.limit
        ) if count > start + self.limit else None


class During(Strict):
    after: Instant | None = Field(None, description="Only what lasted until this time or later.")
    before: Instant | None = Field(None, description="Only what began by this time.")
    ship_type: ShipType | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [EVENT.start_s <= self.before.timestamp()] if self.before else []
        if self.after:
            found.append(or_(EVENT.end_s >= self.after.timestamp(), EVENT.end_s.is_(None)))
        if self.ship_type:
            vessel = tables.vessels.c
            found.append(EVENT.vessel_id.in_(select(vessel.id).where(vessel.ship_type == self.ship_type)))
        return found


class EventQuery(During, Paging):
    kind: EventKind | None = None
    vessel_id: Name | None = None
    place_id: Name | None = Field(None, description="Only what began at this place.")
    box: BoxText = Field(None, description="Only what began in west,south,east,north.")
    min_duration_s: float | None = Field(None, ge=0, allow_inf_nan=False)


class PlaceQuery(During, Paging):
    box: BoxText = Field(None, description="Only the places in west,south,east,north.")
    kind: Literal["berth", "anchorage"] | None = None


class Event(BaseModel):
    kind: EventKind
    vessel_id: str
    vessel_name: str | None
    ship_type: str | None
    start_time: datetime
    end_time: datetime = Field(description="For an ongoing event, as far as it has been seen.")
    duration_s: float
    ongoing: bool
    lon: float = Field(description="Where it began; for a stop, the middle of where the vessel lay.")
    lat: float
    end_lon: float | None = Field(description="Null for an ongoing gap.")
    end_lat: float | None
    place_id: str | None
    place_name: str | None


class EventPage(Page):
    events: list[Event]
    follow_cursor: str = Field(description="Pass it as `cursor` later, for what is new or has ended since.")


class Place(BaseModel):
    id: str
    name: str
    kind: Literal["berth", "anchorage"]
    lon: float
    lat: float
    radius_m: float
    call_count: int = Field(description="The stops there.")
    vessel_count: int
    total_stay_s: float = Field(description="Those stops' whole lengths, even where they outlast the range.")
    mean_stay_s: float | None


class PlacePage(CountedPage):
    places: list[Place]


class Flow(BaseModel):
    origin_id: str
    origin_name: str
    destination_id: str
    destination_name: str
    voyage_count: int
    vessel_count: int
    duration_s: float | None = Field(description="The median of its voyages. Null if none has times.")
    length_m: float = Field(description="The median of its voyages.")
    path: list[Point] = Field(description="The two places.")


class FlowPage(CountedPage):
    flows: list[Flow]


class Ports:
    def __init__(self, store: Store) -> None:
        self.store = store

    def events(self, query: EventQuery) -> EventPage:
        """In the order in which they were stored, which is that of time for each vessel's."""
        with self.store.reading() as connection:
            revision, latest_s = head(connection), vessels.latest_s(connection) or 0.0
            known = places.at(self.store, revision)
            conditions = _event_conditions(connection, query, known, latest_s)
            found = events.where(connection, *conditions, limit=query.limit + 1)
            page = found[: query.limit]
            budget.spend(len(page))
            names = vessels.named(connection, list({own.vessel_id for own in page}))
        at = known.labels(known.holding([own.event.lon for own in page], [own.event.lat for own in page]))
        rows = []
        for (_, vessel_id, own), (place_id, place_name) in zip(page, at, strict=True):
            end_s, unheard_s = own.end_s or latest_s, MAX_SILENCE_S if own.kind == "stop" else SILENCE_S
            row: dict[str, Any] = own._asdict() | dict(
                zip(("vessel_name", "ship_type"), names[vessel_id], strict=True)
            )
            rows.append(
                Event(
                    **row,
                    vessel_id=vessel_id,
                    start_time=instant(own.start_s),
                    end_time=instant(end_s),
                    duration_s=end_s - own.start_s,
                    ongoing=own.is_open and end_s + unheard_s >= latest_s,
                    place_id=place_id,
                    place_name=place_name,
                )
            )
        next_cursor = str(page[-1].key) if len(found) > len(page) else None
        return EventPage(
            events=rows, next_cursor=next_cursor, follow_cursor=next_cursor or str(revision.last_event)
        )

    def places(self, query: PlaceQuery) -> PlacePage:
        """Busiest first. With a time or a type, a place that had no such call is left out."""
        known = places.at(self.store, self.store.head())
        is_wanted = query.box.holds(known.circles.lon, known.circles.lat) if query.box else True
        if query.kind:
            is_wanted &= known.circles.is_anchorage == (query.kind == "anchorage")
        listed = self._with_calls(
            known, np.flatnonzero(is_wanted & np.ones(len(known.every), np.bool_)), query
        )
        listed = sorted((own for own in listed if own.call_count), key=lambda own: -own.call_count)
        page, next_cursor = query.of(len(listed))
        return PlacePage(places=listed[page], total=len(listed), next_cursor=next_cursor)

    def place(self, place_id: str, during: During) -> Place:
        known = places.at(self.store, self.store.head())
        return self._with_calls(known, np.array([known.number_of(place_id)]), during)[0]

    def rename(self, place_id: str, name: str) -> None:
        with self.store.writing() as write:
            known = places.read(write.connection)
            every, number = list(known.every), known.number_of(place_id)
            every[number] = every[number]._replace(name=name, is_renamed=True)
            places.replace(write, every)

    def flows(self, snapshot: Snapshot, rows: Ints, place_id: str | None, paging: Paging) -> FlowPage:
        """Of those voyages, busiest first."""
        known, columns = places.at(self.store, snapshot.revision), snapshot.catalogue.columns
        ends = np.stack(
            [known.circles.holding(columns[name][rows]) for name in ("origin_cell", "destination_cell")]
        )
        is_counted = (ends >= 0).all(axis=0)
        if place_id:
            is_counted &= (ends == known.number_of(place_id)).any(axis=0)
        pair = (ends[0] * len(known.every) + ends[1])[is_counted]
        rows = rows[is_counted][np.argsort(pair, kind="stable")]
        pairs, counts = np.unique(pair, return_counts=True)
        page, next_cursor = paging.of(len(pairs))
        flows, bounds = [], np.r_[0, np.cumsum(counts)]
        for at in np.argsort(-counts, kind="stable")[page].tolist():
            budget.spend(3)
            own, (a, b) = (
                rows[bounds[at] : bounds[at + 1]],
                (known.every[n] for n in divmod(pairs[at], len(known.every))),
            )
            flows.append(
                Flow(
                    origin_id=a.id,
                    origin_name=a.name,
                    destination_id=b.id,
                    destination_name=b.name,
                    voyage_count=len(own),
                    vessel_count=len(set(columns["vessel_id"][own].tolist())),
                    **snapshot.catalogue.medians(own),
                    path=[Point(lon=place.lon, lat=place.lat) for place in (a, b)],
                )
            )
        return FlowPage(flows=flows, total=len(pairs), next_cursor=next_cursor)

    def _with_calls(self, known: Places, numbers: Ints, during: During) -> list[Place]:
        if not len(numbers):
            return []
        sums = select(EVENT.cell, EVENT.vessel_id, func.count(), func.sum(EVENT.end_s - EVENT.start_s))
        sums = sums.where(EVENT.kind == "stop", _in_band(known, numbers), *during.conditions())
        with self.store.reading() as connection:
            rows = connection.execute(sums.group_by(EVENT.cell, EVENT.vessel_id)).all()
        callers: dict[int, list[tuple[str, int, float]]] = {number: [] for number in numbers.tolist()}
        for number, row in zip(
            known.circles.holding(np.array([row[0] for row in rows], np.int64)).tolist(), rows, strict=True
        ):
            callers.get(number, []).append(row[1:])
        listed = []
        for number, own in callers.items():
            place, calls, stay_s = known.every[number], sum(row[1] for row in own), sum(row[2] for row in own)
            listed.append(
                Place(
                    **place._asdict(),
                    kind="anchorage" if place.is_anchorage else "berth",
                    call_count=calls,
                    vessel_count=len({row[0] for row in own}),
                    total_stay_s=stay_s,
                    mean_stay_s=stay_s / calls if calls else None,
                )
            )
        return listed


def _event_conditions(
    connection: Connection, query: EventQuery, known: Places, latest_s: float
) -> list[ColumnElement[bool]]:
    found = [EVENT.key > int(query.cursor or 0), *query.conditions()]
    if query.kind:
        found.append(EVENT.kind == query.kind)
    if query.vessel_id:
        found.append(EVENT.vessel_id == query.vessel_id)
    if query.min_duration_s:
        found.append(func.coalesce(EVENT.end_s, latest_s) - EVENT.start_s >= query.min_duration_s)
    if box := query.box:
        sides = EVENT.lon >= box.west, EVENT.lon <= box.east
        found += [
            EVENT.lat.between(box.south, box.north),
            sides[0] & sides[1] if box.west <= box.east else or_(*sides),
        ]
    if query.place_id:
        number = known.number_of(query.place_id)
        near = select(EVENT.cell).where(_in_band(known, np.array([number]))).distinct()
        cells = np.array(connection.scalars(near).all(), np.int64)
        found.append(EVENT.cell.in_(cells[known.circles.holding(cells) == number].tolist()))
    return found


def _in_band(known: Places, numbers: Ints) -> ColumnElement[bool]:
    """Holds for every event at those places, and for few others."""
    lat, reach_deg = known.circles.lat[numbers], known.circles.radius_m[numbers] / DEGREE_M
    return EVENT.cell.between(
        *cells_of([-180, 180], [(lat - reach_deg).min(), (lat + reach_deg).max()]).tolist()
    )

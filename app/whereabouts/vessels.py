"""The vessels, what they said of themselves, and their tracks."""

import math
from datetime import datetime
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, or_, select

from app import budget
from app.fields import Instant, Name, Strict, instant
from app.schemas import CountedPage, Page, Point, points_out
from app.store import tables, tracks, vessels
from app.store.store import Store
from app.store.vessels import UnknownVesselError
from model.tracks import records
from model.tracks.fixes import FIX, Details, Fixes, points_of
from model.tracks.ship_types import ShipType
from model.tracks.whereabouts import DAY_S

MAX_DETAILS = 1_000
VESSEL = tables.vessels.c


class VesselQuery(Strict):
    q: Name | None = Field(None, description="Part of the id, name, IMO number or call sign, in any case.")
    ship_type: ShipType | None = None
    cursor: Name | None = Field(None, description="From the page before.")
    limit: int = Field(1_000, ge=1, le=50_000)


class TrackQuery(Strict):
    after: Instant | None = Field(None, description="Only the fixes at or after this time.")
    before: Instant | None = Field(None, description="Only the fixes at or before this time.")
    cursor: str | None = Field(
        None, pattern=r"^-?[0-9]{1,12}\.[0-9]{1,9}$", description="From the page before."
    )
    limit: int = Field(20_000, ge=1, le=100_000)


class Said(BaseModel):
    """What a vessel said of itself. Null where it did not say."""

    name: str | None
    ship_type: str | None
    imo: str | None
    call_sign: str | None
    length_m: float | None
    width_m: float | None
    draught_m: float | None
    destination: str | None
    eta: str | None = Field(description="As MM-DDTHH:MM in UTC, since AIS sends no year.")
    first_time: datetime
    last_time: datetime


class Identified(BaseModel):
    id: str


class Vessel(Said, Identified):
    """What it said around its latest fix, with the times of its first and latest."""

    lon: float = Field(description="Of its latest fix.")
    lat: float


class VesselPage(CountedPage):
    vessels: list[Vessel]


class VesselWithDetails(Vessel):
    details: list[Said] = Field(description=f"The latest {MAX_DETAILS:,} things that it said, oldest first.")


class Fix(Point):
    heading_deg: NotRequired[Annotated[float, Field(description="Where the bow pointed; 0 is north.")]]
    nav_status: NotRequired[Annotated[int, Field(description="AIS's code: 1 is at anchor, 5 moored.")]]


class TrackPage(Page):
    vessel_id: str
    points: list[Fix]


class Vessels:
    def __init__(self, store: Store) -> None:
        self.store = store

    def listed(self, query: VesselQuery) -> VesselPage:
        conditions = [VESSEL.ship_type == query.ship_type] if query.ship_type else []
        if query.q:
            texts = VESSEL["id", "vessel_name", "imo", "call_sign"]
            conditions.append(or_(*(text.icontains(query.q, autoescape=True) for text in texts)))
        with self.store.reading() as connection:
            total = connection.scalar(select(func.count()).select_from(tables.vessels).where(*conditions))
            found = vessels.where(
                connection, *conditions, VESSEL.id > (query.cursor or ""), limit=query.limit + 1
            )
        budget.spend(len(found))
        return VesselPage(
            vessels=[Vessel(**_fields_of(own)) for own in found[: query.limit]],
            total=total,
            next_cursor=found[-2].id if len(found) > query.limit else None,
        )

    def one(self, vessel_id: str) -> VesselWithDetails:
        fix = tables.fixes.c
        said = fix[Details._fields]
        times = select(func.min(fix.first_s).label("first_s"), func.max(fix.last_s), *said)
        times = times.where(fix.vessel_id == vessel_id, fix.kind != "deleted").group_by(*said)
        with self.store.reading() as connection:
            found = _stored(connection, vessel_id)
            rows = connection.execute(times.order_by(func.min(fix.first_s).desc()).limit(MAX_DETAILS)).all()
        details = [Said(**_said(Details._make(row[2:]), *row[:2])) for row in reversed(rows) if any(row[2:])]
        return VesselWithDetails(**_fields_of(found), details=details)

    def track(self, vessel_id: str, query: TrackQuery) -> TrackPage:
        """Every true fix, in time order."""
        after_s = max(query.after.timestamp() if query.after else -math.inf, float(query.cursor or -math.inf))
        before_s = query.before.timestamp() if query.before else math.inf
        days = [np.empty(0, FIX)]
        with self.store.reading() as connection:
            _stored(connection, vessel_id)
            for day in tracks.days(connection, after_s, before_s, vessel_id):
                own = tracks.read(connection, day, vessel_ids=[vessel_id])[0].fixes
                time_s = own["time_s"]
                days.append(own[(time_s // DAY_S == day) & (time_s >= after_s) & (time_s <= before_s)])
                if sum(map(len, days)) > query.limit:
                    break
        fixes = records.concatenate(days)
        fixes = records.take(fixes, np.argsort(fixes["time_s"], kind="stable"))
        # A page ends between two instants, which two ships with one id may share.
        end = np.searchsorted(fixes["time_s"], fixes["time_s"][: query.limit].max(initial=-math.inf), "right")
        next_cursor = f"{fixes['time_s'][end - 1] + 1e-6:.6f}" if len(fixes) > query.limit else None
        return TrackPage(vessel_id=vessel_id, points=fixes_out(fixes[:end]), next_cursor=next_cursor)


def fixes_out(fixes: Fixes) -> list[Any]:
    points: list[Any] = points_out(points_of(fixes))
    for name, number in (("heading_deg", float), ("nav_status", int)):
        for at in np.flatnonzero(~np.isnan(fixes[name])).tolist():
            points[at][name] = number(round(fixes[name].item(at), 4))
    return points


def _stored(connection: Connection, vessel_id: str) -> vessels.Vessel:
    if not (found := vessels.where(connection, VESSEL.id == vessel_id)):
        raise UnknownVesselError(vessel_id)
    return found[0]


def _fields_of(vessel: vessels.Vessel) -> dict[str, Any]:
    lon, lat, *_ = np.frombuffer(vessel.recent, FIX)[-1].tolist()
    return {"id": vessel.id, "lon": lon, "lat": lat, **_said(vessel.details, vessel.first_s, vessel.last_s)}


def _said(details: Details, first_s: float, last_s: float) -> dict[str, Any]:
    times = {"first_time": instant(first_s), "last_time": instant(last_s)}
    return {"name": details.vessel_name, **details._asdict(), **times}

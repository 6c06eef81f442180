"""Where every vessel is at one instant, past, latest or ahead; and one vessel's way so far."""

import math
import time
from bisect import bisect_right
from datetime import UTC, datetime
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app import budget
from app.fields import Instant, Name, Strict
from app.forecast.forecasts import Forecasts
from app.live.fleet import MAX_AHEAD_S, Fleet, Fleets, Heard
from app.schemas import CountedPage
from app.search.filters import BoxText
from app.store import tracks
from app.store.store import Store
from app.store.vessels import UnknownVesselError
from app.voyages.reconciling import voyage_id
from model.arrays import Floats, Ints, Mask
from model.errors import UserError
from model.tracks import records, whereabouts
from model.tracks.fixes import Fixes, points_of
from model.tracks.geodesy import DEGREE_M, KNOT_M_S
from model.tracks.rules import Rules
from model.tracks.ship_types import ShipType
from model.tracks.thresholds import SILENCE_S
from model.tracks.trajectory import Trajectory
from model.tracks.whereabouts import DAY_S, Tracks

MAX_VOYAGE_DAYS = 64


class PositionQuery(Strict):
    at: Instant | None = Field(
        None, description="By default the latest fix's time. At most 3 hours after it."
    )
    box: BoxText = Field(None, description="Only those in west,south,east,north.")
    ship_type: ShipType | None = None
    vessel_id: Name | None = None
    max_age_s: float | None = Field(
        None,
        ge=0,
        allow_inf_nan=False,
        description="How long a vessel stays where last heard: a day, or half an hour for a past `at`.",
    )
    cursor: Name | None = Field(None, description="From the page before.")
    limit: int = Field(50_000, ge=1, le=100_000)


class VesselPosition(BaseModel):
    vessel_id: str
    vessel_name: str | None
    ship_type: str | None
    time: datetime = Field(description="The instant; or the time of its last fix, if that is the position.")
    lon: float
    lat: float
    sog_kn: float | None = Field(description="As its last fix before the instant reported.")
    cog_deg: float | None
    heading_deg: float | None
    age_s: float = Field(description="How old that fix is at the instant.")
    radius_90_m: float | None = Field(description="If the position is a forecast.")


class PositionPage(CountedPage):
    at: datetime | None = Field(description="The instant. Null if the store has no fixes.")
    positions: list[VesselPosition]


class Positions:
    def __init__(self, store: Store, forecasts: Forecasts) -> None:
        self.store, self.forecasts, self._fleets = store, forecasts, Fleets()

    def at(self, query: PositionQuery) -> dict[str, Any]:
        """The fields of a PositionPage, as plain values, since models would take several times as long."""
        with self.store.reading() as connection:
            fleet = self._fleets.current(connection)
            heard_s = fleet.last["time_s"]
            latest_s = _latest_s(heard_s)
            if math.isnan(latest_s):
                return {"next_cursor": None, "total": 0, "at": query.at, "positions": []}
            at_s = query.at.timestamp() if query.at else latest_s
            if at_s > latest_s + MAX_AHEAD_S:
                latest = f"{datetime.fromtimestamp(latest_s, UTC):%Y-%m-%dT%H:%M:%SZ}"
                raise UserError(
                    f"`at` is over 3 hours after the latest fix, of {latest}. Ask for an earlier time."
                )
            where, age_s = fleet.last.copy(), at_s - heard_s
            max_age_s = (
                (DAY_S if at_s >= latest_s else SILENCE_S) if query.max_age_s is None else query.max_age_s
            )
            is_wanted, radius_m = _of_kind(fleet, query), np.full(len(where), np.nan)
            is_shown = (age_s >= 0) & (age_s <= max_age_s)
            if (is_wanted & (age_s < 0)).any():
                numbers, fix_s, moved = _passed(connection, fleet, at_s, query.vessel_id)
                where[numbers], age_s[numbers], is_shown[numbers] = moved, at_s - fix_s, True
            is_shown &= is_wanted
            is_forecast = is_shown & (at_s > latest_s) & (heard_s < at_s) & (age_s <= MAX_AHEAD_S)
            if query.box:
                reach_deg = age_s * Rules().max_speed_kn * KNOT_M_S / DEGREE_M
                is_forecast &= (where["lat"] > query.box.south - reach_deg) & (
                    where["lat"] < query.box.north + reach_deg
                )
            lately = _lately(connection, fleet, is_forecast, query.vessel_id) if is_forecast.any() else {}
        if lately:
            numbers = np.array(sorted(lately, key=age_s.__getitem__))  # like horizons go quicker together
            horizons_min = age_s[numbers, None] / 60
            ahead = [
                own["positions"][0]
                for own in self.forecasts.predict([lately[n] for n in numbers], horizons_min)
            ]
            for values, name in ((where["lon"], "lon"), (where["lat"], "lat"), (radius_m, "radius_90_m")):
                values[numbers] = [own[name] for own in ahead]  # type: ignore[literal-required]
            where["time_s"][numbers] = at_s
        if query.box:
            is_shown &= query.box.holds(where["lon"], where["lat"])
        shown = sorted(np.flatnonzero(is_shown).tolist(), key=lambda number: fleet.names[number][0])
        start = bisect_right(shown, query.cursor or "", key=lambda number: fleet.names[number][0])
        page = np.array(shown[start : start + query.limit], np.int64)
        return {
            "next_cursor": fleet.names[page[-1]][0] if len(shown) > start + query.limit else None,
            "total": len(shown),
            "at": datetime.fromtimestamp(at_s, UTC),
            "positions": _rows(fleet, page, records.take(where, page), age_s[page], radius_m[page]),
        }

    def way_of(self, vessel_id: str) -> tuple[Trajectory, bool]:
        """The vessel's voyage so far, or else its last half hour; and whether it is on a voyage."""
        with self.store.reading() as connection:
            fleet = self._fleets.current(connection)
            if (number := fleet.numbers.get(vessel_id)) is None or math.isnan(fleet.last["time_s"][number]):
                raise UnknownVesselError(vessel_id)
            parts, last_s = (
                [fleet.waiting.where(fleet.waiting.vessel == number)],
                fleet.last["time_s"][number],
            )
            days = tracks.days(connection, last_s - MAX_VOYAGE_DAYS * DAY_S, math.inf, vessel_id)
            while True:  # twice as many days each time, until they hold the voyage's start
                days, earlier = days[: -len(parts)], days[-len(parts) :]
                parts += [fleet.stored_on(connection, day, vessel_id) for day in earlier]
                own, (voyages, _, true, leg) = Heard.joined(parts).derived()
                first, last = whereabouts.latest(own.fixes["time_s"][true], own.vessel[true], leg)
                ship = true[first.item() : last.item() + 1]
                under_way = [voyage.fixes for voyage in voyages if voyage.fixes[-1] == ship[-1]]
                at = under_way[0] if under_way else ship[own.fixes["time_s"][ship] >= last_s - SILENCE_S]
                if not days or (
                    own.fixes["time_s"][at[0]] > (earlier[0] * DAY_S + SILENCE_S) and at[0] > ship[0]
                ):
                    break
        points = points_of(records.take(own.fixes, at))
        name = voyage_id(vessel_id, points["time_s"][0]) if under_way else ""
        return Trajectory(points, name, *fleet.names[number]), bool(under_way)


def _latest_s(heard_s: Floats) -> float:
    """As `vessels.latest_s`. NaN if nothing has been heard."""
    sound = heard_s[heard_s <= time.time() + SILENCE_S]
    return float(np.fmax.reduce(sound if len(sound) else heard_s, initial=np.nan))


def _of_kind(fleet: Fleet, query: PositionQuery) -> Mask:
    is_wanted = np.ones(len(fleet.names), np.bool_)
    for at, value in ((0, query.vessel_id), (2, query.ship_type)):
        if value is not None:
            is_wanted &= [own[at] == value for own in fleet.names]
    return is_wanted


def _passed(
    connection: Connection, fleet: Fleet, at_s: float, vessel_id: str | None
) -> tuple[Ints, Floats, Fixes]:
    """The vessels that were somewhere then, the time of each one's fix before, and where they were."""
    wanted = None if vessel_id is None else [vessel_id]
    stored, ids = tracks.read(
        connection, int(at_s // DAY_S), during=(at_s - SILENCE_S, at_s + SILENCE_S), vessel_ids=wanted
    )
    stored = stored._replace(vessel=np.array([fleet.numbers[name] for name in ids], np.int64)[stored.vessel])
    waiting = fleet.waiting.where(abs(fleet.waiting.fixes["time_s"] - at_s) <= SILENCE_S)
    is_near = np.isin(stored.vessel, waiting.vessel) & (abs(stored.fixes["time_s"] - at_s) <= SILENCE_S)
    own, (_, _, true, leg) = Heard.joined([Heard(*stored[:2]).where(is_near), waiting]).derived()
    found = []
    for known in (stored, Tracks(*own.take(true), whereabouts.states_of(leg))):  # the later one holds
        rows, moved = known.at(at_s)
        found.append((known.vessel[rows], known.fixes["time_s"][rows], moved))
    numbers, fix_s, moved = map(np.concatenate, zip(*found, strict=True))
    return numbers, fix_s, moved


def _lately(
    connection: Connection, fleet: Fleet, is_wanted: Mask, vessel_id: str | None
) -> dict[int, Trajectory]:
    """Each wanted vessel's last half hour, by its number."""
    heard_s = np.where(is_wanted, fleet.last["time_s"], np.nan)
    if vessel_id is None:
        stored = [fleet.tails.read(connection, fleet)]
    else:
        days = tracks.days(connection, np.nanmin(heard_s) - SILENCE_S, np.nanmax(heard_s), vessel_id)
        stored = [fleet.stored_on(connection, day, vessel_id) for day in days]
    parts = [part.last_half_hour(heard_s) for part in (fleet.waiting, *stored)]
    own, (_, _, true, leg) = Heard.joined(parts).derived()
    own = own.take(true)
    first, last = whereabouts.latest(own.fixes["time_s"], own.vessel, leg)
    points = points_of(own.fixes)
    return {
        number: Trajectory(points[start : end + 1], "", *fleet.names[number])
        for number, start, end in zip(own.vessel[last].tolist(), first.tolist(), last.tolist(), strict=True)
    }


def _rows(fleet: Fleet, numbers: Ints, where: Fixes, age_s: Floats, radius_m: Floats) -> list[dict[str, Any]]:
    """NaN stands for null."""
    budget.spend(len(numbers))
    instants, instant = np.unique(
        np.rint(where["time_s"] * 1e3).astype("datetime64[ms]"), return_inverse=True
    )
    texts = [text.replace(".000", "") for text in np.datetime_as_string(instants, timezone="UTC").tolist()]
    reported = (where[name].astype(np.float64).round(2) for name in ("sog_kn", "cog_deg", "heading_deg"))
    columns = (instant, where["lon"], where["lat"], *reported, age_s.round(3), radius_m)
    return [
        {
            "vessel_id": vessel_id,
            "vessel_name": name,
            "ship_type": ship_type,
            "time": texts[at],
            "lon": lon,
            "lat": lat,
            "sog_kn": sog_kn,
            "cog_deg": cog_deg,
            "heading_deg": heading_deg,
            "age_s": age,
            "radius_90_m": radius,
        }
        for (vessel_id, name, ship_type), at, lon, lat, sog_kn, cog_deg, heading_deg, age, radius in zip(
            map(fleet.names.__getitem__, numbers.tolist()), *(own.tolist() for own in columns), strict=True
        )
    ]

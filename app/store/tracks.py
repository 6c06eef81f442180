"""Write and read where each vessel was, a day at a time."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, select

from app.store import fixes, tables
from app.store.bulk import in_chunks, insert_rows
from app.store.fixes import VESSELS_PER_QUERY, Days, Labelled
from app.store.store import Write
from app.store.tables import tracks
from model import deadline
from model.tracks import records, whereabouts
from model.tracks.whereabouts import DAY_S, Tracks

Span = tuple[float, float]  # a first and a last time
Box = tuple[float, float, float, float]  # west, south, east, north


def replace(write: Write, old: Mapping[str, Days], new: Sequence[tuple[Any, ...]]) -> None:
    for part in in_chunks(list(old.items()), VESSELS_PER_QUERY):
        write.connection.execute(delete(tracks).where(fixes.in_days(part, tracks)))
    insert_rows(write.connection, tracks, new)


def days(connection: Connection, after_s: float, before_s: float, vessel_id: str | None = None) -> list[int]:
    """The days in that time on which there are tracks. Either time may be infinite."""
    first, last = (int(np.clip(time_s, -1e12, 1e12) // DAY_S) for time_s in (after_s, before_s))
    if vessel_id is not None:
        own = select(tracks.c.day).where(tracks.c.vessel_id == vessel_id, tracks.c.day.between(first, last))
        return list(connection.scalars(own.order_by(tracks.c.day)))
    found: list[int] = []  # DISTINCT would pass over every vessel of every day
    while (
        day := connection.scalar(select(func.min(tracks.c.day)).where(tracks.c.day.between(first, last)))
    ) is not None:
        found.append(day)
        first = day + 1
    return found


def read(
    connection: Connection,
    day: int,
    *,
    during: Span | None = None,
    box: Box | None = None,
    vessel_ids: Sequence[str] | None = None,
    ship_types: Sequence[str] | None = None,
) -> tuple[Tracks, list[str]]:
    """The whole day's track of each vessel that may have been there then, and the vessels' ids.

    A track includes the joined fixes just before and after the day.
    """
    deadline.current.get().check()
    column, fix = tracks.c, tables.fixes.c
    conditions: list[ColumnElement[bool]] = [column.day == day]
    if during:
        conditions += [column.last_s >= during[0], column.first_s <= during[1]]
    if box:
        west, south, east, north = box
        sides = column.east >= west, column.west <= east
        conditions += [column.north >= south, column.south <= north]
        conditions.append(sides[0] & sides[1] if west <= east else sides[0] | sides[1])
    if vessel_ids is not None:
        conditions.append(column.vessel_id.in_(vessel_ids))
    if ship_types is not None:
        of_type = select(tables.vessels.c.id).where(tables.vessels.c.ship_type.in_(ship_types))
        conditions.append(column.vessel_id.in_(of_type))
    is_own = (fix.vessel_id == column.vessel_id) & (fix.day == day) & (fix.kind != "details")
    joined = select(column.vessel_id, column.runs, column.guests, tables.fixes).outerjoin(
        tables.fixes, is_own
    )
    rows = sorted(connection.execute(joined.where(*conditions)).all(), key=itemgetter(0))
    if not rows:
        return Tracks.empty(), []
    ids, runs, guests = map(list, zip(*{row[0]: row[:3] for row in rows}.values(), strict=True))
    chunks = [fixes.chunk_of(row[3:]) for row in rows if row[-1]]  # a day in a long stop may have no fix
    stored, numbers = Labelled.of(chunks), {name: number for number, name in enumerate(ids)}
    vessel = np.array([numbers[label.vessel_id] for label in stored.labels], np.int64)[stored.label]
    own = stored.fixes
    if ((np.diff(own["time_s"]) <= 0) & (vessel[1:] == vessel[:-1])).any():  # most days are in order already
        order, _ = stored.distinct(vessel)
        own, vessel = records.take(own, order), vessel[order]
    return whereabouts.from_days(own, vessel, runs, guests), ids

"""Write and read each vessel as it was last heard."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from app.store.bulk import delete_among, in_chunks, insert_rows
from app.store.store import Write
from app.store.tables import vessels
from model.errors import UnknownIdError
from model.tracks.fixes import Details
from model.tracks.thresholds import SILENCE_S


class UnknownVesselError(UnknownIdError):
    def __init__(self, vessel_id: str) -> None:
        super().__init__(f"The store has no fixes of the vessel {vessel_id!r}. GET /vessels lists the ids.")


class Vessel(NamedTuple):
    id: str
    first_s: float
    last_s: float
    silent_s: float  # from when it counts as silent, unless it is heard again
    held_s: float | None  # the start of a voyage that a feed is still adding to, and that is not stored yet
    recent: bytes  # its last few true fixes, as FIX records
    details: Details


def replace(write: Write, old_ids: Sequence[str], new: Sequence[Vessel]) -> None:
    delete_among(write.connection, vessels.c.id, old_ids)
    insert_rows(write.connection, vessels, [(*own[:-1], *own.details) for own in new])


def where(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Vessel]:
    rows = connection.execute(select(vessels).where(*conditions).order_by(vessels.c.id).limit(limit)).all()
    return [Vessel._make((*row[:6], Details._make(row[6:]))) for row in rows]


def last_heard(connection: Connection) -> list[tuple[Any, ...]]:
    """Four columns: every vessel's id, name, type and recent fixes."""
    rows = connection.execute(select(*vessels.c["id", "vessel_name", "ship_type", "recent"])).all()
    return list(zip(*rows, strict=True)) or [()] * 4


def named(connection: Connection, ids: Sequence[str]) -> dict[str, tuple[str | None, str | None]]:
    """Each vessel's latest name and type."""
    columns = select(vessels.c.id, vessels.c.vessel_name, vessels.c.ship_type)
    rows = (connection.execute(columns.where(vessels.c.id.in_(chunk))) for chunk in in_chunks(ids))
    return {vessel_id: (name, ship_type) for chunk in rows for vessel_id, name, ship_type in chunk}


def latest_s(connection: Connection) -> float | None:
    """The time of the store's latest fix. One from a clock that is set in the future does not count."""
    latest, is_past = select(func.max(vessels.c.last_s)), vessels.c.last_s <= time.time() + SILENCE_S
    found: float | None = connection.scalar(
        select(func.coalesce(latest.where(is_past).scalar_subquery(), latest.scalar_subquery()))
    )
    return found

"""Write and read stops, gaps and loitering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, exists, select

from app.store import tables, vessels
from app.store.bulk import delete_among, insert_rows
from app.store.store import Write
from app.store.tables import events
from model.places import cells_of
from model.tracks.events import Event
from model.tracks.fixes import FIX


class StoredEvent(NamedTuple):
    key: int  # 0 until it has one
    vessel_id: str
    event: Event


def replace(write: Write, old_keys: Sequence[int], new: Sequence[StoredEvent]) -> None:
    delete_among(write.connection, events.c.key, old_keys)
    cells = cells_of([own.event.lon for own in new], [own.event.lat for own in new]).tolist()
    first = write.revision.last_event + 1
    rows = [
        (own.key or key, own.vessel_id, cell, *own.event)
        for key, (own, cell) in enumerate(zip(new, cells, strict=True), first)
    ]
    insert_rows(write.connection, events, rows)
    write.note(last_event=first + len(new) - 1)


def where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[StoredEvent]:
    """In the order of their keys."""
    rows = connection.execute(select(events).where(*conditions).order_by(events.c.key).limit(limit)).all()
    return [StoredEvent(row[0], row[1], Event._make(row[3:])) for row in rows]


def note_silences(write: Write) -> None:
    """Give an open gap to each vessel that has fallen silent while others are heard, and to no other."""
    vessel, latest_s = tables.vessels.c, vessels.latest_s(write.connection) or 0.0
    is_silent, is_open_gap = vessel.silent_s < latest_s, events.c.end_s.is_(None)
    is_its_own = (events.c.vessel_id == vessel.id) & (events.c.start_s == vessel.last_s)
    write.connection.execute(delete(events).where(is_open_gap, ~exists().where(is_its_own, is_silent)))
    new = []
    for own in vessels.where(write.connection, is_silent, ~exists().where(is_its_own, is_open_gap)):
        lon, lat, *_ = np.frombuffer(own.recent, FIX)[-1].tolist()
        new.append(
            StoredEvent(0, own.id, Event._make(("gap", own.last_s, lon, lat, 0.0, None, None, None, True)))
        )
    replace(write, [], new)

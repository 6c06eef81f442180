"""The loads: each run of ingest, numbered, so that it can be listed and undone."""

import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, insert, select, update

from app.store.store import Write
from app.store.tables import loads
from model.tracks.rules import PRESETS, Rules


class Load(NamedTuple):
    number: int
    time_s: float
    files: Sequence[str]
    options: Mapping[str, Any]
    rows: int
    preset: str | None
    feed: str | None = None


def add(
    write: Write, files: Sequence[str], options: Mapping[str, Any], rows: int, preset: str | None
) -> None:
    write.note(last_load=write.revision.last_load + 1, fixes_changed=write.revision.number)
    load = Load(write.revision.last_load, time.time(), files, options, rows, preset)
    write.connection.execute(insert(loads).values(load._asdict()))


def of_feed(connection: Connection, feed: str) -> int | None:
    """The load that this feed's positions of today go into, if it has been begun."""
    number: int | None = connection.scalar(select(loads.c.number).where(loads.c.feed == _today(feed)))
    return number


def add_from_feed(write: Write, number: int, feed: str, rows: int) -> None:
    is_own = loads.c.number == number
    if number > write.revision.last_load:
        add(write, [f"(the feed {feed})"], {}, 0, None)
        write.connection.execute(update(loads).where(is_own).values(feed=_today(feed)))
    write.connection.execute(update(loads).where(is_own).values(rows=loads.c.rows + rows))


def close_feeds(write: Write) -> None:
    """What feeds bring from now on counts as a later load."""
    write.connection.execute(update(loads).where(loads.c.feed.is_not(None)).values(feed=None))


def _today(feed: str) -> str:
    return f"{time.strftime('%Y-%m-%d', time.gmtime())} {feed}"


def every(connection: Connection) -> list[Load]:
    return [Load(*row) for row in connection.execute(select(loads).order_by(loads.c.number))]


def preset(connection: Connection) -> str:
    """The name of the rules that the store's voyages are split by."""
    named = select(loads.c.preset).where(loads.c.preset.is_not(None)).order_by(loads.c.number.desc())
    return connection.scalar(named.limit(1)) or "default"


def set_preset(write: Write, name: str) -> None:
    write.connection.execute(update(loads).values(preset=name))


def rules_of(preset: str, max_points: int) -> Rules:
    return PRESETS[preset]._replace(max_points=min(PRESETS[preset].max_points, max_points))


def written(*numbers: int) -> str:
    """The loads that brought some rows, as their column `loads` has them: " 1 4 "."""
    return f" {' '.join(map(str, sorted(set(numbers))))} "


@lru_cache(maxsize=1024)
def numbers_in(written: str) -> tuple[int, ...]:
    return tuple(map(int, written.split()))


def brought_by(table: Table, number: int) -> ColumnElement[bool]:
    return table.c.loads.contains(written(number))

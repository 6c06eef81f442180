"""The store: consistent reads, and writes that take turns.

Each write is one numbered revision. Because writers take turns, revisions commit in order, and a process
learns whether anything has changed from a single small query.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, delete, insert, select

from app.settings import Settings
from app.store import schema
from app.store.engine import begin_write, connect
from app.store.tables import metadata, removals, revisions

BEGIN_READ = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
RECLAIM = {
    "sqlite": ["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"],
    "postgresql": [f"VACUUM ANALYZE {', '.join(metadata.tables)}"],
}
HEAD = select(revisions).order_by(revisions.c.number.desc()).limit(1)

KEPT_REVISIONS = 1_000  # a snapshot that is further behind is built anew
# A request may bring the snapshot on by this many points. A trajectory's other columns weigh as 200.
TAIL_POINTS, TRAJECTORY_POINTS = 100_000, 200


class Revision(NamedTuple):
    number: int = 0
    token: str = ""  # random: tells this history from that of a restored dump
    last_key: int = 0  # the highest trajectory key ever given out
    trajectory_count: int = 0  # tells a whole database from one that is half restored
    last_load: int = 0
    fixes_changed: int = 0  # the latest revision that changed any fix
    erased: int = 0  # the latest that erased anything; files derived before it may not be kept
    published: int = 0  # the latest that every server must answer from
    last_event: int = 0  # the highest event key ever given out
    places_learned: int = 0  # the `fixes_changed` that the places were learned at
    places_token: str = ""  # changes with the places


@dataclass
class Write:
    """An open write, and the revision that it will be."""

    connection: Connection
    revision: Revision
    snapshot_points: float = 0  # the work that it makes for a snapshot

    def note(self, **fields: Any) -> None:
        self.revision = self.revision._replace(**fields)

    def new_keys(self, count: int) -> range:
        first = self.revision.last_key + 1
        self.note(last_key=first + count - 1)
        return range(first, first + count)


class Store:
    def __init__(self, settings: Settings) -> None:
        """Open the store, creating or migrating it as needed."""
        self.settings = settings
        self.engine = connect(settings)
        with self.reading() as connection:
            is_current = schema.is_current(connection)
        if not is_current:
            with self._transaction(begin_write) as connection:
                schema.upgrade(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def head(self) -> Revision:
        with self.engine.connect() as connection:
            return head(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query inside sees the same revision."""
        with self._transaction(_begin_read) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Write]:
        """All of the write is stored, or none.

        A large write is left unpublished, so that requests go on answering from the revision before it. Its
        writer brings the snapshot up to date, and then calls `publish`.
        """
        with self._transaction(begin_write) as connection:
            before = head(connection)
            write = Write(connection, before._replace(number=before.number + 1, token=secrets.token_hex(8)))
            yield write
            if write.revision.published == before.number and write.snapshot_points <= TAIL_POINTS:
                write.note(published=write.revision.number)
            connection.execute(insert(revisions).values(write.revision._asdict()))
            oldest = write.revision.number - KEPT_REVISIONS
            connection.execute(delete(revisions).where(revisions.c.number < oldest))
            connection.execute(delete(removals).where(removals.c.revision <= oldest))

    @contextmanager
    def writing_aside(self) -> Iterator[Connection]:
        """A write that makes no revision, since it changes nothing that a snapshot or a model holds."""
        with self._transaction(begin_write) as connection:
            yield connection

    def publish(self, revision: Revision) -> None:
        """From now on no server answers from before this revision."""
        if self.head().published < revision.number:
            with self.writing() as write:
                write.note(published=max(write.revision.published, revision.number))

    def reclaim(self) -> None:
        """Give back the room of deleted rows. SQLite's files then hold no trace of them."""
        with self.engine.connect() as connection:
            for statement in RECLAIM[connection.dialect.name]:
                connection.exec_driver_sql(statement)

    @contextmanager
    def _transaction(self, begin: Callable[[Connection], None]) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            try:
                begin(connection)
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.invalidate()  # closing rolls back, whatever state the failure left
                raise


def _begin_read(connection: Connection) -> None:
    connection.exec_driver_sql(BEGIN_READ[connection.dialect.name])


def head(connection: Connection) -> Revision:
    return Revision(*connection.execute(HEAD).first() or ())


def has_revision(connection: Connection, revision: Revision) -> bool:
    """Whether the store's history passes through this revision."""
    token = connection.scalar(select(revisions.c.token).where(revisions.c.number == revision.number))
    return (token or "") == revision.token

"""The store: consistent reads, and writes that take turns.

Each write is one numbered revision. Because writers take turns, revisions commit in order, and a process
learns whether anything has changed from a single small query.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import Connection, insert, select

from app.settings import Settings
from app.store import schema
from app.store.engine import begin_write, connect
from app.store.tables import revisions

BEGIN_READ = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
BEGIN_WRITE = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "BEGIN; SELECT pg_advisory_xact_lock(427019692403)"}
HEAD = select(revisions).order_by(revisions.c.number.desc()).limit(1)
HEAD_SQL = str(HEAD.compile(compile_kwargs={"literal_binds": True}))


class Revision(NamedTuple):
    number: int = 0
    token: str = ""
    last_key: int = 0


@dataclass
class Write:
    """An open write: the revision that it will be, and the keys that it has given out."""

    connection: Connection
    revision: int
    last_key: int

    def new_keys(self, count: int) -> range:
        self.last_key += count
        return range(self.last_key - count + 1, self.last_key + 1)


class Store:
    def __init__(self, settings: Settings) -> None:
        """Open the store, creating or migrating it as needed."""
        self.settings = settings
        self.engine = connect(settings)
        with self.reading() as connection:
            is_current = schema.is_current(connection)
        if not is_current:
            with self._transaction(BEGIN_WRITE) as connection:
                schema.upgrade(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def head(self) -> Revision:
        """Every search and forecast asks for it, so the query goes straight to the driver."""
        with self.engine.connect() as connection:
            try:
                cursor = connection.connection.cursor()
                cursor.execute(HEAD_SQL)
                return Revision(*next(iter(cursor.fetchall()), ()))
            except self.engine.dialect.loaded_dbapi.Error:
                return head(connection)  # so that SQLAlchemy meets the fault, and mends its pool

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query inside sees the same revision."""
        with self._transaction(BEGIN_READ) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Write]:
        """All of the write is stored, or none."""
        with self._transaction(BEGIN_WRITE) as connection:
            before = head(connection)
            write = Write(connection, before.number + 1, before.last_key)
            yield write
            after = Revision(write.revision, secrets.token_hex(8), write.last_key)
            connection.execute(insert(revisions).values(after._asdict()))

    @contextmanager
    def _transaction(self, begin: dict[str, str]) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            try:
                if begin is BEGIN_WRITE:
                    begin_write(connection)
                else:
                    connection.exec_driver_sql(begin[connection.dialect.name])
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.invalidate()  # closing rolls back, whatever state the failure left
                raise


def head(connection: Connection) -> Revision:
    return Revision(*connection.execute(HEAD).first() or ())


def has_revision(connection: Connection, revision: Revision) -> bool:
    """Whether the store's history passes through this revision."""
    token = connection.scalar(select(revisions.c.token).where(revisions.c.number == revision.number))
    return (token or "") == revision.token

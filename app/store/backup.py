"""Copy a store to one file, and back.

A backup is itself a SQLite store, whichever database it came from. So an old one is migrated as any old store
is, and a store can move between databases. Each copy is one transaction, which a running server sees whole.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, Table, delete, func, insert, literal, select, tuple_
from sqlalchemy.exc import DatabaseError

from app.settings import Settings
from app.store import keys, schema
from app.store.engine import SQLITE_FILE, begin_write, connect, is_damaged
from app.store.store import Store
from app.store.tables import api_keys, metadata
from model.errors import UserError
from model.progress import Progress

BATCH_ROWS = 200  # the longest trajectory takes under 2 MB


@contextmanager
def backup_of(store: Store, folder: Path, progress: Progress) -> Iterator[Path]:
    """A file in this folder that holds the store as it is now, and is removed unless it is moved."""
    with _scratch(folder) as scratch:
        with Store(scratch) as copy:
            _copy(store, copy, progress)
        with closing(sqlite3.connect(scratch.home / SQLITE_FILE)) as database:
            database.execute("PRAGMA journal_mode = DELETE")  # so that reading it makes no other files
        yield scratch.home / SQLITE_FILE


def restore(settings: Settings, backup: IO[bytes], progress: Progress) -> Path | None:
    """Replace all that the store holds. Returns where a damaged SQLite store was put aside, if it was."""
    with _scratch(settings.home) as scratch:
        with (scratch.home / SQLITE_FILE).open("wb") as file:
            shutil.copyfileobj(backup, file)
        _check(scratch)
        with Store(scratch) as source:
            damaged = None if settings.database_url or _is_sound(settings) else _put_aside(settings.home)
            with Store(settings) as target:
                _copy(source, target, progress)
    return damaged


@contextmanager
def _scratch(folder: Path) -> Iterator[Settings]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="clais-copy-", dir=folder) as home:
        yield Settings(home=Path(home), database_url=None)


def _copy(source: Store, target: Store, progress: Progress) -> None:
    """Makes no revision of its own: a server notices that the history is another, and rebuilds."""
    tables = [table for table in metadata.sorted_tables if table is not api_keys]
    with source.reading() as reading, target.engine.connect() as writing:
        total = sum(reading.scalar(select(func.count()).select_from(table)) or 0 for table in tables)
        done = 0
        begin_write(writing)
        try:
            for table in reversed(tables):
                writing.execute(delete(table))
            for table in tables:
                for rows in _batches(reading, table):
                    writing.execute(insert(table), rows)
                    progress("Copying", done := done + len(rows), total)
            keys.adopt(writing, keys.every(reading))
            writing.exec_driver_sql("COMMIT")
        finally:
            writing.invalidate()  # closing rolls back whatever was not committed


def _batches(connection: Connection, table: Table) -> Iterator[list[dict[str, object]]]:
    first = query = select(table).order_by(*table.primary_key).limit(BATCH_ROWS)
    while rows := [dict(row) for row in connection.execute(query).mappings()]:
        yield rows
        last = (literal(rows[-1][column.name]) for column in table.primary_key)
        query = first.where(tuple_(*table.primary_key) > tuple_(*last))


def _check(backup: Settings) -> None:
    if not _is_sound(backup):
        raise UserError(
            "That file is damaged, or is no backup from `clais backup`. A dump from pg_dump needs pg_restore."
        )
    with _connection(backup) as connection:
        if not schema.is_store(connection):
            raise UserError("That file holds no clais store. Name one that `clais backup` wrote.")


def _is_sound(settings: Settings) -> bool:
    try:
        with _connection(settings) as connection:
            return bool(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok")
    except DatabaseError as error:
        if is_damaged(error):
            return False
        raise


@contextmanager
def _connection(settings: Settings) -> Iterator[Connection]:
    """Without creating or migrating any table."""
    engine = connect(settings)
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()


def _put_aside(home: Path) -> Path:
    """With its write-ahead log, which would otherwise be replayed into the new file."""
    folder = Path(tempfile.mkdtemp(prefix="damaged-", dir=home))
    for path in home.glob(f"{SQLITE_FILE}*"):
        path.rename(folder / path.name)
    return folder

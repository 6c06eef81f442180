"""Connect to the database that the settings name, and wait for the turn to write."""

import re
import sqlite3
import stat
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, OperationalError

from app.settings import Settings
from model import deadline
from model.errors import NotYetError, UserError

SQLITE_FILE = "clais.sqlite"
MIN_SQLITE = (3, 35)  # for RETURNING and DROP COLUMN
WRITER_WAIT_S = 600  # a writer queues behind an ingest rather than failing
LOCK_POLL_MS = 200  # how soon a waiting writer notices Ctrl-C, or that its client has left
WRITE_LOCK = 427019692403  # any number would do, but every version must use the same
POOL_SIZE = 6  # and as many again under load, so that eight workers fit Postgres's default of 100
LOCK_TIMEOUT, UNTRANSLATABLE = "55P03", "22P05"  # Postgres's error codes
NEEDS_UTF8 = "Make a database with `createdb --encoding=UTF8 --template=template0`"


def connect(settings: Settings) -> Engine:
    """An engine in autocommit mode: `Store` begins each transaction itself, in the mode that it needs."""
    if settings.database_url:
        url = _postgres_url(settings.database_url.get_secret_value())
        with suppress(OSError):  # on Postgres, many commands need no folder
            _keep_private(settings.home)
        engine = create_engine(
            url.set(query={"connect_timeout": "10", **url.query, "client_encoding": "utf8"}),
            isolation_level="AUTOCOMMIT",
            pool_size=POOL_SIZE,
            max_overflow=POOL_SIZE,
            hide_parameters=True,
        )
        event.listen(engine, "handle_error", _name_the_encoding)
        return engine
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        needed = ".".join(map(str, MIN_SQLITE))
        raise UserError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and clais needs {needed} or later. "
            "Use a newer Python build, or Postgres through CLAIS_DATABASE_URL."
        )
    _keep_private(settings.home)
    if not (file := settings.home / SQLITE_FILE).exists():
        file.touch(0o600)  # SQLite gives its other files the same mode
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        isolation_level="AUTOCOMMIT",
        pool_size=8,  # each holds most of a megabyte, and another is quick to open
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": WRITER_WAIT_S},
    )
    event.listen(engine, "connect", _tune_sqlite)
    return engine


def begin_write(connection: Connection) -> None:
    """Begin a transaction as the store's only writer. The wait ends if the current deadline is expired."""
    give_up, limit = time.monotonic() + WRITER_WAIT_S, deadline.current.get()
    with limit.paused():
        while not try_begin_write(connection):
            limit.check()
            if time.monotonic() > give_up:
                raise NotYetError(f"Another writer has held the store for {WRITER_WAIT_S} s. Retry later.")


def try_begin_write(connection: Connection) -> bool:
    """Whether the turn to write came within LOCK_POLL_MS. If not, no transaction is open."""
    run = connection.exec_driver_sql
    try:
        if connection.dialect.name == "sqlite":
            run(f"PRAGMA busy_timeout = {LOCK_POLL_MS}")
            try:
                run("BEGIN IMMEDIATE")
            finally:
                run(f"PRAGMA busy_timeout = {WRITER_WAIT_S * 1000}")
        else:  # at a stricter level, the writer would not see what was committed while it waited
            run(
                f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {LOCK_POLL_MS}; "
                f"SELECT pg_advisory_xact_lock({WRITE_LOCK}); SET LOCAL lock_timeout = 0"
            )
    except OperationalError as error:
        if getattr(error.orig, "pgcode", None) == LOCK_TIMEOUT:
            run("ROLLBACK")
        elif not getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise
        return False
    return True


def advice_on(error: Exception) -> str | None:
    """The fix for a database's error, where its cause is known."""
    cause = str(getattr(error, "orig", ""))
    if re.search("too many (clients|connections)|connection slots", cause):  # these come with no code
        return (
            f"Postgres has no connection left. Each clais process takes up to {2 * POOL_SIZE}: "
            "raise max_connections, or run fewer workers."
        )
    if re.search("disk is full|No space left", cause):
        return "The disk is full. Free some space, then retry."
    if "disk I/O error" in cause:
        return "Check that the disk has space, and that no quota or limit on a file's size is reached."
    if is_damaged(error):
        return "The store is damaged. `clais restore FILE` puts a backup in its place."
    return None


def is_damaged(error: Exception) -> bool:
    name: str = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _keep_private(home: Path) -> None:
    """Shut other users out. A folder that holds other things keeps its mode, and so does a group's store."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(OSError):  # another user's, or read-only
        (home / "snapshots").mkdir(0o700, exist_ok=True)
    for path in (home / "snapshots", *home.glob(f"{SQLITE_FILE}*")):
        with suppress(OSError):
            if (mode := path.stat().st_mode) & stat.S_IRWXO:
                path.chmod(mode & stat.S_IRWXU)


def _postgres_url(text: str) -> URL:
    fix = "Write it as postgresql://user:password@host/database, or unset it to use SQLite."
    # A password ends at the last @ before the query. Cut at the first, its rest would be printed as the host.
    if found := re.match(r"[^:]+://[^:/]*:((?:(?!\?\w+=).)*)@", text):
        text = text[: found.start(1)] + found[1].replace("@", "%40") + text[found.end(1) :]
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise UserError(f"CLAIS_DATABASE_URL is not a URL. {fix}") from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise UserError(f"CLAIS_DATABASE_URL does not name a Postgres database. {fix}")
    return url.set(drivername="postgresql+psycopg2")


def _name_the_encoding(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "pgcode", None) == UNTRANSLATABLE:
        raise UserError(
            f"The database's encoding lacks a character of this text. {NEEDS_UTF8}, "
            "and move the store there with `clais backup` and `clais restore`."
        )


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    if connection.execute("PRAGMA page_count").fetchall() == [
        (0,)
    ]:  # later, auto_vacuum takes the write lock
        connection.executescript("PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL")
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

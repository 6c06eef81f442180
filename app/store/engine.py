"""Connect to the database that the settings name."""

import sqlite3

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from app.settings import Settings
from model.errors import UserError

WRITER_WAIT_S = 600  # a writer queues behind an ingest rather than failing


def connect(settings: Settings) -> Engine:
    """An engine in autocommit mode: `Store` begins each transaction itself, in the mode that it needs."""
    if settings.database_url:
        url = _postgres_url(settings.database_url.get_secret_value())
        return create_engine(
            url, isolation_level="AUTOCOMMIT", pool_size=20, max_overflow=20, hide_parameters=True
        )
    settings.home.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        URL.create("sqlite", database=str(settings.home / "clais.sqlite")),
        isolation_level="AUTOCOMMIT",
        pool_size=8,  # each holds most of a megabyte, and another is quick to open
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": WRITER_WAIT_S},
    )
    event.listen(engine, "connect", _tune_sqlite)
    return engine


def _postgres_url(text: str) -> URL:
    fix = "Write it as postgresql://user:password@host/database, or unset it to use SQLite."
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise UserError(f"CLAIS_DATABASE_URL is not a URL. {fix}") from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise UserError(f"CLAIS_DATABASE_URL does not name a Postgres database. {fix}")
    return url.set(drivername="postgresql+psycopg2")


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript("PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")

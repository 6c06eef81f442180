"""Take posted positions into the fixes, as an ingest of the same rows would.

A voyage that a feed is still adding to is held back, or the snapshot would be written anew in every round. It
is stored when it ends, when its vessel falls silent, or when the feeds do.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection

from app.ingest.identities import Identity
from app.ingest.job import Run
from app.ingest.spool import Rows, Spool, scratch_file
from app.store import loads, posted, tables, vessels
from app.store.bulk import in_chunks
from app.store.posted import Waiting
from app.store.store import Store, Write, head
from app.voyages.deriving import derive_again
from model.progress import quiet
from model.tracks.thresholds import SILENCE_S

MAX_POSTS = 5_000  # in one write
FREE_ROOM = {
    # Posts wait while the checkpoint waits for readers, so it soon gives up.
    "sqlite": ["PRAGMA busy_timeout = 500", "PRAGMA wal_checkpoint(TRUNCATE)"],
    "postgresql": ["VACUUM (SKIP_LOCKED) posted, fixes, tracks, vessels, events"],
}


class OvertakenError(Exception):
    """Another machine has taken those positions in."""


def absorb(store: Store, *, finish: bool) -> None:
    """All that has been posted so far. With `finish`, no voyage is held back."""
    with store.reading() as connection:
        waiting = posted.waiting(connection)
    for feed in dict.fromkeys(own.feed for own in waiting):
        for posts in in_chunks([own for own in waiting if own.feed == feed], MAX_POSTS):
            with suppress(OvertakenError):
                _absorb(store, feed, posts, finish)
    with store.reading() as connection:
        vessel, hold_after_s = tables.vessels.c, math.inf if finish else _hold_after_s(connection)
        held = vessels.where(connection, vessel.held_s.is_not(None))
    if due := {own.id: (own.last_s, own.last_s) for own in held if own.last_s < hold_after_s}:
        with store.writing() as write:
            derive_again(
                write, due, loads.rules_of(loads.preset(write.connection), store.settings.max_points), quiet
            )


def free_room(store: Store) -> None:
    """A round writes each vessel's day again. In a burst, that outruns the database's own tidying."""
    with store.engine.connect() as connection:
        for statement in FREE_ROOM[connection.dialect.name]:
            connection.exec_driver_sql(statement)


def _absorb(store: Store, feed: str, posts: Sequence[Waiting], finish: bool) -> None:
    def load_of(connection: Connection) -> int:
        return loads.of_feed(connection, feed) or head(connection).last_load + 1

    def record(write: Write, load: int) -> None:
        if not posted.remove(write.connection, [own.token for own in posts]):
            raise OvertakenError
        loads.add_from_feed(write, load, feed, sum(own.fix_count for own in posts))

    store.settings.home.mkdir(parents=True, exist_ok=True)
    with scratch_file(store.settings.home) as file:
        spool, newest_s = Spool(file), -math.inf
        with store.reading() as connection:
            if not set(posts) <= set(posted.waiting(connection)):
                raise OvertakenError
            for fixes, sender, senders in (posted.read(connection, own.token) for own in posts):
                unknown = np.zeros(len(fixes), np.int64)
                rows = Rows(fixes, unknown, unknown, sender, [Identity(None, *own) for own in senders])
                spool.add(rows, unknown.astype(np.int8))
                newest_s = max(newest_s, min(fixes["time_s"].max(), time.time()))
            hold_after_s = math.inf if finish else max(_hold_after_s(connection), newest_s - SILENCE_S)
        Run(store.settings.max_points, hold_after_s=hold_after_s).store(store, spool, load_of, record)


def _hold_after_s(connection: Connection) -> float:
    return (vessels.latest_s(connection) or -math.inf) - SILENCE_S

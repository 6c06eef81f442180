"""Take what feeds post, and see that it becomes voyages and events."""

import contextvars
import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from filelock import Timeout
from sqlalchemy import exists, func, select

from app.settings import Settings
from app.store import posted, tables
from app.store.cache import folder_of, locked
from app.store.posted import Feed, Post
from app.store.store import Store
from app.upkeep import Upkeep
from app.whereabouts.learning import learn_places
from model.errors import NotYetError

if TYPE_CHECKING:
    from app.ingest.spool import Rows

POLL_S = 1.0
ROUND_S, ROUND_FIXES = 30.0, 300_000  # a round begins when positions have waited so long, or are so many
QUIET_S = 75.0  # with no position for so long, the feeds have ended; AIS-catcher posts every 60 s
PLACES_S = 300.0  # how often places are learned again while feeds run
MAX_WAITING_FIXES = 2_000_000

log = logging.getLogger("clais")


class Intake:
    def __init__(self, upkeep: Upkeep) -> None:
        self.upkeep, self.store = upkeep, upkeep.store
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self._places_at = -PLACES_S

    def post(self, feed: str, rows: "Rows") -> None:
        """Every row has a vessel. On return the positions are stored, and show on every server."""
        post = Post(
            rows.fixes, rows.identity, [(own.vessel_id or "", own.details) for own in rows.identities]
        )
        contextvars.Context().run(self._add, feed, post)  # AIS-catcher leaves after 10 s, and never resends

    def _add(self, feed: str, post: Post) -> None:
        with self.store.writing_aside() as connection:
            if (connection.scalar(select(func.sum(tables.posted.c.fix_count))) or 0) > MAX_WAITING_FIXES:
                raise NotYetError(
                    "Positions are coming faster than they can be taken in. Send these again shortly."
                )
            posted.add(connection, feed, post)

    def feeds(self) -> list[Feed]:
        with self.store.reading() as connection:
            return posted.every_feed(connection)

    def absorb(self, *, finish: bool) -> None:
        """Take in all that waits, now and in this process."""
        from app.live.absorbing import absorb  # imports pyarrow

        with locked(folder_of(self.store, "absorbing")):
            absorb(self.store, finish=finish)
        learn_places(self.store)
        self.upkeep.settle()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Waits for a round that is under way."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _repeat(self) -> None:
        while not self._stopping.wait(POLL_S):
            try:
                with suppress(Timeout), locked(folder_of(self.store, "absorbing"), wait=False):
                    self._round_if_due()
            except Exception:
                log.exception("posted positions could not be taken in, and will be tried again")
                self._stopping.wait(ROUND_S)

    def _round_if_due(self) -> None:
        with self.store.reading() as connection:
            waiting, now_s = posted.waiting(connection), time.time()
            is_quiet = (connection.scalar(select(func.max(tables.feeds.c.received_s))) or 0) < now_s - QUIET_S
            holds_back = connection.scalar(select(exists().where(tables.vessels.c.held_s.is_not(None))))
        is_burst = sum(own.fix_count for own in waiting) > ROUND_FIXES
        is_due = is_burst or (waiting and waiting[0].received_s < now_s - ROUND_S)
        if is_due or (is_quiet and holds_back):
            if with_places := is_quiet or time.monotonic() > self._places_at + PLACES_S:
                self._places_at = time.monotonic()
            arguments = self.store.settings, is_quiet, with_places, is_burst
            process = multiprocessing.get_context("spawn").Process(target=_round, args=arguments, daemon=True)
            process.start()
            process.join()
            if process.exitcode:
                raise ChildProcessError(f"the round ended with the status {process.exitcode}")
            self.upkeep.settle()
        elif is_quiet:
            learn_places(self.store)


def _round(settings: Settings, finish: bool, with_places: bool, is_burst: bool) -> None:
    """In a process of its own, which holds neither a server's interpreter nor its memory."""
    signal.signal(
        signal.SIGINT, signal.SIG_IGN
    )  # a terminal's Ctrl-C is for the server, which waits for this
    from app.live.absorbing import absorb, free_room

    os.nice(5)  # requests come first
    gc.set_threshold(100_000)  # as for an ingest
    with Store(settings) as store:
        absorb(store, finish=finish)
        if with_places:
            learn_places(store)
        if finish or is_burst:
            free_room(store)

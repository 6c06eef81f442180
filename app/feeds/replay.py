"""The sample's last day as a feed, for the demo. Its store and its models know only the days before."""

import gzip
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from app.feeds import batches
from app.ingest.spool import Rows
from app.service import Service
from app.store import loads
from app.voyages import forgetting
from model.progress import Progress

FEED = "replay"
TICK_S, REPLAYED_S = 1.0, 60.0  # a minute each second, so that the day takes 24 minutes

log = logging.getLogger("clais")


def without_last_day(sample: Path, copy: Path) -> Path:
    copy.write_bytes(_split(sample)[0])
    return copy


def rewind(service: Service, progress: Progress) -> None:
    """Undo an earlier replay."""
    service.live.absorb(finish=True)
    with service.store.reading() as connection:
        replays = [load.number for load in loads.every(connection) if f"(the feed {FEED})" in load.files]
    for number in replays:
        service.erase(forgetting.Load(number), progress)


@contextmanager
def of_last_day(sample: Path, service: Service) -> Iterator[None]:
    """Posts it in the background, until it ends or the block does."""
    text, stopping = _split(sample)[1], threading.Event()
    rows = batches.read_body(text, len(text)).rows
    thread = threading.Thread(target=_replay, args=(rows, service, stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _replay(rows: Rows, service: Service, stopping: threading.Event) -> None:
    ticks = rows.fixes["time_s"] // REPLAYED_S
    for tick in np.arange(ticks.min(), ticks.max() + 1):
        service.live.post(FEED, batches.with_own_identities(rows.take(np.flatnonzero(ticks == tick))))
        if stopping.wait(TICK_S):
            return
    log.info("the replay has ended")


def _split(sample: Path) -> tuple[bytes, bytes]:
    """Two CSV files: the earlier days, and the last. The second column holds ISO times."""
    header, *lines = gzip.decompress(sample.read_bytes()).splitlines(keepends=True)
    days = [line.split(b",")[1].partition(b"T")[0] for line in lines]
    parts, last = ([header], [header]), max(days)
    for line, day in zip(lines, days, strict=True):
        parts[day == last].append(line)
    return b"".join(parts[0]), b"".join(parts[1])

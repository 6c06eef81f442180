"""Follow a feed into the store. One thread only receives, so that a slow write never makes a slow reader."""

import logging
import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from app.feeds import batches
from app.feeds.batches import Received
from app.feeds.connections import Chunk, FeedSource, waits_s
from app.ingest.options import UnreadableError
from app.ingest.readers import json_records, nmea
from app.ingest.readers.block import Numbered, from_records
from app.ingest.reading import DAMAGE
from app.ingest.sources import in_memory
from app.ingest.spool import Rows
from app.ingest.summary import IngestSummary
from model.errors import NotYetError, UserError
from model.tracks.rules import RowOutcome

BATCH_S, BATCH_BYTES = 1.0, 512 << 10  # a batch is stored at whichever comes first
MAX_WAITING = 20_000  # chunks: a minute of the world's feed, and at most 80 MB of a stream
MAX_LINE_BYTES = 4096  # a sentence has 82, and its tag block about as many
SENDER_IDLE_S = 60.0  # the fragments of a message come within a second
REPORT_S = 600.0
WHOLE_LINE = re.compile(rb"(?:\\[^\\]*\\)?[!$][^*]*\*\w\w.*")

log = logging.getLogger("clais")


class Sender:
    """One connection, or one source of datagrams, and what it has left unfinished."""

    def __init__(self) -> None:
        self.heard_s = 0.0
        self._decoder, self._tail, self._line_count = nmea.Decoder(), b"", 0

    def rows(self, chunk: Chunk, *, is_datagram: bool) -> Iterator[Numbered]:
        self.heard_s = chunk.time_s
        *lines, self._tail = (self._tail + chunk.data).replace(b"\r", b"\n").split(b"\n")
        # Some senders end a datagram with no newline; others cut a stream into datagrams anywhere.
        if len(self._tail) > MAX_LINE_BYTES or (is_datagram and WHOLE_LINE.search(self._tail)):
            lines, self._tail = [*lines, self._tail], b""
        return self._decoded(lines)

    def unfinished(self) -> Iterator[Numbered]:
        yield from self._decoded([self._tail])
        yield from self._decoder.unfinished()

    def _decoded(self, lines: Iterable[bytes]) -> Iterator[Numbered]:
        received = batches.nmea_time(self.heard_s)
        for line in filter(bytes.strip, lines):
            self._line_count += 1
            yield from self._decoder.rows(self._line_count, line.decode(errors="replace"), received)


class NmeaReader:
    """Reads batch after batch, joining the lines and the messages that were cut between them."""

    def __init__(self, *, has_datagrams: bool) -> None:
        self._has_datagrams = has_datagrams
        self._senders: dict[object, Sender] = {}

    def __call__(self, chunks: Sequence[Chunk], is_last: bool) -> Received:
        rows: list[Numbered] = []
        for chunk in chunks:
            if chunk.sender not in self._senders:
                self._senders[chunk.sender] = Sender()
            rows += self._senders[chunk.sender].rows(chunk, is_datagram=self._has_datagrams)
        for name, sender in list(self._senders.items()):
            if is_last or (chunks and chunks[-1].time_s - sender.heard_s > SENDER_IDLE_S):
                rows += self._senders.pop(name).unfinished()
        return batches.convert(from_records(rows, batches.OPTIONS, nmea.NAMES))


def read_messages(chunks: Sequence[Chunk], is_last: bool = False) -> Received:
    """aisstream's, each of which is one JSON record. One that spoils the batch costs only itself."""
    lines = b"\n".join(b" ".join(chunk.data.splitlines()) for chunk in chunks)
    with in_memory("feed", lines).open() as content, suppress(UnreadableError, UserError, *DAMAGE):
        return batches.convert(json_records.read_lines(content, batches.OPTIONS, "feed"))
    if len(chunks) == 1:
        return batches.convert(from_records([(1, RowOutcome.malformed)], batches.OPTIONS, nmea.NAMES))
    return batches.joined(
        [read_messages(chunks[: len(chunks) // 2]), read_messages(chunks[len(chunks) // 2 :])]
    )


class Listener:
    def __init__(self, source: FeedSource, post: Callable[[Rows], None], silence_s: float) -> None:
        self.source, self.post, self.silence_s = source, post, silence_s
        self.summary = IngestSummary()
        self._waiting: queue.Queue[Chunk] = queue.Queue(MAX_WAITING)
        self._is_ending = False  # not an Event, whose lock a signal's handler could find taken
        self._has_ended = threading.Event()
        self._fault: Exception | None = None

    def stop(self) -> None:
        """From any thread or a signal's handler. What has been received is still stored."""
        self._is_ending = True

    def run(self) -> None:
        """Until the feed ends or `stop` is called."""
        self._store(batches.convert([]))  # so that a feed that never speaks is listed as silent
        threading.Thread(target=self._receive, daemon=True).start()
        try:
            self._follow()
        finally:
            self._has_ended.set()
        if self._fault:
            raise self._fault

    def account(self) -> str:
        dropped = "".join(f", {rows:,} {reason}" for reason, rows in self.summary.dropped.items())
        return f"{self.summary.rows_read:,} rows read, {self.summary.rows_kept:,} kept{dropped}."

    def _follow(self) -> None:
        is_udp = self.source.scheme == "udp"
        read = read_messages if self.source.is_aisstream else NmeaReader(has_datagrams=is_udp)
        heard_s = reported_s = time.monotonic()
        is_silent = is_last = False
        while not is_last:
            chunks = self._gathered()
            is_last = self._is_ending and self._waiting.empty()
            received, now_s = read(chunks, is_last), time.monotonic()
            if received.summary.rows_read:
                self._store(received)
                if is_silent:
                    log.info("%s is sending again.", self.source)
                heard_s, is_silent = time.monotonic(), False
            elif not is_silent and (is_silent := now_s - heard_s > self.silence_s):
                log.warning("Nothing has come from %s for %.0f s.", self.source, now_s - heard_s)
            if now_s - reported_s > REPORT_S:
                log.info("So far: %s", self.account())
                reported_s = now_s

    def _receive(self) -> None:
        try:
            for chunk in self.source.chunks(self.silence_s, self._has_ended.wait):
                if self._is_ending:
                    break
                self._waiting.put(chunk)
        except Exception as error:
            self._fault = error
        self.stop()

    def _gathered(self) -> list[Chunk]:
        chunks: list[Chunk] = []
        size_bytes, end_s = 0, time.monotonic() + BATCH_S
        with suppress(queue.Empty):
            while size_bytes < BATCH_BYTES and (left_s := end_s - time.monotonic()) > 0:
                chunks.append(self._waiting.get(not self._is_ending, left_s))
                size_bytes += len(chunks[-1].data)
        return chunks

    def _store(self, received: Received) -> None:
        """A feed cannot be asked again, so a batch is held until the store takes it."""
        for wait_s in waits_s():
            try:
                self.post(received.rows)
                break
            except (SQLAlchemyError, OSError, NotYetError) as error:
                if self._is_ending:
                    raise
                cause = type(getattr(error, "orig", error)).__name__
                log.warning("The store is busy or away (%s). Trying again in %.0f s.", cause, wait_s)
                time.sleep(wait_s)
        self.summary.add(received.summary)

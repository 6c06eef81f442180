"""Read one batch of a feed, through ingest's readers.

A file's rows settle its units, its order of day and month, and where its vessels are named. A batch may be
one row, and a row must mean the same in any company. So here only the columns' names count, and a row that
they leave in doubt is dropped and counted.
"""

import gzip
import io
import re
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.feeds import flat_json
from app.ingest import units
from app.ingest.converting import Converter
from app.ingest.identities import Identifier, Identity
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers import nmea
from app.ingest.readers.block import Block
from app.ingest.readers.formats import reader_for
from app.ingest.sources import CODECS, Source
from app.ingest.spool import Rows, usable
from app.ingest.summary import IngestSummary
from model import deadline
from model.errors import UserError
from model.tracks import records
from model.tracks.fixes import FIX
from model.tracks.rules import RowOutcome

OPTIONS = ReadOptions(encoding="utf-8")
FORMATS = ("JSON", "JSON Lines", "CSV", "NMEA")
MAX_ROWS = 500_000  # as many as the default limit on a body holds of ordinary rows
MAX_AHEAD_S = 86_400  # more than any time zone explains; such a fix would be its vessel's latest until then
WHAT_TO_SEND = "Send JSON, CSV or NMEA as text in UTF-8, plain or in gzip."
OPTION_ADVICE = re.compile(r"\s[^.]*--[a-z]+ .*")  # a reader's last sentence, on `clais ingest`'s options


class BodyTooLargeError(UserError):
    pass


class Received(NamedTuple):
    rows: Rows  # those that are fixes or give a vessel's details
    summary: IngestSummary  # of all the rows


def read_body(body: bytes, max_bytes: int) -> Received:
    """A posted batch. NMEA that has no time gets the present one."""
    received = nmea_time(time.time())
    text = _unzipped(body, max_bytes) if CODECS.get(body[:3]) == "gzip" else body
    if not text.strip():
        return convert([])
    if text[:3] in CODECS:
        raise UserError(f"The body is an archive. {WHAT_TO_SEND}")
    if max(map(text.count, (b"\n", b"\r"))) > MAX_ROWS or sum(map(text.count, (b"{", b"["))) > 4 * MAX_ROWS:
        raise _too_many_rows()
    source = Source(Path("body"), len(text), data=text)
    try:
        if block := flat_json.block_of(text, OPTIONS):
            return convert([block])
        name, read = reader_for(source, OPTIONS)
        if name not in FORMATS:
            raise UserError(f"{WHAT_TO_SEND} Load any other file with `clais ingest`.")
        with source.open() as content:
            return convert(nmea.read(content, OPTIONS, received) if name == "NMEA" else read(content))
    except UnreadableError as error:
        cause = OPTION_ADVICE.sub("", str(error))
        raise UserError(f"The body cannot be read: {cause} {WHAT_TO_SEND}") from None
    except UnicodeError:  # JSON can spell half a character
        raise UserError(f"The body holds broken text. {WHAT_TO_SEND}") from None


def nmea_time(time_s: float) -> str:
    """As if it had been logged beside a sentence."""
    return f"{time_s:.3f}"


def convert(blocks: Iterable[Block]) -> Received:
    return joined(map(_converted, blocks))


def joined(parts: Iterable[Received]) -> Received:
    summary, identities = IngestSummary(), list[Identity]()
    none = np.empty(0, np.int64)
    pieces = [Rows(np.empty(0, FIX), none, none, none, [])]
    for rows, own in parts:
        summary.add(own)
        if summary.rows_read > MAX_ROWS:
            raise _too_many_rows()
        pieces.append(rows._replace(identity=rows.identity + len(identities)))
        identities += rows.identities
    files, numbers, identity = (np.concatenate([piece[at] for piece in pieces]) for at in (1, 2, 3))
    fixes = records.concatenate([piece.fixes for piece in pieces])
    return Received(with_own_identities(Rows(fixes, files, numbers, identity, identities)), summary)


def with_own_identities(rows: Rows) -> Rows:
    """Without the identities of rows that were left out, which the store would take for vessels."""
    used, identity = np.unique(rows.identity, return_inverse=True)
    return rows._replace(identity=identity, identities=[rows.identities[at] for at in used.tolist()])


def _converted(block: Block) -> Received:
    deadline.current.get().check()
    layout, summary = block.layout, IngestSummary()
    named = units.as_named(speed_column=layout.spelling("sog_kn"), course_column=layout.spelling("cog_deg"))
    identifier, provider = Identifier.of_feed(layout), layout.provider
    batch = Converter(provider, identifier, lambda: provider.date_order, units=named).batch(block)
    batch.outcomes[batch.fixes["time_s"] > time.time() + MAX_AHEAD_S] = RowOutcome.bad_time
    summary.count(batch.outcomes)
    return Received(usable(Rows(batch.fixes, np.zeros_like(batch.rows), *batch[2:]), batch.outcomes), summary)


def _unzipped(body: bytes, max_bytes: int) -> bytes:
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(body)).read(max_bytes + 1)
    except (OSError, EOFError, zlib.error):
        raise UserError("The body is damaged gzip. Send it again.") from None
    if len(text) > max_bytes:
        raise BodyTooLargeError(f"The body unpacks to more than {max_bytes:,} bytes.")
    return text


def _too_many_rows() -> UserError:
    return UserError(f"The body has more than {MAX_ROWS:,} rows or lines. Send fewer at once.")

"""Regroup fixes by vessel through a temporary file, so that memory does not grow with the input."""

import errno
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedRandom
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.ingest.identities import Identity
from model.arrays import Ints
from model.errors import UserError
from model.tracks import records
from model.tracks.fixes import FIX, Fixes
from model.tracks.rules import RowOutcome

BUCKETS = 4096  # a year of a nation's traffic still leaves each bucket under a million fixes
RUN_ROWS = 500_000  # sorted in memory at once
GROUP_ROWS = 250_000
GROUP_IDENTITIES = 500  # each may bring days of stored history with it
SPOOLED = np.dtype([("fix", f"V{FIX.itemsize}"), ("row", "<i8"), ("file", "<i4"), ("identity", "<i4")])


class Rows(NamedTuple):
    """Rows of files, in the order read. One with no position only gives its vessel's details."""

    fixes: Fixes
    files: Ints
    rows: Ints
    identity: Ints  # an index into `identities`
    identities: list[Identity]

    def take(self, at: Ints) -> Self:
        return type(self)(
            records.take(self.fixes, at), self.files[at], self.rows[at], self.identity[at], self.identities
        )


def usable(rows: Rows, outcomes: NDArray[np.int8]) -> Rows:
    """The rows that are fixes, and those that only give a vessel's details at some time."""
    if not outcomes.any():
        return rows
    only_details = (outcomes == RowOutcome.not_a_position) & ~np.isnan(rows.fixes["time_s"])
    if only_details.any():
        only_details &= np.array([any(own.details) for own in rows.identities])[rows.identity]
    at = np.flatnonzero(only_details | (outcomes == RowOutcome.kept))
    rows = rows.take(at)
    for name in set(FIX.names or ()) - {"time_s"}:
        rows.fixes[name][only_details[at]] = np.nan
    return rows


@contextmanager
def scratch_file(folder: Path | None) -> Iterator[BufferedRandom]:
    """A file with no name, so that even a killed run leaves nothing behind."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"Out of disk space ({error.strerror}). Ingest needs about 80 bytes a row in "
            f"{folder or tempfile.gettempdir()} while it runs. Make room and run it again."
        ) from None


class Spool:
    def __init__(self, file: BufferedRandom) -> None:
        self.row_count = self.fix_count = 0
        self._file = file
        self._numbers: dict[Identity, int] = {}
        self._buckets = np.empty(0, np.uint16)  # by the number of the identity
        self._pending: list[records.Records] = []
        self._runs: list[Ints] = []  # where each bucket starts in the file, in rows, and where the last ends

    def add(self, rows: Rows, outcomes: NDArray[np.int8]) -> None:
        rows = usable(rows, outcomes)
        spooled = np.empty(len(rows.fixes), SPOOLED)
        spooled["fix"], spooled["row"], spooled["file"] = (
            rows.fixes.view(SPOOLED["fix"]),
            rows.rows,
            rows.files,
        )
        spooled["identity"] = self._numbered(rows.identities)[rows.identity]
        self._pending.append(spooled)
        self.row_count += len(spooled)
        self.fix_count += int(np.count_nonzero(outcomes == RowOutcome.kept))
        if self.row_count - self._file.tell() // SPOOLED.itemsize >= RUN_ROWS:
            self._write_run()

    def groups(self, is_wanted: Callable[[Identity], bool]) -> Iterator[Rows]:
        """The wanted identities' rows. All those of one vessel, or of one named trajectory, come together."""
        self._write_run()
        self._file.flush()
        identities, runs = list(self._numbers), np.array(self._runs, np.int64).reshape(-1, BUCKETS + 1)
        wanted = np.array([is_wanted(identity) for identity in identities], np.bool_)
        if not wanted.any():
            return
        load = np.maximum(
            np.diff(runs).sum(axis=0) / GROUP_ROWS,
            np.bincount(self._buckets, minlength=BUCKETS) / GROUP_IDENTITIES,
        )
        edges = np.r_[0, np.flatnonzero(np.diff(np.cumsum(load) // 1)) + 1, BUCKETS]
        for starts, ends in zip(runs[:, edges[:-1]].T, runs[:, edges[1:]].T, strict=True):
            spooled = self._read(starts, ends)
            if not wanted.all():
                spooled = records.take(spooled, np.flatnonzero(wanted[spooled["identity"]]))
            if len(spooled):
                number = spooled["identity"].astype(np.int64)
                is_here = np.bincount(number) > 0
                here = [identities[at] for at in np.flatnonzero(is_here)]
                fixes = np.ascontiguousarray(spooled["fix"]).view(FIX)
                yield Rows(
                    fixes,
                    spooled["file"].copy(),
                    spooled["row"].copy(),
                    (np.cumsum(is_here) - 1)[number],
                    here,
                )

    def _numbered(self, identities: list[Identity]) -> Ints:
        known = len(self._numbers)
        numbers = [self._numbers.setdefault(identity, len(self._numbers)) for identity in identities]
        new = islice(reversed(self._numbers), len(self._numbers) - known)
        buckets = [zlib.crc32(identity.key.encode()) % BUCKETS for identity in new]
        self._buckets = np.r_[self._buckets, np.array(buckets[::-1], np.uint16)]
        return np.array(numbers, np.int64)

    def _write_run(self) -> None:
        if self._pending:
            fixes, self._pending = records.concatenate(self._pending), []
            bucket = self._buckets[fixes["identity"]]
            sizes = np.bincount(bucket, minlength=BUCKETS)
            self._runs.append(self._file.tell() // SPOOLED.itemsize + np.r_[0, np.cumsum(sizes)])
            self._file.write(records.take(fixes, np.argsort(bucket, kind="stable")).view(np.uint8).data)

    def _read(self, starts: Ints, ends: Ints) -> records.Records:
        fixes = np.empty((ends - starts).sum(), SPOOLED)
        for start, piece in zip(starts, np.split(fixes, np.cumsum(ends - starts)), strict=False):
            self._file.seek(start * SPOOLED.itemsize)
            self._file.readinto(piece.view(np.uint8).data)
        return fixes

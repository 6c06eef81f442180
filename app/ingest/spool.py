"""Regroup fixes by vessel through a temporary file, so that memory does not grow with the input."""

import errno
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.ingest.identities import Identity
from model.arrays import Ints, Mask
from model.errors import UserError
from model.tracks import records
from model.tracks.rules import RowOutcome
from model.tracks.trajectory import POINT, Points

BUCKETS = 4096  # a year of a nation's traffic still leaves each bucket under a million fixes
RUN_FIXES = 500_000  # sorted in memory at once
PARTITION_FIXES = 250_000
PARTITION_IDENTITIES = 500  # each may bring days of stored history with it
FIX = np.dtype([("point", f"V{POINT.itemsize}"), ("row", "<i8"), ("file", "<i4"), ("identity", "<i4")])


class Partition(NamedTuple):
    """All the new fixes of some vessels, in the order read. One with no position only names its vessel."""

    points: Points
    files: Ints
    rows: Ints
    identity: Ints  # an index into `identities`
    identities: list[Identity]

    def of(self, chosen: Mask) -> Self:
        """The part that belongs to the chosen identities."""
        if chosen.all():
            return self
        at = np.flatnonzero(chosen[self.identity])
        identities = [identity for identity, is_in in zip(self.identities, chosen, strict=True) if is_in]
        identity = (np.cumsum(chosen) - 1)[self.identity[at]]
        return type(self)(records.take(self.points, at), self.files[at], self.rows[at], identity, identities)


@contextmanager
def scratch_file(folder: Path | None) -> Iterator[BufferedRandom]:
    """It has no name, so that even a killed run leaves nothing behind."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"Out of disk space ({error.strerror}). Ingest needs {FIX.itemsize} bytes a row in "
            f"{folder or tempfile.gettempdir()} while it runs. Make room and run it again."
        ) from None


class Spool:
    def __init__(self, file: BufferedRandom) -> None:
        self.fix_count = 0
        self._file = file
        self._numbers: dict[Identity, int] = {}
        self._buckets = np.empty(0, np.uint16)  # by the number of the identity
        self._pending: list[records.Records] = []
        self._runs: list[Ints] = []  # where each bucket starts in the file, in fixes, and where the last ends

    def add(self, rows: Partition, outcomes: NDArray[np.int8]) -> None:
        """Keep those of the rows that are fixes, or that may name a vessel."""
        is_label = (outcomes == RowOutcome.not_a_position) & ~np.isnan(rows.points["time_s"])
        is_wanted = is_label | (outcomes == RowOutcome.kept)
        fixes = np.empty(len(outcomes), FIX)
        fixes["point"], fixes["row"], fixes["file"] = rows.points.view(FIX["point"]), rows.rows, rows.files
        fixes["point"].view(POINT)["lon"][is_label] = np.nan
        fixes["identity"] = self._numbered(rows.identities)[rows.identity]
        self._pending.append(fixes if is_wanted.all() else records.take(fixes, np.flatnonzero(is_wanted)))
        self.fix_count += len(self._pending[-1])
        if self.fix_count - self._file.tell() // FIX.itemsize >= RUN_FIXES:
            self._write_run()

    def partitions(self) -> Iterator[Partition]:
        self._write_run()
        self._file.flush()
        identities, runs = list(self._numbers), np.array(self._runs, np.int64).reshape(-1, BUCKETS + 1)
        load = np.maximum(
            np.diff(runs).sum(axis=0) / PARTITION_FIXES,
            np.bincount(self._buckets, minlength=BUCKETS) / PARTITION_IDENTITIES,
        )
        edges = np.r_[0, np.flatnonzero(np.diff(np.cumsum(load) // 1)) + 1, BUCKETS]
        for starts, ends in zip(runs[:, edges[:-1]].T, runs[:, edges[1:]].T, strict=True):
            fixes = self._read(starts, ends)
            if len(fixes):
                number = fixes["identity"].astype(np.int64)
                is_here = np.bincount(number) > 0
                here = [identities[at] for at in np.flatnonzero(is_here)]
                points = np.ascontiguousarray(fixes["point"]).view(POINT)
                yield Partition(points, fixes["file"], fixes["row"], (np.cumsum(is_here) - 1)[number], here)

    def _numbered(self, identities: list[Identity]) -> Ints:
        new = [identity for identity in dict.fromkeys(identities) if identity not in self._numbers]
        self._numbers.update(zip(new, range(len(self._numbers), len(self._numbers) + len(new)), strict=True))
        keys = (identity.key.encode() for identity in new)
        self._buckets = np.r_[self._buckets, np.array([zlib.crc32(key) % BUCKETS for key in keys], np.uint16)]
        return np.fromiter(map(self._numbers.__getitem__, identities), np.int64, len(identities))

    def _write_run(self) -> None:
        if self._pending:
            fixes, self._pending = records.concatenate(self._pending), []
            bucket = self._buckets[fixes["identity"]]
            sizes = np.bincount(bucket, minlength=BUCKETS)
            self._runs.append(self._file.tell() // FIX.itemsize + np.r_[0, np.cumsum(sizes)])
            self._file.write(records.take(fixes, np.argsort(bucket, kind="stable")).view(np.uint8).data)

    def _read(self, starts: Ints, ends: Ints) -> records.Records:
        fixes = np.empty((ends - starts).sum(), FIX)
        for start, piece in zip(starts, np.split(fixes, np.cumsum(ends - starts)), strict=False):
            self._file.seek(start * FIX.itemsize)
            self._file.readinto(piece.view(np.uint8).data)
        return fixes

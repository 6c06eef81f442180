"""Write and read the fixes, which are the truth: voyages are derived from them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, false, func, or_, select

from app.store.bulk import delete_among, insert_rows
from app.store.loads import numbers_in
from app.store.packing import pack_fixes, unpack_fixes
from app.store.store import Write
from app.store.tables import fixes
from model.arrays import Ints
from model.tracks import records
from model.tracks.fixes import Details, Fixes, distinct
from model.tracks.trajectory import digests
from model.tracks.whereabouts import DAY_S

VESSELS_PER_QUERY = 400  # SQLite refuses a condition of 1,000 terms

Days = tuple[int, int]  # a first and a last
Kind = Literal["fixes", "details", "deleted"]
"""Reports with a position; reports with only a time and details; or the fixes of a deleted voyage."""


class Label(NamedTuple):
    """All that is known of a fix besides its own values."""

    vessel_id: str
    kind: Kind
    loads: str  # every load that brought it
    deleted_at: float | None  # when its voyage, or one beside its stop, was deleted: 2.5 is after load 2
    details: Details

    @property
    def is_marked(self) -> bool:
        """Whether a deletion holds for it. A later load that brings the fix again ends that."""
        return self.deleted_at is not None and numbers_in(self.loads)[-1] <= self.deleted_at

    @property
    def is_deleted(self) -> bool:
        return self.kind == "deleted" and self.is_marked


class Chunk(NamedTuple):
    """The fixes of one day that have one label, in time order."""

    key: int
    day: int
    first_s: float
    last_s: float
    fix_count: int
    label: Label
    packed: bytes


class Labelled(NamedTuple):
    fixes: Fixes
    label: Ints  # an index into `labels`
    labels: list[Label]

    @classmethod
    def of(cls, chunks: Sequence[Chunk]) -> Self:
        sizes = [chunk.fix_count for chunk in chunks]
        unpacked = unpack_fixes([chunk.packed for chunk in chunks], sizes)
        return cls(unpacked, np.repeat(np.arange(len(chunks)), sizes), [chunk.label for chunk in chunks])

    def take(self, at: Ints) -> Self:
        return self._replace(fixes=records.take(self.fixes, at), label=self.label[at])

    def distinct(self, vessel: Ints) -> tuple[Ints, Ints]:
        """As `distinct`. Tracks refer to a day's fixes by their places in this order."""
        return distinct(self.fixes, vessel, digests(repr(own.details) for own in self.labels)[self.label])

    def chunks(self) -> list[Chunk]:
        """New chunks, which have no key yet. The fixes of each label must be in time order."""
        numbers: dict[Label, int] = {}
        label = np.array([numbers.setdefault(own, len(numbers)) for own in self.labels], np.int64)[self.label]
        labels, own = list(numbers), self.fixes
        starts_label = np.diff(label, prepend=-1) != 0
        if np.count_nonzero(starts_label) > np.count_nonzero(np.bincount(label)):  # some are interleaved
            order = np.argsort(label, kind="stable")
            own, label = records.take(own, order), label[order]
            starts_label = np.diff(label, prepend=-1) != 0
        day = np.floor(own["time_s"] / DAY_S).astype(np.int64)
        bounds = np.append(np.flatnonzero(starts_label | (np.diff(day, prepend=0) != 0)), len(own))
        first, last = bounds[:-1], bounds[1:] - 1
        columns = (day[first], own["time_s"][first], own["time_s"][last], np.diff(bounds), label[first])
        return [
            Chunk(0, day, first_s, last_s, count, labels[number], packed)
            for day, first_s, last_s, count, number, packed in zip(
                *(column.tolist() for column in columns), pack_fixes(own, bounds), strict=True
            )
        ]


def replace(write: Write, old_keys: Sequence[int], new: Sequence[Chunk]) -> None:
    last_key = write.connection.scalar(select(func.max(fixes.c.key))) or 0
    delete_among(write.connection, fixes.c.key, old_keys)
    rows = [
        (key, *chunk[1:5], *chunk.label[:4], *chunk.label.details, chunk.packed)
        for key, chunk in enumerate(new, last_key + 1)
    ]
    insert_rows(write.connection, fixes, rows)
    write.note(fixes_changed=write.revision.number)


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Chunk]:
    return [chunk_of(row) for row in connection.execute(select(fixes).where(*conditions)).all()]


def chunk_of(row: Sequence[Any]) -> Chunk:
    return Chunk._make((*row[:5], Label._make((*row[5:9], Details._make(row[9:-1]))), row[-1]))


def exist(connection: Connection) -> bool:
    return connection.scalar(select(fixes.c.key).limit(1)) is not None


def in_days(wanted: Iterable[tuple[str, Days]], table: Table = fixes) -> ColumnElement[bool]:
    each = (table.c.vessel_id.in_(ids) & table.c.day.between(*days) for days, ids in by_days(wanted).items())
    return or_(false(), *each)


def by_days(wanted: Iterable[tuple[str, Days]]) -> Mapping[Days, list[str]]:
    """Most vessels of a file have the same days, so conditions made from these groups stay short."""
    grouped: dict[Days, list[str]] = {}
    for vessel_id, days in wanted:
        grouped.setdefault(days, []).append(vessel_id)
    return grouped

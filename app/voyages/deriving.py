"""Join new fixes to the stored ones, and derive the voyages around them again.

Voyages are a function of the fixes alone, so neither the order of the files nor a second load changes them.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, func, select

from app.executor import results
from app.store import fixes, loads, tables, trajectories
from app.store.fixes import Chunk, Labelled
from app.store.packing import pack
from app.store.store import Write
from app.store.trajectories import Row
from app.voyages import history
from app.voyages.history import NAMING_DAYS, Span, VesselHistory, days_of
from model.arrays import Ints
from model.progress import Progress
from model.tracks import records
from model.tracks.deletions import Marks, derive_around
from model.tracks.fixes import distinct, most_said, points_of
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import Points, digests
from model.tracks.voyages import Voyage, derive

BATCH_FIXES = 500_000


@dataclass
class Changes:
    """What some vessels' fixes do to the store."""

    outcomes: NDArray[np.int8]  # of the new fixes
    trajectory_count: int = 0  # that hold any of them, changed or not
    written: list[Row] = field(default_factory=list)
    removed: dict[str, str | None] = field(default_factory=dict)  # each id, and the one that takes over
    chunks: list[Chunk] = field(default_factory=list)
    replaced_chunks: list[int] = field(default_factory=list)

    def apply(self, write: Write, *, keep_old_ids: bool = True) -> None:
        # A user may have stored a trajectory of their own under a voyage's id. It keeps the id.
        taken = trajectories.existing(
            write.connection, [new.id for new in self.written], ~trajectories.IS_VOYAGE
        )
        ids = {name: f"{name}-ingested" for name in taken}
        successors = {
            old: ids.get(new, new) for old, new in self.removed.items() if new and ids.get(new) != old
        }
        trajectories.redirect(write, successors, keep_old=keep_old_ids)
        trajectories.remove(write, list(self.removed))
        trajectories.put_rows(
            write, [new._replace(id=ids[new.id]) if new.id in ids else new for new in self.written]
        )
        fixes.replace(write, self.replaced_chunks, self.chunks)


class Merged(NamedTuple):
    """New and stored fixes together, each once, by vessel and time."""

    labelled: Labelled
    vessel: Ints
    of_new: Ints  # where each new fix is, or -1 if it repeats another new one


def changes_of(new: Labelled, histories: Mapping[str, VesselHistory], rules: Rules) -> Changes:
    """The new fixes are of one load, later than any stored; `histories` has each of their vessels."""
    changes = Changes(np.empty(0, np.int8))
    merged = _merge(new, histories, changes)
    labelled, vessel = merged.labelled, merged.vessel

    first_s, last_s = np.array([own.window for own in histories.values()]).T
    has_position = np.array([label.kind != "details" for label in labelled.labels], np.bool_)[labelled.label]
    time_s = labelled.fixes["time_s"]
    used = np.flatnonzero(has_position & (time_s >= first_s[vessel]) & (time_s <= last_s[vessel]))
    if len(used) < len(vessel):
        labelled, vessel = labelled.take(used), vessel[used]
    points = points_of(labelled.fixes)
    outcomes = np.full(len(time_s) + 1, RowOutcome.duplicate, np.int8)  # the last is for `of_new`'s -1
    voyages, outcomes[used] = _derive(points, vessel, labelled, rules)
    changes.outcomes = outcomes[merged.of_new]

    is_new = np.zeros(len(outcomes), np.bool_)
    is_new[merged.of_new] = True
    is_new = is_new[used]
    changes.trajectory_count = sum(bool(is_new[voyage.fixes].any()) for voyage in voyages)

    by_vessel, chunks = defaultdict(list), defaultdict(list)
    for voyage in voyages:
        by_vessel[vessel.item(voyage.fixes[0])].append(voyage)
    for chunk in changes.chunks:
        chunks[chunk.label.vessel_id].append(chunk)
    replaced = set(changes.replaced_chunks)
    for number, (vessel_id, own) in enumerate(histories.items()):
        if own.voyages or number in by_vessel:
            said = chunks[vessel_id] + [chunk for chunk in own.chunks if chunk.key not in replaced]
            _update_voyages(vessel_id, own, by_vessel[number], points, said, changes)
    return changes


def derive_again(
    write: Write, changed: Mapping[str, Span], rules: Rules, progress: Progress, *, keep_old_ids: bool = True
) -> int:
    """After stored fixes or the rules have changed. Returns the number of voyages written."""
    nothing_new, written, done = Labelled.of([]), 0, 0
    tasks = (
        (len(batch), partial(changes_of, nothing_new, history.read(write.connection, batch), rules))
        for batch in _batches(write.connection, changed)
    )
    for vessel_count, changes in results(tasks):
        changes.apply(write, keep_old_ids=keep_old_ids)
        written += len(changes.written)
        progress("Deriving voyages", done := done + vessel_count, len(changed))
    return written


def spans_of(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, Span]:
    """For each vessel, the times of its first and last fix in the chunks that meet the conditions."""
    column = tables.fixes.c
    spans = select(column.vessel_id, func.min(column.first_s), func.max(column.last_s)).where(*conditions)
    return {
        name: (first_s, last_s)
        for name, first_s, last_s in connection.execute(spans.group_by(column.vessel_id))
    }


def _batches(connection: Connection, changed: Mapping[str, Span]) -> Iterator[dict[str, Span]]:
    column = tables.fixes.c
    counts = dict(
        connection.execute(
            select(column.vessel_id, func.sum(column.fix_count)).group_by(column.vessel_id)
        ).all()
    )
    batch, size = {}, 0
    for name, span in changed.items():
        batch[name], size = span, size + counts.get(name, 0)
        if size >= BATCH_FIXES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _merge(new: Labelled, histories: Mapping[str, VesselHistory], changes: Changes) -> Merged:
    """Also notes the chunks that change: a stored fix that comes again is now of the new load as well."""
    stored_chunks = [
        chunk
        for own in histories.values()
        for chunk in sorted(own.chunks, key=lambda chunk: chunk.first_s)
        if chunk.last_s >= own.window[0] and chunk.first_s <= own.window[1]
    ]
    stored, numbers = Labelled.of(stored_chunks), {name: number for number, name in enumerate(histories)}
    labels, label = stored.labels + new.labels, np.append(stored.label, len(stored.labels) + new.label)
    vessel = np.array([numbers[own.vessel_id] for own in labels], np.int64)[label]
    both = Labelled(
        records.concatenate([stored.fixes, new.fixes]) if stored_chunks else new.fixes, label, labels
    )
    kept, place = distinct(both.fixes, vessel, digests(repr(own.details) for own in labels)[label])
    merged, of_new = both.take(kept), place[len(stored.fixes) :]

    is_rewritten = np.arange(len(labels)) >= len(stored.labels)
    repeats = of_new[kept[of_new] < len(stored.fixes)]
    touched = np.unique(merged.label[repeats])
    is_rewritten[touched] = True
    rewritten = np.flatnonzero(is_rewritten[merged.label])
    merged.label[repeats] = len(labels) + np.searchsorted(touched, merged.label[repeats])
    for at in touched.tolist():
        numbers_of_loads = loads.numbers_in(labels[at].loads) + loads.numbers_in(new.labels[0].loads)
        labels.append(labels[at]._replace(loads=loads.written(*numbers_of_loads)))
        changes.replaced_chunks.append(stored_chunks[at].key)
    changes.chunks = (merged if len(rewritten) == len(kept) else merged.take(rewritten)).chunks()

    first_new = np.empty(len(kept), np.int64)
    first_new[of_new[::-1]] = np.arange(len(of_new))[::-1]
    return Merged(merged, vessel[kept], np.where(first_new[of_new] == np.arange(len(of_new)), of_new, -1))


def _derive(
    points: Points, vessel: Ints, labelled: Labelled, rules: Rules
) -> tuple[list[Voyage], NDArray[np.int8]]:
    if not len(points):
        return [], np.empty(0, np.int8)
    if not any(label.is_marked for label in labelled.labels):
        return derive(points, vessel, rules)
    marks = [
        (loads.numbers_in(label.loads)[-1], label.deleted_at if label.is_marked else np.nan, label.is_deleted)
        for label in labelled.labels
    ]
    last_load, deleted_at, is_deleted = np.array(marks, np.float64)[labelled.label].T
    return derive_around(points, vessel, Marks(last_load, deleted_at, is_deleted > 0), rules)


def _update_voyages(
    vessel_id: str,
    own: VesselHistory,
    derived: list[Voyage],
    points: Points,
    said: list[Chunk],
    changes: Changes,
) -> None:
    """Out in the window's margins, voyages were derived from part of their history. The stored ones stand."""
    time_s = points["time_s"]
    spans = [(time_s.item(voyage.fixes[0]), time_s.item(voyage.fixes[-1])) for voyage in derived]
    reach = _joined(own.reach, spans + [(old.start_s, old.end_s) for old in own.voyages.values()])
    released = {old.id: old for old in own.voyages_in(reach)}
    adopted: dict[str, Row] = {}
    starts = Counter[str]()
    for voyage, span in zip(derived, spans, strict=True):
        if span[1] >= reach[0] and span[0] <= reach[1]:
            name = f"{vessel_id}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(span[0]))}"
            starts[name] += 1  # two ships with one MMSI may set out in the same second
            name += f"-{starts[name]}" if starts[name] > 1 else ""
            (vessel_name, ship_type), packed = (
                _name_and_type(span, said),
                pack(records.take(points, voyage.fixes)),
            )
            adopted[name] = Row(
                name, vessel_id, vessel_name, ship_type, *span, len(voyage.fixes), *voyage[1:], packed
            )

    changes.written += [new for name, new in adopted.items() if new != released.get(name)]
    for old in (released[name] for name in released.keys() - adopted.keys()):
        shared_s = {
            new.id: min(old.end_s, new.end_s) - max(old.start_s, new.start_s) for new in adopted.values()
        }
        heir = max(shared_s, key=shared_s.__getitem__, default=None)
        changes.removed[old.id] = heir if heir and shared_s[heir] >= 0 else None
    for old in (old for old in own.renamable() if old.id not in released):
        vessel_name, ship_type = _name_and_type((old.start_s, old.end_s), said)
        if (vessel_name, ship_type) != (old.vessel_name, old.ship_type):
            changes.written.append(old._replace(vessel_name=vessel_name, ship_type=ship_type))


def _joined(reach: Span, spans: list[Span]) -> Span:
    """The reach, with every span that overlaps it or overlaps one that does."""
    first_s, last_s = reach
    for start_s, end_s in sorted(spans):
        last_s = max(last_s, end_s) if start_s <= last_s else last_s
    for start_s, end_s in sorted(spans, key=lambda span: -span[1]):
        first_s = min(first_s, start_s) if end_s >= first_s else first_s
    return first_s, last_s


def _name_and_type(span: Span, chunks: Sequence[Chunk]) -> tuple[str | None, str | None]:
    first, last = days_of(span, NAMING_DAYS)
    near = [chunk for chunk in chunks if first <= chunk.day <= last]
    if len(said := {chunk.label.details[:2] for chunk in near}) == 1:
        return said.pop()
    weights = [(own.fix_count, max(own.first_s - span[1], span[0] - own.last_s, 0)) for own in near]
    name, ship_type = (
        most_said((chunk.label.details[at], *weight) for chunk, weight in zip(near, weights, strict=True))
        for at in (0, 1)
    )
    return name, ship_type

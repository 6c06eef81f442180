"""Join new fixes to the stored ones, and derive the voyages, tracks and events around them again.

Those are a function of the fixes alone, so neither the order of the files nor a second load changes them.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Connection, exists, func, select, update

from app.executor import results
from app.store import loads, tables
from app.store.bulk import in_chunks
from app.store.events import note_silences
from app.store.fixes import VESSELS_PER_QUERY, Labelled
from app.store.store import Store, Write
from app.store.tracks import Span
from app.store.trajectories import IS_VOYAGE
from app.store.vessels import Vessel
from app.voyages import history
from app.voyages.history import VesselHistory, days_of
from app.voyages.reconciling import Changes, details_during, update_events, update_vessel, update_voyages
from model.arrays import Ints
from model.progress import Progress, quiet
from model.tracks import events, records, splitting, whereabouts
from model.tracks.cleaning import SHIP_FIXES
from model.tracks.deletions import Marks, derive_around
from model.tracks.events import Event
from model.tracks.fixes import Details, Fixes, points_of
from model.tracks.rules import MAX_SILENCE_S, RowOutcome, Rules
from model.tracks.thresholds import SILENCE_S
from model.tracks.trajectory import Points
from model.tracks.voyages import Derived, derive

K = TypeVar("K")
V = TypeVar("V")

BATCH_FIXES = 500_000


class Merged(NamedTuple):
    """New and stored fixes together, each once, by vessel and time."""

    labelled: Labelled
    vessel: Ints
    of_new: Ints  # where each new fix is, or -1 if it repeats another new one


def changes_of(
    new: Labelled,
    histories: Mapping[str, VesselHistory],
    rules: Rules,
    *,
    keep_voyages: bool = False,
    hold_after_s: float = math.inf,
) -> Changes:
    """The new fixes are of one load. `histories` has each of their vessels."""
    changes = Changes(np.empty(0, np.int8))
    labelled, vessel, of_new = _merge(new, histories, changes)

    first_s, last_s = np.array([own.window for own in histories.values()]).T
    has_position = np.array([label.kind != "details" for label in labelled.labels], np.bool_)[labelled.label]
    time_s = labelled.fixes["time_s"]
    used = np.flatnonzero(has_position & (time_s >= first_s[vessel]) & (time_s <= last_s[vessel]))
    if len(used) < len(vessel):
        labelled, vessel = labelled.take(used), vessel[used]
    points = points_of(labelled.fixes)
    derived = _derive(points, vessel, labelled, rules)
    outcomes = np.full(len(time_s) + 1, RowOutcome.duplicate, np.int8)  # the last is for `of_new`'s -1
    outcomes[used] = derived.outcomes
    changes.outcomes = outcomes[of_new]

    is_new = np.zeros(len(outcomes), np.bool_)
    is_new[of_new] = True
    is_new = is_new[used]
    changes.trajectory_count = sum(bool(is_new[voyage.fixes].any()) for voyage in derived.voyages)

    names, replaced = list(histories), set(changes.replaced_chunks)
    voyages = _grouped((vessel.item(own.fixes[0]) for own in derived.voyages), derived.voyages)
    chunks = _grouped((own.label.vessel_id for own in changes.chunks), changes.chunks)
    happened: Mapping[int, list[Event]] = {}
    heard: Mapping[int, Vessel] = {}
    if len(derived.true):
        of_event, found = events.events(points, vessel, derived.true, derived.leg)
        happened, heard = (
            _grouped(of_event.tolist(), found),
            _last_heard(labelled.fixes, vessel, derived, names),
        )
        changes.tracks = _tracks(labelled.fixes, vessel, derived, histories)
    for number, (name, own) in enumerate(histories.items()):
        said = chunks.get(name, []) + [chunk for chunk in own.chunks if chunk.key not in replaced]
        held_s = own.vessel.held_s if own.vessel and keep_voyages else None
        if not keep_voyages and (own.voyages or number in voyages):
            held_s = update_voyages(name, own, voyages.get(number, []), points, said, hold_after_s, changes)
        update_events(name, own, happened.get(number, []), changes)
        if now := heard.get(number):
            now = Vessel(*now[:4], held_s, now.recent, details_during((now.last_s, now.last_s), said))
        update_vessel(own, now, changes)
        if own.vessel:
            changes.replaced_tracks[name] = days_of(own.affected)
    return changes


def derive_again(
    write: Write,
    changed: Mapping[str, Span],
    rules: Rules,
    progress: Progress,
    *,
    keep_old_ids: bool = True,
    keep_voyages: bool = False,
) -> int:
    """After stored fixes or the rules have changed. Returns the number of voyages written."""
    work, written, done = partial(changes_of, Labelled.of([]), rules=rules, keep_voyages=keep_voyages), 0, 0
    tasks = (
        (len(batch), partial(work, history.read(write.connection, batch)))
        for batch in _batches(write.connection, changed)
    )
    for vessel_count, changes in results(tasks):
        changes.apply(write, keep_old_ids=keep_old_ids)
        written += len(changes.written) + len(changes.stops_s)
        progress("Deriving voyages", done := done + vessel_count, len(changed))
    note_silences(write)
    return written


def derive_after_upgrade(store: Store) -> bool:
    """0.1.0 had no tracks, events or vessels. Its voyages stay as they are. Returns whether it was due."""
    stored, stop = tables.trajectories.c, tables.events.c
    is_due = select(exists().where(tables.fixes.c.kind == "fixes"), ~exists().select_from(tables.vessels))
    with store.reading() as connection:
        if not all(connection.execute(is_due).one()):
            return False
    with store.writing() as write:
        if all(write.connection.execute(is_due).one()):
            rules = loads.rules_of(loads.preset(write.connection), store.settings.max_points)
            derive_again(write, spans_of(write.connection), rules, quiet, keep_voyages=True)
            sets_out = stored.start_s.between(stop.start_s, stop.end_s)
            write.note(fixes_changed=write.revision.number)
            from_rest = exists().where(stop.vessel_id == stored.vessel_id, stop.kind == "stop", sets_out)
            write.connection.execute(update(tables.trajectories).where(IS_VOYAGE).values(from_rest=from_rest))
    return True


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
    sizes = select(column.vessel_id, func.sum(column.fix_count)).group_by(column.vessel_id)
    for names in in_chunks(list(changed), VESSELS_PER_QUERY):
        counts, batch, size = dict(connection.execute(sizes.where(column.vessel_id.in_(names))).all()), {}, 0
        for name in names:
            batch[name], size = changed[name], size + counts.get(name, 0)
            if size >= BATCH_FIXES or name == names[-1]:
                yield batch
                batch, size = {}, 0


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
    kept, place = both.distinct(vessel)
    merged, of_new = both.take(kept), place[len(stored.fixes) :]

    is_rewritten = np.arange(len(labels)) >= len(stored.labels)
    repeats = of_new[kept[of_new] < len(stored.fixes)]
    touched = np.unique(merged.label[repeats])
    is_rewritten[touched] = True
    if stored_chunks:  # a feed adds to its own chunks, so that a vessel's day stays one row
        added = set(new.labels)
        is_rewritten[: len(stored_chunks)] |= [chunk.label in added for chunk in stored_chunks]
    changes.replaced_chunks = [
        own.key for own, is_old in zip(stored_chunks, is_rewritten, strict=False) if is_old
    ]
    rewritten = np.flatnonzero(is_rewritten[merged.label])
    merged.label[repeats] = len(labels) + np.searchsorted(touched, merged.label[repeats])
    for at in touched.tolist():
        numbers_of_loads = loads.numbers_in(labels[at].loads) + loads.numbers_in(new.labels[0].loads)
        labels.append(labels[at]._replace(loads=loads.written(*numbers_of_loads)))
    changes.chunks = (merged if len(rewritten) == len(kept) else merged.take(rewritten)).chunks()

    first_new = np.empty(len(kept), np.int64)
    first_new[of_new[::-1]] = np.arange(len(of_new))[::-1]
    return Merged(merged, vessel[kept], np.where(first_new[of_new] == np.arange(len(of_new)), of_new, -1))


def _derive(points: Points, vessel: Ints, labelled: Labelled, rules: Rules) -> Derived:
    if not len(points) or not any(label.is_marked for label in labelled.labels):
        return derive(points, vessel, rules)
    marks = [
        (loads.numbers_in(label.loads)[-1], label.deleted_at if label.is_marked else np.nan, label.is_deleted)
        for label in labelled.labels
    ]
    last_load, deleted_at, is_deleted = np.array(marks, np.float64)[labelled.label].T
    return derive_around(points, vessel, Marks(last_load, deleted_at, is_deleted > 0), rules)


def _tracks(
    fixes: Fixes, vessel: Ints, derived: Derived, histories: Mapping[str, VesselHistory]
) -> list[tuple[Any, ...]]:
    days = whereabouts.by_day(fixes, vessel, derived.true, whereabouts.states_of(derived.leg))
    affected = [(name, *days_of(own.affected)) for name, own in histories.items()]
    rows = zip(
        days.vessel.tolist(), days.day.tolist(), days.extents.tolist(), days.runs, days.guests, strict=True
    )
    return [
        (affected[number][0], day, *extents, runs, guests)
        for number, day, extents, runs, guests in rows
        if affected[number][1] <= day <= affected[number][2]
    ]


def _last_heard(fixes: Fixes, vessel: Ints, derived: Derived, names: list[str]) -> dict[int, Vessel]:
    """By number, and without their details."""
    true, time_s = derived.true, fixes["time_s"][derived.true]
    first, last = whereabouts.latest(time_s, vessel[true], derived.leg)
    numbers = vessel[true[last]]
    first_s = np.minimum.reduceat(time_s, np.searchsorted(vessel[true], numbers))
    is_resting = derived.leg[last - 1] == splitting.RESTING  # and so, if it is heard there again, all along
    silent_s = time_s[last] + np.where(is_resting, MAX_SILENCE_S, SILENCE_S)
    count = np.minimum(last + 1 - first, SHIP_FIXES)
    recent = whereabouts.pieces(
        records.take(fixes, true[whereabouts.ranges(last + 1 - count, count)]), np.cumsum(count) - count
    )
    rows = zip(
        numbers.tolist(), first_s.tolist(), time_s[last].tolist(), silent_s.tolist(), recent, strict=True
    )
    return {
        number: Vessel._make((names[number], *times_s, None, own, Details()))
        for number, *times_s, own in rows
    }


def _grouped(keys: Iterable[K], values: Iterable[V]) -> dict[K, list[V]]:
    groups: dict[K, list[V]] = {}
    for key, value in zip(keys, values, strict=True):
        groups.setdefault(key, []).append(value)
    return groups

"""Delete a trajectory, erase a vessel or the past, and undo a load."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, distinct, func, select, update

from app.store import events, fixes, loads, parts, tables, trajectories
from app.store.bulk import in_chunks
from app.store.fixes import Labelled
from app.store.parts import Part
from app.store.store import Write
from app.store.tracks import Span
from app.store.trajectories import IS_VOYAGE
from app.voyages.deriving import derive_again, spans_of
from app.voyages.given import GivenChanges
from app.voyages.history import days_of
from model.errors import UnknownIdError, UserError
from model.progress import Progress, quiet
from model.tracks.deletions import on_track
from model.tracks.rules import HORIZON_S, Rules
from model.tracks.trajectory import Trajectory

FIX, PART, STORED = tables.fixes.c, tables.parts.c, tables.trajectories.c


def release(write: Write, ids: Sequence[str], max_points: int, *, by_load: int | None = None) -> None:
    """Before trajectories are deleted or replaced: see that no answer or later load brings them back."""
    parts.replace(write, [] if by_load else ids)
    changed: dict[str, Span] = {}
    for voyage in trajectories.existing(write.connection, ids, IS_VOYAGE).values():
        _mark_deleted(write, voyage, by_load or write.revision.last_load + 0.5)
        times_s = [*changed.get(voyage.vessel_id or "", ()), *voyage.points["time_s"][[0, -1]].tolist()]
        changed[voyage.vessel_id or ""] = min(times_s), max(times_s)
    if changed:
        loads.close_feeds(write)
        rules = loads.rules_of(loads.preset(write.connection), max_points)
        derive_again(write, changed, rules, quiet, keep_voyages=True)


def _mark_deleted(write: Write, voyage: Trajectory, deleted_at: float) -> None:
    """Mark its fixes, and those of the stops between it and the voyages either side."""
    start_s, end_s = voyage.points["time_s"][[0, -1]].tolist()
    others = (STORED.vessel_id == voyage.vessel_id, IS_VOYAGE)
    before_s = write.connection.scalar(select(func.max(STORED.end_s)).where(*others, STORED.end_s < start_s))
    after_s = write.connection.scalar(
        select(func.min(STORED.start_s)).where(*others, STORED.start_s > end_s, STORED.end_s > end_s)
    )
    before_s = max(-math.inf if before_s is None else before_s, start_s - HORIZON_S)
    after_s = min(math.inf if after_s is None else after_s, end_s + HORIZON_S)
    in_days = fixes.in_days([(voyage.vessel_id or "", days_of((before_s, after_s)))])
    chunks = fixes.where(
        write.connection, in_days, FIX.kind != "details", FIX.last_s > before_s, FIX.first_s < after_s
    )
    stored = Labelled.of(chunks)
    time_s = stored.fixes["time_s"]
    is_beside = ((time_s > before_s) & (time_s < start_s)) | ((time_s > end_s) & (time_s < after_s))
    labels = [
        *stored.labels,
        *(
            own._replace(kind="deleted" if own.is_deleted else "fixes", deleted_at=deleted_at)
            for own in stored.labels
        ),
        *(own._replace(kind="deleted", deleted_at=deleted_at) for own in stored.labels),
    ]
    label = stored.label + len(chunks) * np.where(on_track(voyage.points, stored.fixes), 2, is_beside)
    marked = Labelled(stored.fixes, label, labels).take(np.argsort(time_s, kind="stable"))
    fixes.replace(write, [chunk.key for chunk in chunks], marked.chunks())


class Amount(NamedTuple):
    """About how much an erasure takes."""

    reports: int
    vessels: int
    trajectories: int | None  # None where only deriving would tell


class Erasure(Protocol):
    def amount(self, connection: Connection) -> Amount: ...

    def erase(self, write: Write, max_points: int, progress: Progress) -> None: ...


@dataclass(frozen=True)
class Vessel:
    vessel_id: str

    def amount(self, connection: Connection) -> Amount:
        count = trajectories.count(connection, STORED.vessel_id == self.vessel_id)
        reports, _ = _reports(connection, FIX.vessel_id == self.vessel_id, PART.vessel_id == self.vessel_id)
        if not reports and not count:
            raise UnknownIdError(f"The store has nothing of the vessel {self.vessel_id!r}.")
        return Amount(reports, 1, count)

    def erase(self, write: Write, max_points: int, progress: Progress) -> None:
        connection, rules = write.connection, loads.rules_of(loads.preset(write.connection), max_points)
        names = {self.vessel_id}
        for table in (FIX, PART, STORED):
            said = select(table.vessel_name).where(table.vessel_id == self.vessel_id).distinct()
            names.update(filter(None, connection.scalars(said)))
        mention = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, names))})(?![^\W_])", re.IGNORECASE)
        for load in loads.every(connection):  # a file is often named after its vessel
            files = [mention.sub("erased", file) for file in load.files]
            connection.execute(
                update(tables.loads).where(tables.loads.c.number == load.number).values(files=files)
            )
        for column in (
            FIX.vessel_id,
            tables.tracks.c.vessel_id,
            tables.events.c.vessel_id,
            tables.vessels.c.id,
        ):
            connection.execute(delete(column.table).where(column == self.vessel_id))
        events.note_silences(write)
        ids = connection.scalars(select(STORED.id).where(STORED.vessel_id == self.vessel_id)).all()
        trajectories.remove(write, ids)
        parts.replace(write, ids)
        replaced = connection.scalars(
            select(PART.id).where(PART.vessel_id == self.vessel_id).distinct()
        ).all()
        _edit_parts(write, replaced, lambda part: None if part.vessel_id == self.vessel_id else part, rules)


@dataclass(frozen=True)
class Before:
    time_s: float

    def amount(self, connection: Connection) -> Amount:
        is_earlier = PART.id.in_(select(STORED.id).where(STORED.start_s < self.time_s))
        found = _reports(connection, FIX.first_s < self.time_s, is_earlier)
        return Amount(*found, trajectories.count(connection, STORED.start_s < self.time_s))

    def erase(self, write: Write, max_points: int, progress: Progress) -> None:
        connection, rules = write.connection, loads.rules_of(loads.preset(write.connection), max_points)
        changed = dict.fromkeys(spans_of(connection, FIX.first_s < self.time_s), (self.time_s, self.time_s))
        connection.execute(delete(tables.fixes).where(FIX.last_s < self.time_s))
        connection.execute(delete(tables.events).where(tables.events.c.end_s < self.time_s))
        for keys in in_chunks(
            connection.scalars(select(FIX.key).where(FIX.first_s < self.time_s)).all(), 500
        ):
            stored = Labelled.of(fixes.where(connection, FIX.key.in_(keys)))
            later = np.flatnonzero(stored.fixes["time_s"] >= self.time_s)
            fixes.replace(write, keys, stored.take(later[np.argsort(stored.fixes["time_s"][later])]).chunks())
        trajectories.remove(
            write, connection.scalars(select(STORED.id).where(STORED.end_s < self.time_s, IS_VOYAGE)).all()
        )
        derive_again(write, changed, rules, progress)

        def cut_short(part: Part) -> Part | None:
            kept = part.fixes[~(part.fixes["time_s"] < self.time_s)]
            return part._replace(fixes=kept) if len(kept) else None

        _edit_parts(write, connection.scalars(select(PART.id).distinct()).all(), cut_short, rules)
        for ids in in_chunks(
            connection.scalars(select(STORED.id).where(STORED.start_s < self.time_s)).all(), 500
        ):
            posted = trajectories.existing(connection, ids).values()
            left = [replace(own, points=own.points[~(own.points["time_s"] < self.time_s)]) for own in posted]
            trajectories.remove(write, [own.id for own in left if not len(own.points)])
            trajectories.put(write, [own for own in left if len(own.points)])


@dataclass(frozen=True)
class Load:
    number: int

    def amount(self, connection: Connection) -> Amount:
        if self.number not in (load.number for load in loads.every(connection)):
            raise UserError(f"There is no load {self.number}. `clais loads` lists the loads.")
        alone = loads.written(self.number)
        return Amount(*_reports(connection, FIX.loads == alone, PART.loads == alone), None)

    def erase(self, write: Write, max_points: int, progress: Progress) -> None:
        connection, alone, old_preset = (
            write.connection,
            loads.written(self.number),
            loads.preset(write.connection),
        )
        connection.execute(delete(tables.loads).where(tables.loads.c.number == self.number))
        is_touched = loads.brought_by(tables.fixes, self.number) | (FIX.deleted_at == self.number)
        preset = loads.preset(connection)
        changed = spans_of(connection, is_touched) if preset == old_preset else spans_of(connection)
        connection.execute(delete(tables.fixes).where(FIX.loads == alone))
        shared = update(tables.fixes).where(loads.brought_by(tables.fixes, self.number))
        connection.execute(shared.values(loads=func.replace(FIX.loads, alone, " ")))
        connection.execute(update(tables.fixes).where(FIX.deleted_at == self.number).values(deleted_at=None))

        def without_it(part: Part) -> Part | None:
            return None if part.loads == alone else part._replace(loads=part.loads.replace(alone, " "))

        rules = loads.rules_of(preset, max_points)
        ids = connection.scalars(
            select(PART.id).where(loads.brought_by(tables.parts, self.number)).distinct()
        ).all()
        _edit_parts(write, ids, without_it, rules)
        derive_again(write, changed, rules, progress, keep_old_ids=False)


def erase(write: Write, erasure: Erasure, max_points: int, progress: Progress) -> None:
    erasure.amount(write.connection)  # refuses a vessel or a load that is not there
    erasure.erase(write, max_points, progress)
    write.note(erased=write.revision.number, fixes_changed=write.revision.number)


def _edit_parts(
    write: Write, ids: Sequence[str], edited: Callable[[Part], Part | None], rules: Rules
) -> None:
    for chunk in in_chunks(ids, 500):
        changes, stored = GivenChanges(np.empty(0, np.int8)), trajectories.existing(write.connection, chunk)
        for name, own in parts.of(write.connection, chunk).items():
            changes.remake(name, list(filter(None, map(edited, own))), stored.get(name), rules)
        changes.apply(write)


def _reports(
    connection: Connection, in_fixes: ColumnElement[bool], in_parts: ColumnElement[bool]
) -> tuple[int, int]:
    """How many reports, and of how many vessels, the rows that meet the conditions hold."""
    rows = (
        select(FIX.fix_count, FIX.vessel_id)
        .where(in_fixes)
        .union_all(select(PART.fix_count, PART.vessel_id).where(in_parts))
        .subquery()
    )
    reports, vessels = connection.execute(
        select(func.sum(rows.c.fix_count), func.count(distinct(rows.c.vessel_id)))
    ).one()
    return int(reports or 0), vessels

"""The ingest job.

The files are read, and the voyages derived, before the write begins, so other writers wait only while rows
are stored. All is stored in one transaction, so a run that fails or is killed leaves the store as it was.
"""

import math
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from app.executor import results
from app.ingest import named, sources
from app.ingest.options import NO_OPTIONS, ReadOptions
from app.ingest.reading import Reading
from app.ingest.rejects import rejects_to
from app.ingest.spool import Rows, Spool, scratch_file
from app.ingest.summary import IngestSummary
from app.store import events, fixes, loads
from app.store.fixes import Label, Labelled
from app.store.store import Store, Write, head
from app.store.tracks import Span
from app.voyages import deriving, forgetting, given, history
from app.voyages.given import GivenChanges
from app.voyages.history import VesselHistory
from app.voyages.reconciling import Changes
from model.errors import UserError
from model.progress import Progress, quiet
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import Trajectory


@dataclass
class Run:
    """One run over some files, with or without a store."""

    max_points: int
    progress: Progress = quiet
    as_is: bool = False
    options: ReadOptions = NO_OPTIONS
    preset: str | None = None  # None takes the store's
    rejects: Path | None = None
    cluster: str | None = None
    hold_after_s: float = math.inf  # voyages that are still under way after this are not stored yet
    summary: IngestSummary = field(default_factory=IngestSummary, init=False)

    def into(self, store: Store, paths: Sequence[Path]) -> None:
        """Store the files as one load."""
        with store.reading() as connection:
            self._rules(connection)  # a wrong preset is refused before the files are read
            earlier = [load.files for load in loads.every(connection)]
        store.settings.home.mkdir(parents=True, exist_ok=True)
        with self._spooled(paths, store.settings.home, earlier) as spool:
            self.store(store, spool, lambda connection: head(connection).last_load + 1, self._record)

    def store(
        self,
        store: Store,
        spool: Spool,
        load_of: Callable[[Connection], int],
        record: Callable[[Write, int], None],
    ) -> None:
        """The one way into the fixes, for files and for feeds."""
        with scratch_file(store.settings.home) as backlog:
            with store.reading() as connection:
                rules, load, count = self._rules(connection), load_of(connection), 0
                seen = head(connection).fixes_changed, load
                for prepared in self._voyages(spool, rules, load, connection):
                    pickle.dump(prepared, backlog, pickle.HIGHEST_PROTOCOL)
                    count += 1
            backlog.seek(0)
            with store.writing() as write:
                rules, load = self._rules(write.connection), load_of(write.connection)
                is_stale = (write.revision.fixes_changed, load) != seen
                ready = (pickle.load(backlog) for _ in range(count))
                for rows, changes in (
                    self._voyages(spool, rules, load, write.connection) if is_stale else ready
                ):
                    self._account(rows, changes)
                    changes.apply(write)
                for rows, own in self._given(spool, rules, load, write.connection):
                    self._account(rows, own)
                    forgetting.release(write, [new.id for new in own.written], self.max_points, by_load=load)
                    own.apply(write)
                events.note_silences(write)
                record(write, load)

    def dry_run(self, paths: Sequence[Path]) -> Iterator[Trajectory]:
        """What an empty store would be given."""
        with self._spooled(paths) as spool:
            for rows, changes in self._voyages(spool, self._rules(None)):
                self._account(rows, changes)
                yield from (row.trajectory() for row in changes.written)
            for rows, own in self._given(spool, self._rules(None)):
                self._account(rows, own)
                yield from own.written
        self.summary.written = 0

    @contextmanager
    def _spooled(
        self, paths: Sequence[Path], folder: Path | None = None, earlier: Sequence[Sequence[str]] = ()
    ) -> Iterator[Spool]:
        """Read the files. The spool goes in `folder`, since the system's temporary one may be in memory."""
        found, self.summary.skipped = sources.find(paths, earlier)
        with scratch_file(folder) as file, rejects_to(self.rejects, found) as self._reject:
            spool, done_bytes, total_bytes = Spool(file), 0, sum(source.size_bytes for source in found)
            for number, source in enumerate(found):
                self.progress("Reading", done_bytes, total_bytes)
                reading = Reading(source, self.options, as_is=self.as_is)
                for batch in reading:
                    rows = Rows(batch.fixes, np.full(len(batch.rows), number), *batch[2:])
                    self.summary.count(batch.outcomes[batch.outcomes != RowOutcome.kept])
                    self._reject(rows, batch.outcomes)
                    spool.add(rows, batch.outcomes)
                    self.progress(
                        "Reading", done_bytes + min(reading.done_bytes, source.size_bytes), total_bytes
                    )
                done_bytes += source.size_bytes
                self.summary.files.append(reading.report)
            self.progress("Reading", total_bytes, total_bytes)
            if not (refusal := None if spool.fix_count else self.summary.refusal()):
                yield spool
        if refusal:  # raised out here, so that the list of rejected rows is kept
            raise UserError(refusal)

    def _voyages(
        self, spool: Spool, rules: Rules, load: int = 1, connection: Connection | None = None
    ) -> Iterator[tuple[Rows | None, Changes]]:
        """What each group of vessels does to the store, or to an empty one."""

        def task(rows: Rows) -> Callable[[], Changes]:
            spans = _spans(rows)
            unknown = {name: VesselHistory(span, history.days_of(span)) for name, span in spans.items()}
            stored = history.read(connection, spans) if connection else unknown
            return partial(
                deriving.changes_of, _labelled(rows, load), stored, rules, hold_after_s=self.hold_after_s
            )

        done = 0
        groups = spool.groups(lambda identity: not self.as_is and identity.trajectory_id is None)
        for rows, changes in results(((rows, task(rows)) for rows in groups), self.cluster):
            changes.outcomes[np.isnan(rows.fixes["lon"])] = RowOutcome.not_a_position
            yield rows if self.rejects else None, changes
            self.progress("Splitting into voyages", done := done + len(rows.fixes), spool.row_count)

    def _given(
        self, spool: Spool, rules: Rules, load: int = 1, connection: Connection | None = None
    ) -> Iterator[tuple[Rows, GivenChanges]]:
        def task(rows: Rows) -> Callable[[], GivenChanges]:
            time_s, ids = rows.fixes["time_s"], list({identity.key for identity in rows.identities})
            span = float(np.fmin.reduce(time_s, initial=1e12)), float(np.fmax.reduce(time_s, initial=-1e12))
            stored = given.read(connection, ids, span) if connection else {}
            own_rules = rules._replace(max_points=self.max_points) if self.as_is else rules
            return partial(named.changes_of, rows, stored, load, own_rules, as_is=self.as_is)

        done = 0
        groups = spool.groups(lambda identity: self.as_is or identity.trajectory_id is not None)
        for rows, changes in results(((rows, task(rows)) for rows in groups), self.cluster):
            yield rows, changes
            self.progress("Storing", done := done + len(rows.fixes), spool.row_count)

    def _account(self, rows: Rows | None, changes: Changes | GivenChanges) -> None:
        is_fix = changes.outcomes != RowOutcome.not_a_position  # the others were counted when they were read
        self.summary.count(changes.outcomes[is_fix])
        self.summary.trajectories += changes.trajectory_count
        self.summary.written += len(changes.written)
        if rows:
            self._reject(rows, changes.outcomes * is_fix)

    def _rules(self, connection: Connection | None) -> Rules:
        stored = loads.preset(connection) if connection else "default"
        if connection and self.preset not in (None, stored) and fixes.exist(connection):
            raise UserError(
                f"This store is split by the preset `{stored}`. Leave out --preset, or first split "
                f"its voyages again with `clais derive --preset {self.preset}`."
            )
        return loads.rules_of(self.preset or stored, self.max_points)

    def _record(self, write: Write, load: int) -> None:
        options = {
            name: value for name, value in asdict(self.options).items() if value != getattr(NO_OPTIONS, name)
        }
        paths = [os.path.abspath(report.file) for report in self.summary.files]  # noqa: PTH100
        files = [path.encode(errors="replace").decode() for path in paths]
        loads.add(
            write,
            files,
            options | ({"as_is": True} if self.as_is else {}),
            self.summary.rows_read,
            self.preset,
        )
        self.summary.load = load


def _spans(rows: Rows) -> dict[str, Span]:
    """The first and the last time of each vessel's rows."""
    first_s, last_s = np.full((2, len(rows.identities)), [[np.inf], [-np.inf]])
    time_s = np.ascontiguousarray(rows.fixes["time_s"])
    np.minimum.at(first_s, rows.identity, time_s)
    np.maximum.at(last_s, rows.identity, time_s)
    spans: dict[str, Span] = {}
    for identity, first, last in zip(rows.identities, first_s.tolist(), last_s.tolist(), strict=True):
        known = spans.get(identity.key, (first, last))
        spans[identity.key] = min(first, known[0]), max(last, known[1])
    return spans


def _labelled(rows: Rows, load: int) -> Labelled:
    only_details, written = np.isnan(rows.fixes["lon"]), loads.written(load)
    labels = [Label(own.key, "fixes", written, None, own.details) for own in rows.identities]
    if not only_details.any():
        return Labelled(rows.fixes, rows.identity, labels)
    labels += [label._replace(kind="details") for label in labels]
    return Labelled(rows.fixes, rows.identity + len(rows.identities) * only_details, labels)

"""The ingest job.

Every file is read before anything is stored, and all is stored in one transaction, so a run that fails or
is killed leaves the store as it was. In between, each partition of the vessels goes through a pure function
of its new fixes and its stored history.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from app.executor import results
from app.ingest import named, resplitting, sources
from app.ingest.changes import Changes
from app.ingest.options import NO_OPTIONS, ReadOptions
from app.ingest.reading import Reading
from app.ingest.rejects import rejects_to
from app.ingest.spool import Partition, Spool, scratch_file
from app.ingest.summary import Summary
from app.store import histories, models, trajectories
from app.store.store import Store
from model.progress import Progress, quiet
from model.tracks.fixes import points_of
from model.tracks.rules import PRESETS, RowOutcome
from model.tracks.trajectory import Trajectory

Task = tuple[Partition, Callable[[], Changes]]


def ingest(
    store: Store,
    paths: Sequence[Path],
    progress: Progress = quiet,
    *,
    as_is: bool = False,
    options: ReadOptions = NO_OPTIONS,
    preset: str = "default",
    rejects: Path | None = None,
) -> Summary:
    """Store the voyages in the files, and make them searchable."""
    run = Run(store.settings.max_points, progress, as_is, options, preset, rejects, store.settings.cluster)
    store.settings.home.mkdir(parents=True, exist_ok=True)
    with run.spooled(paths, store.settings.home) as spool, store.writing() as write:
        for changes in run.changes(spool, write.connection):
            changes.apply(write)
            run.summary.written += len(changes.written)
        has_encoder = models.live_id(write.connection, "encoder") is not None
    if has_encoder:
        from app.search.live import catch_up

        catch_up(store, progress)
    return run.summary


@dataclass
class Run:
    """Reading and splitting, with or without a store."""

    max_points: int
    progress: Progress = quiet
    as_is: bool = False
    options: ReadOptions = NO_OPTIONS
    preset: str = "default"
    rejects: Path | None = None
    cluster: str | None = None
    summary: Summary = field(default_factory=Summary, init=False)

    def dry_run(self, paths: Sequence[Path]) -> Iterator[Trajectory]:
        """What an empty store would be given."""
        with self.spooled(paths) as spool:
            for changes in self.changes(spool):
                yield from changes.written

    @contextmanager
    def spooled(self, paths: Sequence[Path], folder: Path | None = None) -> Iterator[Spool]:
        """Read the files. The spool goes in `folder`, since the system's temporary one may be in memory."""
        found, self.summary.skipped = sources.find(paths)
        with scratch_file(folder) as file, rejects_to(self.rejects, found) as self._reject:
            spool, done_bytes, total_bytes = Spool(file), 0, sum(source.size_bytes for source in found)
            for number, source in enumerate(found):
                self.progress("Reading", done_bytes, total_bytes)
                reading = Reading(source, self.options, as_is=self.as_is)
                for batch in reading:
                    rows = Partition(points_of(batch.fixes), np.full(len(batch.rows), number), *batch[2:])
                    self.summary.count(batch.outcomes[batch.outcomes != RowOutcome.kept])
                    self._reject(rows, batch.outcomes)
                    spool.add(rows, batch.outcomes)
                    self.progress(
                        "Reading", done_bytes + min(reading.done_bytes, source.size_bytes), total_bytes
                    )
                done_bytes += source.size_bytes
                self.summary.files.append(reading.report)
            self.progress("Reading", total_bytes, total_bytes)
            yield spool

    def changes(self, spool: Spool, connection: Connection | None = None) -> Iterator[Changes]:
        """What each partition does to the store, or to an empty one."""
        stage, done = "Storing" if self.as_is else "Splitting into voyages", 0
        self.progress(stage, done, spool.fix_count)
        tasks = (task for partition in spool.partitions() for task in self._tasks(partition, connection))
        for partition, changes in results(tasks, self.cluster):
            is_fix = ~np.isnan(partition.points["lon"])  # the others were counted when they were read
            self.summary.count(changes.outcomes[is_fix])
            self.summary.trajectories += changes.trajectory_count
            self._reject(partition, changes.outcomes * is_fix)
            yield changes
            self.progress(stage, done := done + len(is_fix), spool.fix_count)

    def _tasks(self, partition: Partition, connection: Connection | None) -> Iterator[Task]:
        rules = PRESETS[self.preset]
        rules = rules._replace(max_points=min(rules.max_points, self.max_points))
        is_named = np.array(
            [self.as_is or identity.trajectory_id is not None for identity in partition.identities]
        )
        if is_named.any():
            part = partition.of(is_named)
            ids = list({identity.key for identity in part.identities})
            stored = trajectories.existing(connection, ids) if connection else {}
            if self.as_is:
                yield part, partial(named.as_they_are, part, stored, self.max_points)
            else:
                yield part, partial(named.cleaned, part, stored, rules)
        if not is_named.all():
            part = partition.of(~is_named)
            history = (
                histories.load(connection, resplitting.windows(part)) if connection else histories.History()
            )
            yield part, partial(resplitting.resplit, part, history, rules)

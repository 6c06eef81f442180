"""Follow the store's models of one kind: load each once, and keep its history true to the store."""

import logging
import shutil
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from app.executor import results as in_parallel
from app.registry.kinds import Kind
from app.store import models, results, tables, trajectories
from app.store.cache import Files, Manifest, folder_of, held, locked
from app.store.models import NoModelError
from app.store.store import KEPT_REVISIONS, Revision, Store, Write, has_revision, head
from model.arrays import Columns, Ints, SavedModel
from model.errors import UserError
from model.progress import Progress, quiet

M = TypeVar("M")

HISTORY_KEYS = "history_keys"
MAX_MASKED = 0.25  # of a history's voyages; with more deleted, it is derived again before it is used
RESTS_PER_BUILD, MIN_REST_S = 50, 2.0  # under steady writes, deriving a history takes 2% of the time

log = logging.getLogger("clais")


@dataclass(frozen=True)
class Loaded(Generic[M]):
    id: str
    saved: SavedModel
    model: M
    history_keys: Ints  # of the voyages in its history that are still stored
    derived: Revision  # at which its history was derived
    checked: Revision  # up to which deleted voyages have been taken out of it
    masked: int = 0  # how many those are
    is_warm: bool = False


class LiveModel(Generic[M]):
    def __init__(self, store: Store, kind: Kind[M]) -> None:
        self.store, self.kind = store, kind
        self._folder = folder_of(store, kind.name)
        self._loaded: dict[str, Loaded[M]] = {}
        self._faults: dict[str, str] = {}
        self._live: tuple[Revision | None, str | None] = None, None
        self._loading = threading.Lock()
        self._rested_at = 0.0

    def live_id(self, revision: Revision) -> str | None:
        """The model that is live at this revision or a later one."""
        seen, model_id = self._live
        if seen != revision:
            with self.store.reading() as connection:
                self._live = _, model_id = revision, models.live_ids(connection).get(self.kind.name)
        return model_id

    def get(self, model_id: str | None, revision: Revision, needed_for: str = "This") -> Loaded[M]:
        """The model, shaped by no voyage that was deleted up to the revision."""
        if model_id is None:
            raise NoModelError(
                f"{needed_for} needs a trained {self.kind.name} model, and this store has none"
            )
        loaded = self._loaded.get(model_id)
        if loaded and (loaded.checked == revision or not self.kind.has_history):
            return loaded
        with held(self._loading), self.store.reading() as connection:
            loaded = self._loaded.get(model_id)
            if loaded and has_revision(connection, loaded.checked):
                loaded = self._masked(connection, loaded)
            else:
                loaded = self._open(connection, model_id)
            self._loaded[model_id] = loaded
            return loaded

    def warm(self, model_id: str) -> None:
        loaded = self.get(model_id, self.store.head())
        if not loaded.is_warm:
            with self._noting_faults(model_id):
                self.kind.warm_up(loaded.model)
            with held(self._loading):
                self._loaded[model_id] = replace(self._loaded.get(model_id, loaded), is_warm=True)

    def keep_only(self, model_ids: Collection[str]) -> None:
        """Let go of every other model, and of its history's files."""
        for model_id in self._loaded.keys() - model_ids:
            self._loaded.pop(model_id, None)
        for folder in self._folder.glob("*/"):
            if folder.name not in model_ids:
                shutil.rmtree(folder, ignore_errors=True)

    def refresh_history(self, model_id: str, *, at_once: bool = False) -> None:
        """Derive it again if the store has changed. Meanwhile the one that there is goes on answering."""
        revision = self.store.head()
        loaded = self.get(model_id, revision)
        has_new = self.kind.learns_new_voyages and revision.last_key > loaded.derived.last_key
        is_old = revision.number - loaded.derived.number > KEPT_REVISIONS / 2
        is_due = (has_new or is_old or loaded.masked) and (at_once or time.monotonic() > self._rested_at)
        if self.kind.has_history and (is_due or loaded.derived.number < revision.erased):
            started = time.monotonic()
            with self.store.reading() as connection:
                fresh = self._open(connection, model_id, newer_than=loaded.derived)
            with held(self._loading):
                self._loaded[model_id] = fresh
            self._rested_at = time.monotonic() + max(
                RESTS_PER_BUILD * (time.monotonic() - started), MIN_REST_S
            )

    def add_results(
        self, model_id: str, progress: Progress = quiet, *, after_key: int = 0, batches: int | None = None
    ) -> int:
        """For the trajectories that have none, a batch to a write so that other writers get turns."""
        conditions = tables.trajectories.c.key > after_key, results.lacking(model_id)
        with self.store.reading() as connection:
            done, total = 0, trajectories.count(connection, *conditions)
            if not total:
                return 0
            work = partial(self.kind.results, self.get(model_id, head(connection)).model)
            lacking = islice(trajectories.batches(connection, *conditions), batches)
            cluster = self.store.settings.cluster if total > 1000 and not self.kind.has_history else None
            for keys, values in in_parallel(((list(own), partial(work, own)) for own in lacking), cluster):
                with self.store.writing() as write:
                    results.put(write, model_id, keys, values)
                progress(self.kind.results_stage or "", done := done + len(keys), total)
        return done

    def add_last_results(self, write: Write, model_id: str) -> None:
        """Within the write that puts the model live, for what has arrived since `add_results`."""
        for arrived in trajectories.batches(write.connection, results.lacking(model_id)):
            model = self.get(model_id, head(write.connection)).model
            results.put(write, model_id, arrived, self.kind.results(model, arrived))

    def _open(self, connection: Connection, model_id: str, newer_than: Revision | None = None) -> Loaded[M]:
        with self._noting_faults(model_id):
            saved, revision = models.load(connection, model_id, self.kind.format), head(connection)
            if not self.kind.has_history:
                return Loaded(
                    model_id, saved, self.kind.open(saved, {}), np.empty(0, np.int64), revision, revision
                )
            history, derived = self._history(connection, model_id, saved, newer_than)
            keys = history.pop(HISTORY_KEYS)
            return self._masked(
                connection, Loaded(model_id, saved, self.kind.open(saved, history), keys, derived, derived)
            )

    def _history(
        self, connection: Connection, model_id: str, saved: SavedModel, newer_than: Revision | None
    ) -> tuple[Columns, Revision]:
        """From the files that every process on the machine shares, first written if need be."""
        root, revision = self._folder / model_id, head(connection)
        with locked(root):
            files = Files.open(root)
            derived = files.manifest.revision
            is_true = files.manifest.columns and derived.number >= revision.erased and derived != newer_than
            if is_true and has_revision(connection, derived):
                keys = files.read(HISTORY_KEYS)
                removed = trajectories.removed_keys(connection, after_revision=derived.number)
                if np.isin(keys, removed).sum() <= MAX_MASKED * len(keys):
                    return files.columns(), derived
            trajectories.check_count(connection)
            files, voyages = (
                Files(root, Manifest(revision=revision)),
                self.kind.history_voyages(connection, saved),
            )
            for name, values in self.kind.history(saved, voyages).items():
                files.append(name, values)
            files.append(HISTORY_KEYS, np.fromiter(voyages, np.int64))
            files.commit()
            return files.columns(), revision

    def _masked(self, connection: Connection, loaded: Loaded[M]) -> Loaded[M]:
        removed = trajectories.removed_keys(connection, after_revision=loaded.checked.number)
        is_removed = np.isin(loaded.history_keys, removed)
        if is_removed.any():
            model = self.kind.without(loaded.model, loaded.history_keys[is_removed])
            masked = loaded.masked + int(is_removed.sum())
            loaded = replace(
                loaded, model=model, history_keys=loaded.history_keys[~is_removed], masked=masked
            )
        return replace(loaded, checked=head(connection))

    @contextmanager
    def _noting_faults(self, model_id: str) -> Iterator[None]:
        """A model that is itself at fault is tried once. The rest of the service does without it."""
        if model_id not in self._faults:
            try:
                yield
                return
            except (SQLAlchemyError, OSError, UserError):
                raise
            except Exception as error:
                log.exception("a model cannot be loaded", extra={"model": model_id})
                self._faults[model_id] = type(error).__name__
                self._loaded.pop(model_id, None)
        raise NoModelError(f"The model {model_id} cannot be loaded ({self._faults[model_id]})")

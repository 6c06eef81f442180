"""What is derived from the store and held by a process, and the work that a write leaves to be done on it."""

import contextvars
from contextlib import suppress
from typing import Any

from app.registry.following import LiveModel
from app.registry.kinds import ARRIVAL, ENCODER, FORECASTER, TRAFFIC
from app.search.snapshots import Snapshots
from app.store import results, tables, trajectories
from app.store.models import KindName, NoModelError
from app.store.store import Revision, Store
from model.progress import Progress, quiet

FEW_VOYAGES = 200  # scored in a fraction of a second, so that their writer does it


class Upkeep:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.encoder, self.forecaster = LiveModel(store, ENCODER), LiveModel(store, FORECASTER)
        self.traffic, self.arrival = LiveModel(store, TRAFFIC), LiveModel(store, ARRIVAL)
        followers: tuple[LiveModel[Any], ...] = self.encoder, self.forecaster, self.traffic, self.arrival
        self.models: dict[KindName, LiveModel[Any]] = {own.kind.name: own for own in followers}
        self.snapshots = Snapshots(store)

    def settle(self, progress: Progress = quiet, *, in_full: bool = False) -> None:
        """A writer's part after its write: embed and index what is new, and then publish it.

        Scoring many voyages is left to a server's worker, unless it is to be done `in_full`.
        """
        contextvars.Context().run(self._settle, progress, in_full)  # no deadline may stop this

    def tidy(self, progress: Progress = quiet) -> None:
        """The slow work that no answer waits for: new indexes, and files without what was deleted."""
        self.snapshots.tidy(progress)
        revision = self.store.head()
        for follower in self.models.values():
            model_id = follower.live_id(revision)
            follower.keep_only([model_id] if model_id else [])
            with suppress(NoModelError):
                if model_id and follower.kind.has_history:
                    follower.refresh_history(model_id, at_once=True)

    def lacking(self, follower: LiveModel[Any], revision: Revision) -> tuple[str, int, int]:
        """The live model, the key up to which every trajectory has its result, and how many have none."""
        if not follower.kind.results_stage or not (model_id := follower.live_id(revision)):
            return "", 0, 0
        after_key = self.snapshots.last_key_with_result(model_id)
        with self.store.reading() as connection:
            is_lacking = tables.trajectories.c.key > after_key, results.lacking(model_id)
            return model_id, after_key, trajectories.count(connection, *is_lacking)

    def _settle(self, progress: Progress, in_full: bool) -> None:
        revision = self.store.head()
        for follower in self.models.values():
            model_id, after_key, count = self.lacking(follower, revision)
            if count and (in_full or follower.kind.results_are_needed or count <= FEW_VOYAGES):
                with suppress(NoModelError):
                    follower.add_results(model_id, progress, after_key=after_key)
        revision = self.store.head()
        if self.snapshots.exist():  # or nobody searches on this machine
            self.snapshots.catch_up(progress)
        self.store.publish(revision)

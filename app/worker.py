"""A server's background work, so that requests find everything done."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from filelock import Timeout

from app.registry.following import LiveModel
from app.registry.kinds import TrainOptions
from app.store import models
from app.store.cache import folder_of, locked
from app.store.models import NoModelError
from app.store.store import Revision
from app.training import train_models, training_lock
from app.upkeep import Upkeep
from model.errors import EmptyStoreError
from model.progress import quiet

POLL_S = 0.25
ABANDONED_S = 15  # an unpublished write that has made no headway for so long has lost its writer
COMING_S = 3600  # a model that was saved this lately, after the live one, is about to go live
RETRY_S = 2

log = logging.getLogger("clais")


class Worker:
    """One thread follows the store. Another does the slow work, which may wait for a turn to write."""

    def __init__(self, upkeep: Upkeep) -> None:
        self.upkeep, self.store = upkeep, upkeep.store
        self._stopping = threading.Event()
        self._head, self._head_since = Revision(), time.monotonic()
        self._done_up_to: Revision | None = None
        self._untrainable: dict[str, int] = {}  # by model, the last key at which there was too little data

    def start(self, warm_up: Callable[[], None]) -> None:
        def first_warm_up() -> None:
            while not self._attempt(warm_up):
                if self._stopping.wait(RETRY_S):
                    return
            threading.Thread(target=self._repeat, args=[self._follow], daemon=True).start()
            self._repeat(self._maintain)

        threading.Thread(target=first_warm_up, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def load_models(self) -> None:
        """Load the live models and those about to be, and train again any that an upgrade has outdated."""
        with self.store.reading() as connection:
            stored = models.every(connection)
        for follower in self.upkeep.models.values():
            own = [model for model in stored if model.kind == follower.kind.name]
            live = [model for model in own if model.live]
            coming = [m for m in own[-1:] if not m.live and m.created_s > time.time() - COMING_S]
            follower.keep_only([model.id for model in live + coming])
            if live and live[0].format < follower.kind.format:
                self._train_again(follower, live[0].id, wait=True)
                live = [model for model in self._listed() if model.kind == follower.kind.name and model.live]
            for model in live + coming:
                with suppress(NoModelError):
                    follower.warm(model.id)

    def _listed(self) -> list[models.Listing]:
        with self.store.reading() as connection:
            return models.every(connection)

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopping.wait(POLL_S if self._attempt(step) else RETRY_S):
            pass

    def _attempt(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except Exception:
            log.exception("background work failed, and will be tried again")
            return False
        return True

    def _follow(self) -> None:
        """While a large write's own writer is embedding it, the snapshot before it goes on answering."""
        revision = self.store.head()
        if revision != self._head:
            self._head, self._head_since = revision, time.monotonic()
        if revision.published == revision.number or not self.upkeep.lacking(self.upkeep.encoder, revision)[2]:
            self.upkeep.snapshots.catch_up()

    def _maintain(self) -> None:
        revision = self.store.head()
        if revision != self._done_up_to:
            self.load_models()
        for follower in self.upkeep.models.values():
            if follower.kind.has_history and (model_id := follower.live_id(revision)):
                with suppress(NoModelError):
                    follower.refresh_history(model_id)
        is_abandoned = revision == self._head and time.monotonic() - self._head_since > ABANDONED_S
        if revision == self._done_up_to or (revision.published < revision.number and not is_abandoned):
            return
        with (
            suppress(Timeout),
            locked(folder_of(self.store, "upkeep"), wait=False),
        ):  # one worker on a machine
            self.upkeep.settle()
            self.upkeep.snapshots.tidy()
            for follower in self.upkeep.models.values():
                with suppress(NoModelError):
                    self._maintain_model(follower, revision)
            self._done_up_to = revision

    def _maintain_model(self, follower: LiveModel[Any], revision: Revision) -> None:
        model_id, after_key, count = self.upkeep.lacking(follower, revision)
        if not model_id:
            return
        loaded = follower.get(model_id, revision)
        if follower.kind.needs_training(loaded.saved, len(loaded.history_keys)):
            self._train_again(follower, model_id, wait=False)
        if count and follower.live_id(self.store.head()) == model_id:
            follower.add_results(
                model_id, after_key=after_key, batches=1
            )  # its write calls for the next round

    def _train_again(self, follower: LiveModel[Any], model_id: str, *, wait: bool) -> None:
        last_key = self.store.head().last_key
        with suppress(Timeout, EmptyStoreError), training_lock(self.store).acquire(blocking=wait):
            if (
                follower.live_id(self.store.head()) == model_id
                and self._untrainable.get(model_id) != last_key
            ):
                self._untrainable[model_id] = last_key
                for trained in train_models(self.upkeep, [follower.kind.name], quiet, TrainOptions()):
                    log.info("trained again", extra={"model": trained.model_id, "note": trained.note})

"""Train models on the store, and put them live."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from filelock import FileLock, Timeout

from app.registry.kinds import KINDS, TrainOptions
from app.store import models, trajectories
from app.store.cache import folder_of
from app.store.models import KindName
from app.store.store import Store
from app.upkeep import Upkeep
from model.errors import EmptyStoreError, TooLittleDataError, UserError
from model.progress import Progress


class Trained(NamedTuple):
    kind: KindName
    model_id: str | None  # None if there was too little data
    note: str  # how good the model is, or why there is none


def train_models(
    upkeep: Upkeep, kinds: Sequence[KindName], progress: Progress, options: TrainOptions
) -> Iterator[Trained]:
    """Put each live in turn. Too little data for one, such as a forecaster without times, stops no other."""
    with upkeep.store.reading() as connection:
        if not trajectories.count(connection):
            raise EmptyStoreError
    for name in kinds:
        try:
            saved = KINDS[name].train(upkeep.store, options, progress)
        except TooLittleDataError as error:
            yield Trained(name, None, str(error))
            continue
        with upkeep.store.writing() as write:
            model_id = models.save(write, name, KINDS[name].format, saved)
        put_live(upkeep, name, model_id, progress)
        yield Trained(name, model_id, saved.config.get("quality", ""))


def put_live(upkeep: Upkeep, name: KindName, model_id: str, progress: Progress) -> None:
    """The old model answers until the one write in which every trajectory has a result from this one."""
    follower = upkeep.models[name]
    follower.get(
        model_id, upkeep.store.head()
    )  # derives its history, so that no server on this machine has to
    if follower.kind.results_stage:
        follower.add_results(model_id, progress)
    with upkeep.store.writing() as write:
        if follower.kind.results_stage:
            follower.add_last_results(write, model_id)
            write.snapshot_points = math.inf
        models.go_live(write, name, model_id)
    upkeep.snapshots.catch_up(progress)
    upkeep.store.publish(write.revision)


def roll_back(upkeep: Upkeep, to: str, progress: Progress) -> str:
    """`to` is a model's id, or a kind: then it is the model before the live one. Returns the id."""
    with upkeep.store.reading() as connection:
        stored = models.every(connection)
    of_kind = pairwise(model for model in stored if model.kind == to)
    chosen = [model for model in stored if model.id == to] or [
        before for before, after in of_kind if after.live
    ]
    if not chosen:
        raise UserError(f"There is no earlier model for {to!r}. `clais models` lists the models.")
    put_live(upkeep, chosen[0].kind, chosen[0].id, progress)
    return chosen[0].id


def training_lock(store: Store) -> FileLock:
    """Held while this machine trains on the store."""
    folder = folder_of(store, "training")
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "lock")


def is_training(store: Store) -> bool:
    try:
        with training_lock(store).acquire(blocking=False):
            return False
    except Timeout:
        return True

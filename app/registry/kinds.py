"""The kinds of model: how each is trained and opened, what it searches, and what it makes of each voyage.

A saved model holds weights alone. The voyages that it searches are its *history*, a cache derived from the
store, so that what is erased from the store is gone from every model. Each method imports what it needs, so
that a command waits for torch only if it uses it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from sqlalchemy import Connection

from app.store import trajectories
from app.store.models import KindName
from app.store.store import Store
from model.arrays import Columns, Floats32, Ints, SavedModel
from model.encoder.config import PRESETS, EncoderConfig
from model.progress import Progress
from model.tracks.trajectory import Points, Trajectory, make_points

if TYPE_CHECKING:
    from model.arrival.arrivals import Arrivals
    from model.encoder.encoder import Encoder
    from model.forecast.forecaster import Forecaster
    from model.traffic.traffic import Traffic

M = TypeVar("M")
Voyages = Mapping[int, Trajectory]  # by key


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    encoder: EncoderConfig = PRESETS["default"]
    effort: float = 1.0
    seed: int = 0


class Kind(ABC, Generic[M]):
    name: KindName
    format: int  # a migration converts models to it; one that is left in another is trained again
    has_history = False
    learns_new_voyages = False  # whether its history takes in what was stored after training
    results_stage: str | None = None  # if it makes something of each voyage, what that work is called
    results_are_needed = False  # by searches, so that a write does not return without them

    @abstractmethod
    def train(self, store: Store, options: TrainOptions, progress: Progress) -> SavedModel: ...

    @abstractmethod
    def open(self, saved: SavedModel, history: Columns) -> M: ...

    @abstractmethod
    def warm_up(self, model: M) -> None:
        """Run the model once, so that no request waits for an import or a compiler."""

    def history_voyages(self, connection: Connection, saved: SavedModel) -> Voyages:
        raise NotImplementedError

    def history(self, saved: SavedModel, voyages: Voyages) -> Columns:
        raise NotImplementedError

    def without(self, model: M, keys: Ints) -> M:
        """The model with these voyages taken out of its history."""
        raise NotImplementedError

    def results(self, model: M, voyages: Voyages) -> Floats32:
        """(voyages, numbers)"""
        raise NotImplementedError

    def needs_training(self, saved: SavedModel, history_size: int) -> bool:
        return False


@dataclass
class LazyEncoder:
    """Builds its network when first asked to embed, and travels to a cluster's workers without it."""

    saved: SavedModel

    def embed(self, tracks: Sequence[Points]) -> Floats32:
        return self._encoder.embed(tracks)

    @cached_property
    def _encoder(self) -> "Encoder":
        from model.encoder.encoder import Encoder

        return Encoder.load(*self.saved)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.saved,)


class EncoderKind(Kind[LazyEncoder]):
    name, format = "encoder", 2
    results_stage, results_are_needed = "Embedding", True
    MAX_TRACKS, MAX_POINTS = 20_000, 10_000_000  # read for training, which bounds its memory

    def train(self, store: Store, options: TrainOptions, progress: Progress) -> SavedModel:
        from model.encoder.training import train

        with store.reading() as connection:
            sample = trajectories.sample(
                connection, most=self.MAX_TRACKS, most_points=self.MAX_POINTS, seed=options.seed
            )
        tracks = [trajectory.points for trajectory in sample.values()]
        return SavedModel(
            *train(tracks, options.encoder.scaled(options.effort), options.seed, progress).dump()
        )

    def open(self, saved: SavedModel, history: Columns) -> LazyEncoder:
        return LazyEncoder(saved)

    def warm_up(self, model: LazyEncoder) -> None:
        model.embed([make_points([0, 0.01, 0.02], 1)])

    def results(self, model: LazyEncoder, voyages: Voyages) -> Floats32:
        return model.embed([voyage.points for voyage in voyages.values()])


class ForecasterKind(Kind["Forecaster"]):
    name, format = "forecaster", 2
    has_history = learns_new_voyages = True

    def train(self, store: Store, options: TrainOptions, progress: Progress) -> SavedModel:
        from app.registry.voyages import recent_voyages
        from model.forecast.training import train

        with store.reading() as connection:
            voyages = list(recent_voyages(connection).values())
        return train(voyages, seed=options.seed, effort=options.effort, progress=progress)

    def open(self, saved: SavedModel | None, history: Columns | None) -> "Forecaster":
        from app.registry.coast import load_coast
        from model.forecast.forecaster import Forecaster

        return Forecaster(saved, history, load_coast)

    def warm_up(self, model: "Forecaster") -> None:
        model.warm_up()

    def history_voyages(self, connection: Connection, saved: SavedModel) -> Voyages:
        from app.registry.voyages import recent_voyages

        return recent_voyages(connection)

    def history(self, saved: SavedModel, voyages: Voyages) -> Columns:
        from model.forecast.forecaster import history_of

        return history_of(voyages)

    def without(self, model: "Forecaster", keys: Ints) -> "Forecaster":
        return model.without(keys)


class TrafficKind(Kind["Traffic"]):
    name, format = "traffic", 2
    has_history, results_stage = True, "Scoring voyages"
    MIN_LEFT = 0.75  # of the voyages that it learned from; with fewer, ordinary voyages begin to look lonely

    def train(self, store: Store, options: TrainOptions, progress: Progress) -> SavedModel:
        from model.traffic.traffic import MAX_POINTS, MAX_VOYAGES, train

        with store.reading() as connection:
            sample = trajectories.sample(
                connection, most=MAX_VOYAGES, most_points=MAX_POINTS, seed=options.seed
            )
        return train(sample, seed=options.seed, progress=progress)

    def open(self, saved: SavedModel, history: Columns) -> "Traffic":
        from model.traffic.traffic import Traffic

        return Traffic(saved, history)

    def warm_up(self, model: "Traffic") -> None:
        model.warm_up()

    def history_voyages(self, connection: Connection, saved: SavedModel) -> Voyages:
        return dict(trajectories.by_keys(connection, saved.tensors["keys"].tolist()))

    def history(self, saved: SavedModel, voyages: Voyages) -> Columns:
        from model.traffic.traffic import history_of

        return history_of(saved, voyages)

    def without(self, model: "Traffic", keys: Ints) -> "Traffic":
        return model.without(keys)

    def results(self, model: "Traffic", voyages: Voyages) -> Floats32:
        """Each voyage's route and its score."""
        own = list(voyages.values())
        scores = [result.score for result in model.score(own, list(voyages), explain=False)]
        return np.column_stack([model.routes_of(own), scores]).astype(np.float32)

    def needs_training(self, saved: SavedModel, history_size: int) -> bool:
        return history_size < self.MIN_LEFT * len(saved.tensors["keys"])


class ArrivalKind(Kind["Arrivals"]):
    name, format = "arrival", 1
    has_history = learns_new_voyages = True

    def train(self, store: Store, options: TrainOptions, progress: Progress) -> SavedModel:
        from app.registry.voyages import reported_voyages
        from model.arrival.training import train

        with store.reading() as connection:
            voyages = reported_voyages(connection)
        return train(voyages, seed=options.seed, effort=options.effort, progress=progress)

    def open(self, saved: SavedModel, history: Columns) -> "Arrivals":
        from app.registry.coast import load_coast
        from model.arrival.arrivals import Arrivals

        return Arrivals(saved, history, load_coast)

    def warm_up(self, model: "Arrivals") -> None:
        model.warm_up()

    def history_voyages(self, connection: Connection, saved: SavedModel) -> Voyages:
        from app.registry.voyages import reported_voyages

        return reported_voyages(connection)

    def history(self, saved: SavedModel, voyages: Voyages) -> Columns:
        from model.arrival.history import history_of

        return history_of(voyages)

    def without(self, model: "Arrivals", keys: Ints) -> "Arrivals":
        return model.without(keys)


ENCODER, FORECASTER, TRAFFIC, ARRIVAL = EncoderKind(), ForecasterKind(), TrafficKind(), ArrivalKind()
KINDS: dict[KindName, Kind[Any]] = {kind.name: kind for kind in (ENCODER, FORECASTER, TRAFFIC, ARRIVAL)}

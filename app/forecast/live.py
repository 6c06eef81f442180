"""Follow the store's live forecaster."""

import threading
from collections.abc import Sequence

import numpy as np
from sqlalchemy import select

from app.forecast.answers import Prediction, prediction_of
from app.forecast.voyages import recent_voyages
from app.store import models, tables
from app.store.store import Revision, Store, head
from migrations.forecaster_0003 import convert
from model.arrays import SavedModel
from model.deadline import Deadline
from model.forecast.forecaster import Forecaster, history_of
from model.forecast.methods import Method
from model.tracks.trajectory import Trajectory


class LiveForecaster:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._revision = Revision()
        self._model_id: str | None = None
        self._forecaster = Forecaster()
        self._ids: dict[int, str] = {}
        self._following = threading.Lock()

    def predict(
        self,
        tracks: Sequence[Trajectory],
        horizons_min: Sequence[float],
        method: Method | None = None,
        deadline: Deadline | None = None,
    ) -> list[Prediction]:
        forecaster, ids = self._current()
        if method and method not in forecaster.methods:
            raise models.NoModelError("forecaster", f"The method `{method}`")
        return [
            prediction_of(forecast, track.vessel_id, horizons_min, [ids[key] for key in forecast.voyage_keys])
            for track, forecast in zip(
                tracks, forecaster.predict(tracks, horizons_min, method, deadline), strict=True
            )
        ]

    def warm_up(self) -> None:
        self._current()[0].warm_up()

    def _current(self) -> tuple[Forecaster, dict[int, str]]:
        with self._following, self.store.reading() as connection:
            if self._revision != (revision := head(connection)):
                model_id, stored = models.live_id(connection, "forecaster"), tables.trajectories.c
                ids = dict(connection.execute(select(stored.key, stored.id)).all()) if model_id else {}
                if model_id and model_id != self._model_id:
                    config, tensors = models.load(connection, model_id)
                    saved = (
                        SavedModel(*convert(config, tensors))
                        if "layout" in config
                        else SavedModel(config, tensors)
                    )
                    keys = {name: key for key, name in ids.items()}
                    self._forecaster = Forecaster(
                        saved, history_of({keys[own.id]: own for own in recent_voyages(connection)})
                    )
                self._forecaster = self._forecaster.without(
                    np.fromiter(self._ids.keys() - ids.keys(), np.int64)
                )
                self._revision, self._model_id, self._ids = revision, model_id, ids
            return self._forecaster, self._ids

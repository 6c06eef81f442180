"""Forecasts by the store's live model, or by an untrained one until there is one."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from app.forecast.answers import Prediction, prediction_of
from app.registry.kinds import FORECASTER
from app.store import trajectories
from app.store.models import NoModelError
from app.upkeep import Upkeep
from model.forecast.methods import Method
from model.tracks.trajectory import Trajectory

if TYPE_CHECKING:
    from model.forecast.forecaster import Forecaster


class Forecasts:
    def __init__(self, upkeep: Upkeep) -> None:
        self.upkeep, self.store = upkeep, upkeep.store

    def predict(
        self, tracks: Sequence[Trajectory], horizons_min: ArrayLike, method: Method | None = None
    ) -> list[Prediction]:
        """`horizons_min` is one row for all the tracks, or a row for each."""
        follower, revision = self.upkeep.forecaster, self.store.head()
        try:
            forecaster = follower.get(follower.live_id(revision), revision, f"The method `{method}`").model
        except NoModelError:
            if method not in (None, *self._untrained.methods):
                raise
            forecaster = self._untrained
        forecasts = forecaster.predict(tracks, horizons_min, method)
        ids: dict[int, str] = {}
        if keys := {key for forecast in forecasts for key in forecast.voyage_keys}:
            with self.store.engine.connect() as connection:
                ids = trajectories.ids_by_key(connection, list(keys))
        return [
            prediction_of(own, track.vessel_id, [ids[key] for key in own.voyage_keys if key in ids])
            for track, own in zip(tracks, forecasts, strict=True)
        ]

    def warm_up(self) -> None:
        self._untrained.warm_up()

    @cached_property
    def _untrained(self) -> "Forecaster":
        return FORECASTER.open(None, None)

"""Follow the store's live forecaster."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from app.store import models, tables, trajectories
from app.store.bulk import in_chunks
from app.store.store import Revision, Store, head
from model.deadline import Deadline
from model.forecast.forecaster import Forecaster
from model.forecast.methods import Forecast, Method
from model.tracks.trajectory import Trajectory, make_points

FRESH_S = 0.1  # asking the database at every request would cost a tenth of a forecast


class Loaded(NamedTuple):
    revision: Revision | None = None
    model_id: str | None = None
    forecaster: Forecaster = Forecaster()
    deleted: frozenset[str] = frozenset()  # of the voyages that it was trained on


class LiveForecaster:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._loaded = Loaded()
        self._checked_s = -FRESH_S
        self._following = threading.Lock()

    def current(self) -> Loaded:
        """At most FRESH_S behind the store. While one thread loads a new model, the others use the old."""
        now_s = time.monotonic()
        if now_s - self._checked_s >= FRESH_S and self._following.acquire(self._loaded.model_id is None):
            try:
                if self._loaded.revision != self.store.head():
                    with self.store.reading() as connection:
                        self._loaded = _follow(connection, self._loaded)
                self._checked_s = now_s
            finally:
                self._following.release()
        return self._loaded

    def predict(
        self,
        tracks: Sequence[Trajectory],
        horizons_min: Sequence[float],
        method: Method | None = None,
        deadline: Deadline | None = None,
    ) -> list[Forecast]:
        _, _, forecaster, deleted = self.current()
        if method and method not in forecaster.factors:
            raise models.NoModelError("forecaster", f"The method `{method}`")
        forecasts = forecaster.predict(tracks, horizons_min, method, deadline)
        for forecast in forecasts if deleted else ():
            forecast.voyage_ids[:] = [name for name in forecast.voyage_ids if name not in deleted]
        return forecasts

    def warm_up(self) -> None:
        """Load the model and run each method once, so that no request waits for a compiler."""
        forecaster = self.current().forecaster
        for method in forecaster.factors:
            forecaster.predict([Trajectory(make_points([0, 0.01], 1, [0, 120]))], [10.0], method)


def _follow(connection: Connection, loaded: Loaded) -> Loaded:
    revision, model_id = head(connection), models.live_id(connection, "forecaster")
    if model_id is None:
        return Loaded(revision)
    if model_id != loaded.model_id:
        from model.forecast.saving import restore  # imports torch

        loaded = Loaded(model_id=model_id, forecaster=restore(*models.load(connection, model_id)))
    if not loaded.revision or trajectories.removed_keys(connection, after_revision=loaded.revision.number):
        loaded = loaded._replace(deleted=_unknown(connection, loaded.forecaster.voyage_ids))
    return loaded._replace(revision=revision)


def _unknown(connection: Connection, ids: Sequence[str]) -> frozenset[str]:
    """Those that name no stored trajectory, not even one that has since grown."""
    stored, aliases = tables.trajectories.c, tables.aliases.c
    unknown = set(ids)
    for chunk in in_chunks(ids):
        unknown.difference_update(connection.scalars(select(stored.id).where(stored.id.in_(chunk))))
    for chunk in in_chunks(sorted(unknown)):
        grown = select(aliases.old_id).where(aliases.old_id.in_(chunk), aliases.id == stored.id)
        unknown.difference_update(connection.scalars(grown))
    return frozenset(unknown)

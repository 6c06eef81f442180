"""Follow the store's live forecaster."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from app.store import models, tables, trajectories
from app.store.bulk import in_chunks
from app.store.store import Revision, Store, has_revision, head
from model.deadline import Deadline
from model.forecast.forecaster import Forecaster
from model.forecast.methods import Forecast, Method
from model.tracks.trajectory import Trajectory, make_points


class Loaded(NamedTuple):
    revision: Revision = Revision()
    model_id: str | None = None
    forecaster: Forecaster = Forecaster()
    deleted: frozenset[str] = frozenset()  # of the voyages that it was trained on


class LiveForecaster:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._loaded = Loaded()
        self._ids_by_key = defaultdict[int, list[str]](list)  # of the voyages that are not deleted
        self._following = threading.Lock()

    def current(self) -> Loaded:
        """With every write that had returned, in any process, before this call."""
        if self._loaded.revision != self.store.head():
            with self._following, self.store.reading() as connection:
                self._loaded = self._follow(connection, self._loaded)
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

    def _follow(self, connection: Connection, loaded: Loaded) -> Loaded:
        revision, model_id = head(connection), models.live_id(connection, "forecaster")
        if model_id is None:
            return Loaded(revision)
        if model_id == loaded.model_id and has_revision(connection, loaded.revision):
            removed = trajectories.removed_keys(connection, after_revision=loaded.revision.number)
            doubted = {name for key in removed for name in self._ids_by_key.get(key, ())}
        else:
            from model.forecast.saving import restore  # imports torch

            loaded = Loaded(model_id=model_id, forecaster=restore(*models.load(connection, model_id)))
            doubted, self._ids_by_key = set(loaded.forecaster.voyage_ids), defaultdict(list)
        keys = _keys_of(connection, list(doubted))
        for name, key in keys.items():
            self._ids_by_key[key].append(name)
        return loaded._replace(revision=revision, deleted=loaded.deleted | (doubted - keys.keys()))


def _keys_of(connection: Connection, ids: Sequence[str]) -> dict[str, int]:
    """Of those that name a stored trajectory, or one that has since grown."""
    stored, aliases, keys = tables.trajectories.c, tables.aliases.c, dict[str, int]()
    for chunk in in_chunks(ids):
        grown = select(aliases.old_id, stored.key).where(aliases.old_id.in_(chunk), aliases.id == stored.id)
        keys.update(
            connection.execute(select(stored.id, stored.key).where(stored.id.in_(chunk)).union(grown)).all()
        )
    return keys

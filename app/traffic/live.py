"""The live traffic model, kept level with the store."""

import threading
from contextlib import suppress

import numpy as np

from app.search.snapshot import Snapshot
from app.store import models
from app.store.models import NoModelError
from app.store.store import Revision, Store, has_revision
from app.traffic.model import TrafficModel
from model.arrays import Ints, Mask, SavedModel
from model.errors import NotYetError, UserError
from model.traffic.routes import NO_ROUTE

CATCH_UP_SHARE = 1 / 3  # of a request's time limit may go on voyages that were stored since training


class LiveTraffic:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._live: tuple[str, TrafficModel] | None = None
        self._revision = Revision()  # the latest at which that was checked
        self._loading = threading.Lock()
        self.catch_up_s = CATCH_UP_SHARE * store.settings.max_work_s

    def warm_up(self, snapshot: Snapshot) -> None:
        with suppress(NoModelError):
            self.model(snapshot).traffic.warm_up()

    def model(self, snapshot: Snapshot) -> TrafficModel:
        return self._current(snapshot)[1]

    def routes(self, snapshot: Snapshot) -> tuple[list[str], Ints]:
        """The ids of the routes, and for each row the index of its route or NO_ROUTE."""
        model_id, model = self._current(snapshot)
        routes = model.routes.by_row(snapshot, self.catch_up_s)
        if waiting := np.isnan(routes[snapshot.rows]).sum():
            raise NotYetError(
                f"{waiting:,} newly stored voyages are still being put on their routes. Ask again."
            )
        # An id names its model, so that one from before a retraining is refused and not misread.
        ids = [f"{model_id.removeprefix('traffic-')}-{at + 1}" for at in range(model.route_count)]
        return ids, np.nan_to_num(routes, nan=NO_ROUTE).astype(np.int64)

    def on_route(self, snapshot: Snapshot, route_id: str) -> Mask:
        ids, routes = self.routes(snapshot)
        if route_id not in ids:
            raise UserError(
                f"No route has the `route_id` {route_id!r}. Ids change with training; see GET /routes."
            )
        return np.asarray(routes == ids.index(route_id))

    def _current(self, snapshot: Snapshot) -> tuple[str, TrafficModel]:
        with self._loading:
            if snapshot.revision != self._revision:
                self._refresh(snapshot.revision)
            if not self._live:
                raise NoModelError("traffic", "A route or an anomaly score")
            return self._live

    def _refresh(self, revision: Revision) -> None:
        with self.store.reading() as connection:
            model_id = models.live_id(connection, "traffic")
            is_restored = not has_revision(connection, self._revision)  # its keys may then be given out anew
            if not model_id:
                self._live = None
            elif is_restored or not self._live or self._live[0] != model_id:
                self._live = (
                    model_id,
                    TrafficModel(self.store, SavedModel(*models.load(connection, model_id))),
                )
        self._revision = revision

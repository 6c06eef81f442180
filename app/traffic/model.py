"""One traffic model at work on a store: each voyage's route and score."""

from collections.abc import Callable, Sequence

import numpy as np

from app.search.snapshot import Snapshot
from app.store import tables, trajectories
from app.store.bulk import in_chunks
from app.store.store import Store
from app.traffic.ledger import Ledger
from model.arrays import Floats, Ints, SavedModel
from model.tracks.trajectory import Trajectory
from model.traffic.traffic import Traffic, history_of

ROUTES_A_TURN, SCORES_A_TURN = 5_000, 500  # each about half a second, after which the clock is read


def by_key(store: Store, keys: Sequence[int]) -> dict[int, Trajectory]:
    """Those that are stored, in the order given."""
    found: dict[int, Trajectory] = {}
    with store.reading() as connection:
        for chunk in in_chunks(keys, 500):
            found |= trajectories.where(connection, tables.trajectories.c.key.in_(chunk))
    return {key: found[key] for key in keys if key in found}


class TrafficModel:
    def __init__(self, store: Store, saved: SavedModel) -> None:
        self.store, self.route_count = store, saved.config["routes"]
        self.traffic = Traffic(saved, history_of(saved, by_key(store, saved.tensors["keys"].tolist())))
        self.routes = self._ledger(
            lambda own: self.traffic.routes_of([*own.values()]).tolist(), ROUTES_A_TURN
        )
        self.scores = self._ledger(
            lambda own: [result.score for result in self.traffic.score([*own.values()], [*own])],
            SCORES_A_TURN,
        )

    def _ledger(self, values_of: Callable[[dict[int, Trajectory]], list[float]], rows_a_turn: int) -> Ledger:
        def work_out(snapshot: Snapshot, rows: Ints) -> Floats:
            keys = snapshot.keys[rows].tolist()
            voyages = by_key(self.store, keys)
            values = dict(zip(voyages, values_of(voyages), strict=True))
            return np.array([values.get(key, np.nan) for key in keys], float)

        return Ledger(work_out, rows_a_turn, np.empty(0, np.int64), np.empty(0))

"""One traffic model at work on a store: each voyage's route and score."""

from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from app.search.snapshot import Snapshot
from app.store import tables, trajectories
from app.store.models import Tensors
from app.store.store import Store
from app.traffic.ledger import Ledger
from model.arrays import Floats, Ints
from model.tracks.trajectory import Trajectory, digests
from model.traffic.anomaly import Scorer, Verdict
from model.traffic.routes import RouteMap, outlines_of

ROUTES_A_TURN, SCORES_A_TURN = 20_000, 500  # each about half a second, after which the clock is read
SCORED_TOGETHER = 50


class TrafficModel:
    def __init__(
        self, store: Store, route_map: RouteMap, scorer: Scorer, saved: Tensors, threads: int = 1
    ) -> None:
        self.store, self.route_map, self.scorer, self.threads = store, route_map, scorer, threads
        keys, values = np.empty(0, np.int64), np.empty(0)
        self.routes = Ledger(
            self._routes_of, ROUTES_A_TURN, saved.get("route_keys", keys), saved.get("routes", values)
        )
        self.scores = Ledger(
            self._scores_of, SCORES_A_TURN, saved.get("score_keys", keys), saved.get("scores", values)
        )

    def judge(self, voyages: list[Trajectory]) -> list[Verdict]:
        return self.scorer.judge(
            [voyage.points for voyage in voyages], digests(voyage.id for voyage in voyages)
        )

    def dump(self) -> Tensors:
        """With the routes and scores known so far, so that no server works them out again."""
        names = ("route_keys", "routes", "score_keys", "scores")
        known = dict(zip(names, (*self.routes.entries, *self.scores.entries), strict=True))
        return self.route_map.dump() | self.scorer.dump() | known

    @classmethod
    def load(cls, store: Store, tensors: Tensors) -> Self:
        return cls(store, RouteMap.load(tensors), Scorer.load(tensors), tensors)

    def _routes_of(self, snapshot: Snapshot, rows: Ints) -> Floats:
        return self.route_map.routes_of(outlines_of(snapshot.corpus.routes.steps, rows)).astype(np.float64)

    def _scores_of(self, snapshot: Snapshot, rows: Ints) -> Floats:
        """NaN for a voyage that was deleted since the snapshot."""
        keys, scores = snapshot.keys[rows].tolist(), dict[int, float]()
        with self.store.reading() as connection, ThreadPoolExecutor(self.threads) as pool:
            for batch in trajectories.batches(connection, tables.trajectories.c.key.in_(keys)):
                voyages = list(batch.values())
                parts = [voyages[at : at + SCORED_TOGETHER] for at in range(0, len(voyages), SCORED_TOGETHER)]
                found = (verdict.score for part in pool.map(self.judge, parts) for verdict in part)
                scores.update(zip(batch, found, strict=True))
        return np.array([scores.get(key, np.nan) for key in keys])

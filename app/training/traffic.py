"""Learn the usual routes and what is unusual from the store, and put that live."""

import math
import os

import numpy as np

from app.search.live import LiveSnapshot
from app.store import models, trajectories
from app.store.store import Store
from app.traffic.model import TrafficModel
from model.progress import Progress
from model.tracks.trajectory import digests
from model.traffic.anomaly import Scorer
from model.traffic.clustering import find_routes

MAX_VOYAGES, MAX_POINTS = 20_000, 8_000_000  # learnt from, which bounds memory and the model's size


def train_traffic(store: Store, progress: Progress, *, seed: int = 0) -> str:
    snapshot = LiveSnapshot(store).current(progress)
    with store.reading() as connection:
        sample = trajectories.sample(connection, most=MAX_VOYAGES, most_points=MAX_POINTS, seed=seed)
    scorer = Scorer.fit(sample, digests(voyage.id for voyage in sample), progress)
    del sample
    rows = np.sort(np.random.default_rng(seed).permutation(snapshot.rows)[:MAX_VOYAGES])
    vectors = snapshot.embeddings.vectors[rows] if snapshot.embeddings else None
    route_map = find_routes(snapshot.corpus.routes, rows, vectors, progress)
    model = TrafficModel(store, route_map, scorer, {}, threads=os.cpu_count() or 1)
    for ledger, stage in ((model.routes, "Putting voyages on routes"), (model.scores, "Scoring voyages")):
        ledger.by_row(snapshot, math.inf, progress, stage)
    with store.writing() as write:
        model_id = models.save(write, "traffic", {"routes": len(route_map.reaches)}, model.dump())
        models.go_live(write, "traffic", model_id)
    return model_id

"""Learn the usual routes and what is unusual from the store, and put that live."""

import numpy as np
from sqlalchemy import select

from app.store import models, tables
from app.store.store import Store
from app.traffic.model import by_key
from model.progress import Progress
from model.traffic.traffic import MAX_POINTS, MAX_VOYAGES, train

__all__ = ["MAX_POINTS", "MAX_VOYAGES", "train_traffic"]


def train_traffic(store: Store, progress: Progress, *, seed: int = 0) -> str:
    columns = tables.trajectories.c
    with store.reading() as connection:
        rows = connection.execute(select(columns.key, columns.point_count).order_by(columns.key))
        sizes = np.array([tuple(row) for row in rows], np.int64).reshape(-1, 2)
    keys, point_counts = np.random.default_rng(seed).permutation(sizes)[:MAX_VOYAGES].T
    sample = by_key(store, keys[np.cumsum(point_counts) <= MAX_POINTS].tolist())
    saved = train(sample, seed=seed, progress=progress)
    with store.writing() as write:
        model_id = models.save(write, "traffic", *saved)
        models.go_live(write, "traffic", model_id)
    return model_id

"""Train a forecaster on the store and put it live."""

from app.forecast.voyages import recent_voyages
from app.store import models
from app.store.store import Store
from model.forecast.training import train
from model.progress import Progress


def train_forecaster(store: Store, progress: Progress, *, seed: int = 0, effort: float = 1.0) -> str:
    with store.reading() as connection:
        voyages = recent_voyages(connection)
    config, tensors = train(voyages, seed=seed, effort=effort, progress=progress)
    with store.writing() as write:
        model_id = models.save(write, "forecaster", config, tensors)
        models.go_live(write, "forecaster", model_id)
    return model_id

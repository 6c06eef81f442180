"""Fill a store and train on it, in this process."""

from app.registry.kinds import TrainOptions
from app.service import Service
from app.store import trajectories
from model.progress import quiet


def put(store, new):
    """As a writer does that is killed as soon as its write is committed."""
    with store.writing() as write:
        trajectories.put(write, new)


def train(store, kind, **options):
    """The new model's id."""
    [trained] = Service(store).train([kind], TrainOptions(**options), quiet)
    return trained.model_id

"""Train an encoder on the store, embed the store with it, and put it live."""

from app.search.live import put_live
from app.store import models, trajectories
from app.store.store import Store
from model.encoder.config import EncoderConfig
from model.encoder.training import train
from model.progress import Progress

MAX_TRACKS, MAX_POINTS = 20_000, 10_000_000  # read for training, which bounds its memory


def train_encoder(store: Store, progress: Progress, config: EncoderConfig, *, seed: int = 0) -> str:
    with store.reading() as connection:
        sample = trajectories.sample(connection, most=MAX_TRACKS, most_points=MAX_POINTS, seed=seed)
    encoder = train([trajectory.points for trajectory in sample], config, seed, progress)
    del sample
    with store.writing() as write:
        model_id = models.save(write, "encoder", *encoder.dump())
    put_live(store, model_id, progress)
    return model_id

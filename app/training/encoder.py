"""Train an encoder on the store, embed the store with it, and put it live."""

from app.search.encoders import embed_lacking
from app.search.live import LiveSnapshot
from app.store import embeddings, models, trajectories
from app.store.store import Store
from model.encoder.config import EncoderConfig
from model.encoder.encoder import Encoder
from model.encoder.training import train
from model.progress import Progress

MOST_TRACKS, MOST_POINTS = 20_000, 10_000_000  # read for training, which bounds its memory


def train_encoder(store: Store, progress: Progress, config: EncoderConfig, *, seed: int = 0) -> str:
    with store.reading() as connection:
        sample = trajectories.sample(connection, most=MOST_TRACKS, most_points=MOST_POINTS, seed=seed)
    encoder = train([trajectory.points for trajectory in sample], config, seed, progress)
    del sample
    with store.writing() as write:
        model_id = models.save(write, "encoder", *encoder.dump())
    put_live(store, model_id, encoder, progress)
    return model_id


def put_live(store: Store, model_id: str, encoder: Encoder, progress: Progress) -> None:
    """The old model serves until the one write in which every trajectory has a vector from the new."""
    embed_lacking(store, model_id, encoder, progress)
    with store.writing() as write:
        for batch in trajectories.batches(write.connection, embeddings.lacking(model_id)):  # just arrived
            embeddings.put(write, model_id, batch, encoder.embed([t.points for t in batch.values()]))
        models.go_live(write, "encoder", model_id)
        embeddings.keep_only(write, model_id)
    LiveSnapshot(store).current(progress)

"""Encoders from the store, and the job that embeds it. Torch is imported only if there is a model."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection

from app.store import embeddings, models, trajectories
from app.store.store import Store
from model.progress import Progress

if TYPE_CHECKING:
    from model.encoder.encoder import Encoder


def load_encoder(connection: Connection, model_id: str) -> "Encoder":
    from model.encoder.encoder import Encoder

    return Encoder.load(*models.load(connection, model_id))


def embed_lacking(store: Store, model_id: str, encoder: "Encoder", progress: Progress) -> None:
    """Give every trajectory a vector from this model, a batch to a write so that other writers get turns."""
    with store.reading() as connection:
        done, total = 0, trajectories.count(connection, embeddings.lacking(model_id))
        for batch in trajectories.batches(connection, embeddings.lacking(model_id)):
            vectors = encoder.embed([trajectory.points for trajectory in batch.values()])
            with store.writing() as write:
                embeddings.put(write, model_id, batch, vectors)
            done += len(batch)
            progress("Embedding", done, total)

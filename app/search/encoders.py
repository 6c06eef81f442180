"""Encoders from the store, and the job that embeds it. Torch is imported only if there is a model."""

from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from app.executor import results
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
        batches = trajectories.batches(connection, embeddings.lacking(model_id))
        tasks = (
            (list(batch), partial(encoder.embed, [t.points for t in batch.values()])) for batch in batches
        )
        for keys, vectors in results(tasks, store.settings.cluster):
            with store.writing() as write:
                embeddings.put(write, model_id, keys, vectors)
            done += len(keys)
            progress("Embedding", done, total)

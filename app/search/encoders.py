"""Encoders from the store, and the job that embeds the store with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection

from app.executor import results
from app.store import embeddings, models, trajectories
from app.store.store import Store
from model.arrays import Floats32
from model.progress import Progress
from model.tracks.trajectory import Points

if TYPE_CHECKING:
    from model.encoder.encoder import Encoder


@dataclass
class StoredEncoder:
    """It builds its network when first asked to embed, so that other work does not wait for torch."""

    id: str
    config: models.Config
    tensors: models.Tensors

    @classmethod
    def read(cls, connection: Connection, model_id: str) -> Self:
        return cls(model_id, *models.load(connection, model_id))

    @property
    def channels(self) -> int:
        return int(self.config["out_channels"])

    def embed(self, tracks: Sequence[Points]) -> Floats32:
        return self._encoder.embed(tracks)

    @cached_property
    def _encoder(self) -> "Encoder":
        from model.encoder.encoder import Encoder

        return Encoder.load(self.config, self.tensors)

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels to a cluster's workers without its network."""
        return type(self), (self.id, self.config, self.tensors)


def embed_lacking(store: Store, encoder: StoredEncoder, progress: Progress) -> None:
    """Give every trajectory a vector from this model, a batch to a write so that other writers get turns."""
    with store.reading() as connection:
        done, total = 0, trajectories.count(connection, embeddings.lacking(encoder.id))
        batches = trajectories.batches(connection, embeddings.lacking(encoder.id))
        tasks = ((list(own), partial(encoder.embed, [t.points for t in own.values()])) for own in batches)
        for keys, vectors in results(tasks, store.settings.cluster):
            with store.writing() as write:
                embeddings.put(write, encoder.id, keys, vectors)
            done += len(keys)
            progress("Embedding", done, total)

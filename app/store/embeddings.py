"""Write and read vectors, each stamped with the model that made it."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, exists, select

from app.store.bulk import in_chunks, insert_rows
from app.store.store import Write
from app.store.tables import embeddings, trajectories
from model.arrays import Floats32


def lacking(model_id: str) -> ColumnElement[bool]:
    """The condition that a trajectory has no vector from this model."""
    return ~exists().where(embeddings.c.key == trajectories.c.key, embeddings.c.model_id == model_id)


def put(write: Write, model_id: str, keys: Iterable[int], vectors: Floats32) -> None:
    """Store vectors, but for trajectories that have gone or got one since they were read."""
    by_key = dict(zip(keys, vectors, strict=True))
    for chunk in in_chunks(list(by_key)):
        wanted = select(trajectories.c.key).where(trajectories.c.key.in_(chunk), lacking(model_id))
        rows = [
            (key, model_id, by_key[key].astype("<f4").tobytes()) for key in write.connection.scalars(wanted)
        ]
        insert_rows(write.connection, embeddings, rows)


def between(connection: Connection, model_id: str, first_key: int, last_key: int) -> dict[int, Floats32]:
    rows = select(embeddings.c.key, embeddings.c.vector).where(
        embeddings.c.model_id == model_id, embeddings.c.key.between(first_key, last_key)
    )
    return {key: np.frombuffer(vector, "<f4") for key, vector in connection.execute(rows)}


def keep_only(write: Write, model_id: str) -> None:
    write.connection.execute(delete(embeddings).where(embeddings.c.model_id != model_id))

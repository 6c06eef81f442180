"""Write and read what each model makes of each trajectory: a few numbers, stamped with the model's id."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import ColumnElement, Connection, exists, select

from app.store.bulk import in_chunks, insert_rows
from app.store.store import Write
from app.store.tables import models, results, trajectories
from model.arrays import Floats32


def lacking(model_id: str) -> ColumnElement[bool]:
    """The condition that a trajectory has no result from this model."""
    return ~exists().where(results.c.key == trajectories.c.key, results.c.model_id == model_id)


def put(write: Write, model_id: str, keys: Iterable[int], vectors: Floats32) -> None:
    """Store results, but for trajectories that have gone or got one since they were read."""
    by_key, is_stored = dict(zip(keys, vectors, strict=True)), exists().where(models.c.id == model_id)
    for chunk in in_chunks(list(by_key)):
        wanted = select(trajectories.c.key).where(trajectories.c.key.in_(chunk), lacking(model_id), is_stored)
        rows = [
            (key, model_id, by_key[key].astype("<f4").tobytes()) for key in write.connection.scalars(wanted)
        ]
        insert_rows(write.connection, results, rows)


def between(connection: Connection, model_id: str, first_key: int, last_key: int) -> dict[int, Floats32]:
    rows = select(results.c.key, results.c.vector).where(
        results.c.model_id == model_id, results.c.key.between(first_key, last_key)
    )
    return {key: np.frombuffer(vector, "<f4") for key, vector in connection.execute(rows)}

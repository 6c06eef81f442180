"""Write and read trained models: JSON and safetensors, never pickle."""

import secrets
import time
from typing import Literal, NamedTuple

import safetensors.numpy
from sqlalchemy import Connection, delete, func, insert, select, update

from app.store.store import Write
from app.store.tables import models, results
from model.arrays import SavedModel
from model.errors import UserError

KindName = Literal["encoder", "forecaster", "traffic", "arrival"]


class Listing(NamedTuple):
    id: str
    kind: KindName
    created_s: float
    live: bool
    format: int
    size_bytes: int


class NoModelError(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Run `clais train`.")


def save(write: Write, kind: KindName, format: int, saved: SavedModel) -> str:
    """Store a model that is not live yet, and return its id."""
    model_id = f"{kind}-{secrets.token_hex(4)}"
    weights = safetensors.numpy.save(saved.tensors)
    row = {"id": model_id, "kind": kind, "created_s": time.time(), "live": False, "format": format}
    write.connection.execute(insert(models).values(**row, config=saved.config, weights=weights))
    return model_id


def go_live(write: Write, kind: KindName, model_id: str) -> None:
    """The results of the kind's other models are dropped."""
    write.connection.execute(update(models).where(models.c.kind == kind).values(live=models.c.id == model_id))
    others = select(models.c.id).where(models.c.kind == kind, ~models.c.live)
    write.connection.execute(delete(results).where(results.c.model_id.in_(others)))


def live_ids(connection: Connection) -> dict[str, str]:
    """By kind."""
    return dict(connection.execute(select(models.c.kind, models.c.id).where(models.c.live)).all())


def load(connection: Connection, model_id: str, format: int) -> SavedModel:
    columns = models.c.format, models.c.config, models.c.weights
    found = connection.execute(select(*columns).where(models.c.id == model_id)).first()
    if not found or found.format != format:
        raise NoModelError(
            f"The model {model_id} is from another version of clais" if found else f"{model_id} is gone"
        )
    return SavedModel(found.config, safetensors.numpy.load(found.weights))


def every(connection: Connection) -> list[Listing]:
    """Oldest first."""
    columns = (*(models.c[name] for name in Listing._fields[:-1]), func.length(models.c.weights))
    return [Listing(*row) for row in connection.execute(select(*columns).order_by(models.c.created_s))]


def remove(write: Write, model_id: str) -> None:
    if not write.connection.execute(delete(models).where(models.c.id == model_id, ~models.c.live)).rowcount:
        raise UserError(f"{model_id!r} is live or unknown. `clais models` lists the models.")

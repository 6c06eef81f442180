"""Write and read trained models: JSON and safetensors, never pickle."""

import secrets
import time
from typing import Any, Literal, NamedTuple

import safetensors.numpy
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, func, insert, select, update

from app.store.store import Write
from app.store.tables import models
from model.errors import UserError

Kind = Literal["encoder", "forecaster", "traffic"]
Config = dict[str, Any]
Tensors = dict[str, NDArray[Any]]


class Listing(NamedTuple):
    id: str
    kind: Kind
    created_s: float
    live: bool
    size_bytes: int


class NoModelError(UserError):
    def __init__(self, kind: Kind, needed_for: str) -> None:
        super().__init__(
            f"{needed_for} needs a trained {kind} model, and this store has none. Run `clais train`."
        )


def save(write: Write, kind: Kind, config: Config, tensors: Tensors) -> str:
    """Store a model that is not live yet, and return its id."""
    model_id = f"{kind}-{secrets.token_hex(4)}"
    weights = safetensors.numpy.save(tensors)
    row = {"id": model_id, "kind": kind, "created_s": time.time(), "live": False}
    write.connection.execute(insert(models).values(**row, config=config, weights=weights))
    return model_id


def go_live(write: Write, kind: Kind, model_id: str) -> None:
    write.connection.execute(update(models).where(models.c.kind == kind).values(live=models.c.id == model_id))


def live_id(connection: Connection, kind: Kind) -> str | None:
    found: str | None = connection.scalar(select(models.c.id).where(models.c.kind == kind, models.c.live))
    return found


def load(connection: Connection, model_id: str) -> tuple[Config, Tensors]:
    config, weights = connection.execute(
        select(models.c.config, models.c.weights).where(models.c.id == model_id)
    ).one()
    return config, safetensors.numpy.load(weights)


def every(connection: Connection) -> list[Listing]:
    """Oldest first."""
    columns = (models.c.id, models.c.kind, models.c.created_s, models.c.live, func.length(models.c.weights))
    return [Listing(*row) for row in connection.execute(select(*columns).order_by(models.c.created_s))]


def remove(write: Write, model_id: str) -> None:
    if not write.connection.execute(delete(models).where(models.c.id == model_id, ~models.c.live)).rowcount:
        raise UserError(f"{model_id!r} is live or unknown. `clais models` lists the models.")

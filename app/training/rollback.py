"""Put a model that was trained before live again."""

from itertools import pairwise

from app.search.live import put_live
from app.store import models
from app.store.store import Store
from model.errors import UserError
from model.progress import Progress


def roll_back(store: Store, to: str, progress: Progress) -> str:
    """`to` is a model's id, or a kind: then it is the model before the live one. Returns the id."""
    with store.reading() as connection:
        stored = models.every(connection)
    of_kind = pairwise(model for model in stored if model.kind == to)
    chosen = [model for model in stored if model.id == to] or [
        before for before, after in of_kind if after.live
    ]
    if not chosen:
        raise UserError(f"There is no earlier model for {to!r}. `clais models` lists the models.")
    [model] = chosen
    if model.kind == "encoder":
        put_live(store, model.id, progress)
    else:
        with store.writing() as write:
            models.go_live(write, model.kind, model.id)
    return model.id

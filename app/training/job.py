"""Train several kinds of model in turn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

from app.search.pipeline import EmptyStoreError
from app.store import trajectories
from app.store.models import Kind
from app.store.store import Store
from app.training.encoder import train_encoder
from app.training.forecaster import train_forecaster
from app.training.traffic import train_traffic
from model.encoder.config import PRESETS, EncoderConfig
from model.errors import TooLittleDataError
from model.progress import Progress

KINDS: tuple[Kind, ...] = get_args(Kind)


class Trained(NamedTuple):
    model_ids: list[str]
    reasons_for_none: list[str]


def train_models(
    store: Store,
    kinds: Sequence[Kind],
    progress: Progress,
    *,
    encoder: EncoderConfig = PRESETS["default"],
    effort: float = 1.0,
    seed: int = 0,
) -> Trained:
    """Put each live. Too little data for one, such as a forecaster without times, does not stop the rest."""
    with store.reading() as connection:
        if not trajectories.count(connection):
            raise EmptyStoreError
    jobs: dict[Kind, Callable[[], str]] = {
        "encoder": lambda: train_encoder(store, progress, encoder.scaled(effort), seed=seed),
        "forecaster": lambda: train_forecaster(store, progress, seed=seed, effort=effort),
        "traffic": lambda: train_traffic(store, progress, seed=seed),
    }
    trained = Trained([], [])
    for kind in kinds:
        try:
            trained.model_ids.append(jobs[kind]())
        except TooLittleDataError as error:
            trained.reasons_for_none.append(str(error))
    if not trained.model_ids:
        raise TooLittleDataError("\n".join(trained.reasons_for_none))
    return trained

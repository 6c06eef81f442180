"""`clais train`"""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from app.cli.console import open_service, progress_bars
from model.encoder.config import PRESETS, Preset

commands = typer.Typer()


class Only(StrEnum):
    encoder = "encoder"
    forecaster = "forecaster"
    traffic = "traffic"
    arrival = "arrival"


@commands.command()
def train(
    only: Annotated[list[Only] | None, typer.Option(help="Train just this model. Repeatable.")] = None,
    preset: Annotated[
        Preset, typer.Option(help="The encoder's settings: ours, or the CLAIS paper's.")
    ] = "default",
    cell_deg: Annotated[
        float | None, typer.Option(min=1e-5, max=10, help="Grid cell size; by default chosen from the data.")
    ] = None,
    effort: Annotated[float, typer.Option(min=0.01, max=100, help="Scales the training steps.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
) -> None:
    """Train on the store, embed and index it, and put the models live."""
    from app.registry.kinds import KINDS, TrainOptions
    from model.errors import TooLittleDataError

    encoder = replace(PRESETS[preset], cell_deg=cell_deg or PRESETS[preset].cell_deg)
    options = TrainOptions(encoder=encoder, effort=effort, seed=seed)
    with open_service() as service, progress_bars() as progress:
        trained = service.train([own.value for own in only] if only else list(KINDS), options, progress)
    if not any(own.model_id for own in trained):
        raise TooLittleDataError("\n".join(own.note for own in trained))
    for _, model_id, note in trained:
        typer.echo(
            f"{model_id} is live. {note}".strip() if model_id else f"Left untrained: {note}", err=not model_id
        )

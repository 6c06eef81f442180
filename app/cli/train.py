"""`clais train`"""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from app.cli.console import open_store, progress_bars
from model.encoder.config import PRESETS, Preset

commands = typer.Typer()


@commands.command()
def train(
    only: Annotated[
        Literal["encoder", "forecaster", "traffic"] | None, typer.Option(help="Train just this model.")
    ] = None,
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
    from app.training.job import KINDS, train_models

    encoder = replace(PRESETS[preset], cell_deg=cell_deg or PRESETS[preset].cell_deg)
    with open_store() as store, progress_bars() as progress:
        trained = train_models(
            store, [only] if only else KINDS, progress, encoder=encoder, effort=effort, seed=seed
        )
    for reason in trained.reasons_for_none:
        typer.echo(f"Left untrained: {reason}", err=True)
    for model_id in trained.model_ids:
        typer.echo(f"{model_id} is live")

"""`clais evaluate similarity`"""

import math
from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_store, progress_bars
from model.encoder.config import PAPER_CELL_DEG

commands = typer.Typer()


@commands.command()
def similarity(
    out: Annotated[Path, typer.Option(help="Folder for the tables and plots.")] = Path("evaluation"),
    box: Annotated[str | None, typer.Option(help="Cut the tracks to west,south,east,north.")] = None,
    queries: Annotated[int, typer.Option(min=2)] = 500,
    min_points: Annotated[int, typer.Option(min=8, help="Leave out shorter trajectories.")] = 20,
    max_gap_min: Annotated[float, typer.Option(min=1, help="Split them at longer silences.")] = math.inf,
    effort: Annotated[float, typer.Option(min=0.001, help="Scales the three encoders' training.")] = 1.0,
    cell_deg: Annotated[
        float, typer.Option(min=1e-5, max=10, help="For the paper's two encoders.")
    ] = PAPER_CELL_DEG,
    sweep_epochs: Annotated[int, typer.Option(min=0, help="For each cell size; 0 skips all sweeps.")] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
) -> None:
    """Run the CLAIS paper's experiments. It trains its own encoders, for hours, and changes nothing."""
    from app.evaluation.report import Report
    from app.evaluation.similarity import read_tracks, report_on
    from app.search.filters import Box
    from model.evaluation.similarity import Experiments

    try:
        within = Box.model_validate(Box.from_text(box)) if box else None
    except ValueError as error:
        raise typer.BadParameter(
            "write it as west,south,east,north, in degrees", param_hint="--box"
        ) from error
    with open_store() as store:
        tracks = read_tracks(store, within, min_points, 60 * max_gap_min, seed)
    with progress_bars() as progress:
        experiments = Experiments(tracks, queries, seed, progress)
        report_on(experiments, Report(out), effort=effort, cell_deg=cell_deg, sweep_epochs=sweep_epochs)
    typer.echo(f"\nTables and plots are in {out}")

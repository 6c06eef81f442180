"""`clais export`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_store, progress_bars

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="A name that ends in .parquet, .csv or .geojson.")],
) -> None:
    """Write every stored trajectory to a file."""
    from app.export import job

    with open_store() as store, progress_bars() as progress:
        count = job.export(store, file, progress)
    typer.echo(f"Wrote {count:,} trajectories to {file}.")

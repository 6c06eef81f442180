"""`clais export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.console import open_service, progress_bars

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[
        Path, typer.Argument(help="A name that ends in .parquet, .geoparquet, .csv or .geojson.")
    ],
    table: Annotated[
        Literal["points", "voyages", "fixes", "events", "embeddings"],
        typer.Option(help="What a row is. `points` are those of the trajectories, which ingest reads back."),
    ] = "points",
    filter_json: Annotated[
        str | None, typer.Option("--filter", help='As in the API: \'{"ship_types": ["tanker"]}\'.')
    ] = None,
) -> None:
    """Write the stored trajectories, or another table of the store, to a file."""
    from app import exporting
    from app.search.filters import Filter

    narrowed = Filter.model_validate_json(filter_json) if filter_json else None
    with open_service() as service, progress_bars() as progress:
        if narrowed or table != "points":
            service.upkeep.settle(progress)  # there is no worker here to finish what a killed writer left
        count = exporting.export(service, file, progress, table=table, narrowed=narrowed)
    typer.echo(f"Wrote {count:,} {'trajectories' if table == 'points' else table} to {file}.")

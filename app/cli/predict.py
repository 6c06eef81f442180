"""`clais predict`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.console import open_service, print_csv, print_geojson, print_table, utc
from app.cli.reading import Columns, Dates, Encoding, TimeZone, read_options
from model.forecast.methods import DEFAULT_HORIZONS_MIN, MAX_HORIZON_MIN, Method

commands = typer.Typer()

COLUMNS = ("id", "method", "horizon_min", "time", "lon", "lat", "radius_90_m", "basis")


def _horizons(minutes: list[float] | None) -> list[float] | None:
    if not all(0 < each <= MAX_HORIZON_MIN for each in minutes or ()):
        raise typer.BadParameter(f"give minutes above 0 and up to {MAX_HORIZON_MIN}")
    return minutes


@commands.command()
def predict(
    file: Annotated[Path, typer.Argument(help="Recent positions, read as `ingest --as-is` reads them.")],
    horizon_min: Annotated[
        list[float] | None,
        typer.Option(callback=_horizons, help="Minutes ahead. Repeatable.", show_default="10, 30 and 60"),
    ] = None,
    method: Annotated[Method | None, typer.Option(show_default="the best that is trained")] = None,
    output: Annotated[
        Literal["table", "csv", "geojson", "json"],
        typer.Option("--format", help="json is the API's answer, with alternatives and supporting voyages."),
    ] = "table",
    column: Columns = None,
    date_order: Dates = None,
    time_zone: TimeZone = None,
    encoding: Encoding = None,
) -> None:
    """Forecast each vessel in a file, from its own last position."""
    from pydantic_core import to_json

    from app.ingest.queries import read_trajectories

    tracks = read_trajectories(file, read_options(column, date_order, time_zone, encoding))
    horizons_min = horizon_min or DEFAULT_HORIZONS_MIN
    with open_service() as service:
        forecasts = service.forecasts.predict(tracks, horizons_min, method)
    answers = {track.id: answer for track, answer in zip(tracks, forecasts, strict=True)}
    rows = [
        (
            name,
            answer["method"],
            p["horizon_min"],
            utc(p["time"].timestamp()),
            p["lon"],
            p["lat"],
            p["radius_90_m"],
            p["basis"],
        )
        for name, answer in answers.items()
        for p in answer["positions"]
    ]
    if output == "json":
        print(to_json({"results": [{"id": name, **answer} for name, answer in answers.items()]}).decode())
    elif output == "geojson":
        print_geojson([dict(zip(COLUMNS, row, strict=True)) for row in rows], [[row[4:6]] for row in rows])
    else:
        (print_csv if output == "csv" else print_table)(COLUMNS, rows)

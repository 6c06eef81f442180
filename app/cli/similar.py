"""`clais similar`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.console import open_service, print_csv, print_geojson, print_table, progress_bars
from app.cli.reading import Columns, Dates, Encoding, TimeZone, read_options

commands = typer.Typer()

COLUMNS = ("id", "distance", "vessel_id", "vessel_name", "ship_type", "start_time", "end_time", "length_m")


@commands.command()
def similar(
    file: Annotated[Path, typer.Argument(help="The queries, read as `ingest --as-is` reads them.")],
    k: Annotated[int, typer.Option("-k", "--k", min=1, help="Matches for each query.")] = 10,
    measure: Literal["route", "embedding", "dtw", "frechet", "hausdorff", "lcss", "edr"] = "route",
    tolerance_m: Annotated[
        float | None, typer.Option(help="For lcss and edr: points this near match.")
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Find voyages that contain each query.")] = False,
    filter_json: Annotated[
        str | None, typer.Option("--filter", help='As in the API: \'{"ship_types": ["tanker"]}\'.')
    ] = None,
    output: Annotated[Literal["table", "csv", "geojson"], typer.Option("--format")] = "table",
    column: Columns = None,
    date_order: Dates = None,
    time_zone: TimeZone = None,
    encoding: Encoding = None,
) -> None:
    """Find the stored voyages most like each trajectory in a file."""
    from dataclasses import replace

    from app.ingest.queries import read_trajectories
    from app.search.filters import Filter
    from app.search.pipeline import SearchOptions

    narrowed = Filter.model_validate_json(filter_json) if filter_json else None
    queries = read_trajectories(file, read_options(column, date_order, time_zone, encoding))
    options = SearchOptions(
        k=k,
        measure=measure,
        tolerance_m=tolerance_m,
        filter=narrowed,
        partial=partial,
        geometry=output == "geojson",
    )
    with open_service() as service, progress_bars() as progress:
        service.upkeep.settle(progress)  # there is no worker here to finish what a killed writer left
        found = service.search([replace(query, id="") for query in queries], options)
    ranked = [
        ({"query": query.id, "rank": rank}, match.model_dump(mode="json"))
        for query, own in zip(queries, found, strict=True)
        for rank, match in enumerate(own.matches, start=1)
    ]
    rows = [
        place
        | {name: match[name] for name in COLUMNS}
        | {"distance": round(match["distance"], 4 if measure in ("embedding", "lcss", "edr") else 1)}
        | {f"span_{name}": value for name, value in (match["span"] or {}).items()}
        for place, match in ranked
    ]
    header = list(rows[0]) if rows else ["query", "rank", *COLUMNS]
    if output == "table":
        print_table(header, [list(row.values()) for row in rows])
    elif output == "csv":
        print_csv(header, [list(row.values()) for row in rows])
    else:
        lines = [[(point["lon"], point["lat"]) for point in match["points"]] for _, match in ranked]
        print_geojson(rows, lines)

"""`clais ingest`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.console import open_service, print_lines, progress_bars
from app.cli.reading import Columns, Dates, Encoding, TimeZone, read_options

commands = typer.Typer()


@commands.command()
def ingest(
    files: Annotated[list[Path], Argument(help="Files, folders, archives or patterns.")],
    as_is: Annotated[
        bool, Option("--as-is", help="Store each track whole: no cleaning or splitting.")
    ] = False,
    preset: Annotated[
        Literal["default", "paper"] | None,
        Option(help="How to clean and split; paper is CLAIS's Table 2.", show_default="the store's"),
    ] = None,
    column: Columns = None,
    date_order: Dates = None,
    time_zone: TimeZone = None,
    encoding: Encoding = None,
    rejects: Annotated[Path | None, Option(help="List the dropped rows in this CSV file.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how the files are understood; store nothing.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Read AIS files, clean them, split them into voyages and store those."""
    from app.ingest.job import Run
    from app.settings import Settings

    settings, options = Settings(), read_options(column, date_order, time_zone, encoding)
    with progress_bars() as progress:
        run = Run(
            settings.max_points,
            progress,
            as_is,
            options,
            preset,
            rejects,
            None if dry_run else settings.cluster,
        )
        if dry_run:
            for _ in run.dry_run(files):
                pass
        else:
            with open_service() as service:
                service.ingest(run, files)
    print_lines([json.dumps(asdict(run.summary))] if as_json else run.summary.lines(dry_run=dry_run))

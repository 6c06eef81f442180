"""`clais ingest`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_store, progress_bars

commands = typer.Typer()


@commands.command()
def ingest(
    files: list[Path],
    as_is: Annotated[bool, typer.Option("--as-is")] = False,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Read AIS files, clean them, split them into voyages and store those."""
    from app.ingest import job

    with open_store() as store, progress_bars() as progress:
        summary = job.ingest(store, files, progress, as_is=as_is)
    print(json.dumps(asdict(summary)))

"""`clais ingest`."""

import atexit
import gc
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.console import open_store, progress_bars
from app.ingest.options import DateOrder, ReadOptions

commands = typer.Typer()


def _columns(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise typer.BadParameter("write it as ROLE=NAME, such as lon=X_DEG", param_hint="--column")
    return dict(pair.split("=", 1) for pair in pairs)


def _time_zone(name: str | None) -> str | None:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        pc.assume_timezone(pa.scalar(0, pa.timestamp("s")), "+00:00" if name is None else name)
    except pa.ArrowInvalid:
        raise typer.BadParameter("name a zone such as Europe/Oslo, or an offset such as +02:00") from None
    return name


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise typer.BadParameter("name an encoding such as cp1252 or utf-16") from None
    return name


@commands.command()
def ingest(
    files: Annotated[list[Path], Argument(help="Files, folders, archives or patterns.")],
    as_is: Annotated[
        bool, Option("--as-is", help="Store each track whole: no cleaning or splitting.")
    ] = False,
    preset: Annotated[
        Literal["default", "paper"], Option(help="How to clean and split; paper is CLAIS's Table 2.")
    ] = "default",
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Name a column, or with ROLE= ignore it. Repeatable."),
    ] = None,
    date_order: Annotated[DateOrder | None, Option(help="How to read dates such as 01/09/2025.")] = None,
    time_zone: Annotated[
        str | None, Option(callback=_time_zone, help="Zone of times that name none.", show_default="UTC")
    ] = None,
    encoding: Annotated[str, Option(callback=_encoding, help="Encoding of text files.")] = "utf-8",
    rejects: Annotated[Path | None, Option(help="List the dropped rows in this CSV file.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how the files are understood; store nothing.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Read AIS files, clean them, split them into voyages and store those."""
    # Ingest makes many objects and few cycles. Collecting at the usual rate, and at exit, costs 15% of a run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from app.ingest import job
    from app.settings import Settings

    options = ReadOptions(
        columns=_columns(column or []), date_order=date_order, time_zone=time_zone, encoding=encoding
    )
    with progress_bars() as progress:
        if dry_run:
            run = job.Run(Settings().max_points, progress, as_is, options, preset, rejects)
            for _ in run.rehearse(files):
                pass
            summary = run.summary
        else:
            with open_store() as store:
                summary = job.ingest(
                    store, files, progress, as_is=as_is, options=options, preset=preset, rejects=rejects
                )
    typer.echo(json.dumps(asdict(summary)) if as_json else "\n".join(summary.lines(dry_run=dry_run)))

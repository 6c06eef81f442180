"""`clais loads`, `clais delete` and `clais derive`"""

import json
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer
from typer import Option

from app.cli.console import open_service, open_store, print_table, progress_bars, utc

commands = typer.Typer()

SHOWN_FILES = 3


@commands.command()
def loads(
    as_json: Annotated[bool, Option("--json", help="Print them as JSON, with every file.")] = False,
) -> None:
    """List the runs of ingest that the store holds."""
    from app.store.loads import every

    with open_store() as store, store.reading() as connection:
        found = every(connection)
    listed = [
        {
            "number": load.number,
            "time": utc(load.time_s),
            "files": load.files,
            "options": {**load.options, **({"preset": load.preset} if load.preset else {})},
            "rows": load.rows,
        }
        for load in found
    ]
    if as_json:
        typer.echo(json.dumps({"loads": listed}))
        return
    for load, row in zip(found, listed, strict=True):
        more = f" and {len(load.files) - SHOWN_FILES:,} more" if len(load.files) > SHOWN_FILES else ""
        row["files"] = ", ".join(load.files[:SHOWN_FILES]) + more
        row["options"] = json.dumps(row["options"], ensure_ascii=False) if row["options"] else ""
    print_table(("number", "time", "files", "options", "rows"), [list(row.values()) for row in listed])


def _time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("write it as 2020-12-01 or 2020-12-01T11:31:39Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@commands.command()
def delete(
    vessel: Annotated[str | None, Option(metavar="ID", help="Erase this vessel.")] = None,
    before: Annotated[
        datetime | None,
        Option(parser=_time, metavar="TIME", help="Erase all that is earlier. UTC unless it says."),
    ] = None,
    load: Annotated[int | None, Option(metavar="N", min=1, max=2**62, help="Undo this load.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a vessel, the past or a load, after saying how much that is."""
    from app.voyages import forgetting

    chosen: list[forgetting.Erasure] = [
        *([forgetting.Vessel(vessel)] if vessel is not None else []),
        *([forgetting.Before(before.timestamp())] if before else []),
        *([forgetting.Load(load)] if load else []),
    ]
    if len(chosen) != 1:
        raise typer.BadParameter("give one of --vessel, --before and --load")
    with open_service() as service:
        service.live.absorb(finish=False)
        with service.store.reading() as connection:
            reports, vessels, trajectories = chosen[0].amount(connection)
        touched = "the voyages around them" if trajectories is None else f"{trajectories:,} trajectories"
        typer.echo(
            f"This erases {reports:,} reports of {vessels:,} vessels, and changes or removes {touched}."
        )
        if not yes:
            typer.confirm("Go on?", abort=True)
        with progress_bars() as progress:
            service.erase(chosen[0], progress)
    typer.echo("Erased.")


@commands.command()
def derive(
    preset: Annotated[
        Literal["default", "paper"] | None,
        Option(help="Split by these rules from now on.", show_default="the store's"),
    ] = None,
) -> None:
    """Split all the stored fixes into voyages again. An old id leads to the voyage that took its place."""
    with open_service() as service, progress_bars() as progress:
        written = service.derive(preset, progress)
    typer.echo(f"{written:,} voyages are new or changed.")

"""`clais backup` and `clais restore`"""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, FileBinaryRead, Option

from app.cli.console import open_service, open_store, progress_bars
from model.errors import UserError

commands = typer.Typer()


@commands.command()
def backup(file: Annotated[Path, Argument(help="The file to write, or - for stdout.")]) -> None:
    """Copy the whole store to one file, also while it is being served or written to."""
    from app.store.backup import backup_of
    from app.store.engine import SQLITE_FILE

    to_stdout = file == Path("-")
    with open_store() as store, progress_bars() as progress:
        home = store.settings.home
        if to_stdout and sys.stdout.isatty():
            raise UserError("A backup is not text. Redirect it to a file, or name one.")
        if file.resolve().parent == home.resolve() and file.resolve().name.startswith(SQLITE_FILE):
            raise UserError(f"{file} is the store's own file. Name another.")
        if not to_stdout and file.exists() and not file.is_file():
            raise UserError(f"{file} is not a plain file. Name one, or - for stdout.")
        with backup_of(store, home if to_stdout else file.parent, progress) as copy, copy.open("r+b") as data:
            if to_stdout:
                shutil.copyfileobj(data, sys.stdout.buffer)
                return
            os.fsync(data.fileno())
            copy.replace(file)
    typer.echo(f"Wrote {file.stat().st_size:,} bytes to {file}.")


@commands.command()
def restore(
    file: Annotated[FileBinaryRead, Argument(help="A file from `clais backup`, or - for stdin.")],
    yes: Annotated[bool, Option("--yes", help="Replace what the store holds without asking.")] = False,
) -> None:
    """Replace all that the store holds with a backup. Running servers follow, and present keys stay."""
    from app.settings import Settings
    from app.store import backup

    if not yes and not _is_empty():
        if not sys.stdin.isatty():
            raise UserError("This would replace all that the store holds. Add --yes to go ahead.")
        typer.confirm("Replace all that the store holds?", abort=True)
    with progress_bars() as progress:
        damaged = backup.restore(Settings(), file, progress)
        with open_service() as service:  # so that no request to a server on this machine has to
            service.upkeep.settle(progress)
    typer.echo("Restored.")
    if damaged:
        typer.echo(f"The damaged store is now in {damaged}. Restart any server that had it open.")


def _is_empty() -> bool:
    from sqlalchemy.exc import DatabaseError

    from app.store.engine import is_damaged

    try:
        with open_store() as store:
            return store.head().number == 0
    except DatabaseError as error:
        if is_damaged(error):
            return False
        raise

"""`clais sample`"""

import typer

from app.cli.demo import SAMPLE
from app.cli.ingest import ingest

commands = typer.Typer()


@commands.command()
def sample() -> None:
    """Load a week of New York Harbor into the store, as `clais ingest` would."""
    ingest([SAMPLE])

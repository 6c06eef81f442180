"""`clais demo`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_store, progress_bars

SAMPLE = Path(__file__).parents[1] / "sample" / "ny_harbor_2020_12_week.csv.gz"
EFFORT = 0.2  # enough for a week of one harbour
WHAT_TO_TRY = """
A week of New York Harbor is loaded. The map is at {url} and the API's manual at {url}/docs.
Ask for the voyages most like a line from Manhattan to Staten Island:

  curl {url}/similar -H 'Content-Type: application/json' -d '{{"k": 3, "trajectory": {{"points":
    [{{"lon": -74.013, "lat": 40.700}}, {{"lon": -74.042, "lat": 40.669}},
     {{"lon": -74.071, "lat": 40.644}}]}}}}'

Other commands use this store when CLAIS_HOME={home}
"""

commands = typer.Typer()


@commands.command()
def demo(port: Annotated[int, typer.Option(min=1, max=65535)] = 8000) -> None:
    """Load the New York sample into a store of its own, train on it and serve it."""
    from app.api.server import run
    from app.ingest.job import ingest
    from app.settings import Settings
    from app.store import models
    from app.training.job import KINDS, train_models

    home = Settings().home / "demo"
    os.environ |= {"CLAIS_HOME": str(home), "CLAIS_DATABASE_URL": "", "CLAIS_API_KEY": ""}
    with open_store() as store, progress_bars() as progress:
        with store.reading() as connection:
            untrained = [kind for kind in KINDS if not models.live_id(connection, kind)]
        if untrained:
            ingest(store, [SAMPLE], progress)
            train_models(store, untrained, progress, effort=EFFORT)
    typer.echo(WHAT_TO_TRY.format(url=f"http://127.0.0.1:{port}", home=home))
    run("127.0.0.1", port, workers=1)

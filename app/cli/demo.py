"""`clais demo`"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_service, progress_bars

SAMPLE = Path(__file__).parents[1] / "sample" / "ny_harbor_2020_12_week.csv.gz"
EFFORT = 0.2  # enough for a week of one harbour
SIX_DAYS = "Six days of New York Harbor are loaded, and the seventh is arriving as a feed."
WHAT_TO_TRY = """
{loaded}
The map is at {url} and the API's manual at {url}/docs.
Ask for the voyages most like a line from Manhattan to Staten Island:

  curl {url}/similar -H 'Content-Type: application/json' -d '{{"k": 3, "trajectory": {{"points":
    [{{"lon": -74.013, "lat": 40.700}}, {{"lon": -74.042, "lat": 40.669}},
     {{"lon": -74.071, "lat": 40.644}}]}}}}'

The models are training, and each goes live as it finishes.
Other commands use this store when CLAIS_HOME={home}
"""

commands = typer.Typer()


@commands.command()
def demo(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    live: Annotated[
        bool,
        typer.Option("--live", help="Load six days, and replay the seventh as a feed, a minute a second."),
    ] = False,
) -> None:
    """Load the New York sample into a store of its own, and serve it while the models train."""
    from app.api.server import run
    from app.feeds import replay
    from app.ingest.job import Run
    from app.settings import Settings

    home = Settings().home / ("demo-live" if live else "demo")
    os.environ |= {"CLAIS_HOME": str(home), "CLAIS_DATABASE_URL": "", "CLAIS_API_KEY": ""}
    with open_service() as service, progress_bars() as progress:
        if not service.store.head().last_load:
            file = replay.without_last_day(SAMPLE, home / "first_days.csv") if live else SAMPLE
            service.ingest(Run(service.settings.max_points, progress), [file])
        elif live:
            replay.rewind(service, progress)
        untrained = [f"--only={kind}" for kind, model_id in service.live_models().items() if not model_id]
    loaded = SIX_DAYS if live else "A week of New York Harbor is loaded."
    typer.echo(WHAT_TO_TRY.format(loaded=loaded, url=f"http://127.0.0.1:{port}", home=home))
    with ExitStack() as stack:
        if live:
            stack.enter_context(replay.of_last_day(SAMPLE, stack.enter_context(open_service())))
        if untrained:
            command = [sys.executable, "-m", "app.cli.main", "train", f"--effort={EFFORT}", *untrained]
            training = stack.enter_context(subprocess.Popen(command, preexec_fn=partial(os.nice, 10)))
            stack.callback(training.terminate)
            signal.signal(
                signal.SIGTERM, lambda *_: sys.exit()
            )  # the server raises it again once it has stopped
        run("127.0.0.1", port, workers=1)

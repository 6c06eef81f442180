"""`clais evaluate anomaly`"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_store, progress_bars
from app.cli.evaluate_forecast import Out, Seed

commands = typer.Typer()


@commands.command()
def anomaly(
    queries: Annotated[int, typer.Option(min=1, max=10_000, help="Voyages to hold out, at most.")] = 2000,
    out: Out = Path("evaluation"),
    seed: Seed = 0,
) -> None:
    """Score held-out voyages against copies that are reversed, given a detour, or slowed.

    The live traffic model is neither used nor changed.
    """
    from app.evaluation.anomaly import report_trials
    from app.evaluation.report import Report
    from app.store import trajectories
    from model.evaluation.anomaly import run_trials
    from model.traffic.traffic import MAX_POINTS, MAX_VOYAGES

    report = Report(out)
    with open_store() as store, store.reading() as connection:
        voyages = trajectories.sample(
            connection, most=MAX_VOYAGES + queries, most_points=MAX_POINTS, seed=seed
        )
    with progress_bars() as progress:
        trials = run_trials(list(voyages.values()), queries, progress)
    report_trials(report, *trials)

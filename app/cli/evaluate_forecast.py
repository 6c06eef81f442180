"""`clais evaluate forecast`, `clais evaluate arrival` and `clais evaluate simplification`"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import open_store, progress_bars

commands = typer.Typer()

Out = Annotated[Path, typer.Option(file_okay=False, help="Folder for the CSV tables and PNG plots.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]


@commands.command()
def forecast(
    queries: Annotated[
        int, typer.Option(min=1, max=20_000, help="Moments to forecast from, at most.")
    ] = 4000,
    effort: Annotated[float, typer.Option(min=0.01, max=100, help="Scales the training steps.")] = 1.0,
    out: Out = Path("evaluation"),
    seed: Seed = 0,
) -> None:
    """Train on the earliest four fifths of the store, and score every method on the rest.

    The live forecaster is neither used nor changed.
    """
    from app.evaluation.forecast import report_backtest
    from app.evaluation.report import Report
    from app.registry.coast import load_coast
    from app.registry.voyages import recent_voyages
    from model.evaluation.forecast import backtest

    report = Report(out)
    with open_store() as store, store.reading() as connection:
        voyages = list(recent_voyages(connection).values())
    with progress_bars() as progress:
        test = backtest(voyages, queries, coast=load_coast, seed=seed, effort=effort, progress=progress)
    report_backtest(report, test)


@commands.command()
def arrival(
    voyages: Annotated[int, typer.Option(min=1, max=20_000, help="Voyages to ask about, at most.")] = 500,
    effort: Annotated[float, typer.Option(min=0.01, max=100, help="Scales the training steps.")] = 1.0,
    out: Out = Path("evaluation"),
    seed: Seed = 0,
) -> None:
    """Train on the earliest 70% of the store, and ask where and when later voyages end.

    The live arrival model is neither used nor changed.
    """
    from app.evaluation.arrival import report_arrivals
    from app.evaluation.report import Report
    from app.registry.coast import load_coast
    from app.registry.voyages import reported_voyages
    from model.evaluation.arrival import backtest

    report = Report(out)
    with open_store() as store, store.reading() as connection:
        stored = list(reported_voyages(connection).values())
    with progress_bars() as progress:
        outcomes = backtest(stored, voyages, load_coast, seed=seed, effort=effort, progress=progress)
    report_arrivals(report, outcomes)


@commands.command()
def simplification(
    networks: Annotated[
        bool, typer.Option("--networks", help="Also compare the LSTM and the RNN by depth and batch size.")
    ] = False,
    epochs: Annotated[int, typer.Option(min=1, max=1000, help="For --networks; the paper's.")] = 100,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="For --networks: runs of each.")] = 3,
    out: Out = Path("evaluation"),
    seed: Seed = 0,
) -> None:
    """Compare feature points with Douglas-Peucker and a spline, and choose their number."""
    from app.evaluation.report import Report
    from app.evaluation.simplification import report_losses, report_networks
    from app.store import trajectories
    from model.evaluation.simplification import TRACKS, like_the_papers, losses_by_rate_m
    from model.simplification import choose_k, losses_by_k_m

    report = Report(out)
    with open_store() as store, store.reading() as connection:
        tracks = like_the_papers(
            list(trajectories.sample(connection, most=10 * TRACKS, most_points=5_000_000, seed=seed).values())
        )
    with progress_bars() as progress:
        by_rate_m, by_k_m = losses_by_rate_m(tracks, progress), losses_by_k_m(tracks)
    report_losses(report, by_rate_m, by_k_m)
    if networks:
        from model.evaluation.forecast_networks import compare_networks

        with progress_bars() as progress:
            comparison = compare_networks(
                tracks, choose_k(by_k_m), epochs, range(seed, seed + seeds), progress
            )
        report_networks(report, comparison)

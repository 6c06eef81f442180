"""Read the trajectories that a command or a request is asked about."""

import logging
import sys
from pathlib import Path

from app.ingest.job import Run
from app.ingest.options import NO_OPTIONS, ReadOptions
from model.errors import UserError
from model.progress import Progress, quiet
from model.tracks.trajectory import Trajectory


def read_as_is(
    path: Path, options: ReadOptions = NO_OPTIONS, progress: Progress = quiet
) -> tuple[list[Trajectory], dict[str, int]]:
    """As `--as-is` reads them, in the order of their ids; and the number of rows left out for each reason."""
    run = Run(sys.maxsize, progress, as_is=True, options=options)
    found = sorted(run.dry_run([path]), key=lambda trajectory: trajectory.id)
    if not found:
        raise UserError(f"{path} holds no position that can be used ({_listed(run.summary.dropped)}).")
    return found, run.summary.dropped


def read_trajectories(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Trajectory]:
    """For a command, which warns of the rows left out."""
    found, dropped = read_as_is(path, options)
    if dropped:
        logging.getLogger(__name__).warning("Rows of %s were left out: %s.", path, _listed(dropped))
    return found


def _listed(dropped: dict[str, int]) -> str:
    return ", ".join(f"{rows:,} {reason}" for reason, rows in dropped.items()) or "no rows"

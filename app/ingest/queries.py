"""Read the trajectories that a command is asked about."""

import logging
import sys
from pathlib import Path

from app.ingest.job import Run
from model.errors import UserError
from model.tracks.trajectory import Trajectory


def read_trajectories(path: Path) -> list[Trajectory]:
    """As `--as-is` reads them, in the order of their ids."""
    run = Run(max_points=sys.maxsize, as_is=True)
    found = sorted(run.rehearse([path]), key=lambda trajectory: trajectory.id)
    dropped = ", ".join(f"{rows:,} {reason}" for reason, rows in run.summary.dropped.items())
    if not found:
        raise UserError(f"{path} holds no position that can be used ({dropped or 'no rows'}).")
    if dropped:
        logging.getLogger(__name__).warning("Rows of %s were left out: %s.", path, dropped)
    return found

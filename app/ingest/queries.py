"""Read the trajectories that a command is asked about."""

from pathlib import Path

from app.ingest.job import read
from model.tracks.trajectory import Trajectory


def read_trajectories(path: Path) -> list[Trajectory]:
    """One trajectory for each trajectory id in the file, or failing that each vessel, as it is."""
    return read([path], as_is=True)[0]

"""The comparison of simplifications in Ma, Zuo and Li (2022), section 3.2."""

import math
from collections.abc import Sequence

import numpy as np

from model.arrays import Floats
from model.errors import TooLittleDataError
from model.progress import Progress, quiet
from model.simplification import METHODS, SimplifyMethod, loss_m, simplify
from model.tracks.trajectory import Points, Trajectory

TRACKS, POINT_RANGE = 400, (20, 380)  # the size of the paper's data
RATES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)  # share of its points that a track keeps


def like_the_papers(trajectories: Sequence[Trajectory]) -> list[Points]:
    """Tracks with as many points as the paper's: shorter ones are left out, and longer ones thinned."""
    least, most = POINT_RANGE
    tracks = [t.points[:: math.ceil(len(t.points) / most)] for t in trajectories if len(t.points) >= least]
    if not tracks:
        raise TooLittleDataError(
            f"This needs trajectories of {least} or more points. Load some with `clais ingest`."
        )
    return tracks[:TRACKS]


def losses_by_rate_m(tracks: Sequence[Points], progress: Progress = quiet) -> dict[SimplifyMethod, Floats]:
    """(rates, tracks) for each method."""
    losses_m = {method: np.empty((len(RATES), len(tracks))) for method in METHODS}
    for column, track in enumerate(tracks):
        for method, table in losses_m.items():
            counts = (max(round(rate * len(track)), 2) for rate in RATES)
            table[:, column] = [loss_m(track, simplify(track, count, method)) for count in counts]
        progress("Simplifying", column + 1, len(tracks))
    return losses_m

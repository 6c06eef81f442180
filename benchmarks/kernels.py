"""One pair on one thread, against the fastest peer in its planar mode.

    pip install '.[dev,benchmarks]' pandas Deprecated && pip install --no-deps aeon  # it pins an older numba
    python -m benchmarks.kernels FILE

Pairs are cut from the file's long voyages. Each side gets coordinates in its own form beforehand.
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import traj_dist_rs
from aeon.distances import dtw_distance
from dtaidistance import dtw_ndim
from scipy.spatial.distance import directed_hausdorff

from app.ingest.job import Run
from benchmarks.harness import print_row
from benchmarks.peers import planar_m
from model.distance.measures import TOLERANCE_M, distance
from model.tracks.geodesy import to_xyz

PAIRS = 10
PEERS = {
    "dtw": {
        "traj-dist-rs": lambda a, b: traj_dist_rs.dtw(a, b, "euclidean"),
        "dtaidistance": dtw_ndim.distance_fast,
        "aeon": lambda a, b: dtw_distance(a.T, b.T),
    },
    "frechet": {"traj-dist-rs": lambda a, b: traj_dist_rs.discret_frechet(a, b, "euclidean")},
    "hausdorff": {
        "traj-dist-rs": lambda a, b: traj_dist_rs.hausdorff(a, b, "euclidean"),
        "SciPy": lambda a, b: (directed_hausdorff(a, b), directed_hausdorff(b, a)),
    },
    "lcss": {"traj-dist-rs": lambda a, b: traj_dist_rs.lcss(a, b, "euclidean", eps=TOLERANCE_M)},
    "edr": {"traj-dist-rs": lambda a, b: traj_dist_rs.edr(a, b, "euclidean", eps=TOLERANCE_M)},
}


def seconds(function: Callable[..., object], tracks: list[np.ndarray]) -> float:
    """For one pair: the mean over the pairs, in the best of three passes."""
    return (
        min(timeit.repeat(lambda: list(map(function, tracks[::2], tracks[1::2])), number=1, repeat=3)) / PAIRS
    )


def main() -> None:
    long = [t.points for t in Run(50_000).dry_run([Path(sys.argv[1])]) if len(t.points) >= 2_000][: 2 * PAIRS]
    print("| measure | points | ours, µs | fastest peer, µs | ratio |\n|---|---|---|---|---|")
    for measure, peers in PEERS.items():
        for size in (100, 500, 2_000):
            tracks = [track[np.linspace(0, len(track) - 1, size).astype(int)] for track in long]
            ours = seconds(partial(distance, measure), [to_xyz(track) for track in tracks])
            planar = [planar_m(track, tracks[0]) for track in tracks]
            theirs, name = min((seconds(function, planar), name) for name, function in peers.items())
            print_row(
                measure, size, f"{ours * 1e6:.1f}", f"{theirs * 1e6:,.0f} ({name})", round(theirs / ours)
            )


if __name__ == "__main__":
    main()

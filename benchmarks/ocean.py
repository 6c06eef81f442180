"""Exact top-10 DTW among long ocean tracks, on one thread: how much worse than the median is the worst query?

    python -m benchmarks.ocean [TRACKS]

The tracks are invented, since no open corpus has such long ones. Each sails one of 24 lanes of 3,000 to 9,000
km, wanders some 40 km off the great circle, and has from 1,000 to 50,000 points at a rate that varies on the
way.
"""

import sys
import time

import numpy as np

from benchmarks.harness import print_row
from model.deadline import UNLIMITED
from model.distance.corpus import Corpus, columns_of
from model.distance.nearest import nearest
from model.tracks.geodesy import EARTH_RADIUS_M, to_xyz
from model.tracks.trajectory import make_points

PORTS = {
    "Atlantic": ([(-74, 40), (-80, 26), (-63, 44)], [(-6, 49), (-7, 36)]),
    "Pacific": ([(141, 35), (142, 41), (-158, 21)], [(-119, 33), (-125, 48)]),
}
LANES = [(a, b)[::way] for west, east in PORTS.values() for a in west for b in east for way in (1, -1)]
WANDER_M, WAVES, FIX_ERROR_M = 40_000, 12, 10
QUERIES = 60


def passage(rng: np.random.Generator) -> np.ndarray:
    points = int(np.exp(rng.uniform(np.log(1_000), np.log(50_000))))
    start, end = to_xyz(make_points(*np.transpose(LANES[rng.integers(len(LANES))])))
    pace = np.exp(np.interp(np.linspace(0, 20, points), np.arange(21), rng.normal(0, 0.3, 21)))
    share, waves = np.cumsum(pace) / pace.sum(), np.arange(1, WAVES + 1)
    knots = np.linspace(0, 1, 60)  # a ship holds its course between waypoints
    aside_m = np.sin(np.pi * np.outer(knots, waves)) @ rng.normal(0, WANDER_M / waves)
    across = np.cross(start, end) / np.linalg.norm(np.cross(start, end))
    xyz = start + np.outer(share, end - start) + np.outer(np.interp(share, knots, aside_m), across)
    xyz += rng.normal(0, FIX_ERROR_M, xyz.shape)
    return xyz * (EARTH_RADIUS_M / np.linalg.norm(xyz, axis=1, keepdims=True))


def main(tracks: int = 4_800) -> None:
    rng = np.random.default_rng(0)
    parts = [columns_of([passage(rng) for _ in range(100)]) for _ in range(tracks // 100)]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    for column in columns.values():
        column.flags.writeable = False
    shapes, rows = Corpus.from_columns(columns).shapes, np.arange(len(columns["sizes"]))
    seconds = []
    for query in [passage(rng) for _ in range(1 + QUERIES)]:
        start = time.process_time()
        nearest("dtw", query, shapes, rows, 10, UNLIMITED)
        seconds.append(time.process_time() - start)
    median_s, p95_s, worst_s = np.percentile(seconds[1:], [50, 95, 100])  # the first loads the kernels
    print("| tracks | p50, s | p95, s | worst, s | worst over p50 |\n|---|---|---|---|---|")
    print_row(len(rows), *np.round([median_s, p95_s, worst_s], 3), round(worst_s / median_s, 1))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

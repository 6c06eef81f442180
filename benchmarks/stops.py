"""Finding stops, beside MovingPandas, on a sample of a day's vessels. Both are timed from fixes in memory.

    python -m benchmarks.stops FILE [VESSELS]

Ours also cleans the fixes, splits the voyages and finds the other events, since that is all one pass.
"""

import sys
import time
from datetime import timedelta

import movingpandas
import numpy as np
import pandas as pd

from benchmarks.harness import print_row
from model.tracks.events import events
from model.tracks.rules import Rules
from model.tracks.thresholds import BERTH_M
from model.tracks.trajectory import make_points
from model.tracks.voyages import derive


def main(file: str, count: str = "100") -> None:
    rows = pd.read_parquet(file, columns=["vessel_id", "time", "lon", "lat"]).query("abs(lat) <= 90")
    chosen = np.random.default_rng(0).choice(rows["vessel_id"].unique(), int(count), replace=False)
    rows = rows[rows["vessel_id"].isin(chosen)].sort_values(["vessel_id", "time"])
    rows["time"] = rows["time"].dt.tz_localize(None)
    points = make_points(rows["lon"], rows["lat"], (rows["time"] - pd.Timestamp(0)).dt.total_seconds())
    vessel = pd.factorize(rows["vessel_id"])[0]

    for _ in ("loads the kernels", "is timed"):
        start = time.process_time()
        found = events(points, vessel, *derive(points, vessel, Rules())[2:])[1]
        ours_s = time.process_time() - start

    tracks = movingpandas.TrajectoryCollection(rows, "vessel_id", t="time", x="lon", y="lat", crs=4326)
    start = time.process_time()
    theirs = movingpandas.TrajectoryStopDetector(tracks).get_stop_time_ranges(
        max_diameter=2 * BERTH_M, min_duration=timedelta(seconds=Rules().stop_s)
    )
    theirs_s = time.process_time() - start
    print("| fixes | our stops | ms | MovingPandas's stops | ms | ratio |\n|---|---|---|---|---|---|")
    ours = sum(event.kind == "stop" for event in found), round(1e3 * ours_s, 1)
    print_row(len(points), *ours, len(theirs), round(1e3 * theirs_s), round(theirs_s / ours_s))


if __name__ == "__main__":
    main(*sys.argv[1:])

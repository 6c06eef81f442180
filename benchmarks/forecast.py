"""Forecasts and arrivals through HTTP, and how long `clais predict` takes from start to finish.

    python -m benchmarks.forecast [--vessels 1000] [--rounds 5]

It serves the store that the CLAIS_* variables name, which needs `clais train`. Each query is the last
30 minutes before a random moment of a stored voyage. Times leave out the client's own JSON work.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from app.schemas import points_out
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.forecast.timelines import join_voyages, sampler_of
from tests.running import clais, serving

METHOD = {"method": "analogs"}  # the default, named so that an untrained store is refused


def recent_tracks(settings: Settings, count: int) -> list[dict[str, Any]]:
    with Store(settings) as store, store.reading() as connection:
        sample = trajectories.sample(connection, most=count, most_points=2_000_000, seed=0)
    timelines, rng = join_voyages(list(sample.values())), np.random.default_rng(0)
    fixes = rng.permutation(
        sampler_of(timelines, np.ones(len(timelines.points), bool), rest_weight=0).draw(count, rng)
    )
    return [
        {"vessel_id": timelines.vessel_ids[vessel], "points": points_out(timelines.points[begin : fix + 1])}
        for begin, fix, vessel in zip(
            timelines.past_begins(fixes), fixes, timelines.vessel[timelines.run_of(fixes)], strict=True
        )
    ]


def seconds(client: httpx.Client, path: str, body: object = None) -> float:
    content = body and json.dumps(body, default=lambda instant: instant.isoformat())
    headers = {"Content-Type": "application/json"}
    request = client.build_request("POST" if body else "GET", path, content=content, headers=headers)
    start = time.perf_counter()
    client.send(request).raise_for_status()
    return time.perf_counter() - start


def command_seconds(settings: Settings, track: dict[str, Any]) -> float:
    rows = (f"{point['time'].isoformat()},{point['lon']},{point['lat']}" for point in track["points"])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "track.csv")
        file.write_text("\n".join(["time,lon,lat", *rows]))
        start = time.perf_counter()
        clais(settings, "predict", file, "--method", METHOD["method"])
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--vessels", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    settings = Settings()
    tracks = recent_tracks(settings, given.vessels)

    single_s, batch_s = [], []
    with serving(settings) as client:
        for _ in range(given.rounds):
            single_s += [seconds(client, "/predict", {"trajectory": track} | METHOD) for track in tracks]
            batch_s.append(seconds(client, "/predict/batch", {"trajectories": tracks} | METHOD))
        arrival_s = [seconds(client, "/predict/arrival", {"trajectory": track}) for track in tracks[:200]]
    figures = {
        "points_a_track": statistics.mean(len(track["points"]) for track in tracks),
        "forecast_ms": 1000 * statistics.median(single_s),
        "batch_ms": 1000 * statistics.median(batch_s),
        "arrival_ms": 1000 * statistics.median(arrival_s),
        "arrival_p95_ms": 1000 * float(np.quantile(arrival_s, 0.95)),
        "command_s": statistics.median(command_seconds(settings, track) for track in tracks[: given.rounds]),
    }
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()

"""Forecasts through HTTP, against GET /health on the same server.

    python -m benchmarks.forecast [--vessels 1000] [--rounds 5]

It serves the store that the CLAIS_* variables name, which needs a trained forecaster. Each query is the last
30 minutes before a random moment of a stored voyage. Times leave out the client's own JSON work.
"""

import argparse
import json
import statistics
import time

import httpx
import numpy as np

from app.schemas import points_out
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.forecast.timelines import join_voyages, sampler_of
from tests.running import serving

METHOD = {"method": "analogs"}  # the default, named so that an untrained store is refused


def recent_tracks(settings: Settings, count: int) -> list[dict[str, object]]:
    with Store(settings) as store, store.reading() as connection:
        timelines = join_voyages(trajectories.sample(connection, most=count, most_points=2_000_000, seed=0))
    rng = np.random.default_rng(0)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--vessels", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    settings = Settings()
    tracks = recent_tracks(settings, given.vessels)

    health_s, single_s, one_by_one_s, batch_s = [], [], [], []
    with serving(settings) as client:
        for _ in range(given.rounds):
            health_s += [seconds(client, "/health") for _ in tracks]
            single_s += [seconds(client, "/predict", {"trajectory": track} | METHOD) for track in tracks]
            one_by_one_s.append(sum(single_s[-len(tracks) :]))
            batch_s.append(seconds(client, "/predict/batch", {"trajectories": tracks} | METHOD))
    health, single, one_by_one, batch = map(statistics.median, (health_s, single_s, one_by_one_s, batch_s))
    figures = {
        "points_a_track": statistics.mean(len(track["points"]) for track in tracks),
        "health_ms": 1000 * health,
        "forecast_ms": 1000 * single,
        "forecast_of_health": single / health,
        "one_by_one_ms": 1000 * one_by_one,
        "batch_ms": 1000 * batch,
        "batch_of_one_by_one": batch / one_by_one,
    }
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()

"""64 clients at once: two workers against one, then a soak with writes among the searches.

    python -m benchmarks.load FILE [MINUTES]

The clients share the machine, so throughput is counted per second of the busiest worker's CPU time.
"""

import http.client
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import psutil

from app.store.store import Store
from benchmarks.harness import MEASURES, body_of, trained_store
from model.tracks.trajectory import Trajectory
from tests.builders import as_json
from tests.running import CLAIS, serving

CLIENTS = 64
Request = tuple[str, bytes]


def crowd(api: httpx.Client, requests: list[Request], seconds: float) -> Counter[int]:
    """How many answers had each status."""
    end = time.monotonic() + seconds

    def client(seed: int) -> Counter[int]:
        rng, statuses = random.Random(seed), Counter[int]()
        while time.monotonic() < end:
            with closing(
                http.client.HTTPConnection("127.0.0.1", api.base_url.port, timeout=60)
            ) as connection:
                for path, body in rng.choices(requests, k=10):
                    connection.request("POST", path, body, {"Content-Type": "application/json"})
                    response = connection.getresponse()
                    response.read()
                    statuses[response.status] += 1
        return statuses

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, range(CLIENTS)), Counter())


def workers_of(api: httpx.Client) -> list[psutil.Process]:
    server = psutil.Process(api.process.pid)
    return [child for child in server.children() if "spawn_main" in " ".join(child.cmdline())] or [server]


def throughput(api: httpx.Client, requests: list[Request]) -> float:
    crowd(api, requests, 5)  # until every worker is warm
    before = {worker: sum(worker.cpu_times()[:2]) for worker in workers_of(api)}
    answered = crowd(api, requests, 15)[200]
    return answered / max(sum(worker.cpu_times()[:2]) - start for worker, start in before.items())


def report(store: Store, queries: list[Trajectory], minutes: int = 10) -> None:
    routes = [("/similar", body_of(query, "route")) for query in queries]
    with serving(store.settings) as api:
        one = throughput(api, routes)
    with serving(store.settings, CLAIS, "serve", "--workers", "2") as api:
        two = throughput(api, routes)
        print(
            f"Requests per CPU second: {one:.0f} with one worker, {two:.0f} with two; ratio {two / one:.2f}"
        )
        maps = [own for worker in workers_of(api) for own in worker.memory_maps() if "snapshots" in own.path]
        apart_mb, together_mb = (sum(getattr(own, size) for own in maps) / 1e6 for size in ("rss", "pss"))
        print(f"Snapshot: {apart_mb:.0f} MB mapped by the two workers takes {together_mb:.0f} MB of memory")

        mixed = [("/similar", body_of(query, measure)) for query in queries for measure in MEASURES]
        mixed += [("/trajectories", json.dumps({"trajectories": [as_json(q)]}).encode()) for q in queries[:4]]
        for minute in range(1, minutes + 1):
            statuses = dict(crowd(api, mixed, 60))
            own_mb = (
                sum(worker.memory_info().rss - worker.memory_info().shared for worker in workers_of(api))
                / 1e6
            )
            print(f"Minute {minute}: statuses {statuses}, {own_mb:.0f} MB besides mapped files", flush=True)


if __name__ == "__main__":
    with trained_store(Path(sys.argv[1])) as prepared:
        report(*prepared, *map(int, sys.argv[2:]))

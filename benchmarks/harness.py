"""What the search benchmarks share: a trained store with some voyages held out, and timed requests."""

import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.tracks.trajectory import Trajectory
from tests.builders import as_json
from tests.running import clais

MEASURES = ("route", "dtw", "frechet", "hausdorff")


@contextmanager
def trained_store(file: Path, queries: int = 100) -> Iterator[tuple[Store, list[Trajectory]]]:
    with tempfile.TemporaryDirectory() as home, Store(Settings(home=Path(home), database_url=None)) as store:
        clais(store.settings, "ingest", file)
        with store.writing() as write:
            held_out = list(
                trajectories.sample(write.connection, most=queries, most_points=10**9, seed=0).values()
            )
            trajectories.remove(write, [trajectory.id for trajectory in held_out])
        clais(store.settings, "train", "--only", "encoder")
        yield store, held_out


def body_of(query: Trajectory, measure: str) -> bytes:
    return json.dumps({"trajectory": as_json(query, times=False), "measure": measure}).encode()


def ask(api: httpx.Client, queries: Sequence[Trajectory], measure: str) -> tuple[np.ndarray, list[Any]]:
    """The median and 95th percentile of the round trip in seconds, and the ids found for each query."""
    seconds, found = [], []
    for body in [body_of(query, measure) for query in queries]:
        start = time.perf_counter()
        response = api.post("/similar", content=body, headers={"Content-Type": "application/json"})
        seconds.append(time.perf_counter() - start)
        found.append([match["id"] for match in response.raise_for_status().json()["matches"]])
    return np.percentile(seconds, [50, 95]), found


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)

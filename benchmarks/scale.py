"""Search on a million voyages beside search on the file's own.

    python -m benchmarks.scale FILE [VOYAGES]

The added voyages are the real ones, perturbed: each copy is moved by about 500 m and loses up to 40% of its
fixes. The queries are real voyages of which no copy is stored. It needs Linux, and some 20 GB in the
temporary folder.
"""

import os
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import faiss
import numpy as np
import psutil

from app.search.snapshot import Snapshot
from app.service import Service
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from benchmarks.harness import MEASURES, ask, print_row, trained_store
from model.encoder.augmentation import moved
from model.tracks.trajectory import Trajectory
from tests.running import serving

SHIFT_DEG = 0.004


def add_copies(store: Store, snapshot: Snapshot, real: list[Trajectory], numbers: range) -> float:
    """Store and embed them, and return the CPU seconds that the embedding took."""
    rng, originals = np.random.default_rng(numbers.start), zip(numbers, cycle(real))
    while batch := list(islice(originals, 5_000)):
        copies = []
        for number, voyage in batch:
            kept = rng.random(len(voyage.points)) < rng.uniform(0.6, 1)
            kept[0] = True
            points = moved(voyage.points[kept], rng.normal(0, SHIFT_DEG, 2))
            copies.append(replace(voyage, id=f"copy-{number}", points=points, end_reason=None))
        with store.writing() as write:
            trajectories.put(write, copies)
    start = time.process_time()
    Service(store).upkeep.encoder.add_results(snapshot.encoder_id)
    return time.process_time() - start


def drop_from_page_cache(home: Path) -> None:
    """As after a reboot, but for pages that some process has mapped."""
    os.sync()
    for path in filter(Path.is_file, home.glob("snapshots/**/*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def grow(store: Store, total: int = 1_000_000) -> None:
    live = Service(store).snapshots
    snapshot = live.current()
    with store.reading() as connection:
        real = list(trajectories.where(connection).values())
    added = total - len(real)
    tenth_s = add_copies(store, snapshot, real, range(added // 10))
    rest_s = add_copies(store, snapshot, real, range(added // 10, added))
    ratio = (tenth_s + rest_s) / tenth_s
    print(
        f"Embedding ten times the voyages takes {ratio:.1f} times the CPU: {tenth_s + rest_s:.0f} s",
        flush=True,
    )
    start = time.process_time()
    live.catch_up()
    live.tidy()
    print(f"Building the snapshot takes {time.process_time() - start:.0f} s of CPU", flush=True)


def index_recall(store: Store, queries: list[Trajectory]) -> float:
    """The share of the ten nearest vectors that the inverted index finds."""
    service = Service(store)
    snapshot, (_, vectors) = service.snapshots.current(), service.embed(queries)
    _, true = faiss.knn(vectors, snapshot.embeddings.vectors, 10)
    found = [snapshot.embeddings.nearest(own, 10, snapshot.alive, snapshot.rows)[0] for own in vectors]
    return np.mean([np.isin(*pair) for pair in zip(true, found, strict=True)])


def compare(small: Settings, large: Settings, queries: list[Trajectory]) -> None:
    with serving(small) as before:
        drop_from_page_cache(large.home)
        start = time.perf_counter()
        with serving(large) as after:
            print(f"Ready {time.perf_counter() - start:.1f} s after a start with the snapshot on disk only")
            print(
                "| measure | p50 before, ms | p50 after, ms | ratio | p95 after, ms |\n|---|---|---|---|---|"
            )
            for name in (*MEASURES, "embedding"):
                (was_s, _), _ = ask(before, queries, name)
                (p50_s, p95_s), _ = ask(after, queries, name)
                print_row(name, *np.round([was_s * 1e3, p50_s * 1e3, p50_s / was_s, p95_s * 1e3], 1))
            memory = psutil.Process(after.process.pid).memory_info()
    resident_gb, own_gb = memory.rss / 1e9, (memory.rss - memory.shared) / 1e9
    print(f"{resident_gb:.1f} GB resident, {own_gb:.1f} GB besides mapped files")
    start = time.perf_counter()
    with serving(large):
        print(f"Ready {time.perf_counter() - start:.1f} s after a restart")


if __name__ == "__main__":
    with trained_store(Path(sys.argv[1])) as (real, queries), tempfile.TemporaryDirectory() as home:
        real.engine.dispose()
        shutil.copytree(real.settings.home, home, dirs_exist_ok=True)
        with Store(Settings(home=Path(home), database_url=None)) as grown:
            grow(grown, *map(int, sys.argv[2:]))
            compare(real.settings, grown.settings, queries)
            print(f"The index finds {index_recall(grown, queries):.3f} of the ten nearest embeddings")

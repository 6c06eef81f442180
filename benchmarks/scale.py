"""Search on a million voyages beside search on the file's own.

    python -m benchmarks.scale FILE [VOYAGES]

The added voyages are the real ones, perturbed: each copy is moved by about 500 m and loses up to 40% of its
fixes. The queries are real voyages of which no copy is stored. It needs Linux, and some 20 GB in the
temporary folder.
"""

import os
import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from app.search import index
from app.search.encoders import embed_lacking
from app.search.live import LiveSnapshot
from app.search.pipeline import Question, search
from app.search.snapshot import Snapshot
from app.store import trajectories
from app.store.store import Store
from benchmarks.harness import MEASURES, ask, print_row, recall, trained_store
from model.deadline import Deadline
from model.encoder.augmentation import moved
from model.progress import quiet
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
    embed_lacking(store, snapshot.encoder, quiet)
    return time.process_time() - start


def drop_from_page_cache(home: Path) -> None:
    """As after a reboot, but for pages that some process has mapped."""
    os.sync()
    for path in filter(Path.is_file, home.glob("snapshots/**/*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(store: Store, queries: list[Trajectory]) -> tuple[dict[str, np.ndarray], list[list[str]]]:
    """Seconds at p50 and p95 by measure, and what `route` found."""
    drop_from_page_cache(store.settings.home)
    start = time.perf_counter()
    with serving(store.settings) as api:
        ready_s = time.perf_counter() - start
        answers = {name: ask(api, queries, name) for name in MEASURES}
        memory = psutil.Process(api.process.pid).memory_info()
    resident_gb, own_gb = memory.rss / 1e9, (memory.rss - memory.shared) / 1e9
    print(
        f"Ready in {ready_s:.1f} s; at the end {resident_gb:.1f} GB resident, {own_gb:.1f} GB of it its own"
    )
    return {name: seconds for name, (seconds, _) in answers.items()}, answers["route"][1]


def grow(store: Store, total: int = 1_000_000) -> None:
    live = LiveSnapshot(store)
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
    live.current()
    print(f"Building the snapshot takes {time.process_time() - start:.0f} s of CPU", flush=True)


def compare(store: Store, queries: list[Trajectory], small: dict[str, np.ndarray]) -> None:
    large, found = measure(store, queries)
    print("| measure | p50 before, ms | p50 after, ms | ratio | p95 after, ms |\n|---|---|---|---|---|")
    for name in MEASURES:
        (before, _), (after, p95) = small[name] * 1e3, large[name] * 1e3
        print_row(name, *np.round([before, after, after / before, p95], 1))
    snapshot = LiveSnapshot(store).current()
    snapshot.sketches = index.VectorIndex(snapshot.sketches.vectors, None)
    snapshot.embeddings = index.VectorIndex(snapshot.embeddings.vectors, None)
    flat = search(snapshot, queries, Question(), snapshot.alive, Deadline())
    true = [[hit.entry.id for hit in hits] for hits in flat]
    print(f"route recall@10 against flat indexes: {recall(found, true):.3f}")


if __name__ == "__main__":
    with trained_store(Path(sys.argv[1])) as (store, queries):
        before, _ = measure(store, queries)
        grow(store, *map(int, sys.argv[2:]))
        compare(store, queries, before)

"""Top-10 search through HTTP against the fastest library's scan; embedding speed.

    python -m benchmarks.search FILE

A scan's time goes with the query's points times the store's. So the peer is timed with the queries of median
and of 95th-percentile length, on every 20th voyage, and scaled up by points. `route` has no peer,
and stands beside the DTW scan.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sqlalchemy import delete

from app.store import tables, trajectories
from app.store.store import Store
from app.upkeep import Upkeep
from benchmarks.harness import ask, print_row, trained_store
from benchmarks.peers import METRICS, fastest_scan
from model.tracks.trajectory import Trajectory
from tests.running import serving

QUERIES = 1_000  # the median length of a hundred swings by a fifth from draw to draw
STRIDE, MAX_PEER_POINTS = 20, 4_000


def report(store: Store, queries: list[Trajectory]) -> None:
    with serving(store.settings) as api:
        ours = {measure: ask(api, queries, measure)[0] for measure in ("route", *METRICS)}
    with store.reading() as connection:
        stored = [own.points for own in trajectories.where(connection).values()]
    sample = [points for points in stored[::STRIDE] if len(points) <= MAX_PEER_POINTS]
    scale = sum(map(len, stored)) / sum(map(len, sample))
    by_length = sorted((query.points for query in queries), key=len)
    typical = [by_length[int(share * len(queries))] for share in (0.5, 0.95)]
    scans = {measure: [fastest_scan(measure, query, sample) for query in typical] for measure in METRICS}
    print("| measure | p50, ms | p95, ms | times faster at p50 | at p95 | peer |\n|---|---|---|---|---|---|")
    for measure, seconds in ours.items():
        peer_s, peers = zip(*scans.get(measure, scans["dtw"]), strict=True)
        print_row(
            measure, *np.round(seconds * 1e3, 1), *(scale * np.array(peer_s) / seconds).astype(int), peers[0]
        )

    upkeep = Upkeep(store)
    snapshot = upkeep.snapshots.current()
    print(f"\n{len(snapshot.rows):,} voyages")
    with store.writing() as write:
        write.connection.execute(delete(tables.results))
    start = time.perf_counter()
    upkeep.encoder.add_results(snapshot.encoder_id)
    print(f"Embedding the store: {len(snapshot.rows) / (time.perf_counter() - start):,.0f} voyages a second")


if __name__ == "__main__":
    with trained_store(Path(sys.argv[1]), QUERIES) as prepared:
        report(*prepared)

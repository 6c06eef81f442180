"""Top-10 search through HTTP against the fastest library's scan; route's recall; embedding speed.

    python -m benchmarks.search FILE

The peer is timed on every 200th voyage and scaled up. `route` has no peer, so it stands beside the DTW scan.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sqlalchemy import delete

from app.store import tables, trajectories
from app.store.store import Store
from app.upkeep import Upkeep
from benchmarks.harness import MEASURES, ask, print_row, trained_store
from benchmarks.peers import scan_s
from model.tracks.trajectory import Trajectory
from tests.running import serving

STRIDE = 200


def report(store: Store, queries: list[Trajectory]) -> None:
    with serving(store.settings) as api:
        ours = {measure: ask(api, queries, measure) for measure in MEASURES}
    with store.reading() as connection:
        sample = [
            t.points for t in trajectories.where(connection, tables.trajectories.c.key % STRIDE == 0).values()
        ]
    scans = {m: [scan_s(m, query.points, sample) * STRIDE for query in queries] for m in MEASURES[1:]}
    print("| measure | p50, ms | p95, ms | times faster at p50 | at p95 |\n|---|---|---|---|---|")
    for measure, (seconds, _) in ours.items():
        ratio = np.percentile(scans.get(measure, scans["dtw"]), [50, 95]) / seconds
        print_row(measure, *np.round(seconds * 1e3, 1), *ratio.astype(int))

    upkeep = Upkeep(store)
    snapshot = upkeep.snapshots.current()
    print(f"\n{len(snapshot.rows):,} voyages")
    with store.writing() as write:
        write.connection.execute(delete(tables.results))
    start = time.perf_counter()
    upkeep.encoder.add_results(snapshot.encoder_id)
    print(f"Embedding the store: {len(snapshot.rows) / (time.perf_counter() - start):,.0f} voyages a second")


if __name__ == "__main__":
    with trained_store(Path(sys.argv[1])) as prepared:
        report(*prepared)

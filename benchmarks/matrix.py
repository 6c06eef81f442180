"""A DTW matrix through HTTP against the fastest library's, on the same cores.

    python -m benchmarks.matrix FILE [VOYAGES]

The voyages are drawn at random from those of at most 4,000 points, since aeon keeps each pair's whole table.
"""

import sys
import tempfile
import time
from pathlib import Path

from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from benchmarks.harness import print_row
from benchmarks.peers import fastest_dtw_matrix
from tests.running import clais, serving

MAX_POINTS = 4_000


def main(file: str, count: str = "500") -> None:
    with tempfile.TemporaryDirectory() as home, Store(Settings(home=Path(home), database_url=None)) as store:
        clais(store.settings, "ingest", file)
        with store.reading() as connection:
            drawn = trajectories.sample(connection, most=2 * int(count), most_points=10**9, seed=0).values()
        voyages = [own for own in drawn if len(own.points) <= MAX_POINTS][: int(count)]
        body = {"trajectory_ids": [own.id for own in voyages], "measure": "dtw"}
        with serving(store.settings) as api:
            start = time.perf_counter()
            api.post("/compare/matrix", json=body).raise_for_status()
            ours_s = time.perf_counter() - start
    peer_s, peer = fastest_dtw_matrix([own.points for own in voyages])
    print("| voyages | ours, s | fastest peer, s | ratio |\n|---|---|---|---|")
    print_row(len(voyages), round(ours_s, 2), f"{peer_s:.1f} ({peer})", round(peer_s / ours_s, 1))


if __name__ == "__main__":
    main(*sys.argv[1:])

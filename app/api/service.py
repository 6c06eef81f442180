"""What a server process holds, and how a route gets it."""

import gc
import threading
from collections.abc import Iterator, Sequence
from typing import Annotated, get_args

import numpy as np
from fastapi import Depends, Request

from app.forecast.live import LiveForecaster
from app.search.live import LiveSnapshot
from app.search.pipeline import Hit, Question, search
from app.search.snapshot import Snapshot
from app.store.store import Store
from app.traffic.live import LiveTraffic
from model.deadline import Deadline
from model.distance.corpus import Corpus
from model.distance.measures import GeometricMeasure, distance_m
from model.distance.nearest import nearest
from model.distance.pairs import matched_pairs
from model.tracks.boxes import pass_through, sides_of
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Trajectory, make_points


class Service:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.settings = store.settings
        self.snapshots = LiveSnapshot(store)
        self.forecaster = LiveForecaster(store)
        self.traffic = LiveTraffic(store)
        self.warm = threading.Event()

    def deadline(self) -> Deadline:
        return Deadline(self.settings.max_work_s)

    def search(
        self, queries: Sequence[Trajectory], question: Question, deadline: Deadline
    ) -> Iterator[list[Hit]]:
        snapshot, narrowed = self.snapshots.current(), question.filter
        passes = narrowed.passes(snapshot) if narrowed else snapshot.alive
        if narrowed and narrowed.route_id:
            passes &= self.traffic.on_route(snapshot, narrowed.route_id)
        return search(snapshot, queries, question, passes, deadline)

    def warm_up(self) -> None:
        """Open the snapshot and the models, and run every kernel once so that no request waits for it."""
        snapshot = self.snapshots.current()
        with snapshot.prefetching():
            _run_search_kernels(snapshot)
            self.forecaster.warm_up()
            self.traffic.warm_up(snapshot)
        gc.freeze()  # torch leaves a million objects that each full collection would otherwise visit
        self.warm.set()


def _run_search_kernels(snapshot: Snapshot) -> None:
    points = make_points([0, 0.01, 0.02], [1, 1, 1])
    xyz = to_xyz(points)
    shapes, rows = Corpus.of([xyz]).shapes, np.arange(1)
    for measure in get_args(GeometricMeasure):
        distance_m(measure, xyz, xyz)
    matched_pairs("dtw", xyz, xyz)
    for exact in ("dtw", "stretch"):
        nearest(exact, xyz, shapes, rows, 1, Deadline())
    pass_through(sides_of(0, 0, 1, 1)[0], shapes.tracks, shapes.capsules, rows)
    if snapshot.encoder:
        snapshot.encoder.embed([points])


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]

"""Every use of clais. Endpoints and commands only parse what they are given, call this, and format."""

import contextvars
import gc
import hashlib
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app import training
from app.areas.finding import Areas
from app.forecast.forecasts import Forecasts
from app.live.intake import Intake
from app.live.positions import Positions
from app.registry.following import Loaded
from app.registry.kinds import LazyEncoder, TrainOptions
from app.schemas import Listed, StoredTrajectory, TrajectoryPage, points_out, summaries_of
from app.search import comparing, listing, pipeline
from app.search.catalogue import entry_of
from app.search.filters import Filter
from app.search.pipeline import Matches, SearchOptions
from app.search.snapshot import Snapshot
from app.store import loads, places, trajectories
from app.store.bulk import in_chunks
from app.store.models import KindName
from app.store.store import Store
from app.traffic import answers as traffic
from app.traffic.answers import Anomaly, AnomalyPage, RoutePage
from app.upkeep import Upkeep
from app.voyages import deriving, forgetting
from app.whereabouts.learning import learn_places
from app.whereabouts.ports import Ports
from app.whereabouts.vessels import Vessels
from app.worker import Worker
from model import density
from model.arrays import Floats32, Ints, Mask
from model.errors import UserError
from model.progress import Progress
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Trajectory

if TYPE_CHECKING:
    from app.ingest.job import Run
    from model.traffic.traffic import Traffic

MAX_NAMED_POINTS = 5_000_000  # of the stored trajectories that one call may name
# A search lets go of the interpreter dozens of times, and each time may wait this long for background work.
SWITCH_S = 0.0005
SERVER_COLLECTS_AT = 2_000  # new objects; a cycle in a server may hold a whole request


class Service:
    def __init__(self, store: Store) -> None:
        self.store, self.settings = store, store.settings
        if deriving.derive_after_upgrade(store):
            learn_places(store)
        self.upkeep = Upkeep(store)
        self.snapshots = self.upkeep.snapshots
        self.forecasts = Forecasts(self.upkeep)
        self.vessels, self.ports, self.areas = Vessels(store), Ports(store), Areas(store)
        self.live, self.positions = Intake(self.upkeep), Positions(store, self.forecasts)
        self.worker = Worker(self.upkeep)
        self.warm = threading.Event()

    def start(self) -> None:
        """For a server: warm up, and then follow the store, in the background."""
        sys.setswitchinterval(SWITCH_S)
        self.worker.start(self._warm_up)
        self.live.start()

    def stop(self) -> None:
        self.worker.stop()
        self.live.stop()

    # Trajectories

    def stored(self, ids: Sequence[str]) -> list[Trajectory]:
        found: list[Trajectory] = []
        points = 0
        with self.store.reading() as connection:
            for chunk in in_chunks(ids, 50):
                found += trajectories.get(connection, chunk)
                points += sum(len(trajectory.points) for trajectory in found[-len(chunk) :])
                if points > MAX_NAMED_POINTS:
                    raise UserError(
                        f"Those trajectories hold over {MAX_NAMED_POINTS:,} points. Name fewer at once."
                    )
        return found

    def trajectory(self, trajectory_id: str) -> StoredTrajectory:
        [found] = self.stored([trajectory_id])
        known = places.at(self.store, self.store.head())
        [summary] = summaries_of([entry_of(found, to_xyz(found.points))], known)
        return StoredTrajectory(**summary, stop_s=found.stop_s, points=points_out(found.points))

    def selected(self, narrowed: Filter) -> tuple[Snapshot, Ints]:
        """The snapshot, and its rows that pass the filter."""
        snapshot = self.snapshots.current()
        return snapshot, pipeline.rows_of(snapshot, self._passes(snapshot, narrowed))

    def list_trajectories(
        self, narrowed: Filter, cursor: str | None, limit: int, geometry_points: int | None
    ) -> TrajectoryPage:
        snapshot, rows = self.selected(narrowed)
        page, next_cursor = listing.in_stored_order(snapshot, rows, cursor, limit)
        listed = [
            Listed(**own.fields) for own in listing.described(self.store, snapshot, page, geometry_points)
        ]
        return TrajectoryPage(trajectories=listed, total=len(rows), next_cursor=next_cursor)

    def put(self, given: Sequence[Trajectory]) -> list[str]:
        """Store trajectories as they are, all or none. One without an id gets one from its content."""
        named = [own.id for own in given if own.id]
        if len(set(named)) < len(named):
            raise UserError("Two of `trajectories` have the same `id`. Give each its own.")
        new = [replace(own, id=own.id or _id_of(own)) for own in given]
        distinct = {own.id: own for own in new}
        with self.store.writing() as write:
            forgetting.release(write, list(distinct), self.settings.max_points)
            trajectories.put(write, list(distinct.values()))
        self.upkeep.settle()
        return [own.id for own in new]

    def delete(self, trajectory_id: str) -> None:
        with self.store.writing() as write:
            ids = [found.id for found in trajectories.get(write.connection, [trajectory_id])]
            forgetting.release(write, ids, self.settings.max_points)
            trajectories.remove(write, ids)
        self.upkeep.settle()

    # Search

    def search(self, queries: Sequence[Trajectory], options: SearchOptions) -> list[Matches]:
        snapshot = self.snapshots.current()
        passes = self._passes(snapshot, options.filter)
        found = pipeline.search(snapshot, lambda: self._encoder(snapshot).model, queries, options, passes)
        return [pipeline.matches_of(self.store, snapshot, hits, options) for hits in found]

    def compare(
        self, a: Trajectory, b: Trajectory, options: comparing.CompareOptions
    ) -> comparing.Comparison:
        self._check_resample(options.resample)
        return comparing.compare(a.points, b.points, options, self._live_encoder)

    def compare_matrix(
        self, ids: Sequence[str], tracks: Sequence[Trajectory], options: comparing.MatrixOptions
    ) -> comparing.Matrix:
        self._check_resample(options.resample)
        return comparing.matrix(ids, [track.points for track in tracks], options, self._live_encoder)

    def embed(self, tracks: Sequence[Trajectory]) -> tuple[str, Floats32]:
        """The encoder's id, and a vector for each."""
        encoder = self._encoder(self.snapshots.current())
        return encoder.id, encoder.model.embed([track.points for track in tracks])

    # Routes and anomalies

    def routes(self, narrowed: Filter, cursor: str | None, limit: int) -> RoutePage:
        snapshot = self.snapshots.current()
        live, passes = self._traffic(snapshot), self._passes(snapshot, narrowed)
        return traffic.routes(self.store, snapshot, live, passes, cursor, limit)

    def anomaly(self, voyage: Trajectory) -> Anomaly:
        with self.store.reading() as connection:
            key = trajectories.key_of(connection, voyage.id)
        return traffic.anomaly_of(self._traffic(self.snapshots.current()).model, key, voyage)

    def anomalies(
        self, narrowed: Filter, min_score: float, cursor: str | None, limit: int, geometry_points: int | None
    ) -> AnomalyPage:
        snapshot = self.snapshots.current()
        model, passes = self._traffic(snapshot).model, self._passes(snapshot, narrowed)
        return traffic.anomalies(
            self.store, snapshot, model, passes, min_score, cursor, limit, geometry_points
        )

    # Batch work

    def ingest(self, run: "Run", paths: Sequence[Path]) -> None:
        """Store the files as one load, and make their voyages searchable."""
        run.into(self.store, paths)
        learn_places(self.store)
        self.upkeep.settle(run.progress)
        self.snapshots.tidy(run.progress)

    def erase(self, erasure: forgetting.Erasure, progress: Progress) -> None:
        """Leave no trace of it in the store or in this machine's files. Other machines' workers follow."""
        self.live.absorb(finish=False)
        with self.store.writing() as write:
            forgetting.erase(write, erasure, self.settings.max_points, progress)
        contextvars.Context().run(self._after_erasing, progress)  # no deadline may stop this

    def derive(self, preset: str | None, progress: Progress) -> int:
        """Split every vessel's fixes into voyages again. Returns the number of voyages that changed."""
        with self.store.writing() as write:
            if preset:
                loads.set_preset(write, preset)
            rules = loads.rules_of(loads.preset(write.connection), self.settings.max_points)
            written = deriving.derive_again(write, deriving.spans_of(write.connection), rules, progress)
        learn_places(self.store)
        self.upkeep.settle(progress)
        self.upkeep.tidy(progress)
        return written

    def train(
        self, kinds: Sequence[KindName], options: TrainOptions, progress: Progress
    ) -> list[training.Trained]:
        with training.training_lock(self.store):
            return list(training.train_models(self.upkeep, kinds, progress, options))

    def roll_back(self, to: str, progress: Progress) -> str:
        return training.roll_back(self.upkeep, to, progress)

    def live_models(self) -> dict[KindName, str | None]:
        revision = self.store.head()
        return {name: follower.live_id(revision) for name, follower in self.upkeep.models.items()}

    def is_training(self) -> bool:
        return training.is_training(self.store)

    def _after_erasing(self, progress: Progress) -> None:
        learn_places(self.store)
        self.upkeep.settle(progress)
        self.upkeep.tidy(progress)
        self.store.reclaim()

    def _passes(self, snapshot: Snapshot, narrowed: Filter | None) -> Mask:
        passes = narrowed.passes(self.store, snapshot) if narrowed else snapshot.alive
        if narrowed and narrowed.route_id:
            return passes & traffic.on_route(self.store, snapshot, self._traffic(snapshot), narrowed.route_id)
        return passes

    def _encoder(self, snapshot: Snapshot) -> Loaded[LazyEncoder]:
        return self.upkeep.encoder.get(snapshot.encoder_id, snapshot.revision, "An embedding")

    def _live_encoder(self) -> LazyEncoder:
        return self._encoder(self.snapshots.current()).model

    def _check_resample(self, count: int | None) -> None:
        if count and count > self.settings.max_points:
            raise UserError(f"`resample` is over the limit of {self.settings.max_points:,}. Lower it.")

    def _traffic(self, snapshot: Snapshot) -> Loaded["Traffic"]:
        return self.upkeep.traffic.get(snapshot.traffic_id, snapshot.revision, "A route or an anomaly score")

    def _warm_up(self) -> None:
        """Open the snapshot and the models, and run every kernel once so that no request waits for it."""
        with self.snapshots.catch_up().prefetching():
            pipeline.warm_up()
            density.warm_up()
            self.forecasts.warm_up()
            self.areas.warm_up()
            self.worker.load_models()
        gc.freeze()  # torch leaves a million objects that each full collection would otherwise visit
        gc.set_threshold(SERVER_COLLECTS_AT)
        self.warm.set()


def _id_of(trajectory: Trajectory) -> str:
    """From the content, so that repeating a request stores nothing twice."""
    content = trajectory.points.tobytes() + (trajectory.vessel_id or "").encode()
    return hashlib.sha256(content).hexdigest()[:20]

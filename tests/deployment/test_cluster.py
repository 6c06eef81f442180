"""Ingest and embedding on a real Dask scheduler with two worker processes, one of which is killed."""

import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest

from app import executor
from app.cli.demo import SAMPLE
from app.ingest import spool
from app.registry.kinds import TrainOptions
from app.service import Service
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.encoder.config import EncoderConfig
from model.errors import UserError
from tests.postgres import free_port
from tests.voyaging import ingest

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0")
        options = ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
        workers = [dask("worker", address, *options) for _ in range(2)]
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2)
            yield address, workers, client


def run_jobs(settings, progress):
    with Store(settings) as store:
        summary = ingest(store, [SAMPLE], progress=progress)
        service = Service(store)
        service.train(["encoder"], TrainOptions(encoder=EncoderConfig(max_steps=2)), progress)
        with store.reading() as connection:
            voyages = [(t.id, t.points.tobytes()) for t in trajectories.where(connection).values()]
        return summary.dropped, voyages, service.snapshots.current().embeddings.vectors


@pytest.mark.parametrize("killed_during", ["Splitting into voyages", "Embedding"])
def test_a_cluster_gives_the_local_results_though_a_worker_dies(
    cluster, tmp_path, monkeypatch, killed_during
):
    address, workers, client = cluster
    monkeypatch.setattr(spool, "GROUP_ROWS", 10_000)  # many tasks, so that some are under way at the kill
    monkeypatch.setattr(trajectories, "BATCH_POINTS", 10_000)

    def kill_mid_job(stage, done, total):
        if stage == killed_during and 0 < done < total:
            workers[0].kill()

    *local, local_vectors = run_jobs(Settings(home=tmp_path / "local"), lambda *_: None)
    with distributed.get_task_stream(client) as stream:
        *remote, remote_vectors = run_jobs(Settings(home=tmp_path / "remote", cluster=address), kill_mid_job)
    assert workers[0].wait(10) == -9
    assert {task["key"].split("-")[0] for task in stream.data} == {"changes_of", "results"}
    assert remote == local
    np.testing.assert_allclose(remote_vectors, local_vectors, atol=1e-5)


def test_a_job_ends_when_the_last_worker_has_gone(cluster, monkeypatch):
    address, workers, _ = cluster
    monkeypatch.setattr(executor, "WORKER_WAIT_S", 1)
    results = executor.results([(seconds, partial(time.sleep, seconds)) for seconds in (0, 600)], address)
    assert next(results) == (0, None)
    for worker in workers:
        worker.kill()
    with pytest.raises(UserError, match="has no workers"):
        next(results)

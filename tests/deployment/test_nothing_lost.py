"""Real servers, killed and crowded. KILL_ROUNDS=50 runs the long form of the first test."""

import itertools
import os
import random
import signal
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx
import numpy as np
import pytest

from app.api.guard import KEYS_FRESH_S
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.tracks.geodesy import DEGREE_M
from tests import postgres as throwaway
from tests.builders import as_json, line, traffic
from tests.running import CLAIS, clais, environment, problem_of, serving, until


def numbered(number):
    """Track n lies n times 100 m north of track 0, so a distance tells which track was scored."""
    lat = number * 100 / DEGREE_M
    return as_json(line((0, lat), (0.1, lat), points=20, id=str(number)))


def put(api, *numbers):
    api.post(
        "/trajectories", json={"trajectories": [numbered(number) for number in numbers]}
    ).raise_for_status()


def nearest(api, number=0, measure="hausdorff", k=1_000):
    response = api.post("/similar", json={"trajectory": numbered(number), "measure": measure, "k": k})
    return {match["id"]: match["distance"] for match in response.raise_for_status().json()["matches"]}


def fill(settings):
    with Store(settings) as store, store.writing() as write:
        trajectories.put(write, traffic(40))


def test_every_acknowledged_write_survives_kill_9(settings):
    rng, numbers, acknowledged = random.Random(0), itertools.count(), []
    for rounds_left in range(int(os.environ.get("KILL_ROUNDS", "3")), -1, -1):
        with serving(settings) as api:
            for number in acknowledged[-30:]:
                assert nearest(api, number, k=1) == {str(number): 0}
            with Store(settings) as store, store.reading() as connection:
                assert len(trajectories.get(connection, list(map(str, acknowledged)))) == len(acknowledged)
            if rounds_left:
                threading.Timer(rng.uniform(0.05, 0.6), api.process.kill).start()
                with suppress(httpx.TransportError):
                    for number in numbers:
                        put(api, number)
                        acknowledged.append(number)
    assert acknowledged


def test_searches_amid_writes_and_deletes_never_see_a_deleted_or_wrong_track(settings):
    stored, deleted, doomed = set(), set(), set()

    def churn(numbers):
        for number in numbers:
            put(api, number)
            stored.add(str(number))
            if number % 3:
                doomed.add(str(number))
                api.delete(f"/trajectories/{number}").raise_for_status()
                deleted.add(str(number))

    def watch():
        searches = 0
        while not all(writer.done() for writer in writers):
            was_stored, was_deleted, found = set(stored), set(deleted), nearest(api)
            assert was_stored - set(doomed) <= found.keys()
            assert not was_deleted & found.keys()
            assert found == pytest.approx({name: int(name) * 100 for name in found}, abs=1)
            searches += 1
        return searches

    with serving(settings, CLAIS, "serve", "--workers", "2") as api, ThreadPoolExecutor(5) as pool:
        put(api, 0)
        writers = [pool.submit(churn, range(first, 120, 2)) for first in (1, 2)]
        assert all(watcher.result() for watcher in [pool.submit(watch) for _ in range(3)])
        assert [writer.result() for writer in writers] == [None, None]
        assert nearest(api).keys() == {str(number) for number in range(0, 120, 3)}


def test_retraining_under_load_mixes_no_models_and_can_be_killed_or_rolled_back(settings):
    def live_model():
        return api.post("/embed", json={"trajectory_ids": ["t0"]}).raise_for_status().json()["model"]

    def training(*options):
        command = [CLAIS, "train", "--only", "encoder", *options]
        return subprocess.Popen(command, env=environment(settings), stderr=subprocess.PIPE, text=True)

    fill(settings)
    first = clais(settings, "train", "--only", "encoder", "--effort", "0.05").stdout.split()[0]
    with serving(settings) as api:
        with training("--effort", "100") as doomed:
            next(row for row in doomed.stderr if "Training" in row)
            doomed.kill()
        assert live_model() == first

        with training("--effort", "0.1", "--seed", "1") as retraining:
            for number in itertools.takewhile(lambda _: retraining.poll() is None, itertools.count()):
                put(api, number)
                # A vector from another model would not be at distance 0 from the query's.
                for earlier in (number, number // 2):
                    assert nearest(api, earlier, "embedding", k=1) == {
                        str(earlier): pytest.approx(0, abs=1e-3)
                    }
                time.sleep(0.05)
        assert retraining.returncode == 0
        second = live_model()
        assert [row.split()[0] for row in clais(settings, "models").stdout.splitlines()[1:]] == [
            first,
            second,
        ]

        assert "is live" in clais(settings, "models", "delete", second, check=False).stderr
        clais(settings, "models", "rollback", "encoder")
        clais(settings, "models", "delete", second)
        assert live_model() == first
        assert nearest(api, number, "embedding", k=1) == {str(number): pytest.approx(0, abs=1e-3)}


def test_a_request_under_way_is_answered_before_shutdown(tmp_path):
    def slow_body():
        yield b'{"trajectories": '
        time.sleep(0.3)
        api.process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        yield b'[{"id": "last", "points": [{"lon": 1, "lat": 1}]}]}'

    with serving(Settings(home=tmp_path)) as api:
        response = api.post(
            "/trajectories", content=slow_body(), headers={"Content-Type": "application/json"}
        )
        assert response.json() == {"ids": ["last"]}
        api.process.wait(30)


def test_a_huge_query_leaves_room_for_small_ones_and_stops_at_the_work_limit(tmp_path):
    rng = np.random.default_rng(0)
    scribbles = [
        {"points": [{"lon": x, "lat": y} for x, y in rng.random((30_000, 2)).tolist()]} for _ in range(6)
    ]
    with serving(Settings(home=tmp_path, max_work_s=2)) as api, ThreadPoolExecutor() as pool:
        api.post("/trajectories", json={"trajectories": scribbles}).raise_for_status()
        huge = pool.submit(api.post, "/similar/batch", json={"trajectories": scribbles, "measure": "dtw"})
        answered = 0
        while not huge.done():
            answered += api.post("/compare", json={"a": numbered(0), "b": numbered(1)}).is_success
        assert "CLAIS_MAX_WORK_S" in huge.result().json()["detail"]
        assert answered > 20


def test_writes_that_wait_for_an_ingest_hold_up_neither_searches_nor_a_revocation(settings):
    def write(number, timeout):
        body = {"trajectories": [numbered(number)]}
        with suppress(httpx.ReadTimeout):
            return api.post("/trajectories", json=body, timeout=timeout)

    key, leaked = (clais(settings, "keys", "add", name, "--write").stdout.strip() for name in ("a", "leaked"))
    with (
        serving(settings.model_copy(update={"max_requests": 45})) as api,
        Store(settings) as store,
        ThreadPoolExecutor(50) as pool,
    ):
        api.headers["Authorization"] = f"Bearer {key}"
        put(api, 0)
        with store.writing():
            assert not any(pool.map(write, range(100, 140), itertools.repeat(1)))  # these clients leave
            clais(settings, "keys", "revoke", "leaked")
            until(
                lambda: api.get("/metrics", headers={"Authorization": f"Bearer {leaked}"}).status_code == 401
            )
            until(lambda: api.output().count('"method": "POST"') == 41)  # all have ended
            patient = [pool.submit(write, number, 120) for number in range(1, 51)]
            until(lambda: sum(own.done() for own in patient) >= 5)
            assert {problem_of(own.result()) for own in patient if own.done()} == {"busy"}
            assert (nearest(api).keys(), api.get("/ready").status_code) == ({"0"}, 200)
        stored = [name for own in patient for name in own.result().json().get("ids", [])]
        assert (len(stored), nearest(api).keys()) == (45, {"0", *stored})
        assert '"ERROR"' not in api.output()


@pytest.mark.usefixtures("postgres")
def test_the_service_rides_out_a_restart_and_a_freeze_of_postgres(tmp_path):
    with (
        throwaway.running() as postgres,
        serving(Settings(home=tmp_path, database_url=postgres.url("postgres"))) as api,
    ):
        put(api, 1)
        postgres.stop()
        try:
            refused = [api.get("/trajectories"), api.get("/trajectories"), api.get("/ready")]
            assert [(own.status_code, own.headers["retry-after"]) for own in refused] == [(503, "1")] * 3
            assert api.get("/health").is_success
        finally:
            postgres.start()
        put(api, 1)
        with postgres.frozen(), ThreadPoolExecutor() as pool:
            time.sleep(KEYS_FRESH_S)
            answers = pool.map(api.get, ("/ready", "/trajectories", "/health"))
            assert [own.status_code for own in answers] == [503, 503, 200]
        put(api, 2)
        assert nearest(api).keys() == {"1", "2"}


def test_two_servers_start_at_once_on_a_new_database_and_share_writes(postgres, tmp_path):
    url = postgres.create("replicas")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        servers = [serving(Settings(home=tmp_path / name, database_url=url)) for name in "ab"]
        one, other = pool.map(stack.enter_context, servers)
        put(one, 1, 2)
        assert nearest(other).keys() == {"1", "2"}
        other.delete("/trajectories/1").raise_for_status()
        assert nearest(one).keys() == {"2"}


def test_a_dump_restores_to_the_same_answers(api, trained, tmp_path, request):
    if trained.database_url:
        url = request.getfixturevalue("postgres").create("restored")
        dump = [throwaway.programs() / "pg_dump", "-Fc", "-f", tmp_path / "dump"]
        subprocess.run([*dump, trained.database_url.get_secret_value()], check=True)
        subprocess.run([throwaway.programs() / "pg_restore", "-d", url, tmp_path / "dump"], check=True)
    else:
        url = None
        with closing(sqlite3.connect(trained.home / "clais.sqlite")) as database:
            database.execute("VACUUM INTO ?", [str(tmp_path / "clais.sqlite")])
    questions = [("/similar", {"measure": measure}) for measure in ("route", "embedding", "dtw")]
    with serving(Settings(home=tmp_path, database_url=url)) as restored:
        for path, options in [*questions, ("/predict", {}), ("/anomaly", {})]:
            answers = [own.post(path, json={"trajectory_id": "t3", **options}) for own in (api, restored)]
            assert answers[0].raise_for_status().json() == answers[1].json()


def test_a_running_server_follows_pg_restore_and_so_does_its_snapshot_after_a_restart(postgres, tmp_path):
    url, dump = postgres.create("restored_in_place"), tmp_path / "dump"
    settings, programs = Settings(home=tmp_path, database_url=url), throwaway.programs()

    def found(api):
        answer = api.post("/similar", json={"trajectory": numbered(0), "k": 100})
        return answer.is_success and len(answer.json()["matches"])

    with serving(settings) as api:
        put(api, *range(30))
        subprocess.run([programs / "pg_dump", "-Fc", "-f", dump, url], check=True)
        for number in range(30, 33):
            put(api, number)
            with subprocess.Popen([programs / "pg_restore", "--clean", "-d", url, dump]) as restoring:
                while restoring.poll() is None:
                    found(api)
            assert restoring.returncode == 0
            until(lambda: found(api) == 30, 30)
    with serving(settings) as api:
        assert found(api) == 30

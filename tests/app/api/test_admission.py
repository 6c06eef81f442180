"""No request harms the rest. A real server runs endpoints whose work the tests start and stop."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from app import budget
from app.api import admission
from app.api.access import router_for
from app.api.bodies import SMALL_BYTES
from app.settings import Settings
from model import deadline
from tests.running import problem_of, serving_app, until

PLACES = 24


@pytest.fixture
def rig(request, tmp_path):
    """`working` has an entry for each request that is at work. They all go on until `done` is set."""
    reads, writes = router_for("read"), router_for("write")
    rig = SimpleNamespace(working=[], started=[], done=threading.Event())

    @reads.api_route("/work", methods=["GET", "POST"])
    @writes.put("/work")
    def work(points: int = 0, checks: bool = True):
        budget.spend(points)
        rig.started.append(None)
        rig.working.append(None)
        try:
            while not rig.done.wait(0.01):
                if checks:
                    deadline.current.get().check()
        finally:
            rig.working.pop()

    reads.post("/quick")(lambda: "done")
    options = {"max_requests": PLACES, "max_body_bytes": 1_000_000, "max_work_s": 600}
    settings = Settings(home=tmp_path, **options | getattr(request, "param", {}))
    with (
        serving_app(settings, lambda app: [*map(app.include_router, (reads, writes))]) as rig.api,
        ThreadPoolExecutor(PLACES + 5) as rig.pool,
    ):
        yield rig
        rig.done.set()


def sent(api, request_line, size=0, body=b""):
    connection = socket.create_connection(("127.0.0.1", api.base_url.port), timeout=60)
    connection.sendall(
        f"{request_line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode()
    )
    connection.sendall(body)
    return connection


@pytest.mark.parametrize(
    ("method", "size", "at_once"),
    [("GET", 0, admission.SMALL_AT_ONCE), ("POST", SMALL_BYTES + 1, admission.LARGE_AT_ONCE), ("PUT", 0, 1)],
    ids=["small", "large", "writes"],
)
def test_a_lane_works_on_a_few_queues_more_and_refuses_the_rest(rig, method, size, at_once):
    asked = [
        rig.pool.submit(rig.api.request, method, "/work", content=b" " * size) for _ in range(PLACES + 3)
    ]
    until(lambda: sum(own.done() for own in asked) == 3 and len(rig.working) >= at_once)
    refused = [own.result() for own in asked if own.done()]
    assert {(own.status_code, own.headers["retry-after"], problem_of(own)) for own in refused} == {
        (503, "1", "busy")
    }
    assert rig.api.get("/health").is_success
    assert rig.api.post("/quick").is_success == (method != "GET")
    assert len(rig.working) == at_once
    rig.done.set()
    assert sum(own.result().is_success for own in asked) == PLACES


def test_large_answers_are_built_a_few_at_a_time_and_none_passes_the_limit(rig):
    asked = [rig.pool.submit(rig.api.get, f"/work?points={budget.SMALL_POINTS + 1}") for _ in range(8)]
    until(lambda: len(rig.working) >= admission.LARGE_AT_ONCE)
    refused = rig.api.get("/work?points=250001")
    assert (problem_of(refused), "CLAIS_MAX_ANSWER_POINTS" in refused.text) == ("answer-too-large", True)
    time.sleep(0.2)
    assert len(rig.working) == admission.LARGE_AT_ONCE
    rig.done.set()
    assert all(own.result().is_success for own in asked)


def test_clients_that_leave_give_up_their_places_and_their_work(rig):
    with sent(rig.api, "PUT /work"):
        until(lambda: rig.working)
        for _ in range(2 * PLACES):
            with sent(rig.api, "PUT /work"):
                rig.api.post("/quick")
        last = rig.pool.submit(rig.api.put, "/work")
        rig.api.post("/quick")
    until(lambda: len(rig.started) == 2 and len(rig.working) == 1)
    rig.done.set()
    assert (last.result().status_code, len(rig.started)) == (200, 2)


@pytest.mark.parametrize("rig", [{"max_work_s": 0.1}], indirect=True)
@pytest.mark.parametrize("checks", [True, False])
def test_the_deadline_holds_whether_or_not_the_work_checks_it(rig, checks):
    answer = rig.api.get("/work", params={"checks": checks})
    assert (problem_of(answer), "CLAIS_MAX_WORK_S" in answer.text) == ("too-much-work", True)
    assert bool(rig.working) != checks


def test_half_sent_bodies_hold_nothing_that_others_need(rig):
    with ExitStack() as stack:
        for size in [10, 1_000_000] * 100:
            stack.enter_context(sent(rig.api, "POST /quick", size, b"{"))
        assert rig.api.post("/quick").is_success
        assert rig.api.post("/quick", content=b" " * 1_000_000).is_success


def test_a_trickle_is_cut_off(rig, monkeypatch):
    monkeypatch.setattr(admission, "UPLOAD_S", 0.2)
    with sent(rig.api, "POST /quick", 1_000_000, b"{") as connection:
        answer = connection.makefile("rb").read()
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["status"] == 408


def test_bodies_are_bounded_one_by_one_and_together(rig):
    assert problem_of(rig.api.post("/quick", content=b" " * 1_000_001)) == "body-too-large"
    chunked = rig.api.post("/quick", content=(b" " * 100_000 for _ in range(11)))
    assert (chunked.status_code, "CLAIS_MAX_BODY_BYTES" in chunked.text) == (413, True)
    with ExitStack() as stack:
        for _ in range(2 * admission.BODIES_ON_DISK):
            stack.enter_context(sent(rig.api, "POST /quick", 1_000_000, b" " * 900_000))
        until(lambda: rig.api.post("/quick", content=b" " * 1_000_000).status_code == 503)
        assert rig.api.post("/quick").is_success
    until(lambda: rig.api.post("/quick", content=b" " * 1_000_000).is_success)

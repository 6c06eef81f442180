"""Run the product as users do: in a process of its own."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import uvicorn

from app.api.app import create_app
from app.store.store import Store
from tests.postgres import free_port

CLAIS = str(Path(sys.executable).with_name("clais"))


def environment(settings):
    """The variables that give a process these settings."""
    values = {name: getattr(settings, name) for name in settings.model_fields_set}
    texts = {name: getattr(v, "get_secret_value", v.__str__)() for name, v in values.items() if v is not None}
    return os.environ | {f"CLAIS_{name.upper()}": text for name, text in texts.items()}


def clais(settings, *arguments, check=True):
    command = [CLAIS, *map(str, arguments)]
    done = subprocess.run(command, env=environment(settings), input="", capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == check, done.stderr
    return done


@contextmanager
def serving(settings, *command):
    """A client of a real server, once that is ready. The command is `clais serve` unless given.

    The client also has the server's `process`, and `output()` for all that it has printed.
    """
    port = free_port()
    command = [*(command or (CLAIS, "serve")), "--port", str(port)]
    with (
        tempfile.NamedTemporaryFile("a") as log,
        subprocess.Popen(command, env=environment(settings), stdout=log, stderr=log) as server,
        _client(port) as client,
    ):
        client.process, client.output = server, Path(log.name).read_text
        try:
            deadline = time.monotonic() + 600
            while not _is_ready(client):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise AssertionError(f"the server did not become ready:\n{client.output()}")
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


@contextmanager
def serving_app(settings, extend):
    """A client of the app once `extend(app)` has added endpoints. It has a store, but no Service."""
    with patch.dict(os.environ, environment(settings)):
        app = create_app()
    extend(app)
    server = uvicorn.Server(uvicorn.Config(app, port=free_port(), lifespan="off", log_config=None))
    thread = threading.Thread(target=server.run)
    with Store(settings) as store, _client(server.config.port) as client:
        app.state.service = SimpleNamespace(store=store, settings=settings)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield client
        finally:
            server.should_exit = True
            thread.join()


def until(condition, seconds=120):
    """Wait for what another thread or process will bring about, and return it."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return result


def problem_of(response):
    """The name in an error's `type`."""
    return response.json()["type"].removeprefix("urn:clais:problem:")


def _client(port):
    limits = httpx.Limits(max_connections=None)
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, limits=limits, trust_env=False)


def _is_ready(client):
    try:
        return client.get("/ready").is_success
    except httpx.TransportError:
        return False

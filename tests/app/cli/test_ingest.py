"""`clais ingest` as a process: its output, and what a failure leaves behind."""

import json
import resource
import subprocess
import sys

import pytest

from app.settings import Settings
from app.store.store import Store
from tests.running import CLAIS, clais, environment
from tests.voyaging import contents, ingest, log, write_csv

TRIP = log((30, 0, 180), (60, 12, 60))

# Dies with the first partition written and the rest to come.
KILLED_WHILE_STORING = """
import os, pathlib, signal, sys
from app.cli.console import open_store
from app.ingest import job, spool
from app.voyages.reconciling import Changes

def apply_and_die(changes, write, apply=Changes.apply):
    apply(changes, write)
    os.kill(os.getpid(), signal.SIGKILL)

spool.GROUP_ROWS, Changes.apply = 200, apply_and_die
job.Run(50_000).into(open_store(), [pathlib.Path(sys.argv[1])])
"""


@pytest.fixture
def home(tmp_path):
    return Settings(home=tmp_path / "home")


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "a.csv", **{f"v{n}": TRIP for n in range(20)})


def test_the_summary_is_on_stdout_and_adds_up(settings, file):
    done = clais(settings, "ingest", file, "--json")
    expected = {"rows_read": 1420, "rows_kept": 1220, "dropped": {"at_rest": 200}, "trajectories": 20}
    assert json.loads(done.stdout).items() >= expected.items()
    assert "Reading: 100%" in done.stderr
    assert "20 trajectories" in clais(settings, "export", file.with_suffix(".parquet")).stdout


def test_a_dry_run_shows_how_the_file_was_understood_and_stores_nothing(home, tmp_path):
    (tmp_path / "a.csv").write_text("when,lon,lat\n01/09/2025 12:00,10,55")
    options = ["--column", "time=when", "--date-order", "dmy", "--time-zone", "Europe/Oslo"]
    shown = clais(home, "ingest", tmp_path / "a.csv", "--dry-run", *options).stdout
    assert all(
        text in shown for text in ["from 'when'", "2025-09-01T10:00:00Z", "one vessel 'a'", "1 too_short"]
    )
    assert not home.home.exists()


@pytest.mark.parametrize(
    "option", ["--time-zone=Mars", "--encoding=morse", "--column=lon", "--column=depth=lon"]
)
def test_a_bad_option_is_named(home, file, option):
    assert option.split("=")[0] in clais(home, "ingest", file, option, check=False).stderr


def test_a_killed_run_leaves_the_store_as_it_was_and_the_next_completes_it(store, file, tmp_path):
    ingest(store, [write_csv(tmp_path / "start.csv", **{f"v{n}": TRIP[:40] for n in range(20)})])
    before = contents(store)
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_STORING, file], env=environment(store.settings)
    )
    assert (killed.returncode, contents(store)) == (-9, before)
    clais(store.settings, "ingest", file)
    assert contents(store, ()) == dict.fromkeys(before, (TRIP[10:].tobytes(),))


@pytest.mark.parametrize("room_bytes", [40_000, 100_000], ids=["for the spool", "for the store"])
def test_a_full_disk_leaves_the_store_as_it_was_and_the_next_run_completes_it(home, file, room_bytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes))

    with Store(home):
        pass
    command = [CLAIS, "ingest", file]
    full = subprocess.run(command, env=environment(home), preexec_fn=limit, capture_output=True, text=True)
    assert (full.returncode, "Traceback" in full.stderr, "space" in full.stderr) == (1, False, True)
    with Store(home) as store:
        assert contents(store) == {}
        assert ingest(store, [file]).written == 20


def test_ingest_starts_without_the_learning_libraries(home, file):
    command = [sys.executable, "-X", "importtime", CLAIS, "ingest", file]
    imports = subprocess.run(
        command, env=environment(home), capture_output=True, text=True, check=True
    ).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert loaded & {"pyarrow", "torch", "faiss"} == {"pyarrow"}

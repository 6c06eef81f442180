"""Every released format still opens whole and gives the answers that it gave.

Each folder here holds a SQLite store that its release wrote, and those answers. Never change one. To add the
present format: `python -m tests.stores.test_formats FOLDER`.
"""

import json
import lzma
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, inspect, select

from app.settings import Settings
from app.store.engine import connect
from app.store.schema import FOLDER, VERSIONS
from tests.builders import as_json, traffic
from tests.running import clais, environment, serving

HERE = Path(__file__).parent
FORMATS = sorted(path.parent for path in HERE.glob("*/answers.json"))
QUERY = as_json(traffic(61, points=30)[60])
MOORED = [f"moored,{1_700_000_000 + 60 * minute},-5.2,48.3" for minute in range(20)]
KILLED_LATE = """
import os
from app.cli.console import open_store
from migrations import encoder_0003

encoder_0003.convert = lambda *_: os.kill(os.getpid(), 9)
open_store()
"""


def answers(settings, key):
    with serving(settings) as api:
        api.headers["Authorization"] = f"Bearer {key}"

        def ask(path, **body):
            return api.post(path, json=body).raise_for_status().json()

        listed = api.get("/trajectories").json()["trajectories"]
        assert api.get("/vessels/moored/track").json()["points"]
        return {
            "exact": {
                "ids": [own["id"] for own in listed],
                "first": api.get(f"/trajectories/{listed[0]['id']}").json(),
                "nearest": [own["id"] for own in ask("/similar", trajectory=QUERY, measure="dtw")["matches"]],
                "routes": [own["voyage_count"] for own in api.get("/routes").json()["routes"]],
            },
            "close": {
                "vector": ask("/embed", trajectories=[QUERY])["embeddings"][0][:8],
                "forecast": [own["lon"] for own in ask("/predict", trajectory=QUERY)["positions"]],
                "anomaly": [ask("/anomaly", trajectory=QUERY)["score"]],
            },
        }


def ingest(settings, rows):
    (settings.home / "fixes.csv").write_text("\n".join(["vessel_id,time,lon,lat", *rows]))
    return json.loads(clais(settings, "ingest", settings.home / "fixes.csv", "--json").stdout)


def test_the_present_format_is_kept():
    assert FORMATS[-1].name == VERSIONS[-1]


def released(folder, settings):
    """Put the folder's store where the settings say, in the format that it has."""
    settings.home.mkdir()
    file = settings.home / ("released" if settings.database_url else "clais.sqlite")
    file.write_bytes(lzma.decompress((folder / "clais.sqlite.xz").read_bytes()))
    if settings.database_url:
        source, target, old = create_engine(f"sqlite:///{file}"), connect(settings), MetaData()
        with source.connect() as reading, target.connect() as writing:
            version_table = "alembic_version" if folder.name == "0002" else "clais_version"
            options = Config(attributes={"connection": writing, "version_table": version_table})
            options.set_main_option("script_location", str(FOLDER))
            command.upgrade(options, folder.name)
            old.reflect(writing)
            for table in (own for own in old.sorted_tables if own.name != version_table):
                if rows := reading.execute(select(table)).mappings().all():
                    writing.execute(table.insert(), [dict(row) for row in rows])
        for engine in (source, target):
            engine.dispose()
    return json.loads((folder / "answers.json").read_text())


def test_a_migration_that_is_killed_leaves_the_store_as_it_was(settings):
    then = released(FORMATS[0], settings)
    assert subprocess.run([sys.executable, "-c", KILLED_LATE], env=environment(settings)).returncode == -9
    engine = connect(settings)
    assert {"vessel_days", "fixes"} & set(inspect(engine).get_table_names()) == {"vessel_days"}
    engine.dispose()
    assert json.loads(clais(settings, "status", "--json").stdout)["trajectories"] == len(then["exact"]["ids"])


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_released_store_opens_whole(folder, settings, tmp_path):
    then = released(folder, settings)
    now = answers(settings, then["key"])
    assert now["exact"]["first"].items() >= then["exact"].pop("first").items()
    assert now["exact"].items() >= then["exact"].items()
    if folder.name == "0002":  # its traffic model held stored tracks, so it was trained again
        assert 0 < now["close"]["anomaly"][0] < 1
        del then["close"]["anomaly"]
    for name, values in then["close"].items():
        assert now["close"][name] == pytest.approx(values, abs=2e-3), name

    # The fixes at rest were kept too: a later file's voyage starts from the last of them.
    ingest(settings, [f"moored,{1_700_001_200 + 60 * i},{-5.195 + i / 200},48.3" for i in range(20)])
    clais(settings, "export", tmp_path / "all.csv")
    assert "moored-20231114T223220Z" in (tmp_path / "all.csv").read_text()


def keep_present_format(folder):
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home))
        fixes = [
            (t.id, *fix)
            for t in traffic(60, points=30)
            for fix in t.points[["time_s", "lon", "lat"]].tolist()
        ]
        ingest(
            settings, [*MOORED, *(f"{name},{time:.0f},{lon:.5f},{lat:.5f}" for name, time, lon, lat in fixes)]
        )
        clais(settings, "train", "--effort", "0.05")
        key = clais(settings, "keys", "add", "test").stdout.strip()
        folder.mkdir()
        (folder / "answers.json").write_text(json.dumps({"key": key, **answers(settings, key)}))
        with closing(sqlite3.connect(settings.home / "clais.sqlite")) as database:
            database.execute("VACUUM INTO ?", [f"{home}/copy"])
        (folder / "clais.sqlite.xz").write_bytes(lzma.compress(Path(home, "copy").read_bytes()))


if __name__ == "__main__":
    keep_present_format(Path(sys.argv[1]))

"""Every released format still opens whole and gives the answers that it gave.

Each folder here holds a SQLite store that its release wrote, and those answers. Never change one. To add the
present format: `python -m tests.stores.test_formats FOLDER`.
"""

import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from app.settings import Settings
from app.store.schema import VERSIONS
from tests.builders import as_json, traffic
from tests.running import clais, serving

HERE = Path(__file__).parent
FORMATS = sorted(path.parent for path in HERE.glob("*/answers.json"))
QUERY = as_json(traffic(61, points=30)[60])
MOORED = [f"moored,{1_700_000_000 + 60 * minute},-5.2,48.3" for minute in range(20)]


def answers(settings, key):
    with serving(settings) as api:
        api.headers["Authorization"] = f"Bearer {key}"

        def ask(path, **body):
            return api.post(path, json=body).raise_for_status().json()

        listed = api.get("/trajectories").json()["trajectories"]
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


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_released_store_opens_whole(folder, tmp_path):
    (tmp_path / "clais.sqlite").write_bytes(lzma.decompress((folder / "clais.sqlite.xz").read_bytes()))
    then, settings = json.loads((folder / "answers.json").read_text()), Settings(home=tmp_path)
    now = answers(settings, then["key"])
    assert now["exact"]["first"].items() >= then["exact"].pop("first").items()
    assert now["exact"].items() >= then["exact"].items()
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

import csv
import io
import json

import pytest

from app.evaluation.similarity import read_tracks
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.tracks.trajectory import Trajectory
from tests.builders import line, traffic
from tests.running import clais


@pytest.fixture
def query_file(tmp_path):
    rows = [f"=ship,{time:.0f},{lon},{lat}" for lon, lat, time, _, _ in traffic(6)[5].points.tolist()]
    (tmp_path / "query.csv").write_text("\n".join(["vessel_id,time,lon,lat", *rows]))
    return tmp_path / "query.csv"


def test_similar_prints_a_table_csv_or_geojson(trained, query_file):
    table = clais(trained, "similar", query_file, "-k", "2").stdout.splitlines()
    assert [row.split()[:3] for row in table[:2]] == [["query", "rank", "id"], ["=ship", "1", "t5"]]

    options = ["--format", "csv", "--measure", "dtw", "--filter", '{"vessel_ids": ["v5"]}']
    rows = list(csv.DictReader(io.StringIO(clais(trained, "similar", query_file, *options).stdout)))
    assert (rows[0]["query"], rows[0]["id"], {row["vessel_id"] for row in rows}) == ("'=ship", "t5", {"v5"})

    drawn = json.loads(clais(trained, "similar", query_file, "--format", "geojson", "--partial").stdout)
    first = drawn["features"][0]
    assert (first["geometry"]["type"], first["properties"]["span_start_index"]) == ("LineString", 0)


def test_status_counts_the_store(trained):
    status = json.loads(clais(trained, "status", "--json").stdout)
    assert (status["trajectories"], status["vessels"]) == (150, 20)
    assert all(status[kind].startswith(kind) for kind in ("encoder", "forecaster", "traffic"))


def test_training_on_too_little_says_so_and_stores_nothing(store):
    assert "clais ingest" in clais(store.settings, "train", check=False).stderr
    with store.writing() as write:
        trajectories.put(write, [line((0, 0), (1, 1), id="a")])
    assert "needs 8 trajectories" in clais(store.settings, "train", "--only", "encoder", check=False).stderr
    assert store.head().number == 1


def test_faults_in_the_settings_name_the_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert "file" in clais(Settings(home=tmp_path / "file"), "status", check=False).stderr
    nobody_listens = Settings(home=tmp_path, database_url=f"postgresql://me:hunter2@/ais?host={tmp_path}")
    message = clais(nobody_listens, "status", check=False).stderr
    assert ("CLAIS_DATABASE_URL" in message, "hunter2" in message) == (True, False)
    settings = Settings(home=tmp_path)
    monkeypatch.setenv("CLAIS_MAX_K", "many")
    assert "CLAIS_MAX_K" in clais(settings, "status", check=False).stderr


def test_evaluate_similarity_writes_every_table_and_plot(tmp_path):
    settings = Settings(home=tmp_path)
    with Store(settings) as store, store.writing() as write:
        trajectories.put(write, traffic(50, points=40))
    options = ["--out", tmp_path / "out", "--effort", "0.01", "--sweep-epochs", "1", "--box=-6,48,-5,49"]
    clais(settings, "evaluate", "similarity", *options)
    with (tmp_path / "out" / "similarity-database-size.csv").open(encoding="utf-8") as file:
        ranks = {
            row["method"]: float(row["mean_rank"]) for row in csv.DictReader(file) if row["value"] == "50"
        }
    assert len(ranks) == 10
    assert ranks["route"] < ranks["Hausdorff"]
    assert "embedding" in (tmp_path / "out" / "similarity-neighbours.csv").read_text(encoding="utf-8")
    assert len(list((tmp_path / "out").glob("*.png"))) == 4


def test_evaluation_cuts_tracks_at_silences(tmp_path):
    points = line((0, 0), (1, 0), points=100).points
    points["time_s"][30:] += 600
    points["time_s"][90:] += 600
    with Store(Settings(home=tmp_path)) as store:
        with store.writing() as write:
            trajectories.put(write, [Trajectory(points, "a")])
        assert [len(own) for own in read_tracks(store, None, 20, 600, seed=0)] == [30, 60]


@pytest.mark.parametrize("command", ["similar", "predict"])
def test_the_option_that_a_refusal_names_is_taken(trained, tmp_path, command):
    file = tmp_path / "query.csv"
    file.write_text("time,lon,lat\n01/02/2024 10:00,-5.5,48.5\n01/02/2024 10:10,-5.45,48.52\n")
    assert "--date-order" in clais(trained, command, file, check=False).stderr
    assert "query" in clais(trained, command, file, "--date-order", "dmy", "--format", "csv").stdout

import csv
import json

import pytest

from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from tests.estuary import voyages
from tests.running import clais

POSITIONS = """vessel_id,time,lon,lat
=north,2024-05-01T12:00:00Z,5,1
moored,2024-05-01T11:00:00Z,7,2
=north,2024-05-01T12:05:00Z,5,1.01
moored,2024-05-01T11:20:00Z,7,2
=north,2042-05-01T12:02:00Z,5,1.004
"""


@pytest.fixture
def home(tmp_path):
    return Settings(home=tmp_path / "home")


@pytest.fixture
def estuary(home):
    with Store(home) as store, store.writing() as write:
        trajectories.put(write, voyages(40))
    return home


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_predict_forecasts_each_vessel_of_a_file_and_ignores_a_stray_year(home, tmp_path):
    file = tmp_path / "now.csv"
    file.write_text(POSITIONS)
    north, moored = csv.DictReader(
        clais(home, "predict", file, "--horizon-min", 10, "--format", "csv").stdout.splitlines()
    )
    assert (north["id"], north["time"], north["lat"]) == ("'=north", "2024-05-01T12:15:00Z", "1.03")
    assert (moored["time"], moored["lon"], moored["lat"]) == ("2024-05-01T11:30:00Z", "7.0", "2.0")
    features = json.loads(clais(home, "predict", file, "--format", "geojson").stdout)["features"]
    assert features[1]["geometry"] == {"type": "Point", "coordinates": [5, 1.07]}
    results = json.loads(clais(home, "predict", file, "--format", "json").stdout)["results"]
    assert [(result["id"], len(result["positions"])) for result in results] == [("=north", 3), ("moored", 3)]
    assert "180" in clais(home, "predict", file, "--horizon-min", "nan", check=False).stderr


def test_the_backtest_writes_tables_and_plots(estuary, tmp_path):
    done = clais(estuary, "evaluate", "forecast", "--effort", 0.05, "--queries", 100, "--out", tmp_path)
    at_60 = {row["method"]: row for row in table(tmp_path / "forecast.csv") if row["horizon_min"] == "60"}
    assert at_60.keys() == {"analogs", "dead_reckoning", "lstm", "rnn"}
    assert float(at_60["analogs"]["of_dead_reckoning"]) < 0.5
    assert "| turning |" in done.stdout
    assert all(
        (tmp_path / name).read_bytes()[1:4] == b"PNG" for name in ("forecast.png", "forecast-examples.png")
    )


def test_the_papers_experiments(estuary, tmp_path):
    options = "--networks", "--epochs", 1, "--seeds", 2, "--out", tmp_path
    done = clais(estuary, "evaluate", "simplification", *options)
    losses_m = [float(row["feature_points_mean"]) for row in table(tmp_path / "simplification.csv")]
    assert losses_m == sorted(losses_m, reverse=True)
    assert "at K = " in done.stdout
    *trials, baseline = table(tmp_path / "networks.csv")
    assert len({trial["mean_m"] for trial in trials}) == len(trials) == 14
    assert all(
        float(own["lowest_mean_m"]) < float(own["mean_m"]) < float(own["highest_mean_m"]) for own in trials
    )
    assert baseline["network"] == "last_step_again"
    assert all(
        (tmp_path / name).read_bytes()[1:4] == b"PNG" for name in ("simplification.png", "networks.png")
    )


def test_an_empty_store_names_the_fix(home, tmp_path):
    assert "clais ingest" in clais(home, "evaluate", "simplification", "--out", tmp_path, check=False).stderr

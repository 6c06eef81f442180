import csv
import json

import numpy as np
import pytest

from app.export.geojson import line_geometry
from app.export.job import export
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.errors import UserError
from model.tracks.trajectory import Trajectory, make_points
from tests.builders import line
from tests.voyaging import contents, ingest

GIVEN = ("vessel_id", "vessel_name", "ship_type")
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "'=1"]
AWKWARD = [
    *(line((1, 2), (3, 4), id=text, vessel_id=text, vessel_name=text) for text in FORMULAS),
    line((179.9, 1 / 3), (-179.9, 0), (179.5, 1), id="007", vessel_id="992190001", ship_type="high_speed"),
    line((0, 0), (1, 1), id=' a,"b"; ', vessel_name="Ærø\n'two'  lines", step_s=0.125),
    Trajectory(make_points([5, 4, 4, 180, -180], [1, 1, 1, 0, 0]), "no times", "null", "nan"),
    Trajectory(make_points([5, 4], [1, 1], [1.6e9, np.nan], [9.6, np.nan], [np.nan, 359.9]), "some missing"),
    Trajectory(make_points([1e-9], [2], [-86_400.5], [0], [0]), "one point"),
]


@pytest.fixture
def filled(store):
    with store.writing() as write:
        trajectories.put(write, AWKWARD)
    return store


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.geojson"])
def test_what_export_writes_ingest_reads_back_the_same(filled, tmp_path, name):
    assert export(filled, tmp_path / name) == len(AWKWARD)
    with Store(Settings(home=tmp_path / "other")) as other:
        assert ingest(other, [tmp_path / name], as_is=True).dropped == {}
        assert contents(other, GIVEN) == contents(filled, GIVEN)


def test_text_stays_text_in_a_spreadsheet(filled, tmp_path):
    export(filled, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for column in ("trajectory_id", "vessel_id", "vessel_name"):
        assert {row[column] for row in rows[: 50 * len(FORMULAS)]} == {f"'{text}" for text in FORMULAS}
    assert (rows[0]["time"], rows[0]["lon"]) == ("2023-11-14T22:13:20Z", "1")


def test_a_line_is_cut_at_the_antimeridian():
    parts = line_geometry(np.array([179.0, -177]), np.array([0.0, 4]))["coordinates"]
    assert json.dumps(parts) == "[[[179.0, 0.0], [180.0, 1.0]], [[-180.0, 1.0], [-177.0, 4.0]]]"


def test_a_failed_export_leaves_the_old_file(filled, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        export(filled, tmp_path / "out" / "a.csv", interrupt)
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["old"]


def test_refusals_name_the_fix(store, tmp_path):
    with pytest.raises(UserError, match=r"End it in \.parquet"):
        export(store, tmp_path / "out.xlsx")
    with pytest.raises(UserError, match="clais ingest"):
        export(store, tmp_path / "out.csv")

import csv
import json

import geopandas
import numpy as np
import pandas as pd
import pytest

from app.export.geojson import line_geometry
from app.exporting import export
from app.fields import instant
from app.search.filters import Filter
from app.service import Service
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.errors import UserError
from model.tracks.trajectory import Trajectory, make_points
from tests.builders import START_S, line
from tests.running import clais
from tests.voyaging import contents, ingest, log, write_csv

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
    return Service(store)


@pytest.mark.parametrize("name", ["out.parquet", "out.geoparquet", "out.csv", "out.geojson"])
def test_what_export_writes_ingest_reads_back_the_same(filled, tmp_path, name):
    assert export(filled, tmp_path / name) == len(AWKWARD)
    with Store(Settings(home=tmp_path / "other")) as other:
        assert ingest(other, [tmp_path / name], as_is=True).dropped == {}
        assert contents(other, GIVEN) == contents(filled.store, GIVEN)


def test_text_stays_text_in_a_spreadsheet(filled, tmp_path):
    export(filled, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for column in ("trajectory_id", "vessel_id", "vessel_name"):
        assert {row[column] for row in rows[: 50 * len(FORMULAS)]} == {f"'{text}" for text in FORMULAS}
    assert (rows[0]["time"], rows[0]["lon"]) == ("2023-11-14T22:13:20Z", "1")


def test_the_points_have_a_geometry_only_on_request(filled, tmp_path):
    for name in ("out.parquet", "out.geoparquet"):
        export(filled, tmp_path / name)
    plain, located = (
        pd.read_parquet(tmp_path / "out.parquet"),
        geopandas.read_parquet(tmp_path / "out.geoparquet"),
    )
    assert " ".join(plain) == "trajectory_id vessel_id time lon lat sog_kn cog_deg vessel_name ship_type"
    assert plain.equals(pd.DataFrame(located.drop(columns="geometry")))
    assert (list(located.geometry.x), list(located.geometry.y)) == (list(plain.lon), list(plain.lat))


def test_a_feature_lists_only_what_is_known(filled, tmp_path):
    export(filled, tmp_path / "out.geojson")
    untimed, partly, _ = (
        own["properties"] for own in json.loads((tmp_path / "out.geojson").read_bytes())["features"][-3:]
    )
    assert untimed == {
        "trajectory_id": "no times",
        "vessel_id": "null",
        "vessel_name": "nan",
        "ship_type": None,
    }
    assert (partly["times"], partly["sog_kn"]) == (["2020-09-13T12:26:40Z", None], [9.6, None])


def test_a_filter_narrows_points_and_voyages(filled, tmp_path):
    pacific = Filter(box={"west": 170, "south": 0.5, "east": -170, "north": 2}, ship_types=["high_speed"])
    assert export(filled, tmp_path / "points.parquet", narrowed=pacific) == 1
    assert list(pd.read_parquet(tmp_path / "points.parquet").trajectory_id) == ["007"] * 50
    assert export(filled, tmp_path / "voyages.parquet", table="voyages", narrowed=pacific) == 1
    [voyage] = geopandas.read_parquet(tmp_path / "voyages.parquet").itertuples()
    assert (voyage.id, voyage.point_count, len(voyage.geometry.geoms)) == ("007", 50, 3)
    with pytest.raises(UserError, match="Widen the filter"):
        export(filled, tmp_path / "none.csv", table="voyages", narrowed=Filter(ship_types=["tanker"]))
    assert not (tmp_path / "none.csv").exists()


def test_voyages_come_whole_over_many_pages(filled, tmp_path, monkeypatch):
    monkeypatch.setattr("app.exporting.PAGE_ROWS", 3)
    export(filled, tmp_path / "out.geojson", table="voyages")
    assert list(geopandas.read_file(tmp_path / "out.geojson").id) == [own.id for own in AWKWARD]


def test_fixes_and_events_are_those_of_the_filter(store, tmp_path, monkeypatch):
    monkeypatch.setattr("app.exporting.VESSELS_A_PART", 1)
    monkeypatch.setattr("app.exporting.MAX_LIMIT", 1)
    spells = (60, 10, 60), (180, 0, 60), (60, 10, 60)  # the stop lasts over midnight
    logs = {"a": log(*spells), "b": log(*spells, lon=11), "c": log(*spells, lon=12)}
    ingest(store, [write_csv(tmp_path / "in.csv", **logs)])

    def exported(table, **conditions):
        count = export(Service(store), tmp_path / "out.parquet", table=table, narrowed=Filter(**conditions))
        rows = geopandas.read_parquet(tmp_path / "out.parquet")
        assert len(rows) == count
        return rows

    fixes = exported("fixes")
    for name, points in logs.items():
        own = fixes[fixes.vessel_id == name]
        assert [time.timestamp() for time in own.time] == list(points["time_s"])
        assert np.allclose(own.geometry.y, points["lat"], rtol=0, atol=1e-6)
    narrow = {
        "box": {"west": 10.5, "south": 55, "east": 13, "north": 56},
        "exclude_vessel_ids": ["c"],
        "after": instant(START_S + 7200),
        "before": instant(START_S + 7260),
    }
    assert list(exported("fixes", **narrow).vessel_id) == ["b", "b"]
    assert sorted(exported("events").query("kind == 'stop'").vessel_id) == list(logs)
    [stop] = exported("events", **narrow).itertuples()
    assert (stop.vessel_id, stop.duration_s) == ("b", pytest.approx(3 * 3600, abs=120))
    with pytest.raises(UserError, match="`min_length_m` filters only voyages"):
        exported("fixes", min_length_m=1)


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
        export(Service(store), tmp_path / "out.xlsx")
    with pytest.raises(UserError, match="clais ingest"):
        export(Service(store), tmp_path / "out.csv")


def test_exported_embeddings_are_those_that_the_api_gives(api, trained, tmp_path):
    clais(
        trained,
        "export",
        tmp_path / "out.parquet",
        "--table",
        "embeddings",
        "--filter",
        '{"vessel_ids": ["v3"]}',
    )
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert list(table.trajectory_id) == [f"t{number}" for number in range(3, 150, 20)]
    answer = api.post("/embed", json={"trajectory_ids": list(table.trajectory_id)}).json()
    assert set(table.model) == {answer["model"]}
    assert np.allclose(table.filter(like="embedding_"), answer["embeddings"], atol=1e-4)

"""What an export writes can be sent back as it is."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.api.access import router_for
from app.api.bodies import SMALL_BYTES
from app.api.tracks import Track, Tracks
from app.exporting import export
from app.fields import Strict
from app.service import Service
from app.settings import Settings
from app.store.store import Store
from model.tracks.trajectory import Trajectory, make_points
from tests.builders import line
from tests.running import serving_app
from tests.stocking import put

STORED = [
    line(
        (179.5, 1), (-179.5, 0), (179, 2), id="over", vessel_id="367000150", vessel_name="A", ship_type="tug"
    ),
    line((0, 0), (1, 1), points=8_000, id="long", vessel_id="2"),
    Trajectory(make_points([5, 4], [1, 1], [1.6e9, np.nan], [9.6, np.nan], [np.nan, 359.9]), "gaps", "3"),
    Trajectory(make_points([1], [2]), "one point", "4"),
]
LINE = {"type": "LineString", "coordinates": [[1, 2, 30], [3, 4, 30]]}


class Sent(Strict):
    trajectory: Track | None = None
    trajectories: Tracks | None = None


def described(own, trajectory_id):
    points = np.nan_to_num(own.points.tolist(), nan=-1).round(9).tolist()
    return [trajectory_id, own.vessel_id, own.vessel_name, own.ship_type, points]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")
    with Store(Settings(home=folder)) as store:
        put(store, STORED)
        for suffix in ("geojson", "csv", "parquet"):
            export(Service(store), folder / f"out.{suffix}")
    return folder


@pytest.fixture(scope="module")
def send(folder):
    router = router_for("read")

    @router.post("/echo")
    def echo(sent: Sent):
        return [
            described(own.to_trajectory(10_000), own.id) for own in sent.trajectories or [sent.trajectory]
        ]

    with serving_app(Settings(home=folder), lambda app: app.include_router(router)) as api:
        yield lambda **body: api.post("/echo", json=body).json()


def test_exported_features_come_back_the_same(send, folder):
    collection = json.loads((folder / "out.geojson").read_text())
    expected = [described(own, own.id) for own in STORED]
    assert collection["features"][0]["geometry"]["type"] == "MultiLineString"
    assert [send(trajectory=feature)[0] for feature in collection["features"]] == expected
    assert send(trajectories=collection) == expected


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_exported_rows_come_back_the_same(send, folder, suffix, read):
    rows = json.loads(
        read(folder / f"out.{suffix}").to_json(orient="records", date_format="iso", double_precision=15)
    )
    assert len(json.dumps(rows)) > SMALL_BYTES
    assert send(trajectories=rows) == [described(own, own.id) for own in STORED]
    for own in STORED:
        own_rows = [row for row in rows if row["trajectory_id"] == own.id]
        assert send(trajectory=own_rows) == [described(own, own.id)]
        assert send(trajectory={"points": own_rows, "id": "new"}) == [described(own, "new")]


def test_a_bare_line_and_a_feature_with_other_properties():
    feature = {"type": "Feature", "id": "0", "geometry": LINE, "properties": {"colour": "red", "sog_kn": 3}}
    for sent in (LINE, feature, {"type": "FeatureCollection", "features": [feature]}):
        assert Track.model_validate(sent) == Track(points=[{"lon": 1, "lat": 2}, {"lon": 3, "lat": 4}])


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"type": "Polygon", "coordinates": []}, "must be a LineString"),
        ({"type": "LineString", "coordinates": [1, 2]}, "must be [lon, lat]"),
        ({"type": "LineString", "coordinates": [[1, 2], [3, 100]]}, "points.1.lat"),
        ({"type": "Feature", "geometry": LINE, "properties": {"times": [None]}}, "each of the 2 positions"),
        ({"type": "FeatureCollection", "features": []}, "one line"),
        ([{"lon": 1, "lat": 2, "trajectory_id": name} for name in "ab"], "more than one `trajectory_id`"),
        ([{"lon": 1, "lat": 2, "trajectory_id": "a", "tme": None}], "points.0.tme` is not a field"),
    ],
)
def test_a_refusal_names_the_cause(send, sent, cause):
    assert cause in send(trajectory=sent)["detail"]


def test_the_schema_stays_one_shape():
    schema = Sent.model_json_schema()
    assert schema["$defs"]["Track"]["required"] == ["points"]
    assert schema["properties"]["trajectories"]["anyOf"][0]["minItems"] == 1


WORDS = st.sampled_from(
    [
        "Feature",
        "FeatureCollection",
        "LineString",
        "MultiLineString",
        "Point",
        "type",
        "coordinates",
        "times",
        "points",
        "lon",
        "lat",
        "trajectory_id",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.fixed_dictionaries({"type": WORDS}) | st.dictionaries(WORDS, inner)
    ),
)


@given(WORDS, VALUES)
def test_any_json_is_taken_or_refused(kind, value):
    shaped = dict.fromkeys(("features", "geometry", "coordinates", "properties"), value) | {"type": kind}
    for sent in (value, shaped):
        for field in Sent.model_fields:
            try:
                Sent.model_validate({field: sent})
            except ValidationError as error:
                assert error.errors()[0]["loc"][0] == field  # noqa: PT017

import json

import pytest
from pyais import encode_dict

from app.ingest.readers import json_values
from model.errors import UserError
from model.tracks.fixes import Details
from model.tracks.rules import RowOutcome
from tests.app.ingest.files import rows_of
from tests.voyaging import read

TIMES = ["2023-11-14T22:13:20Z", "2023-11-14T22:14:20Z"]
LINE = [[10, 55], [10.5, 55.5, 0]]
FIXES = [{"lon": lon, "lat": lat, "time": time} for (lon, lat, *_), time in zip(LINE, TIMES, strict=True)]
RECORDS = [{"mmsi": 7} | fix for fix in FIXES]


def feature(kind, coordinates, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def collection(*features):
    return {"type": "FeatureCollection", "name": "layer", "features": list(features), "bbox": [0, 0, 1, 1]}


LAYOUTS = {
    "array": RECORDS,
    "envelope": {"time": "2030-01-01", "result": {"data": RECORDS}},
    "nested": [{"ship": {"mmsi": 7}, "position": fix} for fix in FIXES],
    "request": {"trajectory": {"vessel_id": "7", "points": FIXES}},
    "points": collection(*(feature("Point", at, mmsi=7, time=t) for at, t in zip(LINE, TIMES, strict=True))),
    "points with columns": [
        feature("Point", at, mmsi=7, time=t, LON=1, LAT=2) for at, t in zip(LINE, TIMES, strict=True)
    ],
    "line": feature("LineString", LINE, mmsi=7, coordTimes=TIMES, time=TIMES[0]),
    "parts": feature("MultiLineString", [[at] for at in LINE], mmsi=7, times=[[time] for time in TIMES]),
    "moving": {"id": 7, "temporalGeometry": {"type": "MovingPoint", "coordinates": LINE, "datetimes": TIMES}},
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "day.json"


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_track(file, layout, indent):
    found, summary = read(file, "\ufeff" + json.dumps(LAYOUTS[layout], indent=indent))
    assert (list(found), summary.rows_read, found["7"].vessel_name) == (["7"], 2, None)
    assert found["7"].points[["lon", "lat", "time_s"]].tolist() == [(10, 55, 1.7e9), (10.5, 55.5, 1.7e9 + 60)]


def test_a_bad_line_costs_only_itself(file):
    lines = ['lat": 5}', *map(json.dumps, RECORDS), "", "7", '{"mmsi": 7, "lon": NaN, "lat": 1}', '{"mm']
    found, summary = read(file.with_suffix(".jsonl"), "\r\n".join(lines))
    assert (len(found["7"].points), summary.dropped) == (2, {"malformed": 3, "bad_position": 1})


def test_a_collection_of_one_feature_on_a_line_of_its_own_is_one_document(file):
    assert read(file, f'{{"features": [\n{json.dumps(LAYOUTS["line"])}\n]}}\n')[1].dropped == {}


@pytest.mark.parametrize("text", ["", "[]", '{"type": "FeatureCollection", "features": []}'])
def test_a_file_may_hold_nothing(file, text):
    found, summary = read(file, text)
    assert (found, summary.rows_read) == ({}, 0)


def test_lines_without_times_stay_apart_and_in_their_own_order(file):
    lines = [feature("LineString", coordinates, mmsi=7) for coordinates in (LINE, LINE[::-1])]
    found, _ = read(file, json.dumps(collection(*lines)))
    assert {name: t.points["lon"].tolist() for name, t in found.items()} == {
        "day": [10, 10.5],
        "day-2": [10.5, 10],
    }


@pytest.mark.parametrize("wrap", [list, lambda features: collection(*features)])
def test_a_document_may_be_larger_than_any_one_value(file, monkeypatch, wrap):
    monkeypatch.setattr(json_values, "MAX_VALUE_CHARS", 300)
    found, summary = read(file, json.dumps(wrap([feature("Point", [at, 1], mmsi=7) for at in range(100)])))
    assert (found["7"].points["lon"].tolist(), summary.rows_read) == (list(range(100)), 100)
    with pytest.raises(UserError, match="a record is over 300 characters"):
        read(file, json.dumps(wrap([feature("LineString", LINE * 100)])))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(RECORDS, indent=1)[:-30], "not valid JSON at line"),
        ("[" * 1_000_000, "nested more than 64"),
        ('{"a":' * 70 + "1" + "}" * 70, "nested more than 64"),
        ('{"error": "no such key"}', "among 'error'"),
        ('[{"ERROR":true,"USERNAME":"U","ERROR_MESSAGE":"Too frequent!"}]', "error 'Too frequent!'"),
    ],
    ids=["cut short", "arrays", "objects", "no position", "error reply"],
)
def test_refusals(file, text, message):
    with pytest.raises(UserError, match=message):
        read(file, text)


def test_a_collection_in_another_reference_system():
    crs = {"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::25832"}}}
    [fix] = rows_of(json.dumps(crs | collection(feature("Point", [500_000, 0]))), as_is=True).fixes
    assert (fix["lon"], fix["lat"]) == pytest.approx((9, 0))  # where the zone's meridian meets the equator


def test_ais_catcher_with_its_messages_decoded_or_not():
    heard = {"class": "AIS", "rxtime": "20231114221320", "mmsi": 219000001}
    position = {"type": 1, "lon": 10, "lat": 55, "speed": 9.5}
    messages = [
        heard | position,
        heard | {"nmea": encode_dict(position | {"mmsi": 219000001})},
        heard | {"type": 5, "shipname": "ANNA", "shiptype": 70, "eta": "11-15T06:00Z"},
        heard | position | {"type": 4},
    ]
    post = {"protocol": "jsonaiscatcher", "station": {"lon": 1, "lat": 2}}
    found = rows_of("\n".join(json.dumps(post | {"msgs": some}) for some in ([], messages)))
    assert found.fixes[["lon", "lat", "time_s", "sog_kn"]][:2].tolist() == [(10, 55, 1.7e9, 9.5)] * 2
    assert [RowOutcome(o).name for o in found.outcomes] == ["kept", "kept", "not_a_position", "not_a_vessel"]
    assert found.identities[2].details == Details("ANNA", "cargo", eta="11-15T06:00")

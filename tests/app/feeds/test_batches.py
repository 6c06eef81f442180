import bz2
import gzip
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.feeds import batches, flat_json
from app.feeds.batches import BodyTooLargeError
from model.errors import UserError
from tests.app.feeds.messages import MMSI, fix, from_ais_catcher, listed, name_of, position, posted, tagged

LIMIT_BYTES = 8 << 20
ANNA = {"vessel_id": "anna", "lon": 10, "lat": 55, "time_s": 1_700_000_000}
HEARD = ANNA | {"vessel_id": str(MMSI), "sog_kn": 9.5, "cog_deg": 350}
DECODED = {"type": 1, "lon": 10, "lat": 55, "speed": 9.5, "course": 350, "nmea": [position()]}


def read(body):
    rows, summary = batches.read_body(body.encode() if isinstance(body, str) else body, LIMIT_BYTES)
    assert summary.rows_read == summary.rows_kept + sum(summary.dropped.values())
    return listed(rows), summary.dropped


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (posted(fix()), ANNA),
        (posted(fix(ShipName="Anna", Draught=4.5)), ANNA | {"vessel_name": "Anna", "draught_m": 4.5}),
        (posted(fix(trajectory_id="trip-1")), ANNA),
        (json.dumps([fix()]).encode(), ANNA),
        (b"MMSI,BaseDateTime,LAT,LON,SOG,COG\n219000001,2023-11-14T22:13:20,55,10,9.5,-59.6", HEARD),
        (b"mmsi;time;lon;lat;speed_x10;cog_x10\n219000001;1700000000;10;55;95;3500\n", HEARD),
        (tagged("c:1700000000", position()).encode(), HEARD),
        (from_ais_catcher(DECODED), HEARD),
        (from_ais_catcher({"nmea": [position()]}), HEARD),
    ],
)
def test_one_row_is_enough(body, expected, pack):
    assert read(pack(body)) == ([expected], {})


@pytest.mark.parametrize("body", [b"", b"\r\n", b"[]", posted(), from_ais_catcher(), b"mmsi,time,lon,lat\n"])
def test_no_rows_is_a_heartbeat(body):
    assert read(body) == read(gzip.compress(body)) == ([], {})


def test_a_batch_may_hold_nothing_but_a_name():
    [said], dropped = read(from_ais_catcher({"type": 5, "shipname": "ANNA", "nmea": name_of(MMSI, "ANNA")}))
    assert said == {"vessel_id": str(MMSI), "time_s": 1_700_000_000, "vessel_name": "ANNA"}
    assert dropped == {"not_a_position": 1}


def test_only_nmea_with_no_time_gets_the_time_of_receipt():
    before_s = time.time()
    [timed, untimed], _ = read(f"{tagged('c:1700000000', position())}\n{position()}")
    assert timed["time_s"] == 1_700_000_000
    assert before_s - 0.001 <= untimed["time_s"] <= time.time() + 0.001
    assert read("mmsi,lon,lat\n219000001,10,55") == ([], {"no_time": 1})


FAULTS = [
    (fix(vessel_id=None), "no_vessel_id"),
    ({"id": 7, "name": "Anna", "time": 1_700_000_000, "lon": 10, "lat": 55}, "no_vessel_id"),
    (fix(vessel_id="2.19E+08"), "malformed"),
    (fix(vessel_id=992_190_001), "not_a_vessel"),
    (fix(lon=190), "bad_position"),  # a file of such rows would run from 0 to 360
    (fix(lon=1012.5, lat=5512.5), "bad_position"),  # or be in degrees and minutes
    (fix(lon=55, lat=120), "bad_position"),  # or be refused as swapped
    (fix(lon="east"), "bad_position"),
    (fix(time="01/09/2025 12:00"), "bad_time"),
    (fix(time=45_244.5), "bad_time"),
    (fix(time="2199-01-01T00:00:00Z"), "bad_time"),
    (fix(time=None), "no_time"),
    (7, "malformed"),
]


@pytest.mark.parametrize(("row", "reason"), FAULTS)
def test_a_bad_row_is_counted_and_costs_only_itself(row, reason):
    assert read(posted(row, row, row, fix())) == ([ANNA], {reason: 3})
    if isinstance(row, dict):
        assert read(posted(row, row, row)) == ([], {reason: 3})


def test_a_garbled_name_costs_only_the_name():
    assert read(b"vessel_id,name,time,lon,lat\nanna,\xc5sa,1700000000,10,55") == ([ANNA], {})


def test_speeds_are_never_converted_on_the_evidence_of_a_few_rows():
    """These make 18.5 knots and say 9.5, which in a file would be metres a second."""
    rows = [fix(time=1_700_000_000 + 60 * i, lat=55 + 0.00513 * i, sog=9.5) for i in range(30)]
    assert {row["sog_kn"] for row in read(posted(*rows))[0]} == {9.5}


ROWS = st.lists(
    st.sampled_from([row for row, _ in FAULTS if isinstance(row, dict)])
    | st.fixed_dictionaries(
        {
            "vessel_id": st.sampled_from(["anna", "007", MMSI, float(MMSI), 1.5e15]),
            "time": st.sampled_from([1_700_000_000, 1.7e12, "20231114221320", "13/09/2025 12:00"]),
            "lon": st.floats(-200, 200),
            "lat": st.integers(-95, 95) | st.just(float("nan")),
        },
        optional={
            "sog": st.integers(0, 1100) | st.none(),
            "cog": st.floats(0, 3600),
            "ship_type": st.sampled_from([70, 80.0, "Tug"]),
            "name": st.text(max_size=3),
            "is_moored": st.booleans(),
        },
    ),
    min_size=1,
    max_size=6,
)


@given(ROWS)
def test_a_row_means_the_same_in_any_company(rows):
    assert read(posted(*rows))[0] == [found for row in rows for found in read(posted(row))[0]]


@given(ROWS, st.integers(0, 6))
def test_the_quick_way_through_json_gives_what_the_reader_does(rows, late):
    body = posted(*[rows[0]] * 5, *rows[late:])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flat_json, "HEAD_BYTES", len(posted(rows[0])) + 2)
        quickly = read(body)
    assert quickly == read(body)


def test_the_usual_post_takes_the_quick_way_and_any_other_does_not():
    usual = posted(*[fix(sog=0), fix(sog=0.5, name=None)] * 500)
    assert len(flat_json.block_of(usual, batches.OPTIONS).rows) == 1000
    for last in (b"null", b'{"extra": 1}', b'{"name": "\xff"}', b'{"name": ' + b"[" * 100_000):
        assert flat_json.block_of(usual[:-2] + b", " + last + b"]}", batches.OPTIONS) is None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"PK\x03\x04 a workbook or an archive", "clais ingest"),
        (b"PAR1", "clais ingest"),
        (b"<gpx></gpx>", "clais ingest"),
        (bz2.compress(posted(fix())), "archive"),
        (gzip.compress(gzip.compress(posted(fix()))), "archive"),
        (gzip.compress(posted(fix()))[:-9], "damaged"),
        (posted(fix())[:-9], "not valid JSON"),
        (posted(fix(name="\ud800")), "broken text"),
        (b"[" * 100_000, "nested"),
        (b"a,b\n1,2", r"recognised among 'a', 'b'\. Send"),
        (posted(fix(longitude=1, Lon=2)), r"could be any of 'Lon', 'lon'\. Send"),
        (posted(fix(**{f"k{i}": 1 for i in range(5000)})), "columns"),
        (b"mmsi,time,lon,lat\n" + b"x\n" * 500_001, "500,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_with_the_cause(body, cause):
    with pytest.raises(UserError, match=cause):
        read(body)


def test_gzip_is_bounded_when_unpacked():
    assert read(gzip.compress(b" " * LIMIT_BYTES)) == ([], {})
    with pytest.raises(BodyTooLargeError):
        read(gzip.compress(b" " * (LIMIT_BYTES + 1)))

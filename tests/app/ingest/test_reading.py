"""What cells mean, by provider and by fault."""

import re

import numpy as np
import pytest
from pyais import encode_dict

from model.errors import UserError
from model.tracks.rules import RowOutcome
from tests.app.ingest.files import rows_of
from tests.voyaging import read

PROVIDERS = {
    "MarineCadastre": [
        "MMSI,BaseDateTime,LAT,LON,SOG,COG,VesselName,VesselType,Cargo\n"
        "219000001,2025-09-01T00:00:00,55,10,9.5,-59.6,ANNA,70,80",
        "mmsi,base_date_time,longitude,latitude,sog,cog,vessel_name,vessel_type\n"
        "219000001,2025-09-01 00:00:00,10,55,9.5,350,ANNA,71.0",
    ],
    "Danish Maritime Authority": [
        "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,SOG,COG,IMO,Name,Ship type,ETA\n"
        "01/09/2025 00:00:00,Class A,219000001,55,10,9.5,350,Unknown,ANNA,Cargo,"
    ],
    "Kystverket": [
        "mmsi;imo_nr;date_time_utc;lon;lat;sog;cog;message_nr;ship_name;ship_type\n"
        "219000001;1;2025-09-01 00:00:00;10;55;9.5;350;1;ANNA;70"
    ],
    "AISHub": [
        '[{"ERROR":false,"USERNAME":"U","FORMAT":"AIS"},[{"MMSI":219000001,"TIME":"1756684800","SOG":95,'
        '"LONGITUDE":6000000,"LATITUDE":33000000,"COG":3500,"NAVSTAT":0,"NAME":"ANNA","TYPE":70,"DEST":""}]]',
        "MMSI,TSTAMP,LATITUDE,LONGITUDE,COG,SOG,NAVSTAT,NAME,TYPE,DEST\n"
        "219000001,2025-09-01 00:00:00 GMT,55,10,350,9.5,0,ANNA,70,",
    ],
    "Digitraffic": [
        '{"mmsi":219000001,"type":"Feature","geometry":{"type":"Point","coordinates":[10,55]},"properties":'
        '{"mmsi":219000001,"sog":9.5,"cog":350,"timestamp":57,"timestampExternal":1756684800000,'
        '"name":"ANNA","shipType":70}}'
    ],
    "aisstream": [
        '{"MessageType":"PositionReport","Message":{"PositionReport":{"MessageID":1,"Latitude":55,"Cog":350,'
        '"Longitude":10,"Sog":9.5,"Timestamp":3}},"MetaData":{"MMSI":219000001,"ShipName":"ANNA   ",'
        '"latitude":55.1,"longitude":10.1,"time_utc":"2025-09-01 00:00:00.0 +0000 UTC"}}\n'
        '{"MessageType":"ShipStaticData","Message":{"ShipStaticData":{"MessageID":5,"FixType":1,"Type":70}},'
        '"MetaData":{"MMSI":219000001,"latitude":55.1,"longitude":10.1,"time_utc":"2025-09-01 00:00:09 UTC"}}'
    ],
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "day.txt"


@pytest.mark.parametrize(
    ("provider", "text"), [(p, text) for p, texts in PROVIDERS.items() for text in texts]
)
def test_every_provider_gives_the_same_fix(file, provider, text):
    found, summary = read(file, text)
    [anna] = found.values()
    assert (anna.id, anna.vessel_name, anna.ship_type) == ("219000001", "ANNA", "cargo")
    assert anna.points.tolist() == [(10, 55, 1_756_684_800, 9.5, 350)]
    assert summary.files[0].provider == provider


def test_impossible_positions_and_times_are_counted(file):
    rows = ["181,91,1", "0,91,2", "0,0,3", ",,4", "5,0,5", "5.1,0,9", "5.2,0,x"]
    text = "lon,lat,time\n" + "".join(f"{row[:-1]}170000{row[-1]}000\n" for row in rows) + "5,0,\n"
    found, summary = read(file, text, as_is=False)
    assert [voyage.points["lon"].tolist() for voyage in found.values()] == [[5, 5.1]]
    assert summary.dropped == {"bad_position": 4, "no_time": 1, "bad_time": 1}


def test_a_speed_or_course_out_of_range_is_missing_and_the_fix_stays(file):
    found, _ = read(file, "lon,lat,sog,cog\n1,1,102.3,360\n1,1,-1,-1\n1,1,1e99,n/a\n1,1,102.2,0\n")
    np.testing.assert_array_equal(found["day"].points["sog_kn"], np.float32([np.nan] * 3 + [102.2]))
    np.testing.assert_array_equal(found["day"].points["cog_deg"], [np.nan] * 3 + [0])


@pytest.mark.parametrize(
    ("column", "vessel", "kind", "is_vessel"),
    [
        ("mmsi", "219000001", "Base Station", False),
        ("mmsi", "219000001", "AtoN", False),
        ("mmsi", "219000001", "SAR Airborne", False),
        ("mmsi", "219000001", "21", False),
        ("mmsi", "992190001", "Class A", True),
        ("mmsi", "992190001", "", False),
        ("mmsi", "111219001", "", False),
        ("mmsi", "002190001", "", False),
        ("mmsi", "2190001", "", False),
        ("vessel_id", "2190001", "", True),
        ("mmsi", "99 red balloons", "", True),
    ],
)
def test_stations_go_by_their_type_first_and_their_mmsi_second(column, vessel, kind, is_vessel):
    rows = "".join(f"{vessel},{kind},10,55.0{at},{1_700_000_000 + 100 * at}\n" for at in range(2))
    found = rows_of(f"{column},message_type,lon,lat,time\n{rows}")
    assert set(found.outcomes) == {RowOutcome.kept if is_vessel else RowOutcome.not_a_vessel}


@pytest.mark.parametrize(
    ("column", "cells", "ids"),
    [
        ("id", "aab", ["a", "b"]),
        ("name", "aab", ["a", "b"]),
        ("id", "123", ["day"]),
        ("note", "aab", ["day"]),
    ],
)
def test_without_a_vessel_column_an_id_that_repeats_serves_or_else_the_file(file, column, cells, ids):
    found, summary = read(file, f"{column},lon,lat\n" + "".join(f"{cell},1,2\n" for cell in cells))
    assert (list(found), summary.files[0].one_vessel) == (ids, "day" if ids == ["day"] else None)


def test_voyages_need_times(file):
    with pytest.raises(UserError, match=r"--column time=NAME.*--as-is"):
        read(file, "lon,lat\n1,2", as_is=False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lon,lat,time\n181,91,1700000000\n0,0,1700000001", "positions are empty, out of range.*row 2"),
        ("lon,lat,time\n10,55,", "times, 'time', is empty"),
        ("mmsi,lon,lat,time\nNA,10,55,1700000000", "vessels, 'mmsi', is empty"),
        ("\n".join(["$IIMWV,10,R*00"] * 5 + encode_dict({"type": 1, "mmsi": 1, "lat": 5})), "carry no date"),
    ],
)
def test_a_file_with_no_usable_row_names_the_likeliest_cause(text, cause):
    assert re.search(cause, rows_of(text).report.likeliest_cause)


def test_one_usable_row_leaves_no_cause():
    assert rows_of("lon,lat,time\n181,91,1700000000\n1,2,1700000001").report.likeliest_cause is None

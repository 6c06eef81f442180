"""Headings, statuses, and what a vessel says of itself."""

import json

import numpy as np
import pytest
from pyais import encode_dict

from app.ingest import times
from app.ingest.details import nav_status
from model.tracks.fixes import Details
from model.tracks.rules import RowOutcome
from tests.app.ingest.files import rows_of

ANNA = Details("ANNA", "cargo", "9999991", "OXAB2", 120, 18, 6.5, "DK AAR", "09-02T14:30")
AISSTREAM = {"MetaData": {"MMSI": 219000001, "ShipName": "ANNA ", "time_utc": "2025-09-01 00:00:00 UTC"}}
STATIC = {"MessageID": 5, "Type": 70, "ImoNumber": 9999991, "CallSign": "OXAB2", "Destination": "DK AAR@@"}
STATIC |= {"Dimension": {"A": 100, "B": 20, "C": 8, "D": 10}, "MaximumStaticDraught": 6.5}
STATIC |= {"Eta": {"Month": 9, "Day": 2, "Hour": 14, "Minute": 30}}


def sentences(**fields):
    return "".join(f"{line},1756684800\n" for line in encode_dict({"mmsi": 219000001, **fields}))


@pytest.mark.parametrize(
    "text",
    [
        "MMSI,BaseDateTime,LAT,LON,VesselName,IMO,CallSign,VesselType,Length,Width,Draft,Destination,ETA\n"
        "219000001,2025-09-01T00:00:00,55,10,ANNA,IMO9999991,OXAB2,70,120.0,18,6.5,DK AAR,2025-09-02T14:30",
        "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,IMO,Callsign,Name,Ship type,Length,Draught,"
        "Destination,ETA,A,B,C,D\n01/09/2025 00:00:00,Class A,219000001,55,10,9999991,OXAB2,ANNA,Cargo,,6.5,"
        "DK AAR,02/09/2025 14:30:00,100,20,8,10",
        "MMSI,TSTAMP,LATITUDE,LONGITUDE,NAVSTAT,IMO,NAME,CALLSIGN,TYPE,A,B,C,D,DRAUGHT,DEST,ETA\n"
        "219000001,1756684800,33000000,6000000,0,9999991,ANNA,OXAB2,70,100,20,8,10,65,DK AAR,594846",
        json.dumps(AISSTREAM | {"MessageType": "ShipStaticData", "Message": {"ShipStaticData": STATIC}}),
        sentences(
            **{"type": 5, "shipname": "ANNA", "ship_type": 70, "imo": 9999991, "callsign": "OXAB2"},
            **{"to_bow": 100, "to_stern": 20, "to_port": 8, "to_starboard": 10, "draught": 6.5},
            **{"destination": "DK AAR", "month": 9, "day": 2, "hour": 14, "minute": 30},
        ),
    ],
)
def test_every_format_gives_the_same_details(text):
    found = rows_of(text)
    assert (found.identities[0].details, found.fixes["time_s"][0]) == (ANNA, 1_756_684_800)


def test_what_ais_sends_for_not_available_is_none():
    found = rows_of(sentences(type=5, hour=24, minute=60))
    assert (found.identities[0].details, found.outcomes[0]) == (Details(), RowOutcome.not_a_position)
    found = rows_of(
        "mmsi,lon,lat,time,imo,call sign,length,draft,dest\n1,2,3,1756684800,IMO0000000,0,0,0,Unknown"
    )
    assert found.identities[0].details == Details()


def test_class_b_says_its_size_in_messages_19_and_24():
    sides = {"to_bow": 9, "to_stern": 3, "to_port": 2, "to_starboard": 2}
    found = rows_of(
        sentences(type=19, lon=10, lat=55, heading=7, shipname="TERN", **sides)
        + sentences(type=24, partno=1, callsign="OX1", **sides)
    )
    assert [identity.details for identity in found.identities] == [
        Details("TERN", length_m=12, width_m=4),
        Details(call_sign="OX1", length_m=12, width_m=4),
    ]
    assert (found.outcomes.tolist(), found.fixes["heading_deg"][0]) == ([0, RowOutcome.not_a_position], 7)


@pytest.mark.parametrize(
    "text",
    [
        "lon,lat,time,Heading,Status\n1,2,1756684800,0,Moored\n1,2,1756684801,511,15\n1,2,1756684802,360,",
        "".join(sentences(type=1, heading=h, status=s) for h, s in [(0, 5), (511, 15), (360, 15)]),
    ],
)
def test_heading_and_status(text):
    fixes = rows_of(text).fixes
    np.testing.assert_array_equal(fixes["heading_deg"], [0, np.nan, np.nan])
    np.testing.assert_array_equal(fixes["nav_status"], [5, np.nan, np.nan])


def test_statuses_in_words():
    words = ["Under way using engine", "AtAnchor", "Not under command", "Restricted maneuverability"]
    words += ["Constrained by her draught", "5.0", "6 - Aground", "Engaged in fishing", "Under way sailing"]
    assert list(map(nav_status, words)) == list(range(9))
    assert np.isnan([nav_status(text) for text in ("Unknown value", "Not defined", "99", "A", "")]).all()


@pytest.mark.parametrize("text", ["09-02 14:30", "09-02T14:30Z", "09021430", "594846", "1756823400000"])
def test_spellings_of_an_eta(text):
    assert times.eta(text, None) == "09-02T14:30"


@pytest.mark.parametrize("text", ["1596", "00-00T24:60Z", "02-30 10:00", "02/09/2025 14:30", "soon", "1e999"])
def test_an_eta_that_is_unknown_or_ambiguous_is_none(text):
    assert times.eta(text, None) is None

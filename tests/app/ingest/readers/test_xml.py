import pytest

from model.errors import UserError
from tests.app.ingest.files import rows_of
from tests.voyaging import read

GPX = """<?xml version="1.0"?>
<gpx xmlns="http://www.topografix.com/GPX/1/0"><time>2030-01-01T00:00:00Z</time>
<wpt lat="1" lon="1"><name>Home</name></wpt>
<trk><name>Anna &amp; I</name><trkseg>
<trkpt lat="55" lon="10"><time>2023-11-14T22:13:20Z</time><speed>5.1444444</speed><name>Buoy</name></trkpt>
</trkseg><trkseg><trkpt lat="56" lon="11"><time>2023-11-14T22:14:20Z</time></trkpt></trkseg></trk>
<rte><rtept lat="3" lon="4"/></rte></gpx>"""


def test_each_track_and_route_is_a_trajectory(tmp_path):
    found, summary = read(tmp_path / "anna.gpx", GPX)
    assert found["anna"].points[["lon", "lat", "time_s"]].tolist() == [(10, 55, 1.7e9), (11, 56, 1.7e9 + 60)]
    assert (found["anna"].vessel_name, found["anna"].points["sog_kn"][0]) == ("Anna & I", pytest.approx(10))
    assert (found["anna-2"].points[["lon", "lat"]].tolist(), summary.dropped) == (
        [(4, 3)],
        {"not_a_position": 1},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GPX[:-20], "not valid XML"),
        ("<kml/>", "among 'kml'"),
        ('<!DOCTYPE gpx [<!ENTITY a "aaaa">]><gpx>&a;</gpx>', "entities"),
        ('<VESSELS ERROR="true" ERROR_MESSAGE="Too frequent!"/>', "provider's error 'Too frequent!'"),
        ("<VESSELS><ERROR>Too frequent!</ERROR></VESSELS>", "provider's error 'Too frequent!'"),
        ("<gpx>" * 100, "nested more than 64"),
        ("<gpx a='" + "a" * 5_000_000, "element of more than"),
    ],
    ids=["cut short", "other XML", "entities", "error", "error element", "nesting", "endless tag"],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / "anna.gpx", text)


@pytest.mark.parametrize(
    "record",
    [
        '<vessel MMSI="219000001" TIME="1700000000" LONGITUDE="6000000" LATITUDE="33000000" SOG="95" '
        'NAVSTAT="0" TYPE="70" DEST=""/>',
        '<ship mmsi="219000001" shiptype="70"><at time="1700000000" lon="10" lat="55" sog="9.5"/></ship>',
        '<report mmsi="219000001"><time>1700000000</time><lon>10</lon><lat>55</lat><sog>9.5</sog>'
        "<shiptype>70</shiptype></report>",
    ],
)
def test_records_as_attributes_or_as_elements(record):
    found = rows_of(f'<VESSELS ERROR="false" RECORDS="2">{record}\n{record}</VESSELS>')
    assert found.fixes[["lon", "lat", "time_s", "sog_kn"]].tolist() == [(10, 55, 1.7e9, 9.5)] * 2
    assert (found.identities[0].vessel_id, found.identities[0].details.ship_type) == ("219000001", "cargo")

import pytest

from model.errors import UserError
from tests.voyaging import read

GPX = """<?xml version="1.0"?>
<gpx xmlns="http://www.topografix.com/GPX/1/0"><time>2030-01-01T00:00:00Z</time>
<wpt lat="1" lon="1"><name>Home</name></wpt>
<trk><name>Anna &amp; I</name><trkseg>
<trkpt lat="55" lon="10"><time>2023-11-14T22:13:20Z</time><speed>5.1444444</speed><name>Buoy</name></trkpt>
</trkseg><trkseg><trkpt lat="56" lon="11"><time>2023-11-14T22:14:20Z</time></trkpt></trkseg></trk>
<rte><rtept lat="3" lon="4"/></rte></gpx>"""


def test_each_track_and_route_is_a_trajectory(tmp_path):
    found, summary = read(tmp_path / "sail.gpx", GPX)
    assert found["sail"].points[["lon", "lat", "time_s"]].tolist() == [(10, 55, 1.7e9), (11, 56, 1.7e9 + 60)]
    assert (found["sail"].vessel_name, found["sail"].points["sog_kn"][0]) == ("Anna & I", pytest.approx(10))
    assert (found["sail-2"].points[["lon", "lat"]].tolist(), summary.dropped) == (
        [(4, 3)],
        {"not_a_position": 1},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GPX[:-20], "not valid GPX"),
        ("<kml/>", "not GPX"),
        ('<!DOCTYPE gpx [<!ENTITY a "aaaa">]><gpx>&a;</gpx>', "entities"),
        ("<gpx>" * 100, "nested more than 64"),
        ("<gpx a='" + "a" * 5_000_000, "element of more than"),
    ],
    ids=["cut short", "other XML", "entities", "nesting", "endless tag"],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / "sail.gpx", text)

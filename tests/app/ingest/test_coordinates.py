import pytest

from app.ingest import sources
from model.errors import UserError
from tests.app.ingest.files import rows_of


def positions(header, *rows):
    fixes = rows_of("\n".join([header, *rows]), as_is=True).fixes
    return [(round(lat, 6), round(lon, 6)) for lon, lat in fixes[["lon", "lat"]].tolist()]


@pytest.mark.parametrize(
    "row",
    [
        "33.21S;71.51W",
        "33,21° S;71,51° w",
        "S33.21;W071.51",
        "33.21 South;71.51 West",
        "-33.21°;-71.51°",
        "33°12.600'S;071°30.600'W",
        "33º 12,6\N{PRIME} S;71º 30,6\N{PRIME} W",
        "33°12'.6S;71°30'.6W",
        "S 33 12.6;W 71 30.6",
        "33-12.6S;071-30.6W",
        "-33:12:36;-71:30:36",
        '''"33°12'36""S";"71°30'36""W"''',
        "33°12'36\"S;71°30'36\"W",
        "33d12m36s S;71d30m36s W",
        "3312.6S;07130.6W",
        "331236S;0713036W",
        "-3312.6;-7130.6",
    ],
)
def test_spellings_of_one_position(row):
    assert positions("lat;lon", row) == [(-33.21, -71.51)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("lat,N/S,lon,E/W", "33.21,S,71.51,W"),
        ("lat,lon,LatitudeRef,LongitudeRef", "-33.21,71.51,south,west"),
        ("lat,Hemisphere,lon,Hemisphere", "33.21,S,71.51,W"),
        ("lat,lon,h1,h2", "33.21,71.51,S,W"),
        ("lat,lon,hemisphere", "33.21,71.51,SW"),
        ("lat,,lon,", "33.21,S,71.51,W"),
        ("lat,lat_dir,lon,lon_dir", "3312.6,S,07130.6,W"),
        ("lat_deg,lat_min,a,lon_deg,lon_min,b", "33,12.6,S,71,30.6,W"),
        ("LatDeg,LatMin,LatSec,LonDeg,LonMin,LonSec", "-33,12,36,-71,30,36"),
    ],
)
def test_a_position_over_several_columns(header, row):
    assert positions(header, row) == [(-33.21, -71.51)]


def test_other_columns_of_letters_are_not_hemispheres():
    assert positions("lon,lat,source,note,wind", "10,55,S,x,W") == [(55, 10)]


def test_a_point_that_names_its_reference_system():
    assert positions("wkt", "SRID=25832;POINT(500000 0)") == [(0, 9)]


@pytest.mark.parametrize("mark", ["-999,-999", "1000,1000", "999999.9,0"])
def test_marks_for_no_position_do_not_pass_for_another_unit(mark):
    assert positions("lat,lon", *[mark] * 3, "55,10")[-1] == (55, 10)


def test_under_one_degree_keeps_its_sign():
    assert positions("lat,lon", "-0 30,0 30 W") == [(-0.5, -0.5)]


@pytest.mark.parametrize("block_chars", [40, 1 << 20])
def test_longitudes_from_0_to_360(monkeypatch, block_chars):
    monkeypatch.setattr(sources, "BLOCK_CHARS", block_chars)
    found = positions("lon,lat", *["0.5,50"] * 300, "181,50", "359.5,50", "360,50")
    assert found[-4:] == [(50, 0.5), (50, -179), (50, -0.5), (50, 0)]


@pytest.mark.parametrize("rows", [["10,55"] * 20 + ["200,55"], ["200,55"] * 5 + ["-10,55"], ["181,55"] * 5])
def test_damaged_longitudes_are_not_the_western_hemisphere(rows):
    found = rows_of("\n".join(["lon,lat", *rows]), as_is=True)
    assert (found.outcomes != 0).tolist() == [row.startswith(("200", "181")) for row in rows]


@pytest.mark.parametrize("rows", [["37.7,-122.7"] * 2, ["55,10"] * 10 + ["31,122"] * 3, ["55 10N,10 30E"]])
def test_swapped_columns_are_named(rows):
    with pytest.raises(UserError, match=r"look swapped.*--column lon=Y --column lat=X"):
        positions("X,Y", *rows)


def test_a_few_damaged_latitudes_are_not_a_swap():
    assert len(positions("lon,lat", *["10,55"] * 10, "10,100", *["0,91"] * 10)) == 21

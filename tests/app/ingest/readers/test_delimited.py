import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.ingest import sources
from app.settings import Settings
from model.errors import UserError
from tests.app.ingest.files import rows_of
from tests.running import clais
from tests.voyaging import read

CLEAN = """MMSI,Time,Lat,Lon,SOG,Name
219000001,2023-11-14T22:13:20,55.5,-10.25,9.5,ANNA
219000001,2023-11-14T22:14:20,55.75,-10.5,10.5,ANNA
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "day.csv"


def quoted(text):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(text.splitlines()))
    return out.getvalue()


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,,\n"),
    "rows of separators": CLEAN + ",,,,,\n",
    "titles": "sep=,\nPositions, November\n\n" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "all in quotes": quoted(CLEAN),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces and quotes": quoted(CLEAN).replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows only": CLEAN.replace("ANNA", "ANNA,"),
    "names as words": CLEAN.replace("Lat,Lon,SOG,Name", "LATITUDE (deg), longitude ,Speed [kn],Ship Name"),
    "ids as floats": CLEAN.replace("219000001", "219000001.0"),
    "ids with thousands": CLEAN.replace("219000001", '"219,000,001"'),
    "typographic minus": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
    "padded names": CLEAN.replace("ANNA", "ANNA @@@\0"),
    "well-known text": CLEAN.replace("Lat,Lon", "WKT")
    .replace("55.5,-10.25", "POINT (-10.25 55.5)")
    .replace("55.75,-10.5", "POINT(-10.5 55.75)"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_reads_the_same_however_it_was_saved(file, variant):
    found, summary = read(file, VARIANTS[variant])
    assert (list(found), found["219000001"].vessel_name, summary.rows_read) == (["219000001"], "ANNA", 2)
    assert found["219000001"].points[["lon", "lat", "time_s", "sog_kn"]].tolist() == [
        (-10.25, 55.5, 1_700_000_000, 9.5),
        (-10.5, 55.75, 1_700_000_060, 10.5),
    ]


@pytest.mark.parametrize("name", ['"ANNA', 'ANNA"', 'THE "ANNA"', '"AN"NA'])
@pytest.mark.parametrize("row", ["{},1,{},2", "{},1,2,{}"])
def test_stray_quotes_cost_no_row(file, name, row):
    names = ["A", name, "B", "C", name, "D", '"E, F"']
    rows = [row.format(vessel, name) for vessel, name in enumerate(names, 1)]
    header = row.format("mmsi", "name").replace("1", "lon").replace("2", "lat")
    found, summary = read(file, "\n".join([header, *rows]))
    assert (list(found), summary.dropped) == (list("1234567"), {})
    assert found["7"].vessel_name == "E, F"


def test_a_bad_row_costs_only_itself(file):
    bad = b"219000001,2023-11\n1,2,3,4,5,6,7,8\n\xff\x00\xfe\n219000001,,north,1,1,ANNA\n"
    found, summary = read(file, CLEAN.encode().replace(b"ANNA\n", b"ANNA\n" + bad, 1))
    assert (len(found["219000001"].points), summary.dropped) == (2, {"malformed": 3, "bad_position": 1})


@given(st.lists(st.text('a,;" \n', max_size=6), min_size=1, max_size=12), st.integers(60, 300))
def test_any_well_formed_file_loses_nothing_wherever_its_blocks_end(tmp_path_factory, notes, block_chars):
    out = io.StringIO()
    rows = [("lon", "note", "lat"), *((at, note, 1) for at, note in enumerate(notes))]
    csv.writer(out).writerows([*"abcdefg", *row, *"abcdefg"] for row in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK_CHARS", block_chars)
        found, summary = read(tmp_path_factory.getbasetemp() / "notes.csv", out.getvalue())
    assert (found["notes"].points["lon"].tolist(), summary.dropped) == (list(range(len(notes))), {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2", "among 'a', 'b'.*--column lon=NAME"),
        ("lon,lat,lat\n1,2,3", "--column lat=NAME"),
        ("lon,lat\n1,5,2,5", "quotes around a cell"),
        ("x,y\n598000,6643000", "row 2 has '598000' in column 'x'.*decimal degrees"),
        ("lon,lat\n10 70.5E,55 10.2N", "'10 70.5E' in column 'lon'"),
        ("lon,lat,time\n1,2,3600", "'3600' in column 'time'"),
        (CLEAN.replace("219000001", "2.19E+08"), "rounded its vessel ids"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
    ],
)
def test_a_file_that_is_not_understood_is_refused_with_the_fix(file, content, message):
    with pytest.raises(UserError, match=f"day.csv: .*{message}"):
        read(file, content)


def test_options_name_the_columns_and_the_encoding(file):
    content = "Schiff;Breite;Länge;Name\nÆRØ;55;10;x\n".encode("cp1252")
    columns = {"vessel_id": "schiff", "lat": "Breite", "lon": "Länge", "vessel_name": ""}
    found, _ = read(file, content, columns=columns, encoding="cp1252")
    assert (found["ÆRØ"].points[["lon", "lat"]].tolist(), found["ÆRØ"].vessel_name) == ([(10, 55)], None)
    with pytest.raises(UserError, match="no column 'Zeit'"):
        read(file, columns=columns | {"time": "Zeit"}, encoding="cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["ÆRØ", "SEÑORA INÉS"])
def test_the_encodings_that_excel_saves(encoding, name):
    text = "mmsi;lon;lat;name\n" + "219000001;10;55;ANNA\n" * 20_000 + f"219000002;10;55;{name}\n"
    assert rows_of(text.encode(encoding), as_is=True).identities[-1].details.vessel_name == name


def test_the_command_needs_no_option_for_excels_encodings(tmp_path, file):
    file.write_bytes(CLEAN.replace("ANNA", "INES").encode("utf-16"))
    assert "INES" in clais(Settings(home=tmp_path), "ingest", file, "--dry-run").stdout

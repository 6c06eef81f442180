import io
import zipfile

import pytest

from app.ingest import sources
from model.errors import UserError
from tests.app.ingest.files import rows_of

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def cell(value):
    """A tuple holds a serial number that is shown as a date."""
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
    return f'<c s="1"><v>{value[0]}</v></c>' if isinstance(value, tuple) else f"<c><v>{value}</v></c>"


def workbook(**sheets):
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    links = "".join(
        f'<Relationship Id="{n}" Type="{LINKS}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets
    )
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Id="a" Type="{LINKS}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>',
    }
    for name, rows in sheets.items():
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/worksheets/{name}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        (["Time"], [(45426.25,)]),
        (["Time"], [45426.25]),
        (["Time"], ["2024-05-14 06:00"]),
        (["Datum", "Uhrzeit"], [(45426,), (0.25,)]),
    ],
)
def test_the_sheet_with_positions_is_read_below_its_titles(header, cells):
    rows = [[], ["Positions"], [], ["MMSI", "Lat", "Lon", *header], [219000001, 55, 10.5, *cells], [""]]
    found = rows_of(workbook(About=[["Made in May"]], Empty=[], Data=rows), "a.xlsx")
    assert found.fixes[["lon", "lat", "time_s"]].tolist() == [(10.5, 55, 1_715_666_400)]
    assert (found.identities[0].vessel_id, found.report.first_fix[:6]) == ("219000001", "row 5:")


def test_sheets_that_name_no_vessel_are_one_each():
    rows = [["lat", "lon"], [55, 10]]
    found = rows_of(workbook(Anna=rows, Bob=rows), "club.xlsx", as_is=True)
    assert [identity.vessel_id for identity in found.identities] == ["club-Anna", "club-Bob"]


def test_a_workbook_without_positions_is_refused_unless_it_only_lay_in_the_folder(tmp_path):
    (tmp_path / "key.xlsx").write_bytes(workbook(Key=[["column", "meaning"]]))
    with pytest.raises(UserError, match="among 'column', 'meaning'"):
        rows_of(sources.find([tmp_path / "key.xlsx"])[0][0])
    assert "skipped" in rows_of(sources.find([tmp_path])[0][0]).report.notes[0]


def test_a_damaged_workbook_is_refused():
    with pytest.raises(UserError, match="not a workbook"):
        rows_of(workbook(Data=[["lat", "lon"]])[:-60], "a.xlsx")

"""Which vessel a row is from."""

import zipfile

import pytest

from app.ingest import sources
from model.errors import UserError
from model.tracks.rules import RowOutcome
from tests.app.ingest.files import rows_of

TRACK = "lon,lat,time\n10,55,1700000000\n"


def vessels(*cells, column="mmsi"):
    found = rows_of(f"{column}|lon|lat|time\n" + "".join(f"{cell}|10|55|1700000000\n" for cell in cells))
    return [identity.vessel_id for identity in found.identities]


def test_one_vessel_under_every_spelling_of_its_mmsi():
    spellings = ["219000040", " 219000040 ", "219000040.0", "219000040.000", "219000040,00", "219,000,040"]
    spellings += ["219 000 040", "219'000'040", "0219000040", "'219000040", '="219000040"', "MMSI: 219000040"]
    spellings += ["urn:mrn:imo:mmsi:219000040", "2.190000400000000000e+08", "2,19000040E+08", "2.1900004E8"]
    assert set(vessels(*spellings)) == {"219000040"}


def test_leading_zeros_count_only_where_the_id_is_not_an_mmsi():
    assert (vessels("021900004", "21900004"), vessels("007", column="ship")) == (["21900004"] * 2, ["007"])


@pytest.mark.parametrize("cells", [["2.19E+08"], ["2.190000e+08"], ["219000040", "2.19E+08"]])
def test_rounded_ids_are_refused(cells):
    with pytest.raises(UserError, match="rounded its vessel ids"):
        vessels(*cells)


def test_no_vessel_is_named_after_missing():
    missing = [
        "NA",
        "N/A",
        "#N/A",
        "nan",
        "NULL",
        "None",
        "<NA>",
        "\\N",
        "-",
        "?",
        "unknown",
        "0",
        "0.0",
        "-1",
    ]
    assert set(vessels(*missing)) == {None}


def test_the_mmsi_in_a_segments_id():
    rows = [f"21900000{n}-2024-05-14T06:00:00.000000Z-{segment}" for n in (1, 2) for segment in (1, 2)]
    assert vessels(*rows, column="seg_id") == ["219000001"] * 2 + ["219000002"] * 2


@pytest.mark.parametrize("mmsi", [970123456, 972123456, 974123456])
def test_a_distress_beacon_is_not_a_vessel_though_it_sends_message_1(mmsi):
    found = rows_of(f"mmsi,message_type,lon,lat,time\n{mmsi},1,10,55,1700000000")
    assert found.outcomes.tolist() == [RowOutcome.not_a_vessel]


def named(folder, *names, earlier=()):
    """The vessel in each of the files, read in one run."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(TRACK)
    found, _ = sources.find([folder / name for name in names], earlier)
    return [rows_of(source).identities[0].vessel_id for source in found]


@pytest.mark.parametrize(
    "ids",
    [
        {"anna/track.csv": "anna-track", "bob/track.csv": "bob-track"},
        {"anna/GPS/2024-05-14.csv": "anna-GPS-2024-05-14", "bob/Morning Sail.csv": "bob-Morning Sail"},
        {"mmsi=219000001/part-0.csv": "219000001", "mmsi=219000002/day=1/part-0.csv": "219000002"},
        {"2024-05-14/anna.csv": "anna", "2024-05-15/anna.csv": "anna", "x/boat2.csv": "boat2"},
        {"x/219000001.csv": "219000001", "y/219000001.csv": "219000001"},
    ],
)
def test_a_file_without_vessels_has_the_same_id_together_or_alone(tmp_path, monkeypatch, ids):
    assert named(tmp_path, *ids) == list(ids.values())
    for name, vessel_id in ids.items():
        monkeypatch.chdir((tmp_path / name).parent)
        assert named(type(tmp_path)(), name.rpartition("/")[2]) == [vessel_id]


def test_files_of_one_run_that_share_any_other_name_stay_apart(tmp_path):
    assert named(tmp_path, "anna/skagen.csv", "bob/skagen.csv") == ["anna-skagen", "bob-skagen"]
    assert named(tmp_path, "x/anna/log.csv", "y/anna/log.csv") == ["x-anna-log", "y-anna-log"]


def test_a_later_load_never_takes_the_id_of_an_earlier_file(tmp_path):
    loads = []
    for name, vessel_id in [("anna", "skagen"), ("bob", "bob-skagen")] * 2 + [("bob/2024-05", "bob-skagen")]:
        assert named(tmp_path, f"{name}/skagen.csv", earlier=loads) == [vessel_id]
        loads.append([str(tmp_path / name / "skagen.csv")])


def test_an_archive_counts_as_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "anna.zip", "w") as archive:
        archive.writestr("data.csv", TRACK)
    assert rows_of(sources.find([tmp_path])[0][0]).report.one_vessel == "anna-data"

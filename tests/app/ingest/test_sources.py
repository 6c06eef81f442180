import bz2
import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.ingest.sources import MAX_LINE_CHARS
from model.errors import UserError
from tests.app.ingest.files import rows_of
from tests.voyaging import read

CSV = b"lon,lat\n" + b"".join(b"%d,%d\n" % (at % 170, at % 83) for at in range(5000))


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


PACKERS = {
    "a.csv.gz": gzip.compress,
    "a.csv.bz2": bz2.compress,
    "a.csv.zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "a.ZIP": lambda data: zipped({"in/a.csv": data}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_compressed_files_read_as_plain_ones(tmp_path, name):
    plain = read(tmp_path / "a.csv", CSV)[0]["a"]
    assert read(tmp_path / name, PACKERS[name](CSV))[0]["a"].points.tobytes() == plain.points.tobytes()


@pytest.mark.parametrize("name", PACKERS)
def test_a_download_that_was_cut_short_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=f"{name} is damaged"):
        read(tmp_path / name, PACKERS[name](CSV)[:-40])


@pytest.mark.parametrize("name", PACKERS)
def test_a_bomb_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="expands more than 200 times"):
        read(tmp_path / name, PACKERS[name](CSV + b"\n" * 40_000_000))


def test_a_line_past_the_limit_is_refused(tmp_path):
    assert read(tmp_path / "a.csv", CSV + b"1" * MAX_LINE_CHARS + b"\n" + CSV)[1].rows_kept == 10_000
    with pytest.raises(UserError, match="a line of more than"):
        read(tmp_path / "a.csv", CSV + b"1" * (MAX_LINE_CHARS + 1) + b"\n" + CSV)


def test_folders_archives_and_patterns(tmp_path):
    (tmp_path / "in [1]" / "deep").mkdir(parents=True)
    folder, parquet = tmp_path / "in [1]", io.BytesIO()
    pq.write_table(pa.table({"lon": [1], "lat": [2]}), parquet)
    (folder / "deep" / "a.csv").write_bytes(CSV)
    (folder / "README.txt").write_text("Read me")
    members = {"b.csv.gz": gzip.compress(CSV), "c.parquet": parquet.getvalue(), "__MACOSX/._b.csv": "x"}
    (folder / "more.zip").write_bytes(zipped(members))
    found, summary = read(folder)
    assert (list(found), len(summary.skipped)) == (["a", "b", "c"], 2)
    assert list(read(tmp_path / "**" / "*.csv")[0]) == ["a"]


def test_a_path_that_names_nothing_is_refused(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        read(tmp_path / "*.csv")
    with pytest.raises(UserError, match="holds no CSV"):
        read(tmp_path)


@pytest.mark.parametrize("name", PACKERS)
def test_a_file_in_memory_reads_as_one_on_disk(name):
    found = rows_of(PACKERS[name](CSV), name, as_is=True)
    assert (found.fixes["lat"].tolist(), found.identities[0].vessel_id) == (
        [n % 83 for n in range(5000)],
        "a",
    )

import gzip
import json
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest

from model.errors import UserError
from tests.app.ingest.files import rows_of
from tests.voyaging import read

PLAIN = {"mmsi": [219000001], "time": [1_700_000_000], "lon": [10.5], "lat": [55.0], "sog": [9.5]}
NO_POSITION = {"lon": None, "lat": None}
COLUMNS = {
    "plain": {},
    "decimals": {"sog": [Decimal("9.5")], "lon": [Decimal("10.50")]},
    "ids as floats": {"mmsi": [219000001.0]},
    "large text": {
        "mmsi": pa.array(["219000001"], pa.large_string()),
        "lat": pa.array(["55"]).dictionary_encode(),
    },
    "zoned time": {"time": pa.array([1_700_000_000 * 10**9], pa.timestamp("ns", "Asia/Tokyo"))},
    "zoneless time": {"time": [datetime.fromisoformat("2023-11-14T22:13:20")]},
    "date and time": {"date": [date(2023, 11, 14)], "time": [time(22, 13, 20)]},
    "date and time by other names": {"time": None, "on": [date(2023, 11, 14)], "at": [time(22, 13, 20)]},
    "lists among the details": {"destination": [["A", "B"]], "notes": [b"\xff"], "wait": [timedelta(1)]},
    "WKB": NO_POSITION | {"geometry": [struct.pack("<BIdd", 1, 1, 10.5, 55)]},
    "big-endian WKB with a height": NO_POSITION | {"geometry": [struct.pack(">BIddd", 0, 1001, 10.5, 55, 3)]},
    "WKB from PostGIS": NO_POSITION | {"geom": [struct.pack("<BIIdd", 1, 0x20000001, 4326, 10.5, 55)]},
    "GeoArrow": NO_POSITION | {"geometry": [{"x": 10.5, "y": 55.0}]},
}


def write(path, columns):
    pq.write_table(pa.table({name: cells for name, cells in columns.items() if cells is not None}), path)
    return path


@pytest.mark.parametrize("variant", COLUMNS)
def test_every_type_of_column_gives_the_same_fix(tmp_path, variant):
    found, _ = read(write(tmp_path / "a.parquet", PLAIN | COLUMNS[variant]))
    assert found["219000001"].points[["lon", "lat", "time_s", "sog_kn"]].tolist() == [(10.5, 55, 1.7e9, 9.5)]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"geometry": [struct.pack("<BIIdddd", 1, 2, 2, 1, 1, 2, 2)]}, "where a point in degrees"),
        ({"lon": [[1.0, 2.0]], "lat": [[1.0, 2.0]]}, "holds lists"),
        (PLAIN | {"mmsi": np.float32([219000001])}, "rounded the ids"),
        ({"lon": np.ones(3_000_000), "lat": np.ones(3_000_000)}, "expands more than"),
    ],
)
def test_refusals(tmp_path, columns, message):
    with pytest.raises(UserError, match=message):
        read(write(tmp_path / "a.parquet", columns))


@pytest.mark.parametrize(
    ("code", "point", "degrees"),
    [(4326, (10.5, 55), (10.5, 55)), (4807, (0, 54), (2.337, 48.6)), (3857, (111_319.5, 0), (1, 0))],
)
@pytest.mark.parametrize("encoding", ["WKB", "point"])
def test_geoparquet_in_its_own_reference_system(tmp_path, code, point, degrees, encoding):
    shape = struct.pack("<BIdd", 1, 1, *point) if encoding == "WKB" else dict(zip("xy", point, strict=True))
    geo = {"columns": {"geometry": {"encoding": encoding, "crs": pyproj.CRS(code).to_json_dict()}}}
    pq.write_table(pa.table({"geometry": [shape]}, metadata={"geo": json.dumps(geo)}), tmp_path / "a.parquet")
    [fix] = rows_of((tmp_path / "a.parquet").read_bytes(), as_is=True).fixes
    assert (fix["lon"], fix["lat"]) == pytest.approx(degrees, abs=0.002)


def test_compressed_parquet(tmp_path):
    assert rows_of(gzip.compress(write(tmp_path / "a", PLAIN).read_bytes())).fixes["lon"].tolist() == [10.5]

"""Tables as one file of CSV, GeoJSON or GeoParquet, made a piece at a time.

A table's rows are lines if it has a `geometry` column, which holds lists of `lon` and `lat`. Otherwise they
are points if it has `lon` and `lat`.
"""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import shapely
import shapely.geometry
from numpy.typing import NDArray

from app.export.geojson import line_geometry
from app.export.tables import csv_writer, iso_8601

LINE = pa.list_(pa.struct({"lon": pa.float64(), "lat": pa.float64()}))
WKB_POINT = np.dtype([("is_little_endian", "u1"), ("type", "<u4"), ("lon", "<f8"), ("lat", "<f8")])


def encoded(name: str, tables: Iterable[pa.Table], *, with_points: bool = True) -> Iterator[bytes]:
    """A piece of the file for each table, and then its end. There must be a table, if an empty one.

    Unless it is `with_points`, a Parquet file has its points as `lon` and `lat` alone.
    """
    batches = (
        pa.record_batch([column.combine_chunks() for column in table.columns], table.column_names)
        for table in tables
    )
    first = next(batches)
    write = FORMATS[name] if with_points or name != "parquet" else partial(_parquet, with_points=False)
    yield from write(first.schema, chain([first], batches))


def _csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    def flat(batch: pa.RecordBatch) -> pa.Table:
        if "geometry" in schema.names:
            batch = _with_geometry(batch, pa.array(shapely.to_wkt(_lines(batch), -1), pa.string()))
        return pa.table(batch)

    with csv_writer(file := io.BytesIO(), flat(_empty(schema)).schema) as write:
        for batch in batches:
            write(flat(batch))
            yield _drained(file)


def _parquet(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, with_points: bool = True
) -> Iterator[bytes]:
    def flat(batch: pa.RecordBatch) -> pa.RecordBatch:
        if "geometry" in schema.names:
            return _with_geometry(batch, pa.array(shapely.to_wkb(_lines(batch)), pa.binary()))
        return _with_geometry(batch, _wkb_points(batch)) if with_points and _has_points(schema) else batch

    stored = flat(_empty(schema)).schema
    if "geometry" in stored.names:  # GeoParquet's default reference system is longitude and latitude
        column = {"encoding": "WKB", "geometry_types": [] if "geometry" in schema.names else ["Point"]}
        geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        stored = stored.with_metadata({"geo": json.dumps(geo)})
    plain = [name for name in stored.names if name != "geometry"]
    options = {"compression": "zstd", "use_dictionary": plain, "write_statistics": plain}
    with pyarrow.parquet.ParquetWriter(file := io.BytesIO(), stored, **options) as writer:
        for batch in batches:
            writer.write(flat(batch))
            yield _drained(file)
    yield _drained(file)


def _geojson(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    opening, separator = b'{"type":"FeatureCollection","features":[', b"\n"
    for batch in batches:
        features = b""
        if len(batch):
            as_one_list = pa.ListArray.from_arrays([0, len(batch)], _features(batch))
            features, separator = separator + pc.binary_join(as_one_list, ",\n")[0].as_buffer(), b",\n"
        yield opening + features
        opening = b""
    yield b"\n]}\n"


FORMATS: dict[str, Callable[[pa.Schema, Iterable[pa.RecordBatch]], Iterator[bytes]]] = {
    "parquet": _parquet,
    "csv": _csv,
    "geojson": _geojson,
}


def _features(batch: pa.RecordBatch) -> pa.Array:
    """A property that is a list is left out where it is null."""
    values = {name: _json(batch[name]) for name in batch.schema.names if name != "geometry"}
    if "geometry" in batch.schema.names:
        geometry = pa.array(shapely.to_geojson(_lines(batch)), pa.string())
    elif _has_points(batch.schema):
        geometry = _joined('{"type":"Point","coordinates":[', values["lon"], ",", values["lat"], "]}")
    else:
        geometry = pa.nulls(len(batch), pa.string())
    members = [
        _joined(
            f"{json.dumps(name)}:", text if pa.types.is_list(batch[name].type) else text.fill_null("null")
        )
        for name, text in values.items()
    ]
    properties = pc.binary_join_element_wise(*members, ",", null_handling="skip")
    return _joined(
        '{"type":"Feature","properties":{', properties, '},"geometry":', geometry.fill_null("null"), "}"
    )


def _json(values: pa.Array) -> pa.Array:
    """Each value as JSON text. A null stays null, and so does a number that JSON cannot hold."""
    if pa.types.is_list(values.type):
        items = _json(values.values).fill_null("null")
        lists = pa.ListArray.from_arrays(values.offsets, items, mask=values.is_null())
        return _joined("[", pc.binary_join(lists, ","), "]")
    if pa.types.is_string(values.type):
        distinct = pc.dictionary_encode(values)
        quoted = [json.encoder.encode_basestring(text) for text in distinct.dictionary.to_pylist()]
        return pa.array(quoted, pa.string()).take(distinct.indices)
    if pa.types.is_timestamp(values.type):
        return _joined('"', iso_8601(values), '"')
    if pa.types.is_floating(values.type):  # 12.0 and not 12, since GDAL takes a column's type from its values
        text = pc.if_else(pc.is_finite(values), values, None).cast(pa.string())
        return pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), _joined(text, ".0"), text)
    return values.cast(pa.string())


def _joined(*texts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*texts, "")


def _has_points(schema: pa.Schema) -> bool:
    return {"lon", "lat"} <= set(schema.names)


def _wkb_points(batch: pa.RecordBatch) -> pa.Array:
    """Laid out directly: through shapely, a million points would take a second."""
    points = np.ones(len(batch), WKB_POINT)
    for name in ("lon", "lat"):
        points[name] = batch[name].to_numpy(zero_copy_only=False)
    wkb = pa.Array.from_buffers(pa.binary(WKB_POINT.itemsize), len(batch), [None, pa.py_buffer(points)])
    return pc.if_else(np.isnan(points["lon"] + points["lat"]), None, wkb.cast(pa.binary()))


def _lines(batch: pa.RecordBatch) -> NDArray[Any]:
    """A shapely geometry, or None, for each row. Only those that are no plain line are made one by one."""
    sizes = pc.list_value_length(batch["geometry"]).fill_null(0).to_numpy()
    lon, lat = (values.to_numpy() for values in batch["geometry"].flatten().flatten())
    row, ends = np.repeat(np.arange(len(batch)), sizes), np.cumsum(sizes)
    is_plain = sizes > 1
    is_plain[row[1:][(abs(np.diff(lon)) > 180) & (np.diff(row) == 0)]] = False
    lines, of_plain = np.full(len(batch), None), is_plain[row]
    if of_plain.any():
        shapely.linestrings(lon[of_plain], lat[of_plain], indices=row[of_plain], out=lines)
    for at in np.flatnonzero(~is_plain & (sizes > 0)):
        own = slice(ends[at] - sizes[at], ends[at])
        lines[at] = shapely.geometry.shape(line_geometry(lon[own], lat[own]))
    return lines


def _with_geometry(batch: pa.RecordBatch, geometry: pa.Array) -> pa.RecordBatch:
    others = [name for name in batch.schema.names if name != "geometry"]
    return batch.select(others).append_column("geometry", geometry)


def _empty(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([], schema)


def _drained(file: io.BytesIO) -> bytes:
    written = file.getvalue()
    file.truncate(file.seek(0))
    return written

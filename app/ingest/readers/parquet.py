"""Parquet, and GeoParquet of points."""

import json
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block, crs_unless_wgs_84
from app.ingest.sources import Content, refuse_bomb

ROWS_PER_BLOCK = 250_000
MIN_ROW_BYTES = 16  # a longitude and a latitude


def read(content: Content, options: ReadOptions) -> Iterator[Block]:
    with content.seekable_file() as data:
        yield from _blocks(data, content, options)


def _blocks(data: IO[bytes], content: Content, options: ReadOptions) -> Iterator[Block]:
    metadata = pyarrow.parquet.read_metadata(data)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    expanded_bytes = max(sum(group.total_byte_size for group in groups), MIN_ROW_BYTES * metadata.num_rows)
    refuse_bomb(expanded_bytes, content.consumed_bytes)

    schema = metadata.schema.to_arrow_schema()
    flat = schema.empty_table().flatten().schema
    layout.refuse_too_many(flat)
    plain = pyarrow.parquet.ParquetFile(data, metadata=metadata, buffer_size=1 << 16, pre_buffer=False)
    shown = [
        f.name
        for f in schema
        if not pa.types.is_nested(f.type) and not isinstance(f.type, pa.BaseExtensionType)
    ]
    first = next(plain.iter_batches(layout.EXAMPLE_ROWS, columns=shown, use_threads=False), None)
    names = [
        f.name
        for f in flat
        if not (pa.types.is_nested(f.type) and layout.roles_of([f.name]) & set(layout.EXTRA_ROLES))
    ]
    found = layout.match(names, options, layout.examples_in(_as_text(first)) if first else {})
    [position, *_] = found.columns.get("geometry") or found.columns.get("lon") or [""]
    crs = _crs(metadata, schema, position.partition(".")[0])
    labels = {name for role in layout.LABEL_ROLES for name in found.columns.get(role, ())}
    file = pyarrow.parquet.ParquetFile(
        data, metadata=metadata, read_dictionary=labels, buffer_size=1 << 20, pre_buffer=False
    )
    done = 0
    for batch in file.iter_batches(ROWS_PER_BLOCK, columns=found.names(), use_threads=False):
        table = pa.table(batch).flatten()
        cells = {
            name: _ordinary(name, table[name].chunk(0), is_label=name in labels) for name in found.names()
        }
        rows = np.arange(done, done + len(batch)) + 1
        done += len(batch)
        yield Block(found, cells, rows, share_read=done / metadata.num_rows, crs=crs)


def _as_text(batch: pa.RecordBatch) -> list[dict[str, object]]:
    is_text = [field.name for field in batch.schema if "binary" not in str(field.type)]
    rows: list[dict[str, object]] = (
        batch.select(is_text).cast(pa.schema([(name, pa.string()) for name in is_text])).to_pylist()
    )
    return rows


def _crs(metadata: pyarrow.parquet.FileMetaData, schema: pa.Schema, column: str) -> str | None:
    """The reference system of a column of points, as GeoParquet, GeoArrow or Parquet itself records it."""
    records: list[Any] = []
    try:
        records.append(
            json.loads((metadata.metadata or {}).get(b"geo", "{}")).get("columns", {}).get(column, {})
        )
        if column in schema.names:
            records.append(
                json.loads((schema.field(column).metadata or {}).get(b"ARROW:extension:metadata") or "{}")
            )
        records += [json.loads(c.logical_type.to_json()) for c in metadata.schema if c.path == column]
        crs = next((record["crs"] for record in records if record.get("crs")), None)
        if isinstance(crs, str) and crs.startswith("projjson:"):
            crs = json.loads(metadata.metadata[crs.removeprefix("projjson:").encode()])
        if (
            isinstance(crs, dict)
            and isinstance(code := crs.get("id"), dict)
            and code["authority"] in ("EPSG", "OGC")
        ):
            crs = f"{code['authority']}:{code['code']}"
    except (ValueError, AttributeError, KeyError):
        raise UnreadableError("its GeoParquet metadata cannot be read. Export it again.") from None
    return crs_unless_wgs_84(json.dumps(crs) if isinstance(crs, dict) else crs and str(crs))


def _ordinary(name: str, cells: pa.Array, *, is_label: bool) -> pa.Array:
    """Arrow has several ways to hold text and bytes; the next stage knows one of each."""
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if pa.types.is_dictionary(cells.type) and not is_label:
        cells = cells.dictionary_decode()
    if is_label and pa.types.is_float32(cells.type) and (pc.max(cells).as_py() or 0) > 1 << 24:
        raise UnreadableError(f"32-bit floats have rounded the ids in column {name!r}. Export them as text.")
    if pa.types.is_nested(cells.type):
        raise UnreadableError(f"column {name!r} holds lists. Ingest needs a row for each position.")
    if cells.type in (pa.large_string(), pa.string_view()):
        return cells.cast(pa.string())
    return cells.cast(pa.binary()) if cells.type in (pa.large_binary(), pa.binary_view()) else cells

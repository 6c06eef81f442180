"""Parquet, and GeoParquet of points."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block
from app.ingest.sources import Content, refuse_bomb

ROWS_PER_BLOCK = 250_000
MIN_ROW_BYTES = 16  # a longitude and a latitude


def read(content: Content, options: ReadOptions) -> Iterator[Block]:
    if not content.data.seekable():
        raise UnreadableError("Parquet cannot be read through gzip or zstd. Decompress it first.")
    metadata = pyarrow.parquet.read_metadata(content.data)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    expanded_bytes = max(sum(group.total_byte_size for group in groups), MIN_ROW_BYTES * metadata.num_rows)
    refuse_bomb(expanded_bytes, content.consumed_bytes)

    found = layout.match(metadata.schema.to_arrow_schema().empty_table().flatten().column_names, options)
    labels = {name for role in layout.LABEL_ROLES for name in found.columns.get(role, ())}
    file = pyarrow.parquet.ParquetFile(
        content.data, metadata=metadata, read_dictionary=labels, buffer_size=1 << 20, pre_buffer=False
    )
    done = 0
    for batch in file.iter_batches(ROWS_PER_BLOCK, columns=found.names(), use_threads=False):
        table = pa.table(batch).flatten()
        cells = {
            name: _ordinary(name, table[name].chunk(0), is_label=name in labels) for name in found.names()
        }
        rows = np.arange(done, done + len(batch)) + 1
        done += len(batch)
        yield Block(found, cells, rows, share_read=done / metadata.num_rows)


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

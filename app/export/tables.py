"""Write tables to files."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.export.spreadsheets import as_texts
from model.arrays import Floats
from model.errors import UserError

TableWriter = Callable[[pa.Table], None]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UserError(f"{path} cannot be written. Name an ordinary file in a folder that exists.")
    partial = path.with_name(f".clais-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def csv_writer(file: IO[bytes], schema: pa.Schema) -> Iterator[TableWriter]:
    """Times are in ISO 8601, and text stays text in a spreadsheet."""
    with pyarrow.csv.CSVWriter(file, _for_csv(schema.empty_table()).schema) as writer:
        yield lambda table: writer.write(_for_csv(table))


def timestamps(time_s: Floats) -> pa.Array:
    time_us = pa.array(np.round(time_s * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    return time_us.cast(pa.timestamp("us", "UTC"))


def iso_8601(stamps: pa.Array) -> pa.Array:
    """With a fraction of a second only where there is one."""
    text = pc.replace_substring(stamps.cast(pa.timestamp("us")).cast(pa.string()), ".000000", "")
    return pc.binary_join_element_wise(pc.binary_replace_slice(text, 10, 11, "T"), "Z", "")


def _for_csv(table: pa.Table) -> pa.Table:
    def spelt(column: pa.Array) -> pa.Array:
        if pa.types.is_string(column.type):
            distinct = pc.dictionary_encode(column)
            return as_texts(distinct.dictionary).take(distinct.indices)
        return iso_8601(column) if pa.types.is_timestamp(column.type) else column

    return pa.table([spelt(column.combine_chunks()) for column in table.columns], table.column_names)

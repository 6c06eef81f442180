"""A quick way through the usual post, `{"positions": [flat records]}`.

Arrow parses it in a third of the time of ingest's JSON reader, and leaves the interpreter to other requests
meanwhile. The first records say what to expect. A body that holds anything else is left to that reader.
"""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from app.ingest import layout
from app.ingest.options import ReadOptions
from app.ingest.readers.block import Block

OPENING = re.compile(rb'\s*\{\s*"positions"\s*:\s*\[')
HEAD_BYTES = 32 << 10  # about 200 records
MAX_KEYS = 64  # Arrow fills in every key for every record
TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def block_of(body: bytes, options: ReadOptions) -> Block | None:
    """The block that ingest's reader would give; None unless the body is of the usual kind."""
    if not (head := _first_records(body)) or not (record_type := _type_of(head)):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(body),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(body) + 1),
            pyarrow.json.ParseOptions(
                pa.schema({"positions": pa.list_(record_type)}),
                newlines_in_values=True,
                unexpected_field_behavior="error",
            ),
        )
        table.validate(full=True)  # that its text is UTF-8
    except pa.ArrowException:
        return None
    records = table["positions"].chunk(0).flatten()
    if len(table) > 1 or records.null_count:
        return None
    found = layout.match(record_type.names, options, layout.examples_in(head))
    cells = {name: records.field(name).cast(pa.string()) for name in found.names()}
    return Block(found, cells, np.arange(1, len(records) + 1))


def _first_records(body: bytes) -> list[Any]:
    """None of them if the body is so short that any reader is quick."""
    if len(body) < 2 * HEAD_BYTES or not (opening := OPENING.match(body)):
        return []
    try:
        return list(json.loads(body[opening.end() - 1 : body.rfind(b"}", 0, HEAD_BYTES) + 1] + b"]"))
    except (ValueError, RecursionError):
        return []


def _type_of(records: list[Any]) -> pa.StructType | None:
    if not all(isinstance(record, dict) for record in records):
        return None
    fields = {}
    for key in dict.fromkeys(key for record in records for key in record):
        kinds = {type(record[key]) for record in records if record.get(key) is not None} or {str}
        kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else object
        # Arrow would write a long id that is a float with an exponent.
        if kind not in TYPES or (kind is float and "vessel_id" in layout.roles_of([key])):
            return None
        fields[key] = TYPES[kind]
        if len(fields) > MAX_KEYS:
            return None
    return pa.struct(fields)

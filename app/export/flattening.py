"""The rows of a JSON answer as a flat table. Columns and types come from the answer's JSON Schema.

An object within a row becomes a column for each field, such as `span_start_time`, and a list of fixed length
one for each item, such as `vessel_ids_1`. A row's `points` or `path` becomes its `geometry`. Any other list
or mapping becomes JSON text.
"""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json, to_json

from app.export.formats import LINE

Schema = dict[str, Any]
Steps = tuple[str | int, ...]  # from a row to one of its values

LINE_NAMES = ("points", "path")
PLAIN_TYPES = {"string": pa.string(), "number": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_()}


class Flattener:
    def __init__(self, schema: Schema, path: Sequence[str]) -> None:
        """`path` names the answer's list; or a batch's list of results, and then the list in each."""
        self._definitions, self._path = schema.get("$defs", {}), path
        for name in path:
            schema = self._resolved(self._resolved(schema["properties"][name])["items"])
        self._columns: dict[str, Steps] = {}
        self._times: set[str] = set()
        self._as_json: set[str] = set()
        self._row_type = self._plan(schema, ())

    def read(self, answer: bytes) -> tuple[pa.Table, str | None]:
        """The rows, and the answer's `next_cursor`. A batch's rows begin with their `query`, from 0."""
        parsed, columns = from_json(answer), {}
        rows = parsed[self._path[0]]
        for name in self._path[1:]:
            columns["query"] = pa.array([at for at, own in enumerate(rows) for _ in own[name]], pa.int64())
            rows = [row for own in rows for row in own[name]]
        typed = pa.array(rows, self._row_type)
        for name, steps in self._columns.items():
            column = _json_column(rows, steps) if name in self._as_json else _column(typed, steps)
            columns[name] = column.cast(pa.timestamp("us", "UTC")) if name in self._times else column
        return pa.table(columns), parsed.get("next_cursor")

    def _plan(self, schema: Schema, steps: Steps) -> pa.DataType | None:
        """Note the columns that a value makes. Returns the type to parse it as; None for JSON text."""
        name = "_".join(step if isinstance(step, str) else str(step + 1) for step in steps)
        if "properties" in schema:
            fields = schema["properties"].items()
            types = {key: self._plan(self._resolved(own), (*steps, key)) for key, own in fields}
            return pa.struct({key: own for key, own in types.items() if own is not None})
        item = self._resolved(schema.get("items") or next(iter(schema.get("prefixItems", ())), {}))
        if name in LINE_NAMES and {"lon", "lat"} <= item.get("properties", {}).keys():
            self._columns["geometry"] = steps
            return LINE
        length = schema.get("minItems", 0)
        if length and length == schema.get("maxItems") and item.get("type") in PLAIN_TYPES:
            item_types = [self._plan(item, (*steps, at)) for at in range(length)]
            return pa.list_(item_types[0])
        self._columns[name] = steps
        if schema.get("type") not in PLAIN_TYPES:
            self._as_json.add(name)
            return None
        if schema.get("format") == "date-time":
            self._times.add(name)
        return PLAIN_TYPES[schema["type"]]

    def _resolved(self, schema: Schema) -> Schema:
        """What a reference refers to, and an optional value's own schema."""
        if "$ref" in schema:
            return self._resolved(self._definitions[schema["$ref"].rpartition("/")[2]])
        choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
        return self._resolved(choices[0]) if len(choices) == 1 else schema


def _column(values: pa.Array, steps: Steps) -> pa.Array:
    for step in steps:
        values = pc.struct_field(values, [step]) if isinstance(step, str) else pc.list_element(values, step)
    return values


def _json_column(values: list[Any], steps: Steps) -> pa.Array:
    for step in steps:
        values = [value.get(step) if value else None for value in values]
    return pa.array([None if value is None else to_json(value) for value in values], pa.string())

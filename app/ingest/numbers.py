"""Cells as numbers."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from model.arrays import Floats, Mask

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
NOTHING = (
    r"|-+|\?+|\.|\\N|#?n[/.]?a\.?|[<(\[]?(na|nan|nat|nil|null|none|blank|empty|missing)[>)\]]?"
    r"|unknown( value)?|undefined|not available|no data|#(value!|ref!|null!|div/0!|num!|name\?)"
)
_NOTHING, _NUMBER = re.compile(NOTHING, re.IGNORECASE), re.compile(NUMBER)
UNIT = r"(?i)\s*(°|deg|kn|kts?|knots)$"


def floats(cells: pa.Array) -> Floats:
    """NaN where a cell holds no number. A decimal comma is a point: no position or speed has thousands."""
    if pa.types.is_dictionary(cells.type):
        return mapped(cells, number)
    if not pa.types.is_string(cells.type):
        return _doubles(cells)
    try:
        _doubles(cells[:100])  # a cast is slow to fail, so try a few first
        return _doubles(cells)
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
        text = pc.replace_substring_regex(text, UNIT, "")
        text = pc.replace_substring(pc.replace_substring(text, ",", "."), "\N{MINUS SIGN}", "-")
        return _doubles(pc.if_else(pc.match_substring_regex(text, NUMBER), text, None))


def number(cell: str) -> float:
    """As `floats`, for one cell."""
    text = cell.strip().replace(",", ".")
    return float(text) if _NUMBER.match(text) else nan


def is_nothing(cell: str) -> bool:
    """As `is_blank`, for one cell."""
    return bool(_NOTHING.fullmatch(cell.strip()))


def mostly_match(cells: Sequence[str], pattern: str) -> bool:
    """Four in five, which allows for a row of units, a footer or some damage."""
    misses = (cell for cell in cells if not re.fullmatch(pattern, cell, re.IGNORECASE))
    return bool(cells) and next(islice(misses, len(cells) // 5, None), None) is None


def is_blank(cells: pa.Array) -> Mask:
    """Where a cell is empty or says so."""
    blank = pc.match_substring_regex(cells.cast(pa.string()), rf"(?i)^[\s\p{{Z}}]*({NOTHING})[\s\p{{Z}}]*$")
    return np.asarray(blank.fill_null(True), bool)


def mapped(cells: pa.Array, read: Callable[[str], float]) -> Floats:
    """What `read` makes of each cell, for a column of few distinct values. An empty cell is ""."""
    distinct = pc.dictionary_encode(cells)
    texts = [*distinct.dictionary.cast(pa.string()).to_pylist(), ""]
    at = np.asarray(distinct.indices.cast(pa.int32()).fill_null(len(texts) - 1))
    return np.array([read(text) for text in texts], float).take(at)


def _doubles(cells: pa.Array) -> Floats:
    return np.asarray(cells.cast(pa.float64(), safe=False))

"""Cells as numbers."""

import re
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
POINT_WKT = r"(?i)^\s*(?:SRID=\d+;)?POINT\s*Z?M?\s*\(\s*(?P<lon>[^\s)]+)\s+(?P<lat>[^\s)]+)"


def floats(cells: pa.Array) -> Floats:
    """NaN where a cell holds no number. A decimal comma is a point: no position or speed has thousands."""
    if not pa.types.is_string(cells.type):
        return _doubles(cells)
    try:
        _doubles(cells[:100])  # a cast is slow to fail, so try a few first
        return _doubles(cells)
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
        text = pc.replace_substring(pc.replace_substring(text, ",", "."), "\N{MINUS SIGN}", "-")
        return _doubles(pc.if_else(pc.match_substring_regex(text, NUMBER), text, None))


def number(cell: str) -> float:
    """As `floats`, for one cell."""
    text = cell.strip().replace(",", ".")
    return float(text) if _NUMBER.match(text) else nan


def is_nothing(cell: str) -> bool:
    """As `is_blank`, for one cell."""
    return bool(_NOTHING.fullmatch(cell.strip()))


def is_blank(cells: pa.Array) -> Mask:
    """Where a cell is empty or says so."""
    blank = pc.match_substring_regex(cells.cast(pa.string()), rf"(?i)^[\s\p{{Z}}]*({NOTHING})[\s\p{{Z}}]*$")
    return np.asarray(blank.fill_null(True), bool)


def lon_lat(geometries: pa.Array) -> tuple[Floats, Floats]:
    """The coordinates of points in well-known text or binary; NaN for any other shape."""
    if pa.types.is_string(geometries.type):
        lon, lat = pc.extract_regex(geometries, POINT_WKT).flatten()
        return floats(lon), floats(lat)
    head_bytes = 29  # byte order, type, perhaps PostGIS's 4 bytes of SRID, x and y, and some to spare
    padded = pc.binary_join_element_wise(geometries.fill_null(b""), b"\xff" * head_bytes, b"")
    heads = pc.binary_slice(padded, 0, head_bytes).cast(pa.binary(head_bytes))
    wkb = np.frombuffer(heads.buffers()[1], np.uint8, len(heads) * head_bytes).reshape(-1, head_bytes)
    coordinates = np.full((len(wkb), 2), np.nan)
    for mark, order in enumerate("><"):
        kind = wkb[:, 1:5].copy().view(f"{order}u4")[:, 0]
        is_point = (wkb[:, 0] == mark) & ((kind & 0xFFFF) % 1000 == 1)
        xy = np.where((kind & 0x20000000 > 0)[:, None], wkb[:, 9:25], wkb[:, 5:21])
        coordinates[is_point] = xy[is_point].view(f"{order}f8")
    return coordinates[:, 0], coordinates[:, 1]


def _doubles(cells: pa.Array) -> Floats:
    return np.asarray(cells.cast(pa.float64(), safe=False))

"""Cells as longitudes and latitudes."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.numbers import floats
from app.ingest.options import UnreadableError
from app.ingest.readers.block import Block, crs_unless_wgs_84
from model.arrays import Floats, Mask

if TYPE_CHECKING:
    from pyproj import Transformer

NO_LON, NO_LAT = 181, 91  # what AIS sends when it has no position
POINT_WKT = r"(?i)^\s*(?:SRID=\d+;)?POINT\s*Z?M?\s*\(\s*(?P<lon>[^\s)]+)\s+(?P<lat>[^\s)]+)"
SEXAGESIMAL = (  # once every mark for degrees, minutes or seconds has become a space
    r"^ *(?P<before>[NSEW])? *(?P<sign>[+-])?(?P<degrees>\d{1,3}(?:\.\d*)?)"
    r"(?:[ -]+(?P<minutes>[0-5]?\d(?:\.\d*)?)(?:[ -]+(?P<seconds>(?:[0-5]?\d|60)(?:\.\d*)?))?)?"
    r" *(?P<after>[NSEW])? *$"
)
SPELLINGS = [
    (",", "."),
    ("\N{MINUS SIGN}", "-"),
    ("(N)ORTH|(S)OUTH|(E)AST|(W)EST", r"\1\2\3\4"),
    (r"(\d)['\x{2032}\x{2019}]\.", r"\1."),  # mariners mark the minutes before their decimals
    (r"(\dM *[\d.]+)S", r"\1 "),  # 55d12m30s
    (r"DEG(REES)?|MIN|SEC|[DM°º˚*:_'\"`\x{B4}\x{2018}-\x{201D}\x{2032}\x{2033}\s\p{Z}]", " "),
    (r"^( *[NSEW]? *)(\d{2,3})(\d\d)(\d\d(?:\.\d*)?)( *[NSEW]? *)$", r"\1\2 \3 \4\5"),  # 551230N
    (r"^( *[NSEW]? *)(\d{2,3})(\d\d(?:\.\d*)?)( *[NSEW]? *)$", r"\1\2 \3\4"),  # 5512.5N
]
HEMISPHERES = {"lon": "EW", "lat": "NS"}
NEGATIVE_HEMISPHERE = {"lon": "(?i)w", "lat": r"(?i)^\s*s"}  # in a column of its own, or in one for both


def lon_lat(block: Block) -> tuple[Floats, Floats]:
    """In whatever unit the file's plain numbers are. NaN where a cell holds no coordinate."""
    geometry = block.column("geometry")
    lon, lat = (_axis(block, "lon"), _axis(block, "lat")) if geometry is None else _of_points(geometry)
    crs = block.crs or (None if geometry is None else _srid(geometry))
    return _to_wgs_84(crs).transform(lon, lat) if crs else (lon, lat)


def is_past_180(lon: Floats, lat: Floats) -> Mask:
    return (lon > 180) & (lon <= 360) & (abs(lat) <= 90)


def runs_to_360(positions: Iterable[tuple[Floats, Floats]]) -> bool:
    """Whether a file's longitudes past 180 are the western hemisphere, and not a few damaged rows.

    They are if none is negative, and they are either many or mostly near other fixes.
    """
    everywhere, past = np.zeros((2, 360, 181), np.int64)  # fixes in each square degree
    for lon, lat in positions:
        if ((lon < 0) & (lon >= -180)).any():
            return False
        is_valid = (lon >= 0) & (lon <= 360) & (lon != NO_LON) & (abs(lat) <= 90)
        for counts, rows in ((everywhere, is_valid), (past, is_valid & (lon > 180))):
            np.add.at(counts, (lon[rows].astype(int) % 360, (lat[rows] + 90).astype(int)), 1)
    around = sum(np.roll(everywhere, (east, north), (0, 1)) for east in (-1, 0, 1) for north in (-1, 0, 1))
    is_many = past.sum() >= min(max(3, everywhere.sum() / 10), everywhere.sum())
    return bool(past.any() and (is_many or (past * (around >= 3)).sum() > past.sum() / 2))


def has_letters_of_other_axis(block: Block) -> bool:
    """Whether the longitudes are mostly marked north or south."""
    cells = block.column("lon")
    if cells is None or not pa.types.is_string(cells.type):
        return False
    is_marked = pc.match_substring_regex(cells[:100], r"^\s*[NS]\s*\d|\d\W*[NS]\s*$")
    return bool((pc.mean(is_marked).as_py() or 0) > 0.5)


def _axis(block: Block, axis: str) -> Floats:
    cells = block.column(axis)
    if cells is None:
        return np.full(len(block.rows), np.nan)
    degrees = floats(cells)
    if pa.types.is_string(cells.type) and np.isnan(degrees).sum() > cells.null_count:
        degrees, at = degrees.copy(), np.flatnonzero(np.isnan(degrees))
        degrees[at] = _spelt_out(cells.take(at), HEMISPHERES[axis])
    if (minutes := block.column(f"{axis}_minutes")) is not None:
        seconds = block.column(f"{axis}_seconds")
        fraction = floats(minutes) / 60 + (0 if seconds is None else np.nan_to_num(floats(seconds)) / 3600)
        is_whole = degrees == np.floor(degrees)
        degrees = np.where(is_whole, degrees + np.copysign(fraction, degrees), degrees)
    if (letters := block.column(f"{axis}_hemisphere")) is not None:
        is_negative = pc.match_substring_regex(letters.cast(pa.string()), NEGATIVE_HEMISPHERE[axis])
        degrees = np.where(np.asarray(is_negative.fill_null(False)), -abs(degrees), degrees)
    return degrees


def _spelt_out(texts: pa.Array, hemispheres: str) -> Floats:
    """Degrees from such as 55°12.5'N, N 55 12 30 or 71.8W."""
    texts = pc.utf8_upper(texts)
    for pattern, replacement in SPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    before, sign, degrees, minutes, seconds, after = pc.extract_regex(texts, SEXAGESIMAL).flatten()
    letter = np.asarray(pc.binary_join_element_wise(before, after, "").fill_null(""))
    size = floats(degrees) + np.nan_to_num(floats(minutes)) / 60 + np.nan_to_num(floats(seconds)) / 3600
    is_negative = (letter == hemispheres[1]) | np.asarray(pc.equal(sign, "-").fill_null(False))
    return np.where(np.isin(letter, ["", *hemispheres]), np.where(is_negative, -size, size), np.nan)


def _srid(geometries: pa.Array) -> str | None:
    """The reference system that PostGIS writes into every point of a column."""
    [first] = geometries.drop_null()[:1].to_pylist() or [None]
    code: object = 0
    if isinstance(first, str) and (found := re.match(r"(?i)\s*SRID=(\d{1,6});", first)):
        code = found[1]
    elif isinstance(first, bytes) and first[:1] + first[4:5] == b"\x01\x20":
        code = int.from_bytes(first[5:9], "little")
    return crs_unless_wgs_84(f"EPSG:{code}")


@lru_cache(maxsize=16)
def _to_wgs_84(crs: str) -> "Transformer":
    import pyproj

    try:
        return pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise UnreadableError(
            f"its coordinate reference system, {crs[:60]!r}, is unknown. Export it in EPSG:4326."
        ) from None


def _of_points(geometries: pa.Array) -> tuple[Floats, Floats]:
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

"""What a vessel says of itself, from AIS's codes or a provider's words. The codes are ITU-R M.1371's."""

import re
from collections.abc import Mapping
from functools import lru_cache
from math import nan

from app.ingest import times
from app.ingest.numbers import is_nothing, number
from app.ingest.options import DateOrder
from model.tracks.fixes import Details
from model.tracks.ship_types import ship_type

# The largest values that AIS can send. Zero means "not available".
MAX_LENGTH_M, MAX_WIDTH_M, MAX_DRAUGHT_M = 1022, 126, 25.5
MAX_TEXT_CHARS = 200  # AIS sends 20, and providers add a few words at most
IMO = re.compile(r"(?i)(?:IMO\W*)?0*([1-9]\d{6})(?:[.,]0*)?")
ETA_PARTS = ("eta_month", "eta_day", "eta_hour", "eta_minute")

NAV_STATUS_WORDS = {
    2: "command|^nuc$",
    3: "restrict|man(oe|eu|ou)[uv]",
    4: "constrain|dra(ugh|f)t",
    1: "anchor",
    5: "moor",
    6: "aground",
    7: "fishing",
    8: "sail",
    9: "hsc|high.?speed",
    10: "wig",
    11: "astern",
    12: "pushing|alongside",
    14: "sart",
    0: "engine|under.?way",
}
NAV_STATUS_UNKNOWN = 15


def details(cells: Mapping[str, str], date_order: DateOrder | None, draught_unit_m: float) -> Details:
    """From tidy cells, by role."""
    cell = cells.get
    imo, call_sign, eta = IMO.fullmatch(cell("imo", "")), _text(cell("call_sign", "")), cell("eta", "")
    if not eta and "eta_month" in cells:
        eta = "{:02.0f}-{:02.0f} {:02.0f}:{:02.0f}".format(*(number(cell(part, "")) for part in ETA_PARTS))
    length_m = _size(MAX_LENGTH_M, cell("length_m")) or _size(MAX_LENGTH_M, cell("to_bow"), cell("to_stern"))
    width_m = _size(MAX_WIDTH_M, cell("width_m")) or _size(MAX_WIDTH_M, cell("to_port"), cell("to_starboard"))
    return Details(
        vessel_name=_text(cell("vessel_name", "")),
        ship_type=ship_type(cell("ship_type", "")),
        imo=imo[1] if imo else None,
        call_sign=call_sign if call_sign and call_sign.strip("0") else None,
        length_m=length_m,
        width_m=width_m,
        draught_m=_size(MAX_DRAUGHT_M, cell("draught_m"), unit_m=draught_unit_m),
        destination=_text(cell("destination", "")),
        eta=times.eta(eta, date_order),
    )


@lru_cache(maxsize=1024)
def nav_status(given: str) -> float:
    """AIS's code for a navigational status; NaN where it says nothing."""
    text = given.strip().lower()
    if coded := re.match(r"(\d{1,3})(?:[.,]0*$|$|\s*[-:( ]\s*[a-z])", text):
        return int(coded[1]) if int(coded[1]) < NAV_STATUS_UNKNOWN else nan
    return next((code for code, words in NAV_STATUS_WORDS.items() if re.search(words, text)), nan)


def _text(cell: str) -> str | None:
    text = cell.rstrip("@ ")  # AIS pads text with @
    return None if not text or is_nothing(text) else text[:MAX_TEXT_CHARS]


@lru_cache(maxsize=1 << 14)
def _size(limit_m: float, *parts: str | None, unit_m: float = 1) -> float | None:
    size_m = sum(number((part or "").removesuffix("m")) for part in parts) * unit_m
    return round(size_m, 2) if 0 < size_m <= limit_m else None

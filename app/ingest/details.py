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

    def said(role: str) -> str | None:
        text = cells.get(role, "").rstrip("@ ")  # AIS pads text with @
        return None if is_nothing(text) else text[:MAX_TEXT_CHARS]

    def metres(limit_m: float, *roles: str, unit_m: float = 1) -> float | None:
        size_m = sum(number(cells.get(role, "").removesuffix("m")) for role in roles) * unit_m
        return round(size_m, 2) if 0 < size_m <= limit_m else None

    imo, call_sign = IMO.fullmatch(cells.get("imo", "")), said("call_sign")
    eta = cells.get("eta") or "{}-{} {}:{}".format(*(f"{number(cells.get(p, '')):02.0f}" for p in ETA_PARTS))
    return Details(
        vessel_name=said("vessel_name"),
        ship_type=ship_type(cells.get("ship_type", "")),
        imo=imo[1] if imo else None,
        call_sign=call_sign if call_sign and call_sign.strip("0") else None,
        length_m=metres(MAX_LENGTH_M, "length_m") or metres(MAX_LENGTH_M, "to_bow", "to_stern"),
        width_m=metres(MAX_WIDTH_M, "width_m") or metres(MAX_WIDTH_M, "to_port", "to_starboard"),
        draught_m=metres(MAX_DRAUGHT_M, "draught_m", unit_m=draught_unit_m),
        destination=said("destination"),
        eta=times.eta(eta, date_order),
    )


@lru_cache(maxsize=1024)
def nav_status(given: str) -> float:
    """AIS's code for a navigational status; NaN where it says nothing."""
    text = given.strip().lower()
    if coded := re.match(r"(\d{1,3})(?:[.,]0*$|$|\s*[-:( ]\s*[a-z])", text):
        return int(coded[1]) if int(coded[1]) < NAV_STATUS_UNKNOWN else nan
    return next((code for code, words in NAV_STATUS_WORDS.items() if re.search(words, text)), nan)

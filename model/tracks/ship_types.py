"""One vocabulary of ship types, whichever provider named or numbered them."""

import re
from functools import lru_cache
from typing import Literal

ShipType = Literal[
    "cargo",
    "tanker",
    "passenger",
    "high_speed",
    "fishing",
    "tug",
    "pilot",
    "dredger",
    "sailing",
    "pleasure",
    "military",
    "law_enforcement",
    "search_and_rescue",
    "other",
]

# Each type's AIS codes (ITU-R M.1371, and from 1001 MarineCadastre's before 2018) and the words for it.
SPELLINGS: dict[ShipType, tuple[set[int], str]] = {
    "tanker": ({*range(80, 90), 1017, 1024}, "tank"),
    "high_speed": ({*range(40, 50)}, "high.?speed|hsc"),
    "passenger": ({*range(60, 70), *range(1012, 1016)}, "passenger|ferry|cruise"),
    "cargo": ({*range(70, 80), 1003, 1004, 1016}, "cargo|container|bulk|freight|carrier|ro.?ro|reefer"),
    "fishing": ({30, 1001, 1002}, "fish|trawl"),
    "tug": ({31, 32, 52, 1023, 1025}, "tug|tow"),
    "pilot": ({50}, "pilot"),
    "dredger": ({33}, "dredg"),
    "sailing": ({36}, "sail"),
    "pleasure": ({37, 1019}, "pleasure|yacht|recreation"),
    "military": ({35, 1021}, "military|naval|navy"),
    "law_enforcement": ({55}, "law.enforce|police|patrol"),
    "search_and_rescue": ({51}, r"rescue|^sar\b"),
}
UNKNOWN = re.compile(r"|0|-+|#?n/?a|<na>|\\n|nan|null|none|undefined|unknown.*|unspecified|not.?available.*")


@lru_cache(maxsize=1024)
def ship_type(given: str) -> ShipType | None:
    """The type that an AIS code or a provider's word stands for; None where it says nothing."""
    text = re.sub(r"[.,]0*$", "", given.strip().lower())
    if UNKNOWN.fullmatch(text):
        return None
    code = int(text) if re.fullmatch("[0-9]{1,4}", text) else None
    matches = (name for name, (codes, words) in SPELLINGS.items() if code in codes or re.search(words, text))
    return next(matches, "other")

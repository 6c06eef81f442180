"""Where a provider's files depart from what their column names suggest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from app.ingest.options import DateOrder
from model.arrays import Floats


@dataclass(frozen=True)
class Provider:
    """Columns are named in lower case, without spaces or punctuation, and mapped by regular expression."""

    name: str
    signature: frozenset[str] = frozenset()  # a file that has all these columns is the provider's
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    repair_courses: Callable[[Floats], Floats] = lambda courses: courses
    verbatim: bool = False  # ids, names and units need no second look


def _unwrap_courses(courses: Floats) -> Floats:
    """Older files hold the 12 bits of the course as a signed number of tenths."""
    return np.where(courses < 0, np.round(courses + 409.6, 1), courses)


SIDES = {"to_bow": "a", "to_stern": "b", "to_port": "c", "to_starboard": "d"}
GENERIC = Provider("by column names")
PROVIDERS = (
    Provider(
        "clais export", frozenset({"trajectoryid", "vesselid", "vesselname", "shiptype"}), verbatim=True
    ),
    Provider("MarineCadastre", frozenset({"basedatetime", "mmsi"}), repair_courses=_unwrap_courses),
    Provider("Danish Maritime Authority", frozenset({"typeofmobile", "timestamp"}), SIDES, date_order="dmy"),
    Provider("Kystverket", frozenset({"datetimeutc", "messagenr"}), {"message_type": "messagenr"}),
    Provider("Digitraffic", frozenset({"timestampexternal"}), {"time": "timestampexternal"}),
    Provider("AISHub", frozenset({"mmsi", "longitude", "navstat", "dest"}), {"ship_type": "type", **SIDES}),
    Provider(
        "AIS-catcher",
        frozenset({"rxtime", "mmsi"}),
        {"lon": "lon", "lat": "lat", "time": "rxtime", "message_type": "type"},
    ),
    Provider(
        "aisstream",
        frozenset({"metadata.timeutc", "messagetype"}),
        {
            "lon": r"message\.\w+\.longitude",
            "lat": r"message\.\w+\.latitude",
            "sog_kn": r"message\.\w+\.sog",
            "cog_deg": r"message\.\w+\.cog",
            "vessel_name": r"metadata\.shipname",
            "ship_type": r"message\.\w+\.(type|reportb\.shiptype)",
            "message_type": r"message\.\w+\.messageid",
            "heading_deg": r"message\.\w+\.trueheading",
            "nav_status": r"message\.\w+\.navigationalstatus",
            "call_sign": r"message\..+\.callsign",
            **{role: rf"message\..+\.dimension\.{letter}" for role, letter in SIDES.items()},
        },
    ),
)

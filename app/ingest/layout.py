"""Work out, from their names, which of a file's columns plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.providers import GENERIC, PROVIDERS, Provider

DEGREES, KNOTS, UTC = "(deg|degrees|dd|wgs84)?", "(kn|kt|kts|knots)?", "(utc|gmt|ms|s)?"
METRES, SIDE = "(m|metres|meters)?", "(to|.*dim(ension)?s?(to)?|size|ref|referencepoint)"

# The names of each role, best first, and the units that may follow them.
NAMES = {
    "lon": ("lon longitude long lng x", DEGREES),
    "lat": ("lat latitude y", DEGREES),
    "geometry": ("geometry geom wkt wkbgeometry thegeom shape", ""),
    "time": (
        "basedatetime timestamp datetime time times timestamps datetimes coordtimes tstamp msgtime "
        "positiontime gpstime unixtime epoch ts dt t utc .+timestamp .+datetime",
        UTC,
    ),
    "date": ("date", UTC),
    "sog_kn": ("sog speedoverground speed", KNOTS),
    "cog_deg": ("cog courseoverground course", DEGREES),
    "trajectory_id": ("trajectoryid trajid trackid tripid voyageid", ""),
    "vessel_id": ("vesselid mmsi ssvid shipid userid sourcemmsi mmsinumber vessel ship", ""),
    "id": ("id", ""),
    "vessel_name": ("vesselname shipname name", ""),
    "ship_type": ("shiptype vesseltype shipandcargotype", ""),
    "message_type": ("typeofmobile messagetype msgtype", ""),
    "heading_deg": ("trueheading heading hdg", DEGREES),
    "nav_status": ("nav(igation(al)?)?stat(us)?(code)? status", ""),
    "imo": ("imo (vessel|ship)?imo(nr|no|num|number)?", ""),
    "call_sign": ("(vessel|ship|radio)?callsign", ""),
    "length_m": ("(vessel|ship)length loa lengthoverall length", METRES),
    "width_m": ("(vessel|ship)?(width|beam|breadth)", METRES),
    "to_bow": (f"{SIDE}(a|bow) bow", METRES),
    "to_stern": (f"{SIDE}(b|stern) stern", METRES),
    "to_port": (f"{SIDE}(c|port)", METRES),
    "to_starboard": (f"{SIDE}(d|starboard)", METRES),
    "draught_m": ("(max(imum)?)?(present|current|vessel|ship)?(static)?dra(ugh|f)t", METRES),
    "destination": ("(reported|ais)?dest(ination)?", ""),
    "eta": ("(reported|ais)?eta", UTC),
    **{f"eta_{part}": (f".*eta{part}", "") for part in ("month", "day", "hour", "minute")},
}
PATTERNS = {
    role: [re.compile(name + units) for name in names.split()] for role, (names, units) in NAMES.items()
}
_ROLES = list(NAMES)
EXTRA_ROLES = _ROLES[_ROLES.index("heading_deg") :]  # no file is refused over one of these
DETAIL_ROLES = ("vessel_name", "ship_type", *_ROLES[_ROLES.index("imo") :])
IDENTITY_ROLES = ("trajectory_id", "vessel_id", "id", "message_type", *DETAIL_ROLES)
LABEL_ROLES = (*IDENTITY_ROLES, "nav_status")  # whose cells repeat, so that readers keep each value once


@dataclass(frozen=True)
class Layout:
    provider: Provider
    columns: dict[str, list[str]]  # by role; where there are several, each record has one of them

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))


def plain(name: str) -> str:
    return re.sub(r"[^\w.]|_", "", name.casefold())


@lru_cache(maxsize=4096)
def role_of(name: str) -> tuple[str, int] | None:
    """The role that a name suggests, and its rank among that role's names. Of `a.b`, the last part counts."""
    for spelling in (plain(name).replace(".", ""), plain(name).rpartition(".")[2]):
        for role, patterns in PATTERNS.items():
            for rank, pattern in enumerate(patterns):
                if len(spelling) < 100 and pattern.fullmatch(spelling):
                    return role, rank
    return None


def has_position(names: Sequence[str], options: ReadOptions) -> bool:
    named = {plain(name): (role, 0) for role, name in options.columns.items() if name}
    roles = {found[0] for name in names if (found := named.get(plain(name)) or role_of(name))}
    return {"lon", "lat"} <= roles or "geometry" in roles


def match(names: Sequence[str], options: ReadOptions) -> Layout:
    """The user's word comes first, then the provider's mapping, then the names."""
    spellings = {name: plain(name) for name in names}
    provider = next((p for p in PROVIDERS if p.signature <= set(spellings.values())), GENERIC)
    chosen = {role: _named(role, name, names) for role, name in options.columns.items()}
    for role, pattern in provider.columns.items():
        chosen.setdefault(role, [name for name in spellings if re.fullmatch(pattern, spellings[name])])
    taken = {name for found in chosen.values() for name in found}
    for role in NAMES.keys() - chosen.keys():
        chosen[role] = _best(role, [name for name in names if name not in taken])
    if not chosen["vessel_id"] and "vessel_id" not in options.columns:
        chosen["vessel_id"] = [name for name in chosen["imo"] if role_of(name) == ("imo", 0)]
    if chosen["lon"] and chosen["lat"] and "geometry" not in options.columns:
        chosen["geometry"] = []
    elif chosen["geometry"]:
        chosen["lon"] = chosen["lat"] = []
    elif not provider.columns.get("lon"):
        raise no_position(names)
    return Layout(provider, {role: chosen[role] for role in NAMES if chosen[role]})


def no_position(names: Sequence[str]) -> UnreadableError:
    return UnreadableError(
        f"no columns of longitude and latitude were recognised among {listed(names)}. "
        "Name them with --column lon=NAME --column lat=NAME."
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if len(names) > 30 else "") or "none"


def _named(role: str, wanted: str, names: Sequence[str]) -> list[str]:
    if role not in NAMES:
        raise UnreadableError(f"--column knows no role {role!r}. The roles are {', '.join(NAMES)}.")
    if not wanted:
        return []
    found = [name for name in names if name == wanted] or [n for n in names if plain(n) == plain(wanted)]
    if not found:
        raise UnreadableError(f"it has no column {wanted!r} for --column {role}. It has {listed(names)}.")
    return found[:1]


def _best(role: str, names: Sequence[str]) -> list[str]:
    ranked = sorted(
        ((found[1], name.count(".")), name) for name in names if (found := role_of(name)) and found[0] == role
    )
    best = [name for rank, name in ranked if rank == ranked[0][0]]
    if len(best) > 1 and role not in EXTRA_ROLES:
        raise UnreadableError(f"{role} could be any of {listed(best)}. Choose with --column {role}=NAME.")
    return best[:1]

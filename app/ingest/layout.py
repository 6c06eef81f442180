"""Work out, from their names and first cells, which of a file's columns plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from app.ingest import times
from app.ingest.numbers import is_nothing, mostly_match
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.providers import GENERIC, PROVIDERS, Provider
from app.ingest.units import SPEED_UNITS

HEADER_WITHIN_LINES = 100
MAX_COLUMNS = 1000
EXAMPLE_ROWS = 100

SPEED, SPEED_UNIT = "(sog|speed(overground)?|velocity)", "|".join(unit.in_header for unit in SPEED_UNITS)
HEMISPHERE = "(hem|hemi|hemisphere|dir|direction|ref|card|cardinal|ns|ew)"
DEGREES, KNOTS, UTC = (
    "(deg|degrees|dd|decimaldegrees|ddm|dms|wgs84)?",
    "(kn|kt|kts|knots)?",
    "(utc|gmt|ms|s)?",
)
METRES, SIDE = "(m|metres|meters)?", "(to|.*dim(ension)?s?(to)?|size|ref|referencepoint)"

# The names of each role, best first, and the units that may follow them.
NAMES = {
    "lon": ("lon longitude long lng x", f"{DEGREES}(e|east)?"),
    "lat": ("lat latitude y", f"{DEGREES}(n|north)?"),
    "geometry": ("geometry geom wkt wkbgeometry thegeom shape", ""),
    "time": (
        "basedatetime timestamp datetime time times timestamps datetimes coordtimes tstamp msgtime "
        "positiontime gpstime unixtime epoch ts dt t utc .+timestamp .+datetime",
        UTC,
    ),
    "date": ("date", UTC),
    "sog_kn": (f"sog speedoverground speed {SPEED}(in)?({SPEED_UNIT})", KNOTS),
    "cog_deg": ("cog courseoverground course (cog|course)(deg)?x10", DEGREES),
    "lon_hemisphere": (f"(lon|long|lng|longitude){HEMISPHERE} (ew|eastwest)(indicator|hemisphere)?", ""),
    "lat_hemisphere": (f"(lat|latitude){HEMISPHERE} (ns|northsouth)(indicator|hemisphere)?", ""),
    "lon_minutes": ("(lon|long|lng|longitude)(min|mins|minutes)", ""),
    "lat_minutes": ("(lat|latitude)(min|mins|minutes)", ""),
    "lon_seconds": ("(lon|long|lng|longitude)(sec|secs|seconds)", ""),
    "lat_seconds": ("(lat|latitude)(sec|secs|seconds)", ""),
    "trajectory_id": ("trajectoryid trajid trackid tripid voyageid", ""),
    "vessel_id": (
        "vesselid mmsi ssvid shipid userid sourcemmsi mmsi(number|no|nr) (vessel|ship)mmsi vessel ship",
        "",
    ),
    "id": ("id", ""),
    "vessel_name": ("vesselname shipname name", ""),
    "ship_type": ("shiptype vesseltype shipandcargotype (ais)?(ship|vessel)type(code)?", ""),
    "message_type": ("typeofmobile messagetype msgtype ais(message|msg)type", ""),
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

SEGMENT_ID = re.compile(r"(\d{9})-\d{4}-\d\d-\d\dT.*")  # Global Fishing Watch's: an MMSI, then a time
# Names that could mean anything, and what their cells must look like to take a role that is still open.
VAGUE_NAMES = {
    "vessel_id": ("segid", SEGMENT_ID.pattern),
    "message_type": ("(message|msg)(id|nr|number)", r"([1-5]|1[89]|2[147])(\.0)?"),
}
LETTERS = {"lon_hemisphere": r"[ns]?\W?[ew]|east|west", "lat_hemisphere": r"[ns](\W?[ew])?|north|south"}
OTHER_TIME = re.compile(r"(^|[^a-z])[ea]t[ad]|arriv|depart|built|durat|elaps|start|end($|[^a-z])|creat|expir")

Examples = Mapping[str, Sequence[str]]  # the first cells of each column that are not blank


class NoPositionError(UnreadableError):
    pass


@dataclass(frozen=True)
class Layout:
    provider: Provider
    columns: dict[str, list[str]]  # by role; where there are several, each record has one of them
    notes: list[str] = field(default_factory=list)

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))

    def spelling(self, role: str) -> str:
        """The name of the role's column in lower case and without punctuation; "" if there is none."""
        return plain("".join(self.columns.get(role, [])[:1])).replace(".", "")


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


def roles_of(names: Iterable[str]) -> set[str]:
    return {found[0] for name in names if (found := role_of(name))}


def distinct(names: Sequence[str]) -> list[str]:
    """A header with a name for each column. Two that name one role stay alike, to be refused as ambiguous."""
    refuse_too_many(names)
    is_own = (name and (role_of(name) or name not in names[:at]) for at, name in enumerate(names))
    return [
        name if own else f"{name} (column {at + 1})".strip()
        for (at, name), own in zip(enumerate(names), is_own, strict=True)
    ]


def refuse_too_many(names: Sized, limit: int = MAX_COLUMNS) -> None:
    if len(names) > limit:
        raise UnreadableError(f"it has more than {limit:,} columns.")


def examples_in(records: Iterable[Mapping[str, object]]) -> dict[str, list[str]]:
    examples: dict[str, list[str]] = {}
    for record in islice(records, EXAMPLE_ROWS):
        for name, cell in record.items():
            if cell is not None and (text := str(cell).strip()[:100]) and not is_nothing(text):
                examples.setdefault(name, []).append(text)
    return examples


def has_position(names: Sequence[str], options: ReadOptions) -> bool:
    named = {plain(name): (role, 0) for role, name in options.columns.items() if name}
    roles = {found[0] for name in names if (found := named.get(plain(name)) or role_of(name))}
    return {"lon", "lat"} <= roles or "geometry" in roles


def match(names: Sequence[str], options: ReadOptions, examples: Examples | None = None) -> Layout:
    """The user's word comes first, then the provider's mapping, then the names, then the cells."""
    spellings = {name: plain(name) for name in names}
    provider = next((p for p in PROVIDERS if p.signature <= set(spellings.values())), GENERIC)
    chosen = {role: _named(role, name, names) for role, name in options.columns.items()}
    for role, pattern in provider.columns.items():
        chosen.setdefault(role, [name for name in spellings if re.fullmatch(pattern, spellings[name])])
    taken = {name for found in chosen.values() for name in found}
    for role in NAMES.keys() - chosen.keys():
        chosen[role] = _best(role, [name for name in names if name not in taken])
    fixed = options.columns.keys() | provider.columns.keys()
    is_x_y = all(plain(name) in ("x", "y") for name in chosen["lon"] + chosen["lat"]) and "lon" not in fixed
    if chosen["geometry"] and (is_x_y or not (chosen["lon"] and chosen["lat"]) or "geometry" in fixed):
        chosen["lon"] = chosen["lat"] = []
    elif (chosen["lon"] and chosen["lat"]) or "lon" in provider.columns:
        chosen["geometry"] = []
    else:
        raise no_position(names)

    free = [name for name in names if name not in taken and not role_of(name)]
    examples = examples or {}
    by_cells = _vague(free, examples) | _hemispheres(names, chosen, examples)
    by_cells.setdefault("vessel_id", [name for name in chosen["imo"] if role_of(name) == ("imo", 0)])
    chosen |= {role: found for role, found in by_cells.items() if not chosen[role] and role not in fixed}
    if any(re.fullmatch("(lat|latitude)max", spelling) for spelling in spellings.values()):
        chosen["lon_minutes"] = chosen["lat_minutes"] = []  # they are the least of a range
    by_cells = {} if options.columns.get("time") == "" else _times(names, chosen, free, examples)
    chosen |= {role: found for role, found in by_cells.items() if role not in fixed}
    timed_by = chosen["date"] + chosen["time"]
    notes = (
        [f"Times were taken from {' and '.join(map(repr, timed_by))}."] if set(timed_by) & set(free) else []
    )
    return Layout(provider, {role: chosen[role] for role in NAMES if chosen[role]}, notes)


def no_position(names: Sequence[str]) -> NoPositionError:
    return NoPositionError(
        f"no columns of longitude and latitude were recognised among {listed(names)}. "
        "Name them with --column lon=NAME --column lat=NAME."
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if len(names) > 30 else "") or "none"


def _vague(free: Sequence[str], examples: Examples) -> dict[str, list[str]]:
    return {
        role: [name]
        for name in reversed(free)
        for role, (spelling, cell) in VAGUE_NAMES.items()
        if re.fullmatch(spelling, plain(name)) and mostly_match(examples.get(name, ()), cell)
        if len(set(examples[name])) < len(examples[name]) or role == "vessel_id"  # or it numbers the rows
    }


def _hemispheres(
    names: Sequence[str], chosen: Mapping[str, list[str]], examples: Examples
) -> dict[str, list[str]]:
    """Columns of N or S and of E or W under any names, if both stand by the coordinates."""
    places = [names.index(name) for role in NAMES if role.startswith(("lon", "lat")) for name in chosen[role]]
    near = names[max(min(places) - 2, 0) : max(places) + 3] if places else []
    found = {
        role: [name for name in near if mostly_match(examples.get(name, ()), letters)][:1]
        for role, letters in LETTERS.items()
    }
    if all(found.values()):
        return found
    return {role: own for role, own in found.items() if own and "hem" in plain(own[0])}


def _times(
    names: Sequence[str], chosen: Mapping[str, list[str]], free: Sequence[str], examples: Examples
) -> dict[str, list[str]]:
    """Where the columns named as times leave out the date, the time of day or both: those that hold them."""
    named = {times.kind(name, examples.get(name, ())): name for name in chosen["date"] + chosen["time"]}
    if "moment" in named and named["moment"] in chosen["date"]:
        return {"time": []} if "clock" in named else {}
    if "moment" in named or None in named:
        return {}

    candidates = [
        name for name in free if not OTHER_TIME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    ]
    kinds = {name: times.kind(name, examples.get(name, ())) for name in candidates}

    def only(kind: times.Kind, beside: str | None = None) -> str | None:
        found = [name for name in candidates if kinds[name] == kind]
        in_utc = [name for name in found if re.search("utc|gmt", name.lower())]
        adjacent = [name for name in found if beside and abs(names.index(name) - names.index(beside)) == 1]
        if best := next((some[0] for some in (found, in_utc, adjacent) if len(some) == 1), None):
            return best
        if found and kind == "clock" and "date" in named:
            raise UnreadableError(f"time could be any of {listed(found)}. Choose with --column time=NAME.")
        return None

    date = named.get("date") or only("date", named.get("clock"))
    if date and (clock := named.get("clock") or only("clock", date)):
        if plain(clock) == "hour" and {"min", "minute"} & set(map(plain, names)):
            raise UnreadableError(
                "its hours and minutes are in columns of their own. Join them, as in 11:31."
            )
        return {"date": [date], "time": [clock]}
    if (moment := only("moment")) and ("date" not in named or named["date"] in chosen["date"]):
        return {"date": [], "time": [moment]}
    return {}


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

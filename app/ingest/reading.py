"""From a file to fixes: read its cells as positions, times and vessels, and rule out the other rows."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.executor import results
from app.export.tables import iso_8601, timestamps
from app.ingest import numbers, times
from app.ingest.details import nav_status
from app.ingest.identities import Identity, identify
from app.ingest.layout import DETAIL_ROLES, plain
from app.ingest.options import DateOrder, ReadOptions, UnreadableError
from app.ingest.readers.block import Block
from app.ingest.readers.formats import reader_for
from app.ingest.sources import Source
from model.arrays import Floats, Ints, Mask
from model.errors import UserError
from model.tracks.fixes import Fixes, make_fixes
from model.tracks.rules import RowOutcome
from model.tracks.trajectory import Points, make_points

MAX_SOG_KN = 102.25  # AIS counts to 102.2, and 102.3 means unknown
LONG_RANGE, LONG_RANGE_NO_SPEED = 27, 63  # message 27 counts whole knots, in six bits
AIS_UNITS = {"lon": 600_000, "lat": 600_000, "sog_kn": 10, "cog_deg": 10}
MIN_READABLE = 0.1  # a column of which less can be read is not what its name suggests
DAMAGE = (OSError, EOFError, UnicodeError, pa.ArrowException, zipfile.BadZipFile, zlib.error)
EXPECTED = {
    "lon": "a longitude in decimal degrees",
    "lat": "a latitude in decimal degrees",
    "geometry": "a point in degrees of longitude and latitude",
    "time": "a date and time such as 2020-12-01 11:31:39, or seconds since 1970",
    "sog_kn": "a number of knots",
    "cog_deg": "a number of degrees",
}


class Batch(NamedTuple):
    """A block's rows, every one of them."""

    fixes: Fixes
    outcomes: NDArray[np.int8]  # `kept`, unless the row is ruled out by itself
    rows: Ints
    identity: Ints  # an index into `identities`
    identities: list[Identity]


@dataclass
class FileReport:
    """How a file was read."""

    file: str
    format: str
    provider: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # by role
    one_vessel: str | None = None  # its id, if the file names none
    first_fix: str | None = None
    notes: list[str] = field(default_factory=list)  # whole sentences, on what was converted or set aside
    likeliest_cause: str | None = None  # if no row has a usable position and time: a sentence on why


class Reading:
    """One file's batches."""

    def __init__(self, source: Source, options: ReadOptions, *, as_is: bool) -> None:
        self.source, self.options, self.as_is = source, options, as_is
        self.report = FileReport(str(source), "")
        self.done_bytes = 0.0
        self._identify = cache(self._identify_once)
        self._date_order = cache(self._find_date_order)

    def __iter__(self) -> Iterator[Batch]:
        try:
            self.report.format, self._read = reader_for(self.source, self.options)
            with self.source.open() as content:
                blocks = self._read(content, self.options)
                if (first := next(blocks, None)) is None:
                    return
                self._understand(first)
                tasks = ((block.share_read, partial(self._batch, block)) for block in chain([first], blocks))
                for share, batch in results(tasks):
                    self.done_bytes = share * self.source.size_bytes if share else content.consumed_bytes
                    self.report.first_fix = self.report.first_fix or _first_fix(batch)
                    yield batch
        except (UnreadableError, PermissionError, RuntimeError) as error:  # zipfile's, for a password
            raise UserError(f"{self.source}: {error}") from None
        except DAMAGE as error:
            raise UserError(f"{self.source} is damaged ({error}). Download or export it again.") from None

    def _understand(self, first: Block) -> None:
        """Settle what holds for the whole file, and refuse a file that is plainly not understood."""
        self._provider, columns = first.layout.provider, first.layout.columns
        if first.faults and not len(first.rows) and self.report.format != "NMEA":
            raise UnreadableError(
                f"no row could be read, from row {first.faults[0][0]} on. "
                "Each needs a cell for every column, and quotes around a cell that holds the separator."
            )
        if not self.as_is and not columns.keys() & {"time", "date"}:
            raise UnreadableError(
                "it has no column of times, which voyages need. "
                "Name one with --column time=NAME, or store the tracks as they are with --as-is."
            )
        self._vessel_role = _vessel_role(first)
        self._is_mmsi = "mmsi" in plain("".join(columns.get(self._vessel_role or "", ())))
        shown = {role: " or ".join(names) for role, names in columns.items()}
        if self._vessel_role:
            shown["vessel_id"] = shown[self._vessel_role]
        elif "trajectory_id" not in columns:
            self.report.one_vessel = self.source.stem
            shown.pop("vessel_name", None)  # it names the rows
        shown.pop("id", None)
        self.report.provider, self.report.columns = self._provider.name, shown

        self._is_raw = False
        points = self._points(first)
        if self._provider.name == "AISHub" and np.mean(abs(points["lat"]) > 1000) > 0.5:
            self._is_raw = True
            points = self._points(first)
        for role, cells, values in [
            *((role, first.column(role), points[role]) for role in ("lon", "lat", "sog_kn", "cog_deg")),
            ("geometry", first.column("geometry"), points["lon"]),
            ("time", _time_cells(first), points["time_s"]),
        ]:
            # Past 360 a coordinate is in metres or some other unit, rather than merely wrong.
            is_read = abs(values) <= (360 if role in ("lon", "lat", "geometry") else np.inf)
            if cells is not None and is_read.sum() < MIN_READABLE * len(values):
                _refuse_if_mostly_unread(role, shown.get(role) or shown["date"], cells, is_read, first.rows)

    def _batch(self, block: Block) -> Batch:
        points = self._points(block)
        lon, lat, sog, cog = (points[name] for name in ("lon", "lat", "sog_kn", "cog_deg"))
        sog[~((sog >= 0) & (sog < MAX_SOG_KN))] = np.nan
        cog[~((cog >= 0) & (cog < 360))] = np.nan
        if (kinds := block.column("message_type")) is not None:
            at = np.flatnonzero(sog == LONG_RANGE_NO_SPEED)
            sog[at[numbers.floats(kinds.take(at).cast(pa.string())) == LONG_RANGE]] = np.nan
        fixes = make_fixes(points, _heading_deg(block), _nav_status(block))
        identity, identified = self._identities(block)
        outcomes = np.array([outcome for _, outcome in identified], np.int8)[identity]

        def rule_out(rows: Mask, outcome: RowOutcome) -> None:
            outcomes[rows & (outcomes == RowOutcome.kept)] = outcome

        is_null_island = (lon == 0) & (lat == 0) & (not self.as_is)  # what a receiver with no fix reports
        rule_out(~((abs(lon) <= 180) & (abs(lat) <= 90)) | is_null_island, RowOutcome.bad_position)
        timeless, cells = np.isnan(points["time_s"]), _time_cells(block)
        if cells is not None and timeless.any():
            rule_out(timeless & ~numbers.is_blank(cells), RowOutcome.bad_time)
        rule_out(timeless & (not self.as_is), RowOutcome.no_time)
        identities = [found for found, _ in identified]
        if not block.faults:
            return Batch(fixes, outcomes, block.rows, identity, identities)
        rows, faults = np.array(block.faults).T
        return Batch(
            np.r_[fixes, make_fixes(make_points(np.full(len(rows), np.nan), np.nan))],
            np.r_[outcomes, faults].astype(np.int8),
            np.r_[block.rows, rows],
            np.r_[identity, np.full(len(rows), len(identities))],
            [*identities, Identity(None, None)],
        )

    def _points(self, block: Block) -> Points:
        def values(role: str) -> Floats:
            cells = block.column(role)
            return np.full(len(block.rows), np.nan) if cells is None else numbers.floats(cells)

        geometry, cells = block.column("geometry"), _time_cells(block)
        lon, lat = (values("lon"), values("lat")) if geometry is None else numbers.lon_lat(geometry)
        time_s = np.nan if cells is None else times.seconds(cells, self._date_order, self.options.time_zone)
        with np.errstate(over="ignore"):  # a speed too large for float32 is out of range anyway
            points = make_points(lon, lat, time_s, values("sog_kn"), values("cog_deg"))
        self._provider.repair(points)
        for name, parts in AIS_UNITS.items() if self._is_raw else ():
            points[name] /= parts
        return points

    def _identities(self, block: Block) -> tuple[Ints, list[tuple[Identity, RowOutcome]]]:
        """Rows are many and vessels few, so each distinct combination of cells is looked at once."""
        roles = {role: role for role in ("trajectory_id", "message_type", *DETAIL_ROLES)}
        if self._vessel_role:
            roles["vessel_id"] = self._vessel_role
        elif self.report.one_vessel:
            del roles["vessel_name"]
        found = {role: block.column(source) for role, source in roles.items()}
        columns = {role: pc.dictionary_encode(cells) for role, cells in found.items() if cells is not None}
        combination, count = _combinations(list(columns.values()), len(block.rows))
        example = np.empty(count, np.int64)
        example[combination] = np.arange(len(combination))
        texts = [
            c.take(example).dictionary_decode().cast(pa.string()).fill_null("") for c in columns.values()
        ]
        each = zip(*(text.to_pylist() for text in texts), strict=True) if texts else [()] * count
        names = tuple(columns)
        return combination, [self._identify(names, cells) for cells in each]

    def _identify_once(self, roles: tuple[str, ...], cells: tuple[str, ...]) -> tuple[Identity, RowOutcome]:
        by_role = {"vessel_id": self.report.one_vessel or ""} | dict(zip(roles, cells, strict=True))
        return identify(
            by_role,
            verbatim=self._provider.verbatim,
            is_mmsi=self._is_mmsi,
            as_is=self.as_is,
            date_order=self.options.date_order or self._provider.date_order,
            draught_unit_m=0.1 if self._is_raw else 1,
        )

    def _find_date_order(self) -> DateOrder:
        if order := self.options.date_order or self._provider.date_order:
            return order
        with self.source.open() as content:
            return times.settle_order(map(_time_cells, self._read(content, self.options)))


def _combinations(columns: list[pa.DictionaryArray], row_count: int) -> tuple[Ints, int]:
    """Number the distinct rows. Their codes are the digits of one integer, hashed only when it is full."""

    def renumbered(codes: Ints) -> tuple[Ints, int]:
        distinct = pc.dictionary_encode(pa.array(codes))
        return np.asarray(distinct.indices).astype(np.int64), len(distinct.dictionary)

    combination, count = np.zeros(row_count, np.int64), 1
    for cells in columns:
        base = len(cells.dictionary) + 1
        if count * base >= 1 << 63:
            combination, count = renumbered(combination)
        combination *= base
        combination += np.asarray(cells.indices.fill_null(base - 1))
        count *= base
    return renumbered(combination)


def _heading_deg(block: Block) -> Floats | float:
    if (cells := block.column("heading_deg")) is None:
        return np.nan
    heading_deg = numbers.floats(cells)
    return np.where((heading_deg >= 0) & (heading_deg < 360), heading_deg, np.nan)


def _nav_status(block: Block) -> Floats | float:
    if (cells := block.column("nav_status")) is None:
        return np.nan
    distinct = pc.dictionary_encode(cells)
    codes = [nav_status(text or "") for text in distinct.dictionary.cast(pa.string()).to_pylist()]
    return np.array([*codes, np.nan]).take(np.asarray(distinct.indices.fill_null(len(codes))))


def _first_fix(batch: Batch) -> str | None:
    if batch.outcomes.all():
        return None
    at = np.argmin(batch.outcomes)
    point, identity = batch.fixes[at], batch.identities[batch.identity[at]]
    values = {name: point[name] for name in ("lon", "lat", "sog_kn", "cog_deg") if not np.isnan(point[name])}
    values |= {"time": iso_8601(timestamps(point["time_s"][None]))[0].as_py()}
    values |= {
        "trajectory_id": identity.trajectory_id,
        "vessel_id": identity.vessel_id,
        **identity.details._asdict(),
    }
    return f"row {batch.rows[at]}: " + ", ".join(
        f"{name} {v!s}" for name, v in values.items() if v is not None
    )


def _time_cells(block: Block) -> pa.Array | None:
    return times.joined(block.column("date"), block.column("time"))


def _vessel_role(block: Block) -> str | None:
    """Without a column of vessel ids, an id or a name serves, unless it just numbers or names the rows."""
    if "vessel_id" in block.layout.columns:
        return "vessel_id"
    for role in () if "trajectory_id" in block.layout.columns else ("id", "vessel_name"):
        cells = block.column(role)
        if cells is not None and 0 < len(pc.unique(cells).drop_null()) < len(cells) - cells.null_count:
            return role
    return None


def _refuse_if_mostly_unread(role: str, name: str, cells: pa.Array, is_read: Mask, rows: Ints) -> None:
    is_binary = pa.types.is_binary(cells.type)
    is_filled = np.asarray(cells.is_valid()) if is_binary else ~numbers.is_blank(cells)
    if is_read.sum() < MIN_READABLE * is_filled.sum():
        at = np.flatnonzero(is_filled & ~is_read)[0]
        value = "another shape or unit" if is_binary else repr(str(cells[at].as_py())[:60])
        raise UnreadableError(
            f"row {rows[at]} has {value} in column {name!r}, where {EXPECTED[role]} was expected. "
            f"Convert the column, or name another with --column {role}=NAME."
        )

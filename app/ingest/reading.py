"""From a file to batches of fixes.

What holds for a whole file, such as its units, is settled first. That is done on a fixed number of rows, so
it does not depend on where a reader's blocks happen to end.
"""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from app.executor import results
from app.export.tables import iso_8601, timestamps
from app.ingest import coordinates, diagnosis, numbers, times, units
from app.ingest.converting import Batch, Converter
from app.ingest.identities import Identifier
from app.ingest.layout import NoPositionError, role_of
from app.ingest.options import DateOrder, ReadOptions, UnreadableError
from app.ingest.readers.block import Block, regrouped
from app.ingest.readers.formats import reader_for
from app.ingest.sources import Source
from model.errors import UserError

SAMPLE_ROWS = 50_000  # minutes of a nation's traffic, or days of one ship's
DAMAGE = (OSError, EOFError, UnicodeError, pa.ArrowException, zipfile.BadZipFile, zlib.error)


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
    likeliest_cause: str | None = None  # in whole sentences, if the file has rows and none can be used


class Reading:
    """One file's batches. The report is whole once the last has been taken."""

    def __init__(self, source: Source, options: ReadOptions, *, as_is: bool) -> None:
        self.source, self.options, self.as_is = source, options, as_is
        self.report = FileReport(str(source), "")
        self.done_bytes = 0.0

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from self._batches()
        except (UnreadableError, PermissionError, RuntimeError) as error:  # zipfile's, for a password
            if not (isinstance(error, NoPositionError) and self.source.may_be_a_document):
                raise UserError(f"{self.source}: {error}") from None
            self.report.notes.append("The file holds no positions, and was skipped.")
        except DAMAGE as error:
            raise UserError(f"{self.source} is damaged ({error}). Download or export it again.") from None

    def _batches(self) -> Iterator[Batch]:
        self.report.format, self._read = reader_for(self.source, self.options)
        with self.source.open() as content:
            blocks = self._read(content)
            head = _first_blocks(blocks)
            if not head:
                return
            self._understand(head)
            tally = diagnosis.Tally()
            convert = self._converter.batch
            tasks = ((block.share_read, partial(convert, block)) for block in chain(head, blocks))
            del head
            for share, batch in results(tasks):
                self.done_bytes = share * self.source.size_bytes if share else content.consumed_bytes
                self.report.first_fix = self.report.first_fix or _first_fix(batch)
                tally.add(batch.fixes, batch.outcomes, batch.rows)
                yield batch
        if tally.look_swapped():
            raise diagnosis.swapped(self.report.columns, "many latitudes are beyond 90")
        if self._converter.has_wrapped:
            self.report.notes.append("Longitudes ran from 0 to 360, and were converted.")
        self.report.likeliest_cause = tally.likeliest_cause(self.report.format, self.report.columns)

    def _blocks(self) -> Iterator[Block]:
        """Another pass over the file."""
        with self.source.open() as content:
            yield from self._read(content)

    def _understand(self, head: list[Block]) -> None:
        """Settle what holds for the whole file, and refuse a file that is plainly not understood."""
        first = next(regrouped(head, SAMPLE_ROWS))
        self._provider, columns = first.layout.provider, first.layout.columns
        if head[0].faults and not len(first.rows) and self.report.format != "NMEA":
            raise UnreadableError(
                f"no row could be read, from row {head[0].faults[0][0]} on. "
                "Each needs a cell for every column, and quotes around a cell that holds the separator."
            )
        if not self.as_is and not columns.keys() & {"time", "date"}:
            raise UnreadableError(
                "it has no column of times, which voyages need. "
                "Name one with --column time=NAME, or store the tracks as they are with --as-is."
            )
        self._identify(first)
        self._converter = converter = Converter(
            self._provider,
            self._identifier,
            # Few files raise these two questions, and an answer may take a pass over the whole file.
            date_order=cache(self._find_date_order),
            runs_to_360=cache(lambda: coordinates.runs_to_360(map(converter.degrees, self._blocks()))),
            time_format=times.Format.of(first.column("date"), first.column("time")),
            time_zone=self.options.time_zone,
            as_is=self.as_is,
        )
        self._vessel_numbers: dict[str, int] = {}
        sample = self._sample(first)
        if not self._provider.verbatim and self.report.format != "NMEA":
            is_whole = sum(len(block.rows) + len(block.faults) for block in head) < SAMPLE_ROWS
            later = islice(regrouped([] if is_whole else self._blocks(), SAMPLE_ROWS), 1, None)
            converter.units = units.settle(
                sample,
                map(self._sample, later),
                speed_column=first.layout.spelling("sog_kn"),
                is_geographic="lat" in self.report.columns.get("lat", "").lower()
                or "lat" in self.options.columns,
            )
        self._identifier.draught_unit_m = converter.units.draught_unit_m(first.floats("draught_m"))
        self.report.notes += first.layout.notes + converter.units.notes
        if self._identifier.draught_unit_m != 1:
            self.report.notes.append("Draughts were in tenths of a metre, and were converted.")
        if converter.time_format.is_serial:
            self.report.notes.append("Dates were a spreadsheet's serial numbers, and were converted.")
        if first.crs:
            self.report.notes.append(
                "Positions were converted to WGS 84 from the file's own reference system."
            )

        if coordinates.has_letters_of_other_axis(first):
            raise diagnosis.swapped(self.report.columns, "the longitudes are marked N or S")
        if converter.units.is_swapped and "lon" not in self.options.columns:
            raise diagnosis.swapped(
                self.report.columns, "the courses and speeds fit only the other way round"
            )
        lon, lat = converter.units.degrees(sample.lon), converter.units.degrees(sample.lat)
        # Past 360 a coordinate is in metres or some other unit, rather than merely wrong.
        is_read = {"lon": abs(lon) <= 360, "lat": abs(lat) <= 360, "geometry": abs(lon) <= 360}
        is_read |= {role: ~np.isnan(first.floats(role)) for role in ("sog_kn", "cog_deg")}
        is_read["time" if "time" in columns else "date"] = ~np.isnan(sample.time_s)
        diagnosis.refuse_unread_columns(first, is_read)

    def _identify(self, first: Block) -> None:
        """Find where the file names its vessels, and report each role's column."""
        partitions = self.source.partitions.items()
        given = next((value for key, value in partitions if (role_of(key) or [""])[0] == "vessel_id"), None)
        self._identifier = Identifier.of_file(
            first,
            file_id=self.source.label if given is None else given,
            is_file_id_given=given is not None,
            as_is=self.as_is,
        )
        self._identifier.date_order = self.options.date_order or self._provider.date_order
        shown = {role: " or ".join(names) for role, names in first.layout.columns.items()}
        if self._identifier.vessel_role:
            shown["vessel_id"] = shown[self._identifier.vessel_role]
        elif given is None and self._identifier.one_vessel:
            self.report.one_vessel = self._identifier.one_vessel
            shown.pop("vessel_name", None)  # the column names the rows
        shown.pop("id", None)
        self.report.provider, self.report.columns = self._provider.name, shown

    def _sample(self, block: Block) -> units.Sample:
        ids = block.column(self._identifier.vessel_role or "trajectory_id")
        number = self._vessel_numbers
        vessel = 0 if ids is None else numbers.mapped(ids, lambda text: number.setdefault(text, len(number)))
        vessels = np.broadcast_to(vessel, len(block.rows)).astype(np.int64)
        time_s, motion = self._converter.time_s(block), self._converter.motion(block)
        return units.Sample(vessels, time_s, *coordinates.lon_lat(block), *motion)

    def _find_date_order(self) -> DateOrder:
        order = self.options.date_order or self._provider.date_order
        return order or times.settle_order(map(self._converter.time_cells, self._blocks()))


def _first_blocks(blocks: Iterator[Block]) -> list[Block]:
    """Enough of them to hold the first sample."""
    head, row_count = [], 0
    for block in blocks:
        head.append(block)
        if (row_count := row_count + len(block.rows) + len(block.faults)) >= SAMPLE_ROWS:
            break
    return head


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

"""Why a file's rows cannot be used, in words that name the fix."""

import shlex
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.ingest import numbers
from app.ingest.coordinates import NO_LAT
from app.ingest.options import UnreadableError
from app.ingest.readers.block import Block
from model.arrays import Ints, Mask
from model.tracks.fixes import Fixes
from model.tracks.rules import RowOutcome

MIN_READABLE = 0.1  # a column of which less can be read is not what its name suggests
EXPECTED = {
    "lon": "a longitude in decimal degrees, or in degrees and minutes,",
    "lat": "a latitude in decimal degrees, or in degrees and minutes,",
    "geometry": "a point in degrees of longitude and latitude",
    "time": "a date and time such as 2020-12-01 11:31:39, or seconds since 1970,",
    "date": "a date such as 2020-12-01",
    "sog_kn": "a speed",
    "cog_deg": "a number of degrees",
}
CAUSES = {
    RowOutcome.bad_position: "Its positions are empty, out of range or (0, 0), as in row {row}. "
    "If other columns hold them, name those with --column lon=NAME --column lat=NAME.",
    RowOutcome.no_time: "Its column of times, {time!r}, is empty. "
    "Name another with --column time=NAME, or store the tracks without times with --as-is.",
    RowOutcome.bad_time: "Its times cannot be read, as in row {row} of column {time!r}. "
    "Convert them, or name another column with --column time=NAME.",
    RowOutcome.no_vessel_id: "Its column of vessels, {vessel!r}, is empty. "
    "Name another with --column vessel_id=NAME, or ignore it with --column vessel_id=",
    RowOutcome.malformed: "Its lines cannot be read as {format}, from line {row} on.",
    RowOutcome.bad_checksum: "Its sentences fail their checksums, from line {row} on.",
    RowOutcome.lost_fragment: "Its messages each lack one of their sentences, from line {row} on.",
    RowOutcome.not_a_vessel: "Its rows are from base stations, aids to navigation, aircraft or beacons.",
    RowOutcome.not_a_position: "It holds no reports of a vessel's position, only other kinds of message.",
}
NO_TIME_IN_NMEA = (
    "AIS sentences carry no date, and none was logged with these. "
    "Record them with tag blocks or timestamps, or store the tracks without times with --as-is."
)


class Tally:
    """What became of a file's rows."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(RowOutcome), np.int64)
        self._first_rows: dict[int, int] = {}  # by outcome
        self._fit_only_swapped = 0
        self._fit_only_as_given = 0

    def add(self, fixes: Fixes, outcomes: NDArray[np.int8], rows: Ints) -> None:
        at = np.flatnonzero(outcomes)
        counts = np.bincount(outcomes[at], minlength=len(RowOutcome))
        for outcome in np.flatnonzero(counts).tolist():
            self._first_rows.setdefault(outcome, rows[at[outcomes[at] == outcome]].min())
        counts[RowOutcome.kept] = len(outcomes) - len(at)
        self._counts += counts
        lon, lat = fixes["lon"][at], fixes["lat"][at]
        self._fit_only_swapped += int(
            ((abs(lon) <= 90) & (abs(lat) > 90) & (abs(lat) <= 360) & (lat != NO_LAT)).sum()
        )
        if self._fit_only_as_given < self._counts.sum() / 100:  # beyond that the count changes nothing
            self._fit_only_as_given += int(((abs(fixes["lon"]) > 90) & (outcomes == RowOutcome.kept)).sum())

    def look_swapped(self) -> bool:
        """More than a few damaged rows fit only with their axes exchanged, and next to none only as given."""
        rows = self._counts[RowOutcome.kept] + self._counts[RowOutcome.bad_position]
        is_many = self._fit_only_swapped >= max(min(3, rows), rows / 10, 2)
        return bool(is_many and self._fit_only_as_given < rows / 100)

    def likeliest_cause(self, format_name: str, columns: Mapping[str, str]) -> str | None:
        if self._counts[RowOutcome.kept] or not self._counts.any():
            return None
        # A position that lacked only its time says more than any number of other messages.
        near_misses = [
            RowOutcome.no_time,
            RowOutcome.bad_time,
            RowOutcome.bad_position,
            RowOutcome.no_vessel_id,
        ]
        outcome = max(
            near_misses if self._counts[near_misses].any() else CAUSES, key=lambda o: self._counts[o]
        )
        if format_name == "NMEA" and outcome == RowOutcome.no_time:
            return NO_TIME_IN_NMEA
        time, vessel = (
            columns.get("time") or columns.get("date"),
            columns.get("vessel_id") or columns.get("trajectory_id"),
        )
        return CAUSES[outcome].format(
            row=self._first_rows[outcome], format=format_name, time=time, vessel=vessel
        )


def swapped(columns: Mapping[str, str], evidence: str) -> UnreadableError:
    fix = "Write each point with its longitude first."
    if "lon" in columns and "lat" in columns:
        lon, lat = shlex.quote(f"lon={columns['lat']}"), shlex.quote(f"lat={columns['lon']}")
        fix = f"If they are, read it with --column {lon} --column {lat}"
    return UnreadableError(f"its columns of longitude and latitude look swapped: {evidence}. {fix}")


def refuse_unread_columns(block: Block, is_read_by_role: Mapping[str, Mask]) -> None:
    """Refuse a file if next to nothing in one of these columns could be read."""
    for role, is_read in is_read_by_role.items():
        if (cells := block.column(role)) is None or is_read.sum() >= MIN_READABLE * len(is_read):
            continue
        is_binary = pa.types.is_binary(cells.type)
        is_filled = np.asarray(cells.is_valid()) if is_binary else ~numbers.is_blank(cells)
        if is_read.sum() < MIN_READABLE * is_filled.sum():
            at = np.flatnonzero(is_filled & ~is_read)[0]
            value = "another shape or unit" if is_binary else repr(str(cells[at].as_py())[:60])
            name = " or ".join(block.layout.columns[role])
            raise UnreadableError(
                f"row {block.rows[at]} has {value} in column {name!r}, where {EXPECTED[role]} was expected. "
                f"Convert the column, or name another with --column {role}=NAME."
            )

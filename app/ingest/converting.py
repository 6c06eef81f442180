"""From a reader's cells to fixes: read positions, times and vessels, and rule out the other rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.ingest import coordinates, numbers, times
from app.ingest.details import nav_status
from app.ingest.identities import Identifier, Identity
from app.ingest.options import DateOrder
from app.ingest.providers import Provider
from app.ingest.readers.block import Block
from app.ingest.units import Units
from model.arrays import Floats, Ints, Mask
from model.tracks.fixes import FIX, Fixes
from model.tracks.rules import RowOutcome

NO_SPEED_KN = 102.3  # AIS's "not available"; it counts to 102.2
LONG_RANGE, LONG_RANGE_NO_SPEED, LONG_RANGE_NO_COURSE = 27, 63, 511  # message 27 has fewer bits for each


class Batch(NamedTuple):
    """A block's rows, every one of them."""

    fixes: Fixes
    outcomes: NDArray[np.int8]  # `kept`, unless the row is ruled out by itself
    rows: Ints
    identity: Ints  # an index into `identities`
    identities: list[Identity]


@dataclass
class Converter:
    """What holds for all the blocks of a file or a feed. Its functions are called only if need be."""

    provider: Provider
    identifier: Identifier
    date_order: Callable[[], DateOrder | None]
    runs_to_360: Callable[[], bool] = lambda: False
    units: Units = field(default_factory=Units)
    time_format: times.Format = field(default_factory=times.Format)
    time_zone: str | None = None
    as_is: bool = False
    has_wrapped: bool = field(default=False, init=False)  # some longitude past 180

    def time_cells(self, block: Block) -> pa.Array | None:
        return self.time_format.joined(block.column("date"), block.column("time"))

    def time_s(self, block: Block) -> Floats:
        if (cells := self.time_cells(block)) is None:
            return np.full(len(block.rows), np.nan)
        return self.time_format.seconds(cells, self.date_order, self.time_zone)

    def degrees(self, block: Block) -> tuple[Floats, Floats]:
        lon, lat = coordinates.lon_lat(block)
        return self.units.degrees(lon), self.units.degrees(lat)

    def motion(self, block: Block) -> tuple[Floats, Floats]:
        """Speeds and courses in the file's own units, less the values that mean "not available" in any."""
        speed, course = block.floats("sog_kn"), self.provider.repair_courses(block.floats("cog_deg"))
        is_missing = (speed < 0) | (abs(speed - NO_SPEED_KN) < 0.01) | (speed >= 10 * NO_SPEED_KN)
        if len(at := np.flatnonzero(speed == LONG_RANGE_NO_SPEED)):
            is_missing[at] = block.floats("message_type")[at] == LONG_RANGE
            is_missing[at] |= course[at] == LONG_RANGE_NO_COURSE
        return np.where(is_missing, np.nan, speed), course

    def batch(self, block: Block) -> Batch:
        (lon, lat), time_s, (speed, course) = self.degrees(block), self.time_s(block), self.motion(block)
        is_placed = (abs(lon) <= 180) & (abs(lat) <= 90)
        if (
            not is_placed.all()
            and (is_past := coordinates.is_past_180(lon, lat)).any()
            and self.runs_to_360()
        ):
            lon, is_placed, self.has_wrapped = (
                np.where(is_past, np.round(lon - 360, 10), lon),
                is_placed | is_past,
                True,
            )
        if not self.as_is:
            is_placed &= (lon != 0) | (lat != 0)  # what a receiver with no fix reports

        count, statuses = len(block.rows), block.column("nav_status")
        fixes = np.empty(count + len(block.faults), FIX)
        fixes[count:] = np.nan
        for name, values in {
            "lon": lon,
            "lat": lat,
            "time_s": time_s,
            "sog_kn": _within(speed, self.units.per_knot, NO_SPEED_KN - 0.05),
            "cog_deg": _within(course, self.units.course_per_degree, 360),
            "heading_deg": _within(block.floats("heading_deg"), 1, 360)
            if "heading_deg" in block.layout.columns
            else np.nan,
            "nav_status": np.nan if statuses is None else numbers.mapped(statuses, nav_status),
        }.items():
            fixes[name][:count] = values

        identity, identified = self.identifier.of(block)
        outcomes = np.array([outcome for _, outcome in identified], np.int8)[identity]

        def rule_out(rows: Mask, outcome: RowOutcome) -> None:
            outcomes[rows & (outcomes == RowOutcome.kept)] = outcome

        rule_out(~is_placed, RowOutcome.bad_position)
        if (timeless := np.isnan(time_s)).any():
            if (cells := block.column("time" if "time" in block.layout.columns else "date")) is not None:
                rule_out(timeless & ~numbers.is_blank(cells), RowOutcome.bad_time)
            rule_out(timeless & (not self.as_is), RowOutcome.no_time)
        identities = [found for found, _ in identified]
        if not block.faults:
            return Batch(fixes, outcomes, block.rows, identity, identities)
        rows, faults = np.array(block.faults).T
        return Batch(
            fixes,
            np.r_[outcomes, faults].astype(np.int8),
            np.r_[block.rows, rows],
            np.r_[identity, np.full(len(rows), len(identities))],
            [*identities, Identity(None, None)],
        )


def _within(values: Floats, per_unit: float, limit: float) -> Floats:
    values = values if per_unit == 1 else values / per_unit
    return np.where((values >= 0) & (values < limit), values, np.nan)

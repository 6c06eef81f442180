"""The part of each vessel's stored history that bears on a change to its fixes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, false, func, or_, select

from app.store import events, fixes, tables, vessels
from app.store.bulk import in_chunks
from app.store.events import StoredEvent
from app.store.fixes import VESSELS_PER_QUERY, Chunk, Days
from app.store.packing import unpack_times
from app.store.tracks import Span
from app.store.trajectories import IS_VOYAGE, Row
from app.store.vessels import Vessel
from model.arrays import Floats
from model.tracks.rules import CONTEXT_FIXES, CONTEXT_S, HORIZON_S
from model.tracks.whereabouts import DAY_S

NAMING_DAYS = 1  # a voyage is named by what the vessel said on its days, and on so many either side


@dataclass
class VesselHistory:
    changed: Span
    days: Days  # that were read
    chunks: list[Chunk] = field(default_factory=list)
    voyages: dict[str, Row] = field(default_factory=dict)
    events: dict[int, StoredEvent] = field(default_factory=dict)
    vessel: Vessel | None = None
    affected: Span = (-math.inf, math.inf)  # in which what becomes of a fix can change
    reach: Span = (-math.inf, math.inf)  # in which voyages can change
    window: Span = (-math.inf, math.inf)  # the fixes that those voyages depend on

    def renamable(self) -> list[Row]:
        first, last = days_of(self.changed, NAMING_DAYS)
        return self.voyages_in((first * DAY_S, (last + 1) * DAY_S))

    def voyages_in(self, span: Span) -> list[Row]:
        return [own for own in self.voyages.values() if own.end_s >= span[0] and own.start_s <= span[1]]


def read(connection: Connection, changed: Mapping[str, Span]) -> dict[str, VesselHistory]:
    """For each vessel, reading further days until those that were read are enough."""
    found: dict[str, VesselHistory] = {}
    for names in in_chunks(list(changed), VESSELS_PER_QUERY):
        known = {own.id: own for own in vessels.where(connection, tables.vessels.c.id.in_(names))}
        for name in names:
            span, vessel = changed[name], known.get(name)
            if vessel and vessel.held_s is not None:  # no stored voyage shows how far back this one reaches
                span = min(span[0], vessel.held_s), max(span[1], vessel.last_s)
            found[name] = VesselHistory(span, days_of(span, 2 * NAMING_DAYS), vessel=vessel)
        column = tables.fixes.c
        extremes = select(column.vessel_id, func.min(column.day), func.max(column.day))
        rows = connection.execute(extremes.where(column.vessel_id.in_(names)).group_by(column.vessel_id))
        stored_days = {name: (first, last) for name, first, last in rows}
        times_s: dict[str, list[Floats]] = {name: [np.empty(0)] for name in names}
        wanted = [(name, found[name].days) for name in names if name in stored_days or name in known]
        while wanted:
            _read_days(connection, wanted, found, times_s)
            wanted = [
                (name, days)
                for name in dict(wanted).keys() & stored_days.keys()
                for days in _further_days(found[name], np.concatenate(times_s[name]), stored_days[name])
            ]
    return found


def days_of(span: Span, margin: int = 0) -> Days:
    return int(max(span[0], -1e12) // DAY_S) - margin, int(min(span[1], 1e12) // DAY_S) + margin


def covering(span: Span, voyages: list[Row]) -> Span:
    return min([span[0], *(own.start_s for own in voyages)]), max([span[1], *(own.end_s for own in voyages)])


def _read_days(
    connection: Connection,
    wanted: list[tuple[str, Days]],
    found: dict[str, VesselHistory],
    times_s: dict[str, list[Floats]],
) -> None:
    chunks = []
    for part in in_chunks(wanted, VESSELS_PER_QUERY):
        chunks += fixes.where(connection, fixes.in_days(part))
        voyages = select(*tables.trajectories.c[Row._fields]).where(
            _during(part, tables.trajectories), IS_VOYAGE
        )
        for voyage in map(Row._make, connection.execute(voyages).all()):
            found[voyage.vessel_id or ""].voyages[voyage.id] = voyage
        for event in events.where(connection, _during(part, tables.events)):
            found[event.vessel_id].events[event.key] = event
    all_s, start = unpack_times([own.packed for own in chunks], [own.fix_count for own in chunks]), 0
    for chunk in chunks:
        found[chunk.label.vessel_id].chunks.append(chunk)
        if chunk.label.kind != "details":
            times_s[chunk.label.vessel_id].append(all_s[start : start + chunk.fix_count])
        start += chunk.fix_count


def _during(wanted: Iterable[tuple[str, Days]], table: Table) -> ColumnElement[bool]:
    each = (
        table.c.vessel_id.in_(ids) & (table.c.end_s >= first * DAY_S) & (table.c.start_s < (last + 1) * DAY_S)
        for (first, last), ids in fixes.by_days(wanted).items()
    )
    return or_(false(), *each)


def _further_days(history: VesselHistory, times_s: Floats, stored: Days) -> list[Days]:
    """Set the reach and the window from the days read so far, and return any more that they call for."""
    times_s.sort(kind="stable")
    history.affected = first_s, last_s = _with_context(history.changed, times_s)
    # A voyage says how long the vessel then lay at rest, so it is within reach for as long as that.
    near = history.voyages_in((first_s - HORIZON_S, last_s))
    history.reach = covering((first_s, last_s), [v for v in near if v.end_s + (v.stop_s or 0) >= first_s])
    midnight_s = float(np.floor(first_s / DAY_S) * DAY_S)  # tracks are derived by the whole day
    window = _with_context((min(history.reach[0], midnight_s), history.reach[1] + HORIZON_S), times_s)
    history.window = covering(window, history.voyages_in(window))

    first, last = history.days
    named = days_of(
        covering(history.changed, history.renamable() + history.voyages_in(history.reach)), NAMING_DAYS
    )
    doubled = (2 * first - last - 1) * DAY_S, (2 * last - first + 1) * DAY_S  # where too few fixes were found
    needed = days_of((max(history.window[0], doubled[0]), min(history.window[1], doubled[1])))
    earliest, latest = max(min(needed[0], named[0]), stored[0]), min(max(needed[1], named[1]), stored[1])
    history.days = min(first, earliest), max(last, latest)
    return [days for days in ((earliest, first - 1), (last + 1, latest)) if days[0] <= days[1]]


def _with_context(span: Span, times_s: Floats) -> Span:
    first = int(times_s.searchsorted(span[0] - CONTEXT_S)) - CONTEXT_FIXES
    last = int(times_s.searchsorted(span[1] + CONTEXT_S, "right")) + CONTEXT_FIXES - 1
    first_s = times_s.item(first) if first >= 0 else -math.inf
    last_s = times_s.item(last) if last < len(times_s) else math.inf
    return first_s - CONTEXT_S, last_s + CONTEXT_S

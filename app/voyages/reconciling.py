"""What a vessel's newly derived voyages, events and last fixes change of those that are stored.

Out in the margins of the window that was read, they were derived from only part of their history. There the
stored ones stand.
"""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.store import events, fixes, tracks, trajectories, vessels
from app.store.events import StoredEvent
from app.store.fixes import Chunk, Days
from app.store.packing import pack
from app.store.store import Write
from app.store.tracks import Span
from app.store.trajectories import Row
from app.store.vessels import Vessel
from app.voyages.history import NAMING_DAYS, VesselHistory, days_of
from model.tracks import records
from model.tracks.events import Event
from model.tracks.fixes import Details, most_said
from model.tracks.trajectory import Points
from model.tracks.voyages import Voyage


@dataclass
class Changes:
    """What some vessels' fixes do to the store."""

    outcomes: NDArray[np.int8]  # of the new fixes
    trajectory_count: int = 0  # that hold any of them, changed or not
    written: list[Row] = field(default_factory=list)
    removed: dict[str, str | None] = field(default_factory=dict)  # each id, and the one that takes over
    stops_s: dict[str, float | None] = field(default_factory=dict)  # of voyages that are otherwise the same
    chunks: list[Chunk] = field(default_factory=list)
    replaced_chunks: list[int] = field(default_factory=list)
    tracks: list[tuple[Any, ...]] = field(default_factory=list)
    replaced_tracks: dict[str, Days] = field(default_factory=dict)
    events: list[StoredEvent] = field(default_factory=list)
    replaced_events: list[int] = field(default_factory=list)
    vessels: list[Vessel] = field(default_factory=list)
    replaced_vessels: list[str] = field(default_factory=list)

    def apply(self, write: Write, *, keep_old_ids: bool = True) -> None:
        # A user may have stored a trajectory of their own under a voyage's id. It keeps the id.
        taken = trajectories.existing(
            write.connection, [new.id for new in self.written], ~trajectories.IS_VOYAGE
        )
        ids = {name: f"{name}-ingested" for name in taken}
        successors = {
            old: ids.get(new, new) for old, new in self.removed.items() if new and ids.get(new) != old
        }
        trajectories.redirect(write, successors, keep_old=keep_old_ids)
        trajectories.remove(write, list(self.removed))
        trajectories.put_rows(
            write, [new._replace(id=ids[new.id]) if new.id in ids else new for new in self.written]
        )
        trajectories.set_stops(write, self.stops_s)
        fixes.replace(write, self.replaced_chunks, self.chunks)
        tracks.replace(write, self.replaced_tracks, self.tracks)
        events.replace(write, self.replaced_events, self.events)
        vessels.replace(write, self.replaced_vessels, self.vessels)


def voyage_id(vessel_id: str, start_s: float) -> str:
    return f"{vessel_id}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(start_s))}"


def update_voyages(
    vessel_id: str,
    own: VesselHistory,
    derived: list[Voyage],
    points: Points,
    said: list[Chunk],
    hold_after_s: float,
    changes: Changes,
) -> float | None:
    """A voyage that is still under way after `hold_after_s` is held back, and its start is returned."""
    time_s = points["time_s"]
    spans = [(time_s.item(voyage.fixes[0]), time_s.item(voyage.fixes[-1])) for voyage in derived]
    reach = _joined(own.reach, spans + [(old.start_s, old.end_s) for old in own.voyages.values()])
    released = {old.id: old for old in own.voyages_in(reach)}
    adopted: dict[str, Row] = {}
    held: dict[str, float] = {}
    starts = Counter[str]()
    for voyage, span in zip(derived, spans, strict=True):
        if span[1] >= reach[0] and span[0] <= reach[1]:
            name = voyage_id(vessel_id, span[0])
            starts[name] += 1  # two ships with one MMSI may set out in the same second
            name += f"-{starts[name]}" if starts[name] > 1 else ""
            packed = pack(records.take(points, voyage.fixes))
            adopted[name] = Row._make(
                (
                    name,
                    vessel_id,
                    *details_during(span, said)[:2],
                    *span,
                    len(voyage.fixes),
                    *voyage[1:],
                    packed,
                )
            )
            if voyage.end_reason == "end_of_data" and span[1] >= hold_after_s:
                held[name] = span[0]

    for name, new in adopted.items():
        if (old := released.get(name)) != new and name not in held:
            if old and old._replace(stop_s=new.stop_s) == new:
                changes.stops_s[name] = new.stop_s
            else:
                changes.written.append(new)
    for old in (released[name] for name in released.keys() - adopted.keys()):
        shared_s = {
            new.id: min(old.end_s, new.end_s) - max(old.start_s, new.start_s) for new in adopted.values()
        }
        heir = max((name for name in shared_s if shared_s[name] >= 0), key=shared_s.__getitem__, default=None)
        if heir not in held:
            changes.removed[old.id] = heir
    for old in (old for old in own.renamable() if old.id not in released):
        vessel_name, ship_type, *_ = details_during((old.start_s, old.end_s), said)
        if (vessel_name, ship_type) != (old.vessel_name, old.ship_type):
            changes.written.append(old._replace(vessel_name=vessel_name, ship_type=ship_type))
    return min(held.values(), default=None)


def update_events(vessel_id: str, own: VesselHistory, derived: list[Event], changes: Changes) -> None:
    """An event that runs on beyond the affected time takes that end of it from the stored one."""
    first_s, last_s = own.affected
    old = {
        event: key
        for key, _, event in own.events.values()
        if event.end_s >= first_s and event.start_s <= last_s
    }
    going_on = {event[:2]: key for event, key in old.items() if event.is_open}

    def across(new: Event, time_s: float) -> Event:
        alike = (event for event in old if event.kind == new.kind and event.start_s <= time_s <= event.end_s)
        return min(alike, key=lambda event: math.dist(event[2:4], new[2:4]), default=new)

    for new in (event for event in derived if event.end_s >= first_s and event.start_s <= last_s):
        start = across(new, first_s) if new.start_s < first_s else new
        end = across(new, last_s) if new.end_s > last_s else new
        whole = Event._make((*(new if start.start_s == new.start_s else start)[:5], *end[5:])) if old else new
        if old.get(whole):
            old[whole] = 0  # it stays as it is
        else:
            changes.events.append(StoredEvent(going_on.pop(whole[:2], 0) * whole.is_open, vessel_id, whole))
    changes.replaced_events += filter(None, old.values())


def update_vessel(own: VesselHistory, new: Vessel | None, changes: Changes) -> None:
    first_s, last_s = own.affected
    if old := own.vessel:
        if old.last_s > last_s:
            new = old._replace(first_s=new.first_s if new else last_s, held_s=new.held_s if new else None)
        if new and old.first_s < first_s:
            new = new._replace(first_s=old.first_s)
    if new != old:
        changes.vessels += [new] if new else []
        changes.replaced_vessels += [old.id] if old else []


def details_during(span: Span, chunks: Sequence[Chunk]) -> Details:
    """What the vessel mostly said of itself then."""
    first, last = days_of(span, NAMING_DAYS)
    near = [chunk for chunk in chunks if first <= chunk.day <= last]
    if len(said := {chunk.label.details for chunk in near}) <= 1:
        return said.pop() if said else Details()
    weights = [(own.fix_count, max(own.first_s - span[1], span[0] - own.last_s, 0)) for own in near]
    return Details._make(
        most_said((value, *weight) for value, weight in zip(values, weights, strict=True))
        for values in zip(*(chunk.label.details for chunk in near), strict=True)
    )


def _joined(reach: Span, spans: list[Span]) -> Span:
    """The reach, with every span that overlaps it or overlaps one that does."""
    first_s, last_s = reach
    for start_s, end_s in sorted(spans):
        last_s = max(last_s, end_s) if start_s <= last_s else last_s
    for start_s, end_s in sorted(spans, key=lambda span: -span[1]):
        first_s = min(first_s, start_s) if end_s >= first_s else first_s
    return first_s, last_s

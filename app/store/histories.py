"""The stretch of a vessel's stored history that new fixes can change."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, false, func, or_, select

from app.store import trajectories
from app.store.bulk import in_chunks, insert_rows
from app.store.store import Write
from app.store.tables import trajectories as voyages
from app.store.tables import vessel_days
from model.tracks.rules import CONTEXT_FIXES, HORIZON_S
from model.tracks.trajectory import Trajectory

DAY_S = 86_400
# A new fix can bridge a silence of one horizon, and so lengthen a stop that is counted up to another.
REACH_DAYS = round(2 * HORIZON_S / DAY_S)
MARGIN_DAYS = round(HORIZON_S / DAY_S)  # the history that the ends of the voyages in reach depend on
VESSELS_PER_QUERY = 400  # SQLite refuses a condition of 1,000 terms

Windows = dict[str, tuple[int, int]]  # a first and a last day, by vessel


class VesselDay(NamedTuple):
    """What a vessel called itself on one day, and its fixes of that day that are in no voyage."""

    vessel_id: str
    day: int
    vessel_name: str | None
    ship_type: str | None
    fix_count: int
    packed: bytes


class History(NamedTuple):
    reach: Mapping[str, tuple[int, int]] = {}  # the days that can change, for each vessel that has a history
    voyages: Sequence[Trajectory] = ()
    days: Sequence[VesselDay] = ()


def load(connection: Connection, new: Windows) -> History:
    """The voyages in reach of the new days, all within a margin of those, and every day that they touch."""
    reach: Windows = {}
    found_voyages: list[Trajectory] = []
    found_days: list[VesselDay] = []
    for chunk in in_chunks(list(new), VESSELS_PER_QUERY):
        known = select(vessel_days.c.vessel_id).where(vessel_days.c.vessel_id.in_(chunk)).distinct()
        if windows := {vessel_id: new[vessel_id] for vessel_id in connection.scalars(known)}:
            windows = _widened(connection, windows, REACH_DAYS)
            reach |= windows
            windows = _widened(connection, _to_whole_voyages(connection, windows), MARGIN_DAYS)
            found_voyages += trajectories.where(connection, _voyages_in(windows)).values()
            days = select(vessel_days).where(_days_in(_to_whole_voyages(connection, windows)))
            found_days += map(VesselDay._make, connection.execute(days))
    return History(reach, found_voyages, found_days)


def put_days(write: Write, days: Sequence[VesselDay], replaced: Sequence[VesselDay]) -> None:
    for (day, _), vessel_ids in _by_window([(old.vessel_id, (old.day, old.day)) for old in replaced]).items():
        for chunk in in_chunks(vessel_ids):
            write.connection.execute(
                delete(vessel_days).where(vessel_days.c.day == day, vessel_days.c.vessel_id.in_(chunk))
            )
    insert_rows(write.connection, vessel_days, days)


def _widened(connection: Connection, windows: Windows, days: int) -> Windows:
    """By `days` each way, and again until that takes in enough fixes or a silent day, which nothing spans."""
    edges = {vessel_id: list(window) for vessel_id, window in windows.items()}
    for side, step in enumerate((-1, 1)):
        wanted = dict.fromkeys(windows, CONTEXT_FIXES)
        while wanted:
            added = {}
            for vessel_id in wanted:
                near, far = edges[vessel_id][side] + step, edges[vessel_id][side] + step * days
                added[vessel_id], edges[vessel_id][side] = (min(near, far), max(near, far)), far
            counts = select(vessel_days.c.vessel_id, func.sum(vessel_days.c.fix_count)).where(_days_in(added))
            unbroken = connection.execute(
                counts.group_by(vessel_days.c.vessel_id).having(func.count() == days)
            )
            wanted = {
                vessel_id: left for vessel_id, count in unbroken if (left := wanted[vessel_id] - count) > 0
            }
    return {vessel_id: (first, last) for vessel_id, (first, last) in edges.items()}


def _to_whole_voyages(connection: Connection, windows: Windows) -> Windows:
    spans = select(voyages.c.vessel_id, func.min(voyages.c.start_s), func.max(voyages.c.end_s))
    whole = dict(windows)
    for vessel_id, start_s, end_s in connection.execute(
        spans.where(_voyages_in(windows)).group_by(voyages.c.vessel_id)
    ):
        first, last = windows[vessel_id]
        whole[vessel_id] = (min(first, int(start_s // DAY_S)), max(last, int(end_s // DAY_S)))
    return whole


def _voyages_in(windows: Windows) -> ColumnElement[bool]:
    each = (
        voyages.c.vessel_id.in_(ids)
        & (voyages.c.end_s >= first * DAY_S)
        & (voyages.c.start_s < (last + 1) * DAY_S)
        for (first, last), ids in _by_window(windows.items()).items()
    )
    return or_(false(), *each) & voyages.c.end_reason.is_not(None)


def _days_in(windows: Windows) -> ColumnElement[bool]:
    grouped = _by_window(windows.items()).items()
    return or_(
        false(),
        *(vessel_days.c.vessel_id.in_(ids) & vessel_days.c.day.between(*days) for days, ids in grouped),
    )


def _by_window(pairs: Iterable[tuple[str, tuple[int, int]]]) -> dict[tuple[int, int], list[str]]:
    """Most vessels of a file have the same window, so conditions stay short."""
    grouped: dict[tuple[int, int], list[str]] = {}
    for vessel_id, window in pairs:
        grouped.setdefault(window, []).append(vessel_id)
    return grouped

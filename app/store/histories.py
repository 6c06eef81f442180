"""The stretch of a vessel's stored history that new fixes can change."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import CTE, Connection, Double, Select, Text, column, delete, select, values

from app.store import trajectories
from app.store.bulk import in_chunks, insert_rows
from app.store.store import Write
from app.store.tables import trajectories as voyages
from app.store.tables import vessel_days
from model.tracks.trajectory import Trajectory

DAY_S = 86_400

Windows = dict[str, tuple[float, float]]  # a start and an end in seconds, by vessel


class VesselDay(NamedTuple):
    """What a vessel called itself on one day, and its fixes of that day that are in no voyage."""

    vessel_id: str
    day: int
    vessel_name: str | None
    ship_type: str | None
    packed: bytes


class History(NamedTuple):
    voyages: Sequence[Trajectory] = ()
    days: Sequence[VesselDay] = ()


def load(connection: Connection, windows: Windows, margin_s: float) -> History:
    """The voyages that reach into each window, all within the margin of those, and every day they touch."""
    known: Windows = {}
    for chunk in in_chunks(list(windows)):
        stored = select(vessel_days.c.vessel_id).where(vessel_days.c.vessel_id.in_(chunk)).distinct()
        known |= {vessel_id: windows[vessel_id] for vessel_id in connection.scalars(stored)}
    found_voyages: list[Trajectory] = []
    found_days: list[VesselDay] = []
    for chunk in in_chunks(list(known), 1000):
        inner = _to_whole_voyages(connection, {vessel_id: known[vessel_id] for vessel_id in chunk})
        outer = {vessel_id: (start - margin_s, end + margin_s) for vessel_id, (start, end) in inner.items()}
        keys = _overlapping(outer).with_only_columns(voyages.c.key)
        found_voyages += trajectories.where(connection, voyages.c.key.in_(keys)).values()
        whole = _to_whole_voyages(connection, outer)
        days = _table(
            {vessel_id: (start // DAY_S, end // DAY_S) for vessel_id, (start, end) in whole.items()}
        )
        within = (vessel_days.c.vessel_id == days.c.vessel_id) & vessel_days.c.day.between(
            days.c.first, days.c.last
        )
        found_days += map(VesselDay._make, connection.execute(select(vessel_days).join(days, within)))
    return History(found_voyages, found_days)


def put_days(write: Write, days: Sequence[VesselDay], replaced: Sequence[VesselDay]) -> None:
    by_day: dict[int, list[str]] = {}
    for day in replaced:
        by_day.setdefault(day.day, []).append(day.vessel_id)
    for number, vessel_ids in by_day.items():
        for chunk in in_chunks(vessel_ids):
            write.connection.execute(
                delete(vessel_days).where(vessel_days.c.day == number, vessel_days.c.vessel_id.in_(chunk))
            )
    insert_rows(write.connection, vessel_days, days)


def _to_whole_voyages(connection: Connection, windows: Windows) -> Windows:
    widened = dict(windows)
    for vessel_id, start_s, end_s in connection.execute(_overlapping(windows)):
        widened[vessel_id] = (min(widened[vessel_id][0], start_s), max(widened[vessel_id][1], end_s))
    return widened


def _overlapping(windows: Windows) -> Select[str, float, float]:
    table = _table(windows)
    overlaps = (voyages.c.end_s >= table.c.first) & (voyages.c.start_s <= table.c.last)
    return (
        select(voyages.c.vessel_id, voyages.c.start_s, voyages.c.end_s)
        .join_from(table, voyages, (voyages.c.vessel_id == table.c.vessel_id) & overlaps)
        .where(voyages.c.end_reason.is_not(None))
    )


def _table(windows: Windows) -> CTE:
    columns = column("vessel_id", Text), column("first", Double), column("last", Double)
    return (
        values(*columns).data([(vessel_id, *window) for vessel_id, window in windows.items()]).cte("windows")
    )

"""The voyages that forecasts and arrivals learn from, within a fixed budget whatever the store holds."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from app.store import fixes, tables, trajectories
from app.store.bulk import in_chunks
from app.store.tables import trajectories as table
from model.arrays import Floats
from model.arrival.history import with_report
from model.forecast.timelines import FUTURE_S
from model.tracks.thresholds import SILENCE_S
from model.tracks.trajectory import Trajectory
from model.tracks.whereabouts import DAY_S

# These keep training under 2 GB and a history under 300 MB.
MAX_VOYAGES, MAX_POINTS, MAX_MINUTES = 100_000, 6_000_000, 5_000_000


def recent_voyages(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, Trajectory]:
    """Each vessel's latest voyage, then each one's last but one, and so on while the budget lasts.

    So every vessel keeps some history of its own, and what it keeps is unbroken.
    """
    newest_first = (table.c.end_s.desc(), table.c.key)
    turn = func.row_number().over(
        partition_by=func.coalesce(table.c.vessel_id, table.c.id), order_by=newest_first
    )
    sizes = select(table.c.key, table.c.point_count, table.c.end_s - table.c.start_s, table.c.stop_s)
    ranked = sizes.where(table.c.end_s > table.c.start_s, *conditions).order_by(turn, *newest_first)

    keys, points, minutes = [], 0, 0.0
    for key, point_count, duration_s, stop_s in connection.execute(ranked.limit(MAX_VOYAGES)):
        own_minutes = (min(duration_s, point_count * SILENCE_S) + min(stop_s or 0, FUTURE_S)) / 60
        if points + point_count <= MAX_POINTS and minutes + own_minutes <= MAX_MINUTES:
            keys.append(key)
            points, minutes = points + point_count, minutes + own_minutes
    return dict(trajectories.by_keys(connection, sorted(keys)))


def reported_voyages(connection: Connection) -> dict[int, Trajectory]:
    """Recent voyages with the destination reported a quarter of the way, when most crews have set it."""
    voyages = recent_voyages(connection)
    spans = (trajectories.time_span_s(own) for own in voyages.values())
    moments_s = [0.75 * (start_s or 0) + 0.25 * (end_s or 0) for start_s, end_s in spans]
    reports = reported_destinations(connection, [own.vessel_id for own in voyages.values()], moments_s)
    return {
        key: with_report(own, report) for (key, own), report in zip(voyages.items(), reports, strict=True)
    }


def reported_destinations(
    connection: Connection, vessel_ids: Sequence[str | None], moments_s: Sequence[float]
) -> list[str | None]:
    """What each vessel had last reported at its moment, on that day or the one before."""
    days = [int(moment_s // DAY_S) for moment_s in moments_s]
    columns, chunks = tables.fixes.c, defaultdict(list)
    reports = select(*columns["vessel_id", "day", "key", "first_s", "last_s", "destination"]).where(
        columns.destination.is_not(None), columns.kind != "deleted", columns.day >= min(days, default=0) - 1
    )
    for some in in_chunks(sorted({name for name in vessel_ids if name})):
        for row in connection.execute(reports.where(columns.vessel_id.in_(some))):
            chunks[row.vessel_id, row.day].append(row)

    @cache
    def times_s(key: int) -> Floats:
        return fixes.Labelled.of(fixes.where(connection, columns.key == key)).fixes["time_s"].copy()

    def report(vessel_id: str | None, day: int, moment_s: float) -> str | None:
        begun = [row for own in (day - 1, day) for row in chunks[vessel_id, own] if row.first_s <= moment_s]
        latest = max(begun, key=lambda row: row.last_s, default=None)
        if latest and latest.last_s > moment_s and len({row.destination for row in begun}) > 1:
            # A ferry goes to and fro all day, so only the fixes themselves say which report came last.
            latest = max(
                begun,
                key=lambda row: np.max(times_s(row.key), where=times_s(row.key) <= moment_s, initial=-np.inf),
            )
        return latest.destination if latest else None

    return list(map(report, vessel_ids, days, moments_s))

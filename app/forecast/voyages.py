"""Choose the voyages that a forecaster learns from, within a fixed budget whatever the store holds."""

from sqlalchemy import ColumnElement, Connection, func, select

from app.store import trajectories
from app.store.tables import trajectories as table
from model.forecast.timelines import FUTURE_S
from model.tracks.thresholds import SILENCE_S
from model.tracks.trajectory import Trajectory

# These keep training under 2 GB and a saved model under 150 MB.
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

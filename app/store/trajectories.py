"""Write and read trajectories."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select

from app.store.bulk import in_chunks, insert_rows
from app.store.packing import pack, unpack
from app.store.store import Write
from app.store.tables import aliases, removals, trajectories
from model.errors import UserError
from model.tracks.trajectory import Trajectory

BATCH_POINTS = 1_000_000  # 32 MB


class UnknownTrajectoryError(UserError):
    def __init__(self, trajectory_id: str) -> None:
        super().__init__(f"No trajectory has the id {trajectory_id!r}. GET /trajectories lists the ids.")


def put(write: Write, new: Sequence[Trajectory]) -> range:
    """Store trajectories with distinct ids, each in place of any that has its id. Returns their keys."""
    ids = [trajectory.id for trajectory in new]
    remove(write, ids)
    for chunk in in_chunks(ids):
        write.connection.execute(delete(aliases).where(aliases.c.old_id.in_(chunk)))
    keys = write.new_keys(len(new))
    insert_rows(write.connection, trajectories, list(map(_row, keys, new)))
    return keys


def remove(write: Write, ids: Sequence[str]) -> None:
    for chunk in in_chunks(ids):
        gone = delete(trajectories).where(trajectories.c.id.in_(chunk)).returning(trajectories.c.key)
        rows = [(key, write.revision) for key in write.connection.scalars(gone)]
        insert_rows(write.connection, removals, rows)


def redirect(write: Write, successors: dict[str, str]) -> None:
    """Make each old id, and every id that led to it, lead to its successor."""
    rows = list(successors.items())
    for chunk in in_chunks(list(successors)):
        earlier = write.connection.execute(delete(aliases).where(aliases.c.id.in_(chunk)).returning(aliases))
        rows += [(old_id, successors[current_id]) for old_id, current_id in earlier]
    insert_rows(write.connection, aliases, rows)


def get(connection: Connection, ids: Sequence[str]) -> list[Trajectory]:
    """The trajectories in the order asked for. An id from before a voyage grew gives the grown voyage."""
    current: dict[str, str] = {}
    for chunk in in_chunks(ids):
        current.update(connection.execute(select(aliases).where(aliases.c.old_id.in_(chunk))).all())
    found = existing(connection, [current.get(name, name) for name in ids])
    for name in ids:
        if current.get(name, name) not in found:
            raise UnknownTrajectoryError(name)
    return [found[current.get(name, name)] for name in ids]


def existing(connection: Connection, ids: Sequence[str]) -> dict[str, Trajectory]:
    """By id, those that are stored under one of these very ids."""
    found = (where(connection, trajectories.c.id.in_(chunk)) for chunk in in_chunks(ids))
    return {trajectory.id: trajectory for chunk in found for trajectory in chunk.values()}


def given_among(connection: Connection, ids: Sequence[str]) -> list[str]:
    """Those of the ids whose trajectory was stored as given."""
    given = select(trajectories.c.id).where(trajectories.c.end_reason.is_(None))
    return [
        found
        for chunk in in_chunks(ids)
        for found in connection.scalars(given.where(trajectories.c.id.in_(chunk)))
    ]


def where(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, Trajectory]:
    """The trajectories that meet the conditions, by key and in its order."""
    rows = connection.execute(select(trajectories).where(*conditions).order_by(trajectories.c.key))
    return {row.key: _trajectory(row) for row in rows}


def batches(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[dict[int, Trajectory]]:
    """Like `where`, in pieces of bounded memory."""
    keys, point_counts = _sizes(connection, *conditions)
    pieces = np.flatnonzero(np.diff(np.cumsum(point_counts) // BATCH_POINTS)) + 1
    for piece in np.split(keys, pieces) if len(keys) else ():
        yield where(connection, trajectories.c.key.between(int(piece[0]), int(piece[-1])), *conditions)


def sample(connection: Connection, *, most: int, most_points: int, seed: int) -> list[Trajectory]:
    """A random choice, in random order, of at most so many trajectories and points."""
    keys, point_counts = _sizes(connection)
    order = np.random.default_rng(seed).permutation(len(keys))[:most]
    chosen = keys[order[np.cumsum(point_counts[order]) <= most_points]].tolist()
    found: dict[int, Trajectory] = {}
    for chunk in in_chunks(chosen, 500):
        found |= where(connection, trajectories.c.key.in_(chunk))
    return [found[key] for key in chosen]


def count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(trajectories).where(*conditions)) or 0


def removed_keys(connection: Connection, *, after_revision: int) -> list[int]:
    return list(connection.scalars(select(removals.c.key).where(removals.c.revision > after_revision)))


def time_span_s(trajectory: Trajectory) -> tuple[float | None, float | None]:
    times = trajectory.points["time_s"]
    first, last = float(np.fmin.reduce(times)), float(np.fmax.reduce(times))
    return (None, None) if math.isnan(first) else (first, last)


def _sizes(connection: Connection, *conditions: ColumnElement[bool]) -> np.ndarray[Any, Any]:
    sizes = select(trajectories.c.key, trajectories.c.point_count).where(*conditions)
    rows = connection.execute(sizes.order_by(trajectories.c.key))
    return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 2).T


def _row(key: int, t: Trajectory) -> tuple[Any, ...]:
    vessel = (t.vessel_id, t.vessel_name, t.ship_type)
    return (key, t.id, *vessel, *time_span_s(t), len(t.points), t.end_reason, t.stop_s, pack(t.points))


def _trajectory(row: Row[Any]) -> Trajectory:
    vessel = (row.vessel_id, row.vessel_name, row.ship_type)
    return Trajectory(unpack(row.points), row.id, *vessel, row.end_reason, row.stop_s)

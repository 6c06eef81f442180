"""Write and read trajectories."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select, update

from app.store.bulk import delete_among, in_chunks, insert_rows
from app.store.packing import pack, unpack
from app.store.store import TRAJECTORY_POINTS, Write, head
from app.store.tables import aliases, removals, trajectories
from model import deadline
from model.errors import NotYetError, UnknownIdError
from model.tracks.trajectory import EndReason, Trajectory

IS_VOYAGE = trajectories.c.end_reason.is_not(None)  # derived from fixes, and not stored as given
BATCH_POINTS = 1_000_000  # 32 MB


class UnknownTrajectoryError(UnknownIdError):
    def __init__(self, trajectory_id: str) -> None:
        super().__init__(f"No trajectory has the id {trajectory_id!r}. GET /trajectories lists the ids.")


class Row(NamedTuple):
    """A trajectory as it is stored, without its key."""

    id: str
    vessel_id: str | None
    vessel_name: str | None
    ship_type: str | None
    start_s: Any  # None without times, which a voyage always has
    end_s: Any
    point_count: int
    end_reason: EndReason | None
    stop_s: float | None
    from_rest: bool | None
    points: bytes

    @classmethod
    def of(cls, t: Trajectory) -> Self:
        vessel = (t.vessel_id, t.vessel_name, t.ship_type)
        return cls(
            t.id, *vessel, *time_span_s(t), len(t.points), t.end_reason, t.stop_s, t.from_rest, pack(t.points)
        )

    def trajectory(self) -> Trajectory:
        return Trajectory(unpack(self.points), *self[:4], self.end_reason, self.stop_s, self.from_rest)


def put(write: Write, new: Sequence[Trajectory]) -> range:
    """Store trajectories with distinct ids, each in place of any that has its id. Returns their keys."""
    return put_rows(write, list(map(Row.of, new)))


def put_rows(write: Write, new: Sequence[Row]) -> range:
    ids = [row.id for row in new]
    _drop(write, ids)
    delete_among(write.connection, aliases.c.old_id, ids)
    keys = write.new_keys(len(new))
    insert_rows(write.connection, trajectories, [(key, *row) for key, row in zip(keys, new, strict=True)])
    write.note(trajectory_count=write.revision.trajectory_count + len(new))
    write.snapshot_points += sum(row.point_count + TRAJECTORY_POINTS for row in new)
    return keys


def set_stops(write: Write, stops_s: Mapping[str, float | None]) -> None:
    """A stop grows with every fix, and no snapshot holds it, so the voyage before it keeps its key."""
    if stops_s:
        setting = update(trajectories).where(trajectories.c.id == bindparam("own"))
        write.connection.execute(setting, [{"own": name, "stop_s": own} for name, own in stops_s.items()])


def remove(write: Write, ids: Sequence[str]) -> None:
    """Remove trajectories, and the ids that led to them."""
    _drop(write, ids)
    delete_among(write.connection, aliases.c.id, ids)


def redirect(write: Write, successors: Mapping[str, str], *, keep_old: bool = True) -> None:
    """Make each old id, and every id that led to it, lead to its successor."""
    rows = list(successors.items()) if keep_old else []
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


def existing(
    connection: Connection, ids: Sequence[str], *conditions: ColumnElement[bool]
) -> dict[str, Trajectory]:
    """By id, those that are stored under one of these very ids."""
    found = (where(connection, trajectories.c.id.in_(chunk), *conditions) for chunk in in_chunks(ids))
    return {trajectory.id: trajectory for chunk in found for trajectory in chunk.values()}


def by_keys(connection: Connection, keys: Sequence[int]) -> Iterator[tuple[int, Trajectory]]:
    """Those that are still stored, in the order asked for, and few in memory at a time."""
    for chunk in in_chunks(keys, 50):
        found = where(connection, trajectories.c.key.in_(chunk))
        yield from ((key, found[key]) for key in chunk if key in found)


def where(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, Trajectory]:
    """The trajectories that meet the conditions, by key and in its order."""
    deadline.current.get().check()
    rows = connection.execute(select(trajectories).where(*conditions).order_by(trajectories.c.key))
    return {row[0]: Row._make(row[1:]).trajectory() for row in rows}


def batches(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[dict[int, Trajectory]]:
    """Like `where`, in pieces of bounded memory."""
    keys, point_counts = _sizes(connection, *conditions)
    pieces = np.flatnonzero(np.diff(np.cumsum(point_counts) // BATCH_POINTS)) + 1
    for piece in np.split(keys, pieces) if len(keys) else ():
        yield where(connection, trajectories.c.key.between(int(piece[0]), int(piece[-1])), *conditions)


def sample(connection: Connection, *, most: int, most_points: int, seed: int) -> dict[int, Trajectory]:
    """A random choice, in random order, of at most so many trajectories and points."""
    keys, point_counts = _sizes(connection)
    order = np.random.default_rng(seed).permutation(len(keys))[:most]
    return dict(by_keys(connection, keys[order[np.cumsum(point_counts[order]) <= most_points]].tolist()))


def count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(trajectories).where(*conditions)) or 0


def check_count(connection: Connection) -> None:
    """Nothing may be derived from a database that holds only part of its revision."""
    if count(connection) != head(connection).trajectory_count:
        raise NotYetError("The database is only partly restored. Retry when the restore has finished.")


def ids_by_key(connection: Connection, keys: Sequence[int]) -> dict[int, str]:
    named = select(trajectories.c.key, trajectories.c.id)
    rows = (connection.execute(named.where(trajectories.c.key.in_(chunk))) for chunk in in_chunks(keys))
    return {key: name for chunk in rows for key, name in chunk}


def key_of(connection: Connection, trajectory_id: str) -> int:
    """-1 if no trajectory has this very id."""
    return connection.scalar(select(trajectories.c.key).where(trajectories.c.id == trajectory_id)) or -1


def removed_keys(connection: Connection, *, after_revision: int) -> list[int]:
    return list(connection.scalars(select(removals.c.key).where(removals.c.revision > after_revision)))


def time_span_s(trajectory: Trajectory) -> tuple[float | None, float | None]:
    times = trajectory.points["time_s"]
    first, last = float(np.fmin.reduce(times)), float(np.fmax.reduce(times))
    return (None, None) if math.isnan(first) else (first, last)


def _drop(write: Write, ids: Sequence[str]) -> None:
    for chunk in in_chunks(ids):
        gone = delete(trajectories).where(trajectories.c.id.in_(chunk)).returning(trajectories.c.key)
        rows = [(key, write.revision.number) for key in write.connection.scalars(gone)]
        insert_rows(write.connection, removals, rows)
        write.note(trajectory_count=write.revision.trajectory_count - len(rows))


def _sizes(connection: Connection, *conditions: ColumnElement[bool]) -> np.ndarray[Any, Any]:
    sizes = select(trajectories.c.key, trajectories.c.point_count).where(*conditions)
    rows = connection.execute(sizes.order_by(trajectories.c.key))
    return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 2).T

"""Pages of the snapshot's rows, and what an answer says of each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from app import budget
from app.schemas import outline, summaries_of
from app.search.snapshot import Snapshot
from app.store import places, trajectories
from app.store.store import Store
from model.arrays import Floats32, Ints
from model.tracks.trajectory import Trajectory

RANKED_CURSOR = r"^[0-9]{1,18}-[0-9]{1,18}$"
MILLIONTHS = 1_000_000  # a cursor holds a value as a whole number of these


class Described(NamedTuple):
    row: int
    fields: dict[str, Any]  # of a Summary, and `points` if they were asked for
    trajectory: Trajectory | None  # if it was fetched


def described(
    store: Store, snapshot: Snapshot, rows: Ints, geometry_points: int | None, *, fetch: bool = False
) -> Iterator[Described]:
    """In the order given. Where points are fetched, a trajectory that has just been deleted is left out."""
    budget.spend(len(rows))
    entries = [snapshot.catalogue.entry(row) for row in rows.tolist()]
    summaries = zip(rows.tolist(), summaries_of(entries, places.at(store, snapshot.revision)), strict=True)
    if not geometry_points and not fetch:
        yield from (Described(row, fields, None) for row, fields in summaries)
        return
    by_key = dict(zip(snapshot.keys[rows].tolist(), summaries, strict=True))
    with store.reading() as connection:
        for key, trajectory in trajectories.by_keys(connection, list(by_key)):
            row, fields = by_key[key]
            points = {"points": outline(trajectory.points, geometry_points)} if geometry_points else {}
            yield Described(row, fields | points, trajectory)


def in_stored_order(
    snapshot: Snapshot, rows: Ints, cursor: str | None, limit: int
) -> tuple[Ints, str | None]:
    """One page of the rows, and the cursor for the next."""
    later = rows[np.searchsorted(rows, np.searchsorted(snapshot.keys, int(cursor or 0), "right")) :]
    return later[:limit], str(snapshot.keys[later[limit - 1]]) if len(later) > limit else None


def highest_first(
    values: Floats32 | Ints, keys: Ints, cursor: str | None, limit: int
) -> tuple[Ints, str | None]:
    """The indices for one page, by falling value and then rising key, and the cursor for the next.

    A cursor names the last item given, so a write between pages neither repeats nor skips the others.
    """
    whole = np.round(values.astype(np.float64) * MILLIONTHS).astype(np.int64)
    order = np.lexsort((keys, -whole))
    if cursor:
        value, key = map(int, cursor.split("-"))
        order = order[(whole[order] < value) | ((whole[order] == value) & (keys[order] > key))]
    page = order[:limit]
    return page, f"{whole[page[-1]]}-{keys[page[-1]]}" if len(order) > limit else None

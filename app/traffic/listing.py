"""What the lists of routes and of anomalies are made from."""

from typing import NamedTuple

import numpy as np

from app.search.snapshot import Snapshot
from model.arrays import Floats, Ints
from model.traffic.traffic import most_typical

CURSOR_PATTERN = r"^[0-9]{1,18}-[0-9]{1,18}$"
MILLIONTHS = 1_000_000  # a cursor holds a value as a whole number of these


class Usual(NamedTuple):
    """Of a route's voyages: the key and id of the most typical, and the medians."""

    key: int
    id: str
    duration_s: float | None
    length_m: float


def usual_of(snapshot: Snapshot, rows: Ints) -> Usual:
    columns = snapshot.catalogue.columns
    lengths_m = columns["length_m"][rows]
    typical = int(rows[most_typical(snapshot.corpus.sketches[rows], lengths_m)])
    durations_s = columns["end_s"][rows] - columns["start_s"][rows]
    timed_s = durations_s[durations_s > 0]
    return Usual(
        int(snapshot.keys[typical]),
        snapshot.catalogue.entry(typical).id,
        float(np.median(timed_s)) if len(timed_s) else None,
        round(float(np.median(lengths_m)), 1),
    )


def highest_first(
    values: Floats | Ints, keys: Ints, cursor: str | None, limit: int
) -> tuple[Ints, str | None]:
    """The indices for one page, by falling value and then rising key, and the cursor for the next.

    A cursor names the last item given, so a write between pages neither repeats nor skips the others.
    """
    whole = np.round(values * MILLIONTHS).astype(np.int64)
    order = np.lexsort((keys, -whole))
    if cursor:
        value, key = map(int, cursor.split("-"))
        order = order[(whole[order] < value) | ((whole[order] == value) & (keys[order] > key))]
    page = order[:limit]
    return page, f"{whole[page[-1]]}-{keys[page[-1]]}" if len(order) > limit else None

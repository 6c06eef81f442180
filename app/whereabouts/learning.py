"""Learn the places from the stored stops again, and hand on the ids and names that they had."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, case, func, select

from app.store import places, tables
from app.store.places import Place, Places
from app.store.store import Store, head
from app.whereabouts.gazetteer import position_of
from model.places import ANCHORED_S, SWINGING_M, Circles, cells_of, learn
from model.tracks.rules import CONTEXT_S

KINDS = ("Berth", "Anchorage")


def learn_places(store: Store) -> None:
    """Does nothing unless the fixes have changed since."""
    with store.reading() as connection:
        revision = head(connection)
        if revision.places_learned == revision.fixes_changed:
            return
        circles = _circles(connection)
    rows = zip(*(column.tolist() for column in circles), strict=True)
    new = [Place("", f"{KINDS[row[3]]} {position_of(*row[:2])}", False, *row) for row in rows]
    with store.writing() as write:
        if write.revision.places_learned < revision.fixes_changed:  # or another process has seen more
            places.replace(write, _as_heirs(new, circles, places.read(write.connection)))
            write.note(places_learned=revision.fixes_changed)


def _circles(connection: Connection) -> Circles:
    stop = tables.events.c
    stay_s = case((stop.end_s - stop.start_s < CONTEXT_S, stop.end_s - stop.start_s), else_=CONTEXT_S)
    anchored = case(((stop.swing_m > SWINGING_M) & (stay_s >= ANCHORED_S), 1), else_=0)
    sums = select(stop.cell, func.count(), func.sum(stay_s), func.sum(anchored), func.sum(anchored * stay_s))
    rows = connection.execute(sums.where(stop.kind == "stop").group_by(stop.cell).order_by(stop.cell))
    cells, calls, stays_s, anchorings, anchored_s = np.array(list(map(tuple, rows)), float).reshape(-1, 5).T
    return learn(
        cells.astype(np.int64), calls.astype(np.int64), stays_s, anchorings.astype(np.int64), anchored_s
    )


def _as_heirs(new: Sequence[Place], circles: Circles, old: Places) -> list[Place]:
    """A place succeeds the old one whose middle it holds: of several, a renamed one, or the nearest."""
    heirs = circles.holding(cells_of(old.circles.lon, old.circles.lat)).tolist()
    claims = sorted(
        (not own.is_renamed, math.dist(own[3:5], new[heir][3:5]), heir, own)
        for own, heir in zip(old.every, heirs, strict=True)
        if heir >= 0
    )
    forebears = {heir: own for _, _, heir, own in reversed(claims)}
    ids = Counter(own.id for own in forebears.values())
    names = Counter(own.name for own in forebears.values() if own.is_renamed)

    def unique(text: str, taken: Counter[str], suffix: str) -> str:
        taken[text] += 1
        return text if taken[text] == 1 else unique(text + suffix.format(taken[text]), taken, suffix)

    named = []
    for number, place in enumerate(new):
        was = forebears.get(number)
        place_id = was.id if was else unique(places.id_at(place.lon, place.lat), ids, "-{}")
        name = was.name if was and was.is_renamed else unique(place.name, names, " ({})")
        named.append(place._replace(id=place_id, name=name, is_renamed=bool(was and was.is_renamed)))
    return named

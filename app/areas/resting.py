"""Which vessels are at rest at a place."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.store import events, tables
from app.store.bulk import in_chunks
from app.store.places import Places
from model.areas.segments import NOT_RESTING, PLACED, RESTING, at_rest
from model.tracks.events import Event
from model.tracks.whereabouts import NOWHERE, States, Tracks


def rest_of(
    connection: Connection, found: Tracks, ids: Sequence[str], during: tuple[float, float], places: Places
) -> States:
    """By fix. A stop's stored position speaks for all of it, so neither a swing nor midnight changes it."""
    is_first = (np.diff(found.state, prepend=NOWHERE) != 0) | (np.roll(found.state, 1) == NOWHERE)
    first = np.flatnonzero(is_first)
    is_resting, stops = at_rest(found)[first], _stops(connection, ids, during)
    rows, lying = first[is_resting], []
    for vessel, (lon, lat, time_s, *_) in zip(
        found.vessel[rows].tolist(), found.fixes[rows].tolist(), strict=True
    ):
        # A lone fix is in no stop, and two ships with one id may be in two.
        then = [(own.lon, own.lat) for own in stops[ids[vessel]] if own.start_s <= time_s < own.end_s]
        lying.append(min(then, key=lambda at: math.dist(at, (lon, lat)), default=(lon, lat)))
    rest = np.full(len(first), NOT_RESTING, np.int8)
    rest[is_resting] = np.where(places.holding(*np.reshape(lying, (-1, 2)).T) >= 0, PLACED, RESTING)
    return np.repeat(rest, np.diff(first, append=len(is_first)))


def _stops(connection: Connection, ids: Sequence[str], during: tuple[float, float]) -> dict[str, list[Event]]:
    column, stops = tables.events.c, defaultdict[str, list[Event]](list)
    is_then = (column.kind == "stop") & (column.end_s >= during[0]) & (column.start_s <= during[1])
    for chunk in in_chunks(ids):
        for stored in events.where(connection, is_then, column.vessel_id.in_(chunk)):
            stops[stored.vessel_id].append(stored.event)
    return stops

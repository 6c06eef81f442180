"""Every vessel as it was last heard: in the stored fixes, or in the posted ones that still wait."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.store import posted, tracks, vessels
from app.store.cache import held
from app.store.store import Revision, head
from model.arrays import Floats, Ints, Mask
from model.forecast.methods import MAX_HORIZON_MIN
from model.tracks import records, whereabouts
from model.tracks.fixes import FIX, Fixes, distinct, points_of
from model.tracks.rules import Rules
from model.tracks.thresholds import SILENCE_S
from model.tracks.voyages import Derived, derive

MAX_AHEAD_S = 60.0 * MAX_HORIZON_MIN


class Heard(NamedTuple):
    """Fixes, each with its vessel's number."""

    fixes: Fixes
    vessel: Ints

    @classmethod
    def joined(cls, parts: Sequence["Heard"]) -> "Heard":
        fixes = records.concatenate([np.empty(0, FIX), *(own.fixes for own in parts)])
        return cls(fixes, np.concatenate([np.empty(0, np.int64), *(own.vessel for own in parts)]))

    def take(self, at: Ints) -> "Heard":
        return Heard(records.take(self.fixes, at), self.vessel[at])

    def where(self, is_wanted: Mask) -> "Heard":
        return self.take(np.flatnonzero(is_wanted))

    def last_half_hour(self, last_s: Floats) -> "Heard":
        """Of each vessel, up to its own time. NaN leaves a vessel out."""
        return self.where(abs(last_s[self.vessel] - self.fixes["time_s"] - SILENCE_S / 2) <= SILENCE_S / 2)

    def derived(self) -> tuple["Heard", Derived]:
        """The distinct fixes in order, and what ingest would make of them."""
        own = self.take(distinct(self.fixes, self.vessel, np.zeros(len(self.fixes), np.int64))[0])
        return own, derive(points_of(own.fixes), own.vessel, Rules())


class Fleet(NamedTuple):
    """By each vessel's number."""

    numbers: dict[str, int]
    names: list[tuple[str, str | None, str | None]]  # its id, name and type
    last: Fixes  # its latest true fix; NaN if it has only said who it is
    waiting: Heard
    tails: "StoredTails"

    def stored_on(self, connection: Connection, day: int, vessel_id: str | None = None) -> Heard:
        """The true fixes of that day, and those that are joined to them."""
        found, ids = tracks.read(connection, day, vessel_ids=None if vessel_id is None else [vessel_id])
        return Heard(found.fixes, np.array([self.numbers[name] for name in ids], np.int64)[found.vessel])


class StoredTails:
    """The last stored half hour of each vessel that can be forecast. Read once a revision, if asked for."""

    def __init__(self, last_s: Floats) -> None:
        self._last_s, self._reading = last_s, threading.Lock()
        self._tails: Heard | None = None

    def read(self, connection: Connection, fleet: Fleet) -> Heard:
        with held(self._reading):
            if self._tails is None:
                since_s = (vessels.latest_s(connection) or 0) - MAX_AHEAD_S - SILENCE_S
                days = (
                    fleet.stored_on(connection, day) for day in tracks.days(connection, since_s, math.inf)
                )
                self._tails = Heard.joined([own.last_half_hour(self._last_s) for own in days])
            return self._tails


class Fleets:
    """Keeps the fleet from one request to the next, and adds to it only what has been posted since."""

    def __init__(self) -> None:
        self._revision: Revision | None = None
        self._tokens: set[str] = set()
        self._recent = nothing = Heard.joined([])
        self._fleet = Fleet({}, [], nothing.fixes, nothing, StoredTails(np.empty(0)))
        self._updating = threading.Lock()

    def current(self, connection: Connection) -> Fleet:
        revision, tokens = head(connection), [own.token for own in posted.waiting(connection)]
        with held(self._updating):
            if revision != self._revision or not self._tokens.issubset(tokens):
                self._revision, self._tokens = None, set()
                self._fleet, self._recent = _stored(connection)
                self._revision = revision
            if new := [token for token in tokens if token not in self._tokens]:
                self._fleet = _with_posts(
                    self._fleet, self._recent, [posted.read(connection, own) for own in new]
                )
                self._tokens.update(new)
            return self._fleet


def _stored(connection: Connection) -> tuple[Fleet, Heard]:
    ids, names, types, recent = vessels.last_heard(connection)
    sizes = np.array([len(own) // FIX.itemsize for own in recent], np.int64)
    heard = Heard(np.frombuffer(b"".join(recent), FIX), np.repeat(np.arange(len(ids)), sizes))
    numbers = {name: number for number, name in enumerate(ids)}
    last = records.take(heard.fixes, np.cumsum(sizes) - 1)
    named = list(zip(ids, names, types, strict=True))
    return Fleet(numbers, named, last, Heard.joined([]), StoredTails(last["time_s"].copy())), heard


def _with_posts(fleet: Fleet, recent: Heard, posts: Sequence[posted.Post]) -> Fleet:
    """A posted fix is weighed against the vessel's others, as ingest weighs it, so a jump moves no ship."""
    numbers, names, parts = dict(fleet.numbers), list(fleet.names), []
    for post in posts:
        senders = [numbers.setdefault(vessel_id, len(numbers)) for vessel_id, _ in post.senders]
        for number, (vessel_id, details) in zip(senders, post.senders, strict=True):
            if number == len(names):
                names.append((vessel_id, None, None))
            if details.vessel_name or details.ship_type:
                names[number] = (
                    vessel_id,
                    names[number][1] or details.vessel_name,
                    names[number][2] or details.ship_type,
                )
        parts.append(
            Heard(post.fixes, np.array(senders, np.int64)[post.sender]).where(~np.isnan(post.fixes["lon"]))
        )
    new, waiting = Heard.joined(parts), Heard.joined([fleet.waiting, *parts])
    has_news = np.bincount(new.vessel, minlength=len(names)) > 0
    own, (_, _, true, leg) = Heard.joined(
        [part.where(has_news[part.vessel]) for part in (recent, waiting)]
    ).derived()
    latest = true[whereabouts.latest(own.fixes["time_s"][true], own.vessel[true], leg)[1]]
    last = records.concatenate([fleet.last, np.full(len(names) - len(fleet.last), np.nan, FIX)]).copy()
    last[own.vessel[latest]] = own.fixes[latest]
    return Fleet(numbers, names, last, waiting, fleet.tails)

"""Write and read the positions that feeds have posted, until they are taken into the fixes."""

import math
import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, delete, insert, select

from app.store.tables import feeds, posted
from model.arrays import Ints
from model.tracks.fixes import FIX, Details, Fixes

RATE_OVER_S = 120.0  # twice the interval at which AIS-catcher posts
FORGOTTEN_S = 7 * 86_400


class Post(NamedTuple):
    """One request's reports. One with no position only gives its vessel's details."""

    fixes: Fixes
    sender: Ints  # an index into `senders`
    senders: list[tuple[str, Details]]  # a vessel's id, and what it said of itself


class Waiting(NamedTuple):
    token: str
    feed: str
    received_s: float
    fix_count: int


class Feed(NamedTuple):
    name: str
    rate_per_s: float  # of positions, over the last few minutes
    lag_s: float | None  # how old its newest position was when it came
    silent_s: float | None  # since then


def add(connection: Connection, feed: str, post: Post) -> None:
    """An empty post only shows that the feed is alive."""
    now_s, is_own = time.time(), feeds.c.name == feed
    before = connection.execute(select(feeds).where(is_own)).first()
    row = {**(before._asdict() if before else {"name": feed}), "heard_s": now_s}
    row["rate_per_s"] = len(post.fixes) / RATE_OVER_S + (
        _decayed(before.rate_per_s, before.heard_s) if before else 0
    )
    if len(post.fixes):
        row |= {"received_s": now_s, "lag_s": now_s - float(post.fixes["time_s"].max())}
        waiting = Waiting(secrets.token_hex(8), feed, now_s, len(post.fixes))
        packed = post.fixes.tobytes() + post.sender.astype("<i4").tobytes()
        connection.execute(
            insert(posted), {**waiting._asdict(), "said": to_json(post.senders).decode(), "packed": packed}
        )
    connection.execute(delete(feeds).where(is_own | (feeds.c.heard_s < now_s - FORGOTTEN_S)))
    connection.execute(insert(feeds), row)


def waiting(connection: Connection) -> list[Waiting]:
    """Oldest first."""
    return [
        Waiting(*row)
        for row in connection.execute(select(*posted.c[Waiting._fields]).order_by(posted.c.received_s))
    ]


def read(connection: Connection, token: str) -> Post:
    count, said, packed = connection.execute(
        select(*posted.c["fix_count", "said", "packed"]).where(posted.c.token == token)
    ).one()
    sender = np.frombuffer(packed, "<i4", offset=count * FIX.itemsize).astype(np.int64)
    senders = [(vessel_id, Details._make(details)) for vessel_id, details in from_json(said)]
    return Post(np.frombuffer(packed, FIX, count), sender, senders)


def remove(connection: Connection, tokens: Sequence[str]) -> bool:
    """Whether all of them were still there."""
    return connection.execute(delete(posted).where(posted.c.token.in_(tokens))).rowcount == len(tokens)


def every_feed(connection: Connection) -> list[Feed]:
    return [
        Feed(
            own.name,
            _decayed(own.rate_per_s, own.heard_s),
            own.lag_s,
            own.received_s and time.time() - own.received_s,
        )
        for own in connection.execute(select(feeds).order_by(feeds.c.name))
    ]


def _decayed(rate_per_s: float, since_s: float) -> float:
    return rate_per_s * math.exp(min(since_s - time.time(), 0) / RATE_OVER_S)

"""The schema. Every change to it needs a migration; a test holds the two together."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

Key = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER is SQLite's own row id


def _detail_columns() -> list[Column[Any]]:
    """The fields of `Details`, in their order."""
    return [
        *(Column(name, Text) for name in ("vessel_name", "ship_type", "imo", "call_sign")),
        *(Column(name, Double) for name in ("length_m", "width_m", "draught_m")),
        *(Column(name, Text) for name in ("destination", "eta")),
    ]


# The latest writes. `Revision` says what the columns mean.
revisions = Table(
    "revisions",
    metadata,
    Column("number", Key, primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("last_key", "trajectory_count", "last_load", "fixes_changed", "erased", "published")
    ),
    *(Column(name, BigInteger, nullable=False) for name in ("last_event", "places_learned")),
    Column("places_token", Text, nullable=False),
)

loads = Table(
    "loads",
    metadata,
    Column("number", Key, primary_key=True, autoincrement=False),
    Column("time_s", Double, nullable=False),
    Column("files", JSON, nullable=False),
    Column("options", JSON, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("preset", Text),  # the rules that the store's voyages are split by, if this load named them
    Column("feed", Text),  # the feed and day whose positions still go into this load
)

# What was observed. A row holds the fixes of one vessel and day that share all the other columns.
fixes = Table(
    "fixes",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("day", Integer, nullable=False),  # since 1970, in UTC
    Column("first_s", Double, nullable=False),
    Column("last_s", Double, nullable=False),
    Column("fix_count", Integer, nullable=False),
    Column("vessel_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("loads", Text, nullable=False),
    Column("deleted_at", Double),
    *_detail_columns(),
    Column("packed", LargeBinary, nullable=False),
    Index("ix_fixes_vessel_id", "vessel_id", "day"),
)

# What each load gave for a trajectory that is never split, so that the load can be undone.
parts = Table(
    "parts",
    metadata,
    Column("id", Text, primary_key=True),  # of the trajectory
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("given_id", Text, nullable=False, index=True),
    Column("loads", Text, nullable=False),
    Column("as_is", Boolean, nullable=False),
    Column("vessel_id", Text),
    Column("fix_count", Integer, nullable=False),
    *_detail_columns(),
    Column("packed", LargeBinary, nullable=False),
)

trajectories = Table(
    "trajectories",
    metadata,
    # Only `stop_s` ever changes. Replacing a trajectory gives it a new key, and keys only grow.
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("vessel_id", Text),
    Column("vessel_name", Text),
    Column("ship_type", Text),
    Column("start_s", Double),
    Column("end_s", Double),
    Column("point_count", Integer, nullable=False),
    Column("end_reason", Text),  # null when stored as given
    Column("stop_s", Double),
    Column("from_rest", Boolean),
    Column("points", LargeBinary, nullable=False),
    Index("ix_trajectories_vessel_id", "vessel_id", "end_s"),
)

# Which of a vessel's fixes of a day are true, and which are joined. `DayTracks` says what the columns mean.
tracks = Table(
    "tracks",
    metadata,
    Column("vessel_id", Text, primary_key=True),
    Column("day", Integer, primary_key=True, autoincrement=False),
    *(
        Column(name, Double, nullable=False)
        for name in ("first_s", "last_s", "west", "south", "east", "north")
    ),
    Column("runs", LargeBinary, nullable=False),
    Column("guests", LargeBinary, nullable=False),
    Index("ix_tracks_day", "day", "south", "north", "west", "east"),
)

# Each vessel as it was last heard. `Vessel` says what the columns mean.
vessels = Table(
    "vessels",
    metadata,
    Column("id", Text, primary_key=True),
    Column("first_s", Double, nullable=False),
    Column("last_s", Double, nullable=False, index=True),
    Column("silent_s", Double, nullable=False),
    Column("held_s", Double, index=True),
    Column("recent", LargeBinary, nullable=False),
    *_detail_columns(),
)

# `Event` says what the columns mean. A gap in which the vessel still is has no end.
events = Table(
    "events",
    metadata,
    # An event gets a new key when it ends or is corrected, but not while it only goes on. Keys only grow.
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("vessel_id", Text, nullable=False),
    Column("cell", BigInteger, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("start_s", "lon", "lat", "swing_m")),
    Column("end_s", Double, index=True),
    *(Column(name, Double) for name in ("end_lon", "end_lat")),
    Column("is_open", Boolean, nullable=False),
    Index("ix_events_vessel_id", "vessel_id", "end_s"),
)

places = Table(
    "places",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("is_renamed", Boolean, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("lon", "lat", "radius_m")),
    Column("is_anchorage", Boolean, nullable=False),
)

# Positions that were posted, until they are taken into `fixes`. A row is one request's.
posted = Table(
    "posted",
    metadata,
    Column("token", Text, primary_key=True),
    Column("feed", Text, nullable=False),
    Column("received_s", Double, nullable=False),
    Column("fix_count", Integer, nullable=False),
    Column("said", Text, nullable=False),  # JSON: each sender's id and details
    Column("packed", LargeBinary, nullable=False),  # FIX records, then each one's sender as an int32
)

feeds = Table(
    "feeds",
    metadata,
    Column("name", Text, primary_key=True),
    Column("heard_s", Double, nullable=False),
    Column("rate_per_s", Double, nullable=False),
    Column("received_s", Double),  # when a position last came
    Column("lag_s", Double),  # how old the newest then was
)

# Lets a snapshot catch up without reading every key.
removals = Table(
    "removals",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False, index=True),
)

# Ids of voyages that have since been extended or merged.
aliases = Table(
    "aliases",
    metadata,
    Column("old_id", Text, primary_key=True),
    Column("id", Text, nullable=False, index=True),
)

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("created_s", Double, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("config", JSON, nullable=False),
    Column("weights", LargeBinary, nullable=False),  # safetensors
    Column("format", Integer, nullable=False, server_default="1"),
)

# What a model makes of each trajectory: the encoder's vector, or the traffic model's route and score.
results = Table(
    "results",
    metadata,
    Column("key", Key, ForeignKey("trajectories.key", ondelete="CASCADE"), primary_key=True),
    Column("model_id", Text, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("vector", LargeBinary, nullable=False),  # little-endian float32
)

# A revoked key keeps its row, so that revoking the last one locks the service and does not open it.
api_keys = Table(
    "api_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("can_write", Boolean, nullable=False),
    Column("created_s", Double, nullable=False),
    Column("revoked", Boolean, nullable=False),
)

"""The schema. Every change to it needs a migration; a test holds the two together."""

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

revisions = Table(
    "revisions",
    metadata,
    Column("number", Key, primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False),  # random: tells this history from that of a restored dump
    Column("last_key", BigInteger, nullable=False),  # the highest trajectory key ever given out
)

trajectories = Table(
    "trajectories",
    metadata,
    # A row never changes. Replacing a trajectory gives it a new key, and keys only grow.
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
    Column("points", LargeBinary, nullable=False),
    Index("ix_trajectories_vessel_id", "vessel_id", "end_s"),
)

# What ingest needs, beside the voyages, to split a vessel's history again when more of it arrives.
vessel_days = Table(
    "vessel_days",
    metadata,
    Column("vessel_id", Text, primary_key=True),
    Column("day", Integer, primary_key=True, autoincrement=False),  # since 1970, in UTC
    Column("vessel_name", Text),
    Column("ship_type", Text),
    Column("fix_count", Integer, nullable=False),  # in voyages or not
    Column("points", LargeBinary, nullable=False),  # the fixes that are in no voyage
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
)

embeddings = Table(
    "embeddings",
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

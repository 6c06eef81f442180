"""Fixes become the truth, with the loads that brought them; and models keep only their weights."""

import secrets
import time
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy
import sqlalchemy as sa
from alembic import op

from migrations import encoder_0003, forecaster_0003
from model.tracks.compression import compress
from model.tracks.fixes import make_fixes
from model.tracks.trajectory import POINT, Points

revision = "0003"
down_revision = "0002"

Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
DAY_S = 86_400
DAYS_AT_ONCE = 500


def upgrade() -> None:
    connection = op.get_bind()
    old = sa.MetaData()
    old.reflect(connection, only=["revisions", "trajectories", "vessel_days", "aliases"])
    loads, fixes = _create_tables()
    _create_derived_tables()
    _create_feed_tables()
    if fix_count := _move_fixes(connection, old, fixes):
        load = {"number": 1, "time_s": time.time(), "files": ["(all that clais 0.1.0 stored)"], "options": {}}
        connection.execute(loads.insert().values(**load, rows=fix_count, preset=_preset(connection, old)))
    op.drop_table("vessel_days")
    _restart_revisions(connection, old, last_load=int(fix_count > 0))
    aliases, trajectories = old.tables["aliases"], old.tables["trajectories"]
    connection.execute(aliases.delete().where(~sa.exists().where(trajectories.c.id == aliases.c.id)))
    op.add_column("trajectories", sa.Column("from_rest", sa.Boolean))
    op.rename_table("embeddings", "results")
    _convert_models(connection)


def _details() -> list[sa.Column[Any]]:
    return [
        *(sa.Column(name, sa.Text) for name in ("vessel_name", "ship_type", "imo", "call_sign")),
        *(sa.Column(name, sa.Double) for name in ("length_m", "width_m", "draught_m")),
        *(sa.Column(name, sa.Text) for name in ("destination", "eta")),
    ]


def _create_tables() -> tuple[sa.Table, sa.Table]:
    loads = op.create_table(
        "loads",
        sa.Column("number", Key, primary_key=True, autoincrement=False),
        sa.Column("time_s", sa.Double, nullable=False),
        sa.Column("files", sa.JSON, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("preset", sa.Text),
        sa.Column("feed", sa.Text),
    )
    fixes = op.create_table(
        "fixes",
        sa.Column("key", Key, primary_key=True, autoincrement=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("first_s", sa.Double, nullable=False),
        sa.Column("last_s", sa.Double, nullable=False),
        sa.Column("fix_count", sa.Integer, nullable=False),
        sa.Column("vessel_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("loads", sa.Text, nullable=False),
        sa.Column("deleted_at", sa.Double),
        *_details(),
        sa.Column("packed", sa.LargeBinary, nullable=False),
        sa.Index("ix_fixes_vessel_id", "vessel_id", "day"),
    )
    op.create_table(
        "parts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("given_id", sa.Text, nullable=False, index=True),
        sa.Column("loads", sa.Text, nullable=False),
        sa.Column("as_is", sa.Boolean, nullable=False),
        sa.Column("vessel_id", sa.Text),
        sa.Column("fix_count", sa.Integer, nullable=False),
        *_details(),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":  # they barely compress, and trying is slow
        op.execute("ALTER TABLE fixes ALTER COLUMN packed SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE parts ALTER COLUMN packed SET STORAGE EXTERNAL")
    return loads, fixes


def _numbers(*names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Double, nullable=nullable) for name in names]


def _create_derived_tables() -> None:
    """They are filled when the store is next used."""
    op.create_table(
        "tracks",
        sa.Column("vessel_id", sa.Text, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        *_numbers("first_s", "last_s", "west", "south", "east", "north"),
        sa.Column("runs", sa.LargeBinary, nullable=False),
        sa.Column("guests", sa.LargeBinary, nullable=False),
        sa.Index("ix_tracks_day", "day", "south", "north", "west", "east"),
    )
    op.create_table(
        "vessels",
        sa.Column("id", sa.Text, primary_key=True),
        *_numbers("first_s", "last_s", "silent_s"),
        sa.Column("held_s", sa.Double, index=True),
        sa.Column("recent", sa.LargeBinary, nullable=False),
        *_details(),
        sa.Index("ix_vessels_last_s", "last_s"),
    )
    op.create_table(
        "events",
        sa.Column("key", Key, primary_key=True, autoincrement=False),
        sa.Column("vessel_id", sa.Text, nullable=False),
        sa.Column("cell", sa.BigInteger, nullable=False, index=True),
        sa.Column("kind", sa.Text, nullable=False),
        *_numbers("start_s", "lon", "lat", "swing_m"),
        *_numbers("end_s", "end_lon", "end_lat", nullable=True),
        sa.Column("is_open", sa.Boolean, nullable=False),
        sa.Index("ix_events_end_s", "end_s"),
        sa.Index("ix_events_vessel_id", "vessel_id", "end_s"),
    )
    op.create_table(
        "places",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("is_renamed", sa.Boolean, nullable=False),
        *_numbers("lon", "lat", "radius_m"),
        sa.Column("is_anchorage", sa.Boolean, nullable=False),
    )


def _create_feed_tables() -> None:
    op.create_table(
        "posted",
        sa.Column("token", sa.Text, primary_key=True),
        sa.Column("feed", sa.Text, nullable=False),
        *_numbers("received_s"),
        sa.Column("fix_count", sa.Integer, nullable=False),
        sa.Column("said", sa.Text, nullable=False),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "feeds",
        sa.Column("name", sa.Text, primary_key=True),
        *_numbers("heard_s", "rate_per_s"),
        *_numbers("received_s", "lag_s", nullable=True),
    )


def _move_fixes(connection: sa.Connection, old: sa.MetaData, fixes: sa.Table) -> int:
    """Each day's loose fixes, with those of the voyages that were under way on it. Returns their number."""
    days, voyages = old.tables["vessel_days"].c, old.tables["trajectories"].c
    names = connection.execute(sa.select(days.vessel_id, days.day).order_by(days.vessel_id, days.day)).all()
    count = 0
    for start in range(0, len(names), DAYS_AT_ONCE):
        wanted = names[start : start + DAYS_AT_ONCE]
        is_wanted = sa.tuple_(days.vessel_id, days.day).between(sa.tuple_(*wanted[0]), sa.tuple_(*wanted[-1]))
        sailed = defaultdict(list)
        under_way = sa.select(days.vessel_id, days.day, voyages.points).where(
            is_wanted,
            voyages.vessel_id == days.vessel_id,
            voyages.end_reason.is_not(None),
            voyages.end_s >= sa.cast(days.day, sa.Double) * DAY_S,
            voyages.start_s < sa.cast(days.day + 1, sa.Double) * DAY_S,
        )
        for vessel_id, day, packed in connection.execute(under_way):
            points = _unpack(packed)
            sailed[vessel_id, day].append(points[points["time_s"] // DAY_S == day])
        rows = []
        for key, day in enumerate(connection.execute(sa.select(*days).where(is_wanted)).all(), start + 1):
            points = np.concatenate([_unpack(day.points), *sailed[day.vessel_id, day.day]])
            kind = "fixes" if len(points) else "details"
            if not len(points):  # all that is left of the day is what the vessel called itself
                points = np.array([(np.nan, np.nan, (day.day + 0.5) * DAY_S, np.nan, np.nan)], POINT)
            points = points[np.argsort(points["time_s"], kind="stable")]
            count += len(points)
            times = dict(zip(("first_s", "last_s"), points["time_s"][[0, -1]].tolist(), strict=True))
            [packed] = compress(make_fixes(points), np.array([0, len(points)]))
            own = {name: getattr(day, name) for name in ("day", "vessel_id", "vessel_name", "ship_type")}
            rows.append(
                own
                | times
                | {
                    "key": key,
                    "fix_count": len(points),
                    "kind": kind,
                    "loads": " 1 ",
                    "packed": b"\x03" + packed,
                }
            )
        connection.execute(fixes.insert(), rows)
    return count


def _unpack(packed: bytes) -> Points:
    if packed[:1] == b"\x01":
        return np.frombuffer(packed[1:], POINT)
    size = int.from_bytes(packed[1:5], "little") * POINT.itemsize
    return np.frombuffer(pa.decompress(packed[5:], size, "zstd", asbytes=True), POINT)


def _preset(connection: sa.Connection, old: sa.MetaData) -> str | None:
    """0.1.0 did not record it. The paper's rules leave a mark: no stops, and 100 to 4,000 points a voyage."""
    voyages = old.tables["trajectories"].c
    is_papers = (voyages.end_reason != "stop") & voyages.point_count.between(100, 4000)
    kinds = sa.select(is_papers).where(voyages.end_reason.is_not(None)).distinct()
    counting = sa.select(sa.func.count()).where(voyages.end_reason.is_not(None))
    return (
        "paper"
        if set(connection.scalars(kinds)) == {True} and (connection.scalar(counting) or 0) >= 20
        else None
    )


def _restart_revisions(connection: sa.Connection, old: sa.MetaData, last_load: int) -> None:
    column = old.tables["revisions"].c
    number, last_key = connection.execute(
        sa.select(sa.func.max(column.number), sa.func.max(column.last_key))
    ).one()
    count = connection.scalar(sa.select(sa.func.count()).select_from(old.tables["trajectories"]))
    op.drop_table("revisions")
    op.execute("DELETE FROM removals")
    names: tuple[str, ...] = (
        "last_key",
        "trajectory_count",
        "last_load",
        "fixes_changed",
        "erased",
        "published",
    )
    names += ("last_event", "places_learned")
    revisions = op.create_table(
        "revisions",
        sa.Column("number", Key, primary_key=True, autoincrement=False),
        sa.Column("token", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in names),
        sa.Column("places_token", sa.Text, nullable=False),
    )
    if number:
        values = (number + 1, secrets.token_hex(8), last_key, count, last_load, number + 1, 0, number + 1)
        connection.execute(revisions.insert().values((*values, 0, 0, "")))


def _convert_models(connection: sa.Connection) -> None:
    """A traffic model was little but stored tracks. It is emptied, and a server trains it again."""
    op.add_column("models", sa.Column("format", sa.Integer, nullable=False, server_default="1"))
    models = sa.Table("models", sa.MetaData(), autoload_with=connection)
    converters = {"encoder": encoder_0003.convert, "forecaster": forecaster_0003.convert}
    for model_id, kind in connection.execute(sa.select(models.c.id, models.c.kind)).all():
        is_own = models.c.id == model_id
        config, weights = connection.execute(sa.select(models.c.config, models.c.weights).where(is_own)).one()
        config, tensors = (
            converters[kind](config, safetensors.numpy.load(weights)) if kind in converters else ({}, {})
        )
        converted = {
            "config": config,
            "weights": safetensors.numpy.save(tensors),
            "format": 1 + (kind in converters),
        }
        connection.execute(models.update().where(is_own).values(converted))

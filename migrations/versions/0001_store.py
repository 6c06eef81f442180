"""Trajectories, models, embeddings and the log of writes."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "revisions",
        sa.Column("number", Key, primary_key=True, autoincrement=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("last_key", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "trajectories",
        sa.Column("key", Key, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("vessel_id", sa.Text),
        sa.Column("vessel_name", sa.Text),
        sa.Column("ship_type", sa.Text),
        sa.Column("start_s", sa.Double),
        sa.Column("end_s", sa.Double),
        sa.Column("point_count", sa.Integer, nullable=False),
        sa.Column("end_reason", sa.Text),
        sa.Column("stop_s", sa.Double),
        sa.Column("points", sa.LargeBinary, nullable=False),
        sa.Index("ix_trajectories_vessel_id", "vessel_id", "end_s"),
    )
    op.create_table(
        "vessel_days",
        sa.Column("vessel_id", sa.Text, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("vessel_name", sa.Text),
        sa.Column("ship_type", sa.Text),
        sa.Column("fix_count", sa.Integer, nullable=False),
        sa.Column("points", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "removals",
        sa.Column("key", Key, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "aliases",
        sa.Column("old_id", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, index=True),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("created_s", sa.Double, nullable=False),
        sa.Column("live", sa.Boolean, nullable=False),
        sa.Column("config", sa.JSON, nullable=False),
        sa.Column("weights", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "embeddings",
        sa.Column("key", Key, sa.ForeignKey("trajectories.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Packed floats barely compress, and trying is most of the cost of writing them.
        op.execute("ALTER TABLE trajectories ALTER COLUMN points SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE vessel_days ALTER COLUMN points SET STORAGE EXTERNAL")

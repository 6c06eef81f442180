"""Bring a database to this version's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

import migrations
from model.errors import UserError

FOLDER = Path(migrations.__file__).parent
VERSIONS = sorted(path.name.split("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))


def is_current(connection: Connection) -> bool:
    """Answers without importing Alembic, which every command would otherwise wait for."""
    if not inspect(connection).has_table("alembic_version"):
        return False
    version = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if version not in VERSIONS:
        raise UserError(f"This store has format {version}, from a newer clais. Upgrade clais to open it.")
    return bool(version == VERSIONS[-1])


def upgrade(connection: Connection) -> None:
    from alembic import command, config

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(options, "head")

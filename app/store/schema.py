"""Bring a database to this version's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

import migrations
from app.store.engine import NEEDS_UTF8
from app.store.tables import metadata
from model.errors import UserError

FOLDER = Path(migrations.__file__).parent
VERSIONS = sorted(path.name.split("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))


def is_store(connection: Connection) -> bool:
    return {"revisions", "trajectories"} <= set(inspect(connection).get_table_names())


def version_table(connection: Connection) -> str:
    """A Postgres database may be shared with a program that has Alembic's default. 0.1.0 used the default."""
    if connection.dialect.name == "sqlite":
        return "alembic_version"
    is_first_release = not inspect(connection).has_table("clais_version") and is_store(connection)
    return "alembic_version" if is_first_release else "clais_version"


def is_current(connection: Connection) -> bool:
    """Answers without importing Alembic, which every command would otherwise wait for."""
    table = version_table(connection)
    if not inspect(connection).has_table(table):
        return False
    version = connection.scalar(text(f"SELECT version_num FROM {table}"))
    if version is None:
        raise UserError("The database is only partly restored. Retry when the restore has finished.")
    if version not in VERSIONS:
        raise UserError(f"This store has format {version}, from a newer clais. Upgrade clais to open it.")
    return bool(version == VERSIONS[-1])


def upgrade(connection: Connection) -> None:
    from alembic import command, config

    if connection.dialect.name == "postgresql" and not is_store(connection):
        _check_new_database(connection)
    options = config.Config(attributes={"connection": connection, "version_table": version_table(connection)})
    options.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(options, "head")


def _check_new_database(connection: Connection) -> None:
    encoding = connection.scalar(text("SHOW server_encoding"))
    if encoding not in ("UTF8", "SQL_ASCII"):  # SQL_ASCII keeps whatever bytes it is given
        raise UserError(f"The database's encoding is {encoding}, which cannot hold every name. {NEEDS_UTF8}.")
    if taken := sorted(metadata.tables.keys() & inspect(connection).get_table_names()):
        raise UserError(
            f"The database is no clais store, but has tables that clais needs: {', '.join(taken)}. "
            "Give clais a database of its own; or, if one is being restored, retry when that has finished."
        )

"""API keys. Only a hash is stored; a key is 256 random bits, so it needs no salt or stretching.

A key is revoked at once, even during an ingest. SQLite has one writer at a time, so there the revocation is
first an empty file beside the store, named by the key's digest, and reaches the table when that is free.
"""

import hashlib
import secrets
import time
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from app.store.engine import try_begin_write
from app.store.store import Write
from app.store.tables import api_keys
from model.errors import UserError


class ApiKey(NamedTuple):
    name: str
    digest: str
    can_write: bool
    created_s: float
    revoked: bool = False


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def add(write: Write, name: str, *, can_write: bool) -> str:
    """Make a key, and return it: this is the only time that it is known."""
    if any(key.name == name and not key.revoked for key in every(write.connection)):
        raise UserError(f"There is already a key named {name!r}. Choose another name, or revoke it first.")
    secret = f"clais_{secrets.token_urlsafe(32)}"
    write.connection.execute(delete(api_keys).where(api_keys.c.name == name))
    write.connection.execute(
        insert(api_keys).values(ApiKey(name, digest_of(secret), can_write, time.time())._asdict())
    )
    return secret


def revoke(connection: Connection, name: str) -> None:
    """Takes a connection that is in no transaction."""
    digest = connection.scalar(select(api_keys.c.digest).where(api_keys.c.name == name))
    if digest is None:
        raise UserError(f"No key is named {name!r}. `clais keys list` shows the names.")
    if not (folder := _revocations(connection)):
        _mark_revoked(connection, [digest])
        return
    folder.mkdir(exist_ok=True)
    (folder / digest).touch()
    if try_begin_write(connection):
        _mark_revoked(connection, [key.digest for key in every(connection) if key.revoked])
        connection.exec_driver_sql("COMMIT")


def adopt(connection: Connection, others: list[ApiKey]) -> None:
    """Add a backup's keys. The store's own stay as they are, so that a revoked key never works again."""
    known = {text for key in every(connection) for text in (key.name, key.digest)}
    for key in others:
        if not known & {key.name, key.digest}:
            connection.execute(insert(api_keys).values(key._asdict()))


def every(connection: Connection) -> list[ApiKey]:
    stored = [ApiKey(*row) for row in connection.execute(select(api_keys).order_by(api_keys.c.created_s))]
    folder = _revocations(connection)
    return [
        key._replace(revoked=True) if folder and (folder / key.digest).exists() else key for key in stored
    ]


def _mark_revoked(connection: Connection, digests: list[str]) -> None:
    connection.execute(update(api_keys).where(api_keys.c.digest.in_(digests)).values(revoked=True))


def _revocations(connection: Connection) -> Path | None:
    is_sqlite = connection.dialect.name == "sqlite"
    return Path(connection.engine.url.database or "").with_name("revoked-keys") if is_sqlite else None

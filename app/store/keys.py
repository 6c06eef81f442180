"""API keys. Only a hash is stored; a key is 256 random bits, so it needs no salt or stretching."""

import hashlib
import secrets
import time
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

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


def revoke(write: Write, name: str) -> None:
    if not write.connection.execute(
        update(api_keys).where(api_keys.c.name == name).values(revoked=True)
    ).rowcount:
        raise UserError(f"No key is named {name!r}. `clais keys list` shows the names.")


def every(connection: Connection) -> list[ApiKey]:
    return [ApiKey(*row) for row in connection.execute(select(api_keys).order_by(api_keys.c.created_s))]

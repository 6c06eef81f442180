"""Who may ask what.

Until a key exists the service is for its own machine. It then refuses what a web page from elsewhere could
make the user's browser send: a request for a foreign host name (DNS rebinding), or a cross-site write.
"""

import ipaddress
import time
from functools import lru_cache

from anyio import Lock, to_thread
from fastapi import Request
from fastapi.responses import JSONResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem, unavailable
from app.store import keys
from app.store.store import Store

PROBES = ("/health", "/ready")
DOCS_FILES = "/docs-files"
PUBLIC_PATHS, PUBLIC_FOLDERS = ("/", "/docs", "/openapi.json"), ("/web/", f"{DOCS_FILES}/")  # hold no data
KEYS_FRESH_S = 1.0


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._can_write: dict[str, bool] | None = None  # by digest; None while the store has never had a key
        self._read_at = -KEYS_FRESH_S
        self._reading = Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] not in PROBES:
            try:
                refusal = await self._refusal(Request(scope))
            except SQLAlchemyError as error:
                refusal = unavailable(error)
        await (refusal or self.app)(scope, receive, send)

    async def _refusal(self, request: Request) -> JSONResponse | None:
        if self._is_stale():
            async with self._reading:
                if self._is_stale():
                    await to_thread.run_sync(self._read_keys, request.app.state.service.store)
        if self._can_write is None:
            return _unless_local(request)
        path = request.scope["path"]
        if path in PUBLIC_PATHS or path.startswith(PUBLIC_FOLDERS):
            return None
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        can_write = (
            self._can_write.get(keys.digest_of(secret.strip())) if scheme.lower() == "bearer" else None
        )
        if can_write is None:
            detail = "Send a valid key as `Authorization: Bearer KEY`. `clais keys add NAME` makes one."
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        if not can_write and request.method not in ("GET", "HEAD") and path.startswith("/trajectories"):
            return problem(
                403, "This key is read-only. `clais keys add NAME --write` makes one that may write."
            )
        return None

    def _is_stale(self) -> bool:
        return time.monotonic() - self._read_at > KEYS_FRESH_S

    def _read_keys(self, store: Store) -> None:
        with store.reading() as connection:
            stored = keys.every(connection)
        can_write = {key.digest: key.can_write for key in stored if not key.revoked}
        if store.settings.api_key:
            can_write[keys.digest_of(store.settings.api_key.get_secret_value())] = True
        self._can_write, self._read_at = can_write if stored or can_write else None, time.monotonic()


def _unless_local(request: Request) -> JSONResponse | None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    if not (request.client and is_loopback(request.client.host) and is_loopback(name)):
        return problem(
            403, "Without a key this service answers only on localhost. Run `clais keys add NAME`."
        )
    if request.method not in ("GET", "HEAD") and origin not in (None, f"http://{host}"):
        return problem(
            403, "Without a key this service refuses other sites' pages. Run `clais keys add NAME`."
        )
    return None

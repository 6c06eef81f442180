"""Who may ask what.

Until a key exists the service is for its own machine. It then refuses what came through a proxy, and
what a web page from elsewhere could make the user's browser send: a request for a foreign host name (DNS
rebinding), or a cross-site write.
"""

import base64
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial

from anyio import Lock, fail_after
from fastapi import Request
from fastapi.responses import JSONResponse
from fastapi.routing import iter_route_contexts
from sqlalchemy.exc import SQLAlchemyError
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from app.api import access
from app.api.admission import STORE_WAIT_S, promptly
from app.api.problems import answer_to, problem
from app.hosts import is_loopback
from app.store import keys
from app.store.store import Store

KEYS_FRESH_S = 1.0
PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "x-forwarded-")  # how their names start


class Guard:
    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self.app = app
        self._needed = lru_cache(maxsize=256)(partial(access.needed, list(iter_route_contexts(routes))))
        self._can_write: dict[str, bool] | None = None  # by digest; None while the store has never had a key
        self._read_at = -KEYS_FRESH_S
        self._reading = Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Leaves in `scope["access"]` what the request's endpoint declares."""
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await WebSocketClose()(scope, receive, send)
        scope["access"] = self._needed(scope["method"], scope["path"], scope.get("root_path", ""))
        try:
            refusal = await self._refusal(Request(scope), scope["access"])
        except (SQLAlchemyError, OSError) as error:
            refusal = answer_to(error)
        return await (refusal or self.app)(scope, receive, send)

    async def _refusal(self, request: Request, needed: access.Access | None) -> JSONResponse | None:
        if needed is None:
            return problem("forbidden", "This endpoint declares no access. Make it with `router_for`.")
        if needed == "probe":
            return None
        if self._is_stale():
            with fail_after(STORE_WAIT_S):
                async with self._reading:
                    if self._is_stale():
                        self._can_write = await promptly(lambda: _rights(request.app.state.service.store))
                        self._read_at = time.monotonic()
        if self._can_write is None:
            return _unless_local(request)
        if needed == "public":
            return None
        secret = _secret(request)
        can_write = self._can_write.get(keys.digest_of(secret)) if secret else None
        if can_write is None:
            detail = "Send a valid key as `Authorization: Bearer KEY`. `clais keys add NAME` makes one."
            return problem("key-needed", detail)
        if needed == "write" and not can_write:
            detail = "This key is read-only. `clais keys add NAME --write` makes one that may write."
            return problem("read-only-key", detail)
        return None

    def _is_stale(self) -> bool:
        return time.monotonic() - self._read_at > KEYS_FRESH_S


def _secret(request: Request) -> str | None:
    """A bearer token, or a Basic password, which is all that AIS-catcher can send.

    A browser adds a password that it remembers to any site's request, so none counts from a web page.
    """
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and "origin" not in request.headers:
        with suppress(ValueError):
            return base64.b64decode(given).decode().partition(":")[2]
    return given.strip() if scheme.lower() == "bearer" else None


def _rights(store: Store) -> dict[str, bool] | None:
    with store.reading() as connection:
        stored = keys.every(connection)
    can_write = {key.digest: key.can_write for key in stored if not key.revoked}
    if store.settings.api_key:
        can_write[keys.digest_of(store.settings.api_key.get_secret_value())] = True
    return can_write if stored or can_write else None


def _unless_local(request: Request) -> JSONResponse | None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    is_old_http = request.scope["http_version"] == "1.0"  # what nginx speaks to a backend by default
    if is_old_http or any(header.startswith(PROXY_HEADERS) for header in request.headers):
        rule = "refuses requests that may have come through a proxy"
    elif not (request.client and is_loopback(request.client.host) and is_loopback(name)):
        rule = "answers only on localhost"
    elif request.method not in ("GET", "HEAD") and origin not in (None, f"http://{host}"):
        rule = "refuses other sites' pages"
    else:
        return None
    return problem("local-only", f"Without a key this service {rule}. Run `clais keys add NAME`.")

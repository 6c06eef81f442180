"""Give each request an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time
from dataclasses import dataclass
from http import HTTPMethod

from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem

REQUESTS = Counter("clais_requests", "Requests answered.", ["method", "route", "status"])
SECONDS = Histogram(
    "clais_request_seconds",
    "Time to answer.",
    ["route"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)
CLIENT_LEFT = 499  # as nginx logs it
PLAIN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)

log = logging.getLogger("clais")


@dataclass
class RequestLog:
    """Records the endpoint's pattern and never the path, query or headers, where a secret could be."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if PLAIN_ID.fullmatch(given) else secrets.token_hex(8)
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).append("x-request-id", request_id)
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception:
            log.exception("unexpected failure", extra={"request_id": request_id})
            if not status:
                detail = f"This is a fault in clais. Please report it with the log of request {request_id}."
                await problem("internal-error", detail)(scope, receive, send_with_id)
        status = status or CLIENT_LEFT
        seconds = time.perf_counter() - started
        route = getattr(scope.get("route"), "path_format", "none")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        REQUESTS.labels(method, route, status).inc()
        SECONDS.labels(route).observe(seconds)
        if scope.get("access") != "probe":
            facts = {"method": method, "route": route, "status": status, "ms": round(seconds * 1e3, 1)}
            log.info("request", extra={"request_id": request_id, **facts})

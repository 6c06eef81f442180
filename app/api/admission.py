"""Keep memory bounded: refuse a body over the limit, and shed requests that the process has no room for."""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass, field

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import RETRY, problem
from app.api.turns import Turns
from app.settings import Settings

SMALL_BYTES = 256 << 10  # a body up to here never waits on the large ones
BUSY = "The service is busy. Retry shortly, or add workers."
STALL_S = 30


@dataclass
class Admission:
    """Large bodies together may hold twice the limit of one: parsed, JSON takes some 15 times its size."""

    app: ASGIApp
    requests: int = 0
    large_bytes: int = 0
    turns: Turns = field(default_factory=Turns)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["access"] == "probe":
            return await self.app(scope, receive, send)
        settings: Settings = scope["app"].state.service.settings
        received = reserved = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            if size > settings.max_body_bytes:
                limit = f"The body is over the limit of {settings.max_body_bytes:,} bytes."
                raise HTTPException(413, f"{limit} Send less at once, or raise CLAIS_MAX_BODY_BYTES.")
            if size > max(SMALL_BYTES, reserved):
                if self.large_bytes + size - reserved > 2 * settings.max_body_bytes:
                    raise HTTPException(503, BUSY, RETRY)
                self.large_bytes, reserved = self.large_bytes + size - reserved, size

        async def receive_within_limits() -> Message:
            nonlocal received
            async with asyncio.timeout(STALL_S):
                message = await receive()
            received += len(message.get("body", b""))  # a chunked body declares no length
            reserve(received)
            if message["type"] == "http.request" and not message.get("more_body"):
                await self.turns.take(request)
            return message

        self.requests += 1
        try:
            if self.requests > settings.max_requests:
                raise HTTPException(503, BUSY, RETRY)
            reserve(int(Headers(scope=scope).get("content-length", 0)))
            has_body = scope["method"] not in ("GET", "HEAD")
            with ExitStack() as request:
                await self.app(scope, receive_within_limits if has_body else receive, send)
        except HTTPException as error:
            await problem(error.status_code, error.detail, error.headers)(scope, receive, send)
        finally:
            self.requests -= 1
            self.large_bytes -= reserved

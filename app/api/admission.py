"""Keep one request from harming the rest: bound what is held, what works at once, and for how long.

A request first delivers its body, to disk unless that is small, so a slow upload holds nothing that others
need. It then waits in a lane, unparsed and without a thread. It works under a deadline and a budget for its
answer. When its client leaves, it gives up its place or its deadline expires. An answer of many
pages takes a turn for each.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, TypeVar

from anyio import (
    CancelScope,
    CapacityLimiter,
    WouldBlock,
    current_time,
    from_thread,
    move_on_after,
    to_thread,
)
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import budget
from app.api import problems
from app.api.bodies import SMALL_BYTES
from app.api.problems import ProblemError
from app.settings import Settings
from model import deadline
from model.errors import TooMuchWorkError

T = TypeVar("T")

SMALL_AT_ONCE = 16  # far more than the cores, so that a few long searches hold up no short one
LARGE_AT_ONCE = 2  # each may take a few hundred megabytes
BODIES_ON_DISK = 32  # the room for waiting bodies, in bodies of the largest size
UPLOAD_S, MIN_UPLOAD_BYTES_S = 30, 10_000  # a body gets this long, and a second more for each so many bytes
GRACE_S = 1  # for work to notice its deadline, before the client is told without it
STORE_WAIT_S = 5  # a database that takes longer over one row counts as away
BUSY = "The service is busy. Retry shortly, or add workers."


class Lane:
    """So many requests work at once, in order of arrival. More wait, until the lane's places are taken."""

    def __init__(self, at_once: int, places: int) -> None:
        self.turns, self.places = CapacityLimiter(at_once), CapacityLimiter(places)


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.small = Lane(SMALL_AT_ONCE, settings.max_requests)
        self.large = Lane(LARGE_AT_ONCE, settings.max_requests)  # by its body, or later by its answer
        self.writes = Lane(1, settings.max_requests)  # the store takes one writer at a time
        self.disk = CapacityLimiter(BODIES_ON_DISK * settings.max_body_bytes // SMALL_BYTES + 1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["access"] == "probe":
            await self.app(scope, receive, send)
            return
        with Visit(scope, receive, send, self.settings.max_work_s) as visit, suppress(ClientDisconnect):
            try:
                await self._serve(visit)
            except ProblemError as error:
                await problems.answer_to(error)(scope, receive, visit.send)

    async def _serve(self, visit: "Visit") -> None:
        with visit.deadline.paused():
            await self._receive_body(visit)
        visit.watch()
        is_large = visit.body.tell() > SMALL_BYTES
        lane = self.writes if visit.scope["access"] == "write" else self.large if is_large else self.small
        await visit.enter(lane)
        allowance = budget.Budget(max(self.settings.max_answer_points, self.settings.max_points))
        if lane is self.small:
            allowance.on_large = lambda: from_thread.run(visit.enter, self.large)
        visit.callback(budget.current.reset, budget.current.set(allowance))
        visit.callback(deadline.current.reset, deadline.current.set(visit.deadline))
        visit.scope["visit"] = visit
        await self.app(visit.scope, visit.receive, visit.send)

    async def _receive_body(self, visit: "Visit") -> None:
        request, blocks = visit.request, 0
        self._check_size(int(request.headers.get("content-length", 0)))
        started = current_time()
        with CancelScope(deadline=started + UPLOAD_S) as upload:
            async for chunk in request.stream():
                size = visit.body.tell() + len(chunk)
                self._check_size(size)  # a chunked body declares no length
                for _ in range(blocks, blocks := size // SMALL_BYTES):
                    visit.take(self.disk)
                visit.body.write(chunk)
                upload.deadline = started + UPLOAD_S + size / MIN_UPLOAD_BYTES_S
        if upload.cancelled_caught:
            raise ProblemError("slow-upload", "The body arrived too slowly. Send it again, without pauses.")

    def _check_size(self, size: int) -> None:
        if size > self.settings.max_body_bytes:
            limit = f"The body is over the limit of {self.settings.max_body_bytes:,} bytes."
            raise ProblemError("body-too-large", f"{limit} Send less at once, or raise CLAIS_MAX_BODY_BYTES.")


class Visit(ExitStack):
    """One request and all that it holds, until its work has really ended."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, max_work_s: float) -> None:
        super().__init__()
        self.scope, self.request, self._send = scope, Request(scope, receive), send
        self.body: IO[bytes] = self.enter_context(SpooledTemporaryFile(SMALL_BYTES))  # noqa: SIM115
        self.deadline, self._max_work_s = deadline.Deadline(max_work_s), max_work_s
        self._lanes: list[Lane] = []  # where it has a place
        self._turns = self.enter_context(ExitStack())
        self._waiting = CancelScope()
        self._has_left = asyncio.Event()
        self._is_answering = self._is_given_up = False

    def take(self, limiter: CapacityLimiter) -> None:
        try:
            limiter.acquire_on_behalf_of_nowait(token := object())
        except WouldBlock:
            raise ProblemError("busy", BUSY) from None
        self.callback(limiter.release_on_behalf_of, token)

    async def enter(self, lane: Lane) -> None:
        if lane not in self._lanes:
            self.take(lane.places)
            self._lanes.append(lane)
        self._waiting = CancelScope()
        if not self.has_left and self not in lane.turns.statistics().borrowers:
            with self._waiting, self.deadline.paused():
                await lane.turns.acquire_on_behalf_of(self)
                self._turns.callback(lane.turns.release_on_behalf_of, self)
        if self.has_left:
            raise ClientDisconnect

    @asynccontextmanager
    async def resting(self) -> AsyncIterator[None]:
        """Let others work while the client reads a page. The next has a new turn, deadline and budget."""
        self._turns.close()
        yield
        self.deadline = deadline.Deadline(self._max_work_s)
        deadline.current.set(self.deadline)
        if allowance := budget.current.get():
            allowance.spent = 0
        await self.enter(self._lanes[0])

    @property
    def has_left(self) -> bool:
        return self._has_left.is_set()

    async def receive(self) -> Message:
        if self.body.closed:
            await self._has_left.wait()
            return {"type": "http.disconnect"}
        with self.body:
            self.body.seek(0)
            return {"type": "http.request", "body": self.body.read()}

    async def send(self, message: Message) -> None:
        self._is_answering = True
        if not self._is_given_up:
            await self._send(message)

    def watch(self) -> None:
        self.callback(asyncio.create_task(self._until_the_client_leaves()).cancel)

    async def _until_the_client_leaves(self) -> None:
        try:
            while True:
                with move_on_after(GRACE_S):
                    await self.request.receive()  # after the body, only a disconnect can come
                    return
                await self._answer_if_overdue()
        finally:
            self.deadline.expire()
            self._has_left.set()
            self._waiting.cancel()

    async def _answer_if_overdue(self) -> None:
        """A thread cannot be stopped, but its client need not wait. A write may yet commit, so it must."""
        try:
            self.deadline.check(GRACE_S)
        except TooMuchWorkError as error:
            if not self._is_answering and self.scope["access"] != "write":
                self._is_given_up = True
                await problems.answer_to(error)(self.scope, self.receive, self._send)


async def promptly(query: Callable[[], T]) -> T:
    """A quick query's result, outside every lane. A frozen database would keep its thread for ever."""
    with move_on_after(STORE_WAIT_S):
        return await to_thread.run_sync(query, abandon_on_cancel=True, limiter=CapacityLimiter(1))
    raise TimeoutError

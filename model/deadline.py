"""A limit on how long a piece of work may run."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from model.errors import TooMuchWorkError


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._is_expired = False

    def check(self, grace_s: float = 0) -> None:
        if self._is_expired or time.monotonic() > self._end + grace_s:
            raise TooMuchWorkError(f"This needs more than {self._seconds:g} s of work.")

    def expire(self) -> None:
        """End it now, from any thread: nobody waits for the work any more."""
        self._is_expired = True

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Waiting for a turn is not work. A paused deadline passes only by `expire`."""
        left_s, self._end = self._end - time.monotonic(), math.inf
        try:
            yield
        finally:
            self._end = time.monotonic() + left_s


UNLIMITED = Deadline()
current: ContextVar[Deadline] = ContextVar("deadline", default=UNLIMITED)
"""The deadline of the request that is being served."""

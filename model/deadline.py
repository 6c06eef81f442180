"""A limit on how long a piece of work may run."""

import math
import time
from contextvars import ContextVar

from model.errors import TooMuchWorkError


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise TooMuchWorkError(
                f"This needs more than {self._seconds:g} s of work. Send fewer or shorter trajectories, "
                "narrow the filter, or raise CLAIS_MAX_WORK_S."
            )


UNLIMITED = Deadline()
current: ContextVar[Deadline] = ContextVar("deadline", default=UNLIMITED)
"""The deadline of the request that is being served."""

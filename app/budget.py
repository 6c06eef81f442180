"""A limit on the size of an answer. Whatever adds points to an answer spends them first."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from model import deadline
from model.errors import AnswerTooLargeError

SMALL_POINTS = 20_000  # about 12 MB while the answer is built


@dataclass
class Budget:
    max_points: float = math.inf
    on_large: Callable[[], None] = lambda: None
    """Called once, before the answer outgrows SMALL_POINTS. It may wait until there is room."""
    spent: int = 0


current: ContextVar[Budget | None] = ContextVar("budget", default=None)
"""The budget of the request that is being served. A command has none."""


def spend(points: int) -> None:
    """Count these points, or items that take as much memory, against the answer. Checks the deadline too."""
    deadline.current.get().check()
    if budget := current.get():
        budget.spent += points
        if budget.spent > budget.max_points:
            raise AnswerTooLargeError(f"This answer would hold more than {budget.max_points:,} points.")
        if budget.spent - points <= SMALL_POINTS < budget.spent:
            budget.on_large()


def wait_for_room() -> None:
    """For work that takes the memory of a large answer, whatever the size of its own."""
    spend(SMALL_POINTS + 1)

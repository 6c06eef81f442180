"""How a long job tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the name of a stage, the work done in it and its total."""


def quiet(stage: str, done: float, total: float) -> None:
    """Report to nobody."""

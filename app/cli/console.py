"""What every command shares: the store, and progress on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from model.progress import Progress

if TYPE_CHECKING:
    from app.store.store import Store


def open_store() -> "Store":
    from app.settings import Settings
    from app.store.store import Store

    return Store(Settings())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; in a log, a line when a stage starts and at each quarter."""
    from rich import console, progress

    stderr = console.Console(stderr=True)
    tasks: dict[str, progress.TaskID] = {}
    logged: dict[str, int] = {}
    with progress.Progress(console=stderr, disable=not stderr.is_terminal) as bars:

        def report(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)
            quarter = int(4 * done / total) if total else 4
            if not stderr.is_terminal and logged.get(stage) != quarter:
                logged[stage] = quarter
                stderr.out(f"{stage}: {25 * quarter}%", highlight=False)

        yield report

"""What every command shares: the store, progress on stderr and results on stdout."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from model.progress import Progress

if TYPE_CHECKING:
    from app.service import Service
    from app.store.store import Store

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # and those that reorder a line


def open_store() -> "Store":
    from app.settings import Settings
    from app.store.store import Store

    return Store(Settings())


@contextmanager
def open_service() -> Iterator["Service"]:
    from app.service import Service

    with open_store() as store:
        yield Service(store)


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


def printable(text: str) -> str:
    """With its control characters written out, so that a terminal shows them and does not obey them."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def print_lines(lines: Iterable[str]) -> None:
    print(*map(printable, lines), sep="\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are text, never markup or terminal codes, and none is cut short."""
    from rich import console, table, text

    grid = table.Table(*header, box=None, pad_edge=False)
    for row in rows:
        cells = ("" if cell is None else str(cell) for cell in row)
        grid.add_row(*(text.Text(printable(cell)) for cell in cells))
    console.Console(width=10_000).print(grid)


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from app.export.spreadsheets import guarded

    if sys.stdout.isatty():  # a file or a pipe gets the text as it is stored
        rows = ([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(sys.stdout, lineterminator="\n").writerows([header, *guarded(rows)])


def print_geojson(
    properties: Iterable[Mapping[str, object]], lines: Iterable[Sequence[Sequence[float]]]
) -> None:
    """A feature for each line of (lon, lat) positions."""
    import numpy as np

    from app.export.geojson import line_geometry

    features = [
        {"type": "Feature", "properties": own, "geometry": line_geometry(*np.transpose(line))}
        for own, line in zip(properties, lines, strict=True)
    ]
    print(json.dumps({"type": "FeatureCollection", "features": features}))


def utc(time_s: float | None) -> str | None:
    return None if time_s is None else f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%M:%SZ}"

"""A folder of results: each table as CSV and on stdout as Markdown, each plot as PNG."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.export.spreadsheets import guarded


class Report:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def table(self, name: str, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        with (self.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *guarded(rows)])
        lines = [header, ["---"] * len(header), *([_shown(cell) for cell in row] for row in rows)]
        print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)

    @contextmanager
    def plot(self, name: str, rows: int = 1, columns: int = 1) -> Iterator[list[Axes]]:
        """The panels, row by row. The picture is saved on leaving."""
        figure = Figure(figsize=(1 + 3.6 * columns, 0.4 + 3.2 * rows), layout="constrained")
        yield list(figure.subplots(rows, columns, squeeze=False).flat)
        figure.savefig(self.folder / f"{name}.png", dpi=80)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return str(cell)

"""Spreadsheets, read by calamine: every sheet that has a header naming a position."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook

from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block, Numbered, from_records
from app.ingest.sources import Content, refuse_bomb

Rows = Iterator[tuple[int, Sequence[object]]]


def read(content: Content, options: ReadOptions, label: str) -> Iterator[Block]:
    data = io.BytesIO(b"".join(iter(lambda: content.read(1 << 20), b"")))
    if zipfile.is_zipfile(data):
        refuse_bomb(sum(part.file_size for part in zipfile.ZipFile(data).infolist()), content.consumed_bytes)
    data.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(data)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except CalamineError as error:
        raise UnreadableError(
            f"it is not a workbook that can be read ({error}). Save it as xlsx or CSV."
        ) from None

    tables: dict[str, tuple[list[str], Rows]] = {}
    widest: list[str] = []
    for sheet in (sheet for sheet in sheets if sheet.height):
        rows = enumerate(sheet.iter_rows(), 1)
        for _, cells in islice(rows, layout.HEADER_WITHIN_LINES):
            names = layout.distinct([str(cell).strip() for cell in cells])
            if layout.has_position(names, options):
                tables[sheet.name] = names, rows
                break
            widest = max(widest, [str(cell) for cell in cells if cell != ""], key=len)
    if not tables:
        layout.match(widest, options)  # names the fault in a --column, if that is the cause
        raise layout.no_position(widest)
    for name, (names, body) in tables.items():
        is_own_vessel = len(tables) > 1 and not layout.roles_of(names) & {"vessel_id", "imo", "vessel_name"}
        yield from from_records(
            _records(names, body, {"vessel": f"{label}-{name}"} if is_own_vessel else {}), options, names
        )


def _records(names: list[str], rows: Rows, constant: dict[str, str]) -> Iterator[Numbered]:
    for number, cells in rows:
        # A workbook holds every number as a float, ids among them.
        values = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells)
        if record := {name: value for name, value in zip(names, values, strict=True) if value != ""}:
            yield number, record | constant

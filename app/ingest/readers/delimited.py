"""CSV and its relatives.

A bad row must cost only itself, but a stray quote makes a CSV parser swallow the lines after it. So a block
is parsed whole only if it comes out at one row a line. Otherwise its regular lines are parsed together and
the few others one by one.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.export import spreadsheets
from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block
from app.ingest.sources import Content, whole_lines
from app.ingest.threads import map_ahead
from model.tracks.rules import Fate

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 100
MAX_COLUMNS = 1000
MAX_CELL_LINES = 20  # a quote that stays open for longer is taken to be stray


def read(content: Content, options: ReadOptions) -> Iterator[Block]:
    text = content.text(options.encoding)
    blocks = (_with_quotes_closed(block, text) for block in whole_lines(text))
    *lines, rest = next(blocks, "").split("\n", HEADER_WITHIN_LINES)
    at, header = _find_header(lines, options)
    body = chain(["\n".join([*lines[at + 1 :], rest])], blocks)
    yield from map_ahead(header.parse, _numbered(body, first_line=at + 2))


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    layout: layout.Layout

    def parse(self, lines: tuple[str, range]) -> Block:
        text, numbers = lines
        table = self._one_row_a_line(text, len(numbers))
        if table is not None:
            return self._block(table, np.arange(numbers.start, numbers.stop), [])

        each = pc.split_pattern(pa.array([text[:-1]]), "\n").values
        sep = f"\\x{ord(self.separator):02x}"
        cell = f'(?:"(?:[^"]|"")*"| *[^ "{sep}][^{sep}]*| *)'
        blank = np.asarray(pc.match_substring_regex(each, f'^[\\s"{sep}]*$'))
        regular = ~blank & np.asarray(
            pc.match_substring_regex(each, f"^{cell}(?:{sep}{cell}){{{len(self.names) - 1}}}$")
        )
        mended, faults, resume = {}, [], 0
        for at in np.flatnonzero(~blank & ~regular).tolist():
            if at >= resume:
                cells, resume = self._mend(each, at)
                regular[at:resume] = False
                if cells:
                    mended[at] = cells
                else:
                    faults.append((numbers[at], Fate.malformed))
        rewritten = io.StringIO("\n".join([*each.filter(regular).to_pylist(), ""]))
        rewritten.seek(0, io.SEEK_END)
        csv.writer(rewritten, delimiter=self.separator).writerows(mended.values())
        rows = np.r_[np.flatnonzero(regular), list(mended)].astype(np.int64) + numbers.start
        order = np.argsort(rows)
        return self._block(self._table(rewritten.getvalue()).take(order), rows[order], faults)

    def _one_row_a_line(self, text: str, line_count: int) -> pa.Table | None:
        if '"' in text and f'{self.separator} "' in text:
            return None
        try:
            table = self._table(text)
        except pa.ArrowInvalid:
            return None
        may_have_blank_rows = all(column.null_count for column in table.columns)
        return table if len(table) == line_count and not may_have_blank_rows else None

    def _mend(self, lines: pa.Array, at: int) -> tuple[list[str], int]:
        """The cells of an irregular row, or none; and the line after it."""
        line = lines[at].as_py()
        following = (cell.as_py() + "\n" for cell in lines[at : at + MAX_CELL_LINES])
        quoted = csv.reader(following, delimiter=self.separator, skipinitialspace=True, strict=True)
        literal = line.split(self.separator)
        # A line that has all its cells already cannot be the start of a row that runs on.
        is_whole = len(literal) >= len(self.names)
        try:
            cells = next(quoted)
            if (quoted.line_num == 1 or not is_whole or self._ends_a_cell(lines, at + 1)) and self._fitted(
                cells
            ):
                return self._fitted(cells), at + quoted.line_num
        except csv.Error:
            pass
        return self._fitted([cell.strip().strip('"') for cell in literal]), at + 1

    def _ends_a_cell(self, lines: pa.Array, at: int) -> bool:
        return bool(lines[at].as_py().count(self.separator) < len(self.names) - 1)

    def _fitted(self, cells: list[str]) -> list[str]:
        """The cells, if there is one for each name and only blanks on either side beyond that."""
        width = min(len(cells), len(self.names))
        beyond = "".join(cells[width:] + self.names[width:])
        return [] if beyond.strip() else cells[:width] + [""] * (len(self.names) - width)

    def _table(self, text: str) -> pa.Table:
        data = text.encode() or b"\n"
        labels = {name for role in layout.IDENTITY_ROLES for name in self.layout.columns.get(role, ())}
        types = {
            str(self.names.index(name)): pa.dictionary(pa.int32(), pa.string())
            if name in labels
            else pa.string()
            for name in self.layout.names()
        }
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=list(map(str, range(len(self.names)))),
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=[""],
                strings_can_be_null=True,
                include_columns=list(types),
            ),
        )

    def _block(self, table: pa.Table, rows: np.ndarray, faults: list[tuple[int, Fate]]) -> Block:
        columns = (c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns)
        cells = {name: _unguarded(column) for name, column in zip(self.layout.names(), columns, strict=True)}
        return Block(self.layout, cells, rows, faults)


def _find_header(lines: list[str], options: ReadOptions) -> tuple[int, Header]:
    """The first line that names a position, whatever titles stand above it."""
    widest: list[str] = []
    for at, line in enumerate(lines):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), []
            )
            names = [cell.strip() for cell in cells]
            if len(names) > MAX_COLUMNS:
                raise UnreadableError(f"it has more than {MAX_COLUMNS:,} columns.")
            if layout.has_position(names, options):
                return at, Header(separator, names, layout.match(names, options))
            widest = max(widest, names, key=len)
    if not "".join(widest):
        raise UnreadableError("it is empty.")
    if re.search("\0", "".join(lines)):
        raise UnreadableError(
            "it is not text in UTF-8. Save a spreadsheet as CSV, or name the encoding, as in --encoding utf-16."
        )
    layout.match(widest, options)  # names the fault in a --column, if that is the cause
    raise layout.no_position(widest)


def _with_quotes_closed(block: str, text: IO[str]) -> str:
    """Read on if the block may end inside a cell."""
    if '"' in block and block.count('"') % 2:
        for line in islice(iter(lambda: text.readline(csv.field_size_limit()), ""), MAX_CELL_LINES):
            block += line
            if '"' in line:
                break
    return block if block.endswith("\n") else block + "\n"


def _numbered(blocks: Iterator[str], first_line: int) -> Iterator[tuple[str, range]]:
    for block in blocks:
        numbers = range(first_line, first_line + block.count("\n"))
        first_line = numbers.stop
        yield block, numbers


def _unguarded(cells: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(cells.type):
        return cells
    return pa.DictionaryArray.from_arrays(cells.indices, spreadsheets.originals(cells.dictionary), safe=False)

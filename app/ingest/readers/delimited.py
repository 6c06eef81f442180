"""CSV and its relatives.

A bad row must cost only itself, but a stray quote makes a CSV parser swallow the lines after it. So a block
is parsed whole only if it comes out at one row a line. Otherwise its regular lines are parsed together and
the few others one by one.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.executor import results
from app.export import spreadsheets
from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block
from app.ingest.sources import MAX_LINE_CHARS, Content, whole_lines
from model.arrays import Ints
from model.tracks.rules import RowOutcome

SEPARATORS = ",;\t|"
MAX_CELL_LINES = 20  # a quote that stays open for longer is taken to be stray


def read(content: Content, options: ReadOptions) -> Iterator[Block]:
    text = content.text(options.encoding)
    blocks = (_with_quotes_closed(block, text) for block in whole_lines(text))
    *lines, rest = next(blocks, "").split("\n", layout.HEADER_WITHIN_LINES + layout.EXAMPLE_ROWS)
    at, header = _find_header(lines, options)
    body = chain(["\n".join([*lines[at + 1 :], rest])], blocks)
    tasks = ((None, partial(header.parse, *lines)) for lines in _numbered(body, first_line=at + 2))
    yield from (block for _, block in results(tasks))


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    columns: list[str]  # the same, with a name for each blank or repeated one
    layout: layout.Layout

    def parse(self, text: str, numbers: range) -> Block:
        table = self._one_row_a_line(text, len(numbers))
        if table is not None:
            return self._block(table, np.arange(numbers.start, numbers.stop), [])

        return self._line_by_line(text, numbers.start)

    def _one_row_a_line(self, text: str, line_count: int) -> pa.Table | None:
        if '"' in text and f'{self.separator} "' in text:
            return None
        try:
            table = self._table(text)
        except pa.ArrowInvalid:
            return None
        may_have_blank_rows = all(column.null_count for column in table.columns)
        return table if len(table) == line_count and not may_have_blank_rows else None

    def _line_by_line(self, text: str, first_line: int) -> Block:
        each = pc.split_pattern(pa.array([text[:-1]]), "\n").values
        separator = f"\\x{ord(self.separator):02x}"
        cell = f'(?:"(?:[^"]|"")*"| *[^ "{separator}][^{separator}]*| *)'
        row = f"^{cell}(?:{separator}{cell}){{{len(self.names) - 1}}}$"
        is_filled = np.asarray(pc.match_substring_regex(each, f'[^\\s"{separator}]'))
        is_regular = is_filled & np.asarray(pc.match_substring_regex(each, row))

        lines, repaired, faults, resume = each.to_pylist(), {}, [], 0
        for at in np.flatnonzero(is_filled & ~is_regular).tolist():
            if at >= resume:
                cells, line_count = self._repair(lines[at : at + MAX_CELL_LINES])
                resume = at + line_count
                is_regular[at:resume] = False
                if cells:
                    repaired[at] = cells
                else:
                    faults.append((first_line + at, RowOutcome.malformed))

        rewritten = io.StringIO()
        rewritten.writelines(f"{line}\n" for line in compress(lines, is_regular.tolist()))
        csv.writer(rewritten, delimiter=self.separator).writerows(repaired.values())
        rows = np.r_[np.flatnonzero(is_regular), list(repaired)].astype(np.int64) + first_line
        order = np.argsort(rows)
        return self._block(self._table(rewritten.getvalue()).take(order), rows[order], faults)

    def _repair(self, lines: list[str]) -> tuple[list[str], int]:
        """The cells, if any, of the irregular row that starts the lines; and how many lines it takes."""
        if '"' in lines[0]:
            ended = (f"{line}\n" for line in lines)
            reader = csv.reader(ended, delimiter=self.separator, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                cells, spanned = self._fitted(next(reader)), lines[: reader.line_num]
                # Lines that each have all their cells are rows with stray quotes, not one row that runs on.
                is_whole = [line.count(self.separator) >= len(self.names) - 1 for line in spanned if line]
                if cells and (len(spanned) == 1 or not all(is_whole)):
                    return cells, len(spanned)
        return self._fitted([cell.strip(' "') for cell in lines[0].split(self.separator)]), 1

    def _fitted(self, cells: list[str]) -> list[str]:
        """The cells, if there is one for each name and only blanks on either side beyond that."""
        width = min(len(cells), len(self.names))
        beyond = "".join(cells[width:] + self.names[width:])
        return [] if beyond.strip() else cells[:width] + [""] * (len(self.names) - width)

    def _table(self, text: str) -> pa.Table:
        data = text.encode() or b"\n"
        labels = {name for role in layout.LABEL_ROLES for name in self.layout.columns.get(role, ())}
        types = {
            str(self.columns.index(name)): pa.dictionary(pa.int32(), pa.string())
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

    def _block(self, table: pa.Table, rows: Ints, faults: list[tuple[int, RowOutcome]]) -> Block:
        columns = (c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns)
        cells = {name: _unguarded(column) for name, column in zip(self.layout.names(), columns, strict=True)}
        return Block(self.layout, cells, rows, faults)


def _find_header(lines: list[str], options: ReadOptions) -> tuple[int, Header]:
    """The first line that names a position, whatever titles stand above it."""
    widest: list[str] = []
    for at, line in enumerate(lines[: layout.HEADER_WITHIN_LINES]):
        if "\0" in line:
            raise UnreadableError(
                "it is not text in UTF-8. If it is text, name the encoding, as in --encoding utf-16-le."
            )
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            names = _cells(line, separator)
            layout.refuse_too_many(names)
            if layout.has_position(names, options):
                columns = layout.distinct(names)
                rows = (_cells(row, separator) for row in lines[at + 1 :])
                examples = layout.examples_in(dict(zip(columns, row, strict=False)) for row in rows)
                return at, Header(separator, names, columns, layout.match(columns, options, examples))
            widest = max(widest, names, key=len)
    if not "".join(widest):
        raise UnreadableError("it is empty.")
    layout.match(widest, options)  # names the fault in a --column, if that is the cause
    raise layout.no_position(widest)


def _cells(line: str, separator: str) -> list[str]:
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _with_quotes_closed(block: str, text: IO[str]) -> str:
    """Read on if the block may end inside a cell."""
    is_open = '"' in block and block.count('"') % 2 == 1
    more: list[str] = []
    while is_open and len(more) < MAX_CELL_LINES:
        more.append(text.readline(MAX_LINE_CHARS))
        is_open = more[-1].count('"') % 2 == 0
    block = "".join([block, *filter(None, more)])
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

"""What readers hand on."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest import layout, numbers
from app.ingest.options import ReadOptions
from model.arrays import Floats, Ints
from model.tracks.rules import RowOutcome

RECORDS_PER_BLOCK = 20_000
MAX_KEYS = 4000  # each kind of message brings its own, and AIS has a few hundred fields in all

Record = Mapping[str, object]
Numbered = tuple[int, Record | RowOutcome]  # a row, or the reason that it could not be read


@dataclass(frozen=True)
class Block:
    """Some rows of a file."""

    layout: layout.Layout
    cells: Mapping[str, pa.Array]  # by column name
    rows: Ints  # the number of each row's line or record, from 1
    faults: list[tuple[int, RowOutcome]] = field(default_factory=list)  # rows that have no cells
    share_read: float | None = None  # of the file, where the position in it does not tell
    crs: str | None = None  # the positions' reference system, unless it is longitude and latitude on WGS 84

    def column(self, role: str) -> pa.Array | None:
        found = [self.cells[name] for name in self.layout.columns.get(role, ())]
        return pc.coalesce(*found) if len(found) > 1 else next(iter(found), None)

    def floats(self, role: str) -> Floats:
        cells = self.column(role)
        return np.full(len(self.rows), np.nan) if cells is None else numbers.floats(cells)

    def part(self, start: int, stop: int | None = None) -> "Block":
        cells = {name: cells[start:stop] for name, cells in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[start:stop], faults=[])


def crs_unless_wgs_84(crs: str | None) -> str | None:
    """Most files name the system that they would be read in anyway, and need no library of projections."""
    name = re.sub(r"(?i)^srid:", "EPSG:", crs or "")
    return None if re.fullmatch(r"(?i)|.*\b(4326|4979|CRS:?84h?)|EPSG:0", name) else name


def regrouped(blocks: Iterable[Block], row_count: int) -> Iterator[Block]:
    """The same rows, without the faults, in blocks of just so many. The last may have fewer."""
    held: list[Block] = []
    held_rows = 0
    for block in blocks:
        held.append(block)
        held_rows += len(block.rows)
        while held_rows >= row_count:
            whole = _joined(held)
            yield whole.part(0, row_count)
            held, held_rows = [whole.part(row_count)], held_rows - row_count
    if held:
        yield _joined(held)


def _joined(blocks: list[Block]) -> Block:
    """In the last one's layout, since records may bring new keys."""
    if len(blocks) == 1:
        return blocks[0]
    cells = {
        name: pa.concat_arrays([b.cells.get(name, pa.nulls(len(b.rows), last.type)) for b in blocks])
        for name, last in blocks[-1].cells.items()
    }
    return replace(blocks[-1], cells=cells, rows=np.concatenate([block.rows for block in blocks]))


def from_records(
    rows: Iterable[Numbered], options: ReadOptions, names: Sequence[str] = ()
) -> Iterator[Block]:
    """Gather flat records into blocks. The columns are `names` and every key seen so far."""
    rows, seen = iter(rows), dict.fromkeys(names, object())
    examples: dict[str, list[str]] = {}
    while batch := list(islice(rows, RECORDS_PER_BLOCK)):
        records = {at: row for at, (_, row) in enumerate(batch) if not isinstance(row, RowOutcome)}
        for record in records.values():
            seen.update(record)
        layout.refuse_too_many(seen, MAX_KEYS)
        examples = examples or layout.examples_in(records.values())
        found = layout.match(list(seen), options, examples)
        values = {name: [record.get(name) for record in records.values()] for name in found.names()}
        yield Block(
            found,
            {
                name: pa.array([v if v is None else str(v) for v in values[name]], pa.string())
                for name in values
            },
            np.array([batch[at][0] for at in records], np.int64),
            [(number, row) for number, row in batch if isinstance(row, RowOutcome)],
        )

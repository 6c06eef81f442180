"""What readers hand on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest import layout
from app.ingest.options import ReadOptions
from model.arrays import Ints
from model.tracks.rules import RowOutcome

RECORDS_PER_BLOCK = 20_000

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

    def column(self, role: str) -> pa.Array | None:
        found = [self.cells[name] for name in self.layout.columns.get(role, ())]
        return pc.coalesce(*found) if len(found) > 1 else next(iter(found), None)


def from_records(
    rows: Iterable[Numbered], options: ReadOptions, names: Sequence[str] = ()
) -> Iterator[Block]:
    """Gather flat records into blocks. The columns are `names` and every key seen so far."""
    rows, seen = iter(rows), dict.fromkeys(names, object())
    while batch := list(islice(rows, RECORDS_PER_BLOCK)):
        records = {at: row for at, (_, row) in enumerate(batch) if not isinstance(row, RowOutcome)}
        for record in records.values():
            seen.update(record)
        found = layout.match(list(seen), options)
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

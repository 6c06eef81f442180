"""Write and read what each load gave for the trajectories that are never split."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from app.store.bulk import delete_among, in_chunks, insert_rows
from app.store.packing import pack_fixes, unpack_fixes
from app.store.store import Write
from app.store.tables import parts
from model.tracks import records
from model.tracks.fixes import Details, Fixes


class Part(NamedTuple):
    id: str  # of the trajectory
    given_id: str  # what the file called it, which other trajectories may be called too
    loads: str  # every load that gave just this; 0 stands for what was stored before any did
    as_is: bool  # it replaces the parts of earlier loads, and is not joined to them
    vessel_id: str | None
    details: Details
    fixes: Fixes


def replace(write: Write, ids: Sequence[str], new: Sequence[Part] = ()) -> None:
    """Store the parts in place of all that these trajectories had."""
    delete_among(write.connection, parts.c.id, ids)
    if new:
        bounds, seen, rows = np.cumsum([0, *(len(part.fixes) for part in new)]), Counter[str](), []
        for part, packed in zip(
            new, pack_fixes(records.concatenate([p.fixes for p in new]), bounds), strict=True
        ):
            seen[part.id] += 1
            rows.append((part.id, seen[part.id], *part[1:5], len(part.fixes), *part.details, packed))
        insert_rows(write.connection, parts, rows)


def of(connection: Connection, ids: Sequence[str]) -> dict[str, list[Part]]:
    found: dict[str, list[Part]] = {}
    for chunk in in_chunks(ids):
        rows = connection.execute(select(parts).where(parts.c.id.in_(chunk)).order_by(parts.c.number)).all()
        sizes = [row.fix_count for row in rows]
        pieces = np.split(unpack_fixes([row.packed for row in rows], sizes), np.cumsum(sizes, dtype=np.int64))
        for row, fixes in zip(rows, pieces, strict=False):
            part = Part(
                row.id, row.given_id, row.loads, row.as_is, row.vessel_id, Details._make(row[7:-1]), fixes
            )
            found.setdefault(row.id, []).append(part)
    return found

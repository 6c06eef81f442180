"""Read a file as far as its batches, and no further."""

from typing import NamedTuple

import numpy as np

from app.ingest import sources
from app.ingest.options import ReadOptions
from app.ingest.reading import FileReport, Reading


class Rows(NamedTuple):
    """Every row of a file, in its order."""

    fixes: np.ndarray
    outcomes: np.ndarray
    identities: list
    report: FileReport


def rows_of(content, name="day.txt", *, as_is=False, **options):
    """`content` is text, bytes or a source."""
    data = content.encode() if isinstance(content, str) else content
    source = sources.in_memory(name, data) if isinstance(data, bytes) else data
    reading = Reading(source, ReadOptions(**options), as_is=as_is)
    if not (batches := list(reading)):
        return Rows(np.empty(0), np.empty(0), [], reading.report)
    fixes, outcomes, rows = (np.concatenate([batch[at] for batch in batches]) for at in range(3))
    identities = [batch.identities[at] for batch in batches for at in batch.identity]
    order = np.argsort(rows, kind="stable")
    return Rows(fixes[order], outcomes[order], [identities[at] for at in order], reading.report)

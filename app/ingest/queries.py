"""Read the trajectories that a command or a request is asked about."""

import logging
import sys
from pathlib import Path

import numpy as np

from app.ingest import named, sources
from app.ingest.identities import Identity
from app.ingest.options import NO_OPTIONS, ReadOptions
from app.ingest.reading import Reading
from app.ingest.sources import Source
from app.ingest.spool import Rows, usable
from app.ingest.summary import Summary
from model import deadline
from model.errors import UserError
from model.tracks import records
from model.tracks.rules import Rules
from model.tracks.trajectory import Trajectory


def read_as_is(
    file: Path | Source, options: ReadOptions = NO_OPTIONS
) -> tuple[list[Trajectory], dict[str, int]]:
    """As `--as-is` reads them, in the order of their ids; and the number of rows left out for each reason."""
    summary, pieces, identities = Summary(), list[Rows](), list[Identity]()
    for number, source in enumerate(sources.find([file])[0]):
        reading = Reading(source, options, as_is=True)
        for batch in reading:
            deadline.current.get().check()
            summary.count(batch.outcomes)
            rows = Rows(batch.fixes, np.full(len(batch.rows), number), *batch[2:])
            rows = usable(rows, batch.outcomes)
            pieces.append(rows._replace(identity=rows.identity + len(identities)))
            identities += batch.identities
        summary.files.append(reading.report)
    if not summary.rows_kept:
        raise UserError(
            summary.refusal() or f"{file} holds no position that can be used ({_listed(summary.dropped)})."
        )
    files, numbers, identity = (np.concatenate([piece[at] for piece in pieces]) for at in (1, 2, 3))
    rows = Rows(records.concatenate([piece.fixes for piece in pieces]), files, numbers, identity, identities)
    found = named.changes_of(rows, {}, 1, Rules(max_points=sys.maxsize), as_is=True).written
    return sorted(found, key=lambda trajectory: trajectory.id), summary.dropped


def read_trajectories(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Trajectory]:
    """For a command, which warns of the rows left out."""
    found, dropped = read_as_is(path, options)
    if dropped:
        logging.getLogger(__name__).warning("Rows of %s were left out: %s.", path, _listed(dropped))
    return found


def _listed(dropped: dict[str, int]) -> str:
    return ", ".join(f"{rows:,} {reason}" for reason, rows in dropped.items()) or "no rows"

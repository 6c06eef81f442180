"""Read the trajectories that a command or a request is asked about."""

import csv
import logging
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.ingest import named, sources
from app.ingest.identities import Identity
from app.ingest.layout import HEADER_WITHIN_LINES
from app.ingest.options import NO_OPTIONS, ReadOptions
from app.ingest.readers.delimited import SEPARATORS
from app.ingest.readers.formats import reader_for
from app.ingest.reading import Reading
from app.ingest.sources import Source
from app.ingest.spool import Rows, usable
from app.ingest.summary import IngestSummary
from model import deadline
from model.errors import UserError
from model.tracks import records
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import Trajectory

NEAR_ZERO_DEG = 3  # a track that comes this near to (0, 0) may really pass through it


def read_as_is(
    file: Path | Source, options: ReadOptions = NO_OPTIONS
) -> tuple[list[Trajectory], dict[str, int]]:
    """As `--as-is` reads them, less stray rows, in the order of their ids; and those left out by reason."""
    summary, pieces, identities = IngestSummary(), list[Rows](), list[Identity]()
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
        cause = next((own.likeliest_cause for own in summary.files if own.likeliest_cause), "")
        dropped_rows = _listed(summary.dropped)
        raise UserError(f"{file} holds no position that can be used ({dropped_rows}). {cause}".strip())
    files, numbers, identity = (np.concatenate([piece[at] for piece in pieces]) for at in (1, 2, 3))
    rows = Rows(records.concatenate([piece.fixes for piece in pieces]), files, numbers, identity, identities)
    found = named.changes_of(rows, {}, 1, Rules(max_points=sys.maxsize), as_is=True).written
    dropped = Counter(summary.dropped)
    found = [_without_strays(trajectory, dropped) for trajectory in found]
    return sorted(found, key=lambda trajectory: trajectory.id), dict(+dropped)


def read_trajectories(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Trajectory]:
    """For a command, which warns of the rows left out."""
    found, dropped = read_as_is(path, options)
    if dropped:
        logging.getLogger(__name__).warning("Rows of %s were left out: %s.", path, _listed(dropped))
    return found


def column_names(text: str) -> list[str]:
    """Those of a table whose header was not understood: the cells of the first of its widest lines."""
    if reader_for(sources.in_memory("", text.encode()), NO_OPTIONS)[0] != "CSV":
        return []
    lines = [line[: csv.field_size_limit()] for line in text.splitlines()[:HEADER_WITHIN_LINES]]
    mark = max(SEPARATORS, key=lambda mark: sum(mark in line for line in lines) + (mark != ",") / 2)
    rows = (next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines)
    return [name.strip() for name in max(rows, key=len, default=[]) if name.strip()]


def _without_strays(trajectory: Trajectory, dropped: Counter[str]) -> Trajectory:
    """One row at (0, 0) would stretch a track to Africa, and one with no time would leave it unsorted."""
    points = trajectory.points
    from_zero_deg = np.maximum(abs(points["lon"]), abs(points["lat"]))
    if from_zero_deg.any() and from_zero_deg[from_zero_deg > 0].min() > NEAR_ZERO_DEG:
        dropped[RowOutcome.bad_position.name] += int((from_zero_deg == 0).sum())
        points = points[from_zero_deg > 0]
    timed = points[~np.isnan(points["time_s"])]
    if len(timed) > len(points) / 2:
        dropped[RowOutcome.no_time.name] += len(points) - len(timed)
        points = timed[np.argsort(timed["time_s"], kind="stable")]
    return replace(trajectory, points=points)


def _listed(dropped: dict[str, int]) -> str:
    return ", ".join(f"{rows:,} {reason}" for reason, rows in dropped.items()) or "no rows"

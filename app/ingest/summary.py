"""The account of a run: every row is kept, or dropped for a reason."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from app.ingest.reading import FileReport
from model.tracks.rules import RowOutcome

REASONS = {
    RowOutcome.malformed: "could not be read as a row",
    RowOutcome.bad_checksum: "NMEA sentence or tag block with a wrong checksum",
    RowOutcome.lost_fragment: "part of an NMEA message whose other part is missing",
    RowOutcome.not_a_position: "another kind of message; names and types in it are used",
    RowOutcome.not_a_vessel: "base station, aid to navigation, aircraft or beacon",
    RowOutcome.no_vessel_id: "the vessel's id is empty",
    RowOutcome.bad_position: "missing, out of range, or (0, 0)",
    RowOutcome.no_time: "no time was logged with it",
    RowOutcome.bad_time: "unreadable, or in the hour in which clocks change",
    RowOutcome.duplicate: "the vessel has another fix at that time",
    RowOutcome.jump: "off the vessel's track: wild, spoofed, late or coarse",
    RowOutcome.at_rest: "moored or at anchor",
    RowOutcome.too_short: "part of a movement too small to be a voyage",
    RowOutcome.thinned: "left out of a voyage that has more points than the limit",
    RowOutcome.deleted: "lies on a voyage that was deleted",
}


@dataclass
class IngestSummary:
    load: int | None = None  # its number in the store
    rows_read: int = 0
    rows_kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    trajectories: int = 0  # that hold the kept rows
    written: int = 0  # trajectories that are new or changed
    files: list[FileReport] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files in folders and archives, not named like data

    def count(self, outcomes: NDArray[np.int8]) -> None:
        counts = np.bincount(outcomes, minlength=len(RowOutcome)).tolist()
        self.rows_read += len(outcomes)
        self.rows_kept += counts[RowOutcome.kept]
        totals = {outcome.name: self.dropped.get(outcome.name, 0) + counts[outcome] for outcome in REASONS}
        self.dropped = {reason: total for reason, total in totals.items() if total}

    def add(self, other: "IngestSummary") -> None:
        """Count its rows too."""
        self.rows_read += other.rows_read
        self.rows_kept += other.rows_kept
        self.dropped = dict(Counter(self.dropped) + Counter(other.dropped))

    def refusal(self) -> str | None:
        """For a run that found no fix: why, unless its rows were meant to hold none."""
        causes = [f"{file.file}: {file.likeliest_cause}" for file in self.files if file.likeliest_cause]
        return (
            f"No row has a usable position and time, so nothing was stored. {causes[0]}" if causes else None
        )

    def lines(self, *, dry_run: bool) -> list[str]:
        lines = []
        for file in self.files:
            if dry_run:
                lines.append(f"{file.file}: {file.format}, {file.provider or 'no rows'}")
                lines += [f"  {role:<14}from {name!r}" for role, name in file.columns.items()]
                lines += [f"  first fix     {file.first_fix}"] if file.first_fix else []
            lines += [f"{file.file}: {note}" for note in file.notes]
            if file.one_vessel:
                lines.append(
                    f"{file.file} has no vessel column, so it is the one vessel {file.one_vessel!r}. "
                    "If it has one, name it with --column vessel_id=NAME."
                )
        lines += [f"Skipped {name}: not named like a data file." for name in self.skipped]
        outcome = (
            "nothing stored, as this is a dry run"
            if dry_run
            else f"{self.written:,} written, as load {self.load}"
        )
        lines.append(f"{self.rows_read:>12,} rows read")
        lines.append(f"{self.rows_kept:>12,} kept, in {self.trajectories:,} trajectories ({outcome})")
        return lines + [
            f"{rows:>12,} {reason}: {REASONS[RowOutcome[reason]]}" for reason, rows in self.dropped.items()
        ]

"""The account of a run: every row is kept, or dropped for a reason."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from app.ingest.reading import Understanding
from model.tracks.rules import Fate

REASONS = {
    Fate.malformed: "could not be read as a row",
    Fate.bad_checksum: "NMEA sentence or tag block with a wrong checksum",
    Fate.lost_fragment: "part of an NMEA message whose other part is missing",
    Fate.not_a_position: "another kind of message; names and types in it are used",
    Fate.not_a_vessel: "base station, aid to navigation, aircraft or beacon",
    Fate.no_vessel_id: "the vessel's id is empty",
    Fate.bad_position: "missing, out of range, or (0, 0)",
    Fate.no_time: "no time was logged with it",
    Fate.bad_time: "unreadable, or in the hour in which clocks change",
    Fate.duplicate: "the vessel has another fix at that time",
    Fate.jump: "too far from the vessel's other fixes",
    Fate.at_rest: "moored or at anchor",
    Fate.too_short: "part of a movement too small to be a voyage",
    Fate.thinned: "left out of a voyage that has more points than the limit",
}


@dataclass
class Summary:
    rows_read: int = 0
    rows_kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    trajectories: int = 0  # that hold the kept rows
    written: int = 0  # trajectories that are new or changed
    files: list[Understanding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files in folders and archives, not named like data

    def count(self, fates: NDArray[np.int8]) -> None:
        counts = np.bincount(fates, minlength=len(Fate)).tolist()
        self.rows_read += len(fates)
        self.rows_kept += counts[Fate.kept]
        totals = {fate.name: self.dropped.get(fate.name, 0) + counts[fate] for fate in REASONS}
        self.dropped = {reason: total for reason, total in totals.items() if total}

    def lines(self, *, dry_run: bool) -> list[str]:
        lines = []
        for file in self.files:
            if dry_run:
                lines.append(f"{file.file}: {file.format}, {file.provider or 'no rows'}")
                lines += [f"  {role:<14}from {name!r}" for role, name in file.columns.items()]
                lines += [f"  first fix     {file.first_fix}"] if file.first_fix else []
            if file.one_vessel:
                lines.append(
                    f"{file.file} has no vessel column, so it is the one vessel {file.one_vessel!r}. "
                    "If it has one, name it with --column vessel_id=NAME."
                )
        lines += [f"Skipped {name}: not named like a data file." for name in self.skipped]
        outcome = "nothing stored, as this is a dry run" if dry_run else f"{self.written:,} written"
        lines.append(f"{self.rows_read:>12,} rows read")
        lines.append(f"{self.rows_kept:>12,} kept, in {self.trajectories:,} trajectories ({outcome})")
        return lines + [
            f"{rows:>12,} {reason}: {REASONS[Fate[reason]]}" for reason, rows in self.dropped.items()
        ]

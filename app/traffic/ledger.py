"""A value for each stored voyage, worked out once and in the order that the voyages were stored."""

import threading
import time
from collections.abc import Callable

import numpy as np

from app.search.snapshot import Snapshot
from model.arrays import Floats, Ints
from model.progress import Progress, quiet


class Ledger:
    """It goes by key. A key always means the same points, whatever is stored or deleted later."""

    def __init__(
        self, work_out: Callable[[Snapshot, Ints], Floats], rows_a_turn: int, keys: Ints, values: Floats
    ) -> None:
        """`work_out` gives the values of some of a snapshot's rows."""
        self._work_out, self._rows_a_turn = work_out, rows_a_turn
        self.entries = keys, values
        self._working = threading.Lock()

    def by_row(
        self, snapshot: Snapshot, most_s: float, progress: Progress = quiet, stage: str = ""
    ) -> Floats:
        """NaN for the rows of deleted voyages, and for those that `most_s` seconds of work did not reach."""
        end_s, stored = time.monotonic() + most_s, snapshot.keys[snapshot.rows]
        if self._reached(stored) < len(stored) and self._working.acquire(
            timeout=min(most_s, threading.TIMEOUT_MAX)
        ):
            try:
                while (done := self._reached(stored)) < len(stored) and time.monotonic() < end_s:
                    rows = snapshot.rows[done : done + self._rows_a_turn]
                    keys, values = self.entries
                    new = self._work_out(snapshot, rows)
                    self.entries = np.append(keys, snapshot.keys[rows]), np.append(values, new)
                    progress(stage, done + len(rows), len(stored))
            finally:
                self._working.release()
        keys, values = self.entries
        found = np.full(len(snapshot.keys), np.nan)
        found[np.isin(snapshot.keys, keys)] = values[np.isin(keys, snapshot.keys)]
        return np.where(snapshot.alive, found, np.nan)

    def _reached(self, stored: Ints) -> int:
        keys = self.entries[0]
        return int(np.searchsorted(stored, keys[-1], "right")) if len(keys) else 0

"""What a partition's fixes do to the store."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from app.store import histories, trajectories
from app.store.histories import VesselDay
from app.store.store import Write
from model.tracks.trajectory import Trajectory


@dataclass
class Changes:
    outcomes: NDArray[np.int8]  # of the partition's fixes
    trajectory_count: int = 0  # that hold any of them, changed or not
    written: list[Trajectory] = field(default_factory=list)
    removed: dict[str, str | None] = field(default_factory=dict)  # each id, and the one that takes over
    days: list[VesselDay] = field(default_factory=list)
    replaced_days: list[VesselDay] = field(default_factory=list)

    def apply(self, write: Write) -> None:
        # A user may have stored a trajectory of their own under a voyage's id. It keeps the id.
        voyage_ids = [new.id for new in self.written if new.end_reason]
        renamed = {
            taken: f"{taken}-ingested" for taken in trajectories.given_among(write.connection, voyage_ids)
        }
        trajectories.remove(write, list(self.removed))
        trajectories.redirect(write, {old: renamed.get(new, new) for old, new in self.removed.items() if new})
        trajectories.put(
            write, [replace(t, id=renamed[t.id]) if t.id in renamed else t for t in self.written]
        )
        histories.put_days(write, self.days, self.replaced_days)


def is_same(a: Trajectory, b: Trajectory) -> bool:
    """Whether they have the same vessel and points."""
    same_vessel = (a.vessel_id, a.vessel_name, a.ship_type) == (b.vessel_id, b.vessel_name, b.ship_type)
    return same_vessel and a.points.tobytes() == b.points.tobytes()


def either(a: str | None, b: str | None) -> str | None:
    """One of two names for the same thing: the same one in either order."""
    return max(a, b) if a and b else a or b

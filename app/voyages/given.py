"""Trajectories that files name themselves. They are never split, and each is made from its parts."""

import re
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.store import loads, parts, tables, trajectories
from app.store.bulk import in_chunks
from app.store.parts import Part
from app.store.store import Write
from app.store.tracks import Span
from model.errors import UserError
from model.tracks import records
from model.tracks.deletions import on_track
from model.tracks.fixes import Details, Fixes, make_fixes, most_said, points_of
from model.tracks.geodesy import KNOT_M_S, great_circle_m, to_xyz
from model.tracks.rules import HORIZON_S, RowOutcome, Rules
from model.tracks.thresholds import CLOCK_ERROR_M, SILENCE_S
from model.tracks.trajectory import Points, Trajectory
from model.tracks.voyages import clean

COUNTER = re.compile(r"(?i)(t|id|trip|track|traj|trajectory|voyage|seg|segment)?[ _#-]?\d{1,6}")
"""An id that numbers the trips of one file, and so says nothing of those in another."""
USUAL_STEPS = 3  # between two files, a trip may miss this many of its longest steps


class Stored(NamedTuple):
    trajectory: Trajectory
    parts: list[Part]  # none if it was posted, or is a voyage


@dataclass
class GivenChanges:
    outcomes: NDArray[np.int8]  # of the new fixes
    trajectory_count: int = 0  # that hold any of them, changed or not
    written: list[Trajectory] = field(default_factory=list)
    removed: dict[str, str | None] = field(default_factory=dict)  # each id, and the one that takes over
    parts: dict[str, list[Part]] = field(default_factory=dict)

    def apply(self, write: Write) -> None:
        trajectories.redirect(write, {old: new for old, new in self.removed.items() if new})
        trajectories.remove(write, list(self.removed))
        trajectories.put(write, self.written)
        parts.replace(
            write, [*self.removed, *self.parts], [part for own in self.parts.values() for part in own]
        )

    def remake(self, name: str, own: list[Part], old: Trajectory | None, rules: Rules) -> NDArray[np.int8]:
        """Note the trajectory that the parts make. Returns the outcomes of the latest part's fixes."""
        new, outcomes = made_from(name, own, rules) if own else (None, np.empty(0, np.int8))
        if new is None:
            self.removed |= {name: None} if old else {}
            return outcomes
        self.trajectory_count += 1
        if old is None or not is_same(new, old):
            self.written.append(new)
        elif old.end_reason:  # an export that is read back: the voyage stays a voyage
            return outcomes
        self.parts[name] = [part._replace(id=name) for part in own]
        return outcomes


def read(connection: Connection, given_ids: Sequence[str], span: Span) -> dict[str, list[Stored]]:
    """For each id in a file whose times lie in the span, the stored trajectories that it may mean."""
    part, stored = tables.parts.c, tables.trajectories.c
    is_near = stored.start_s.is_(None) | (stored.end_s >= span[0] - HORIZON_S) & (
        stored.start_s <= span[1] + HORIZON_S
    )
    given_as = {name: name for name in given_ids}
    for chunk in in_chunks(given_ids):
        is_named = part.given_id.in_([name for name in chunk if not COUNTER.fullmatch(name)])
        family = select(part.id, part.given_id).where(part.given_id.in_(chunk), part.id == stored.id)
        given_as = dict(connection.execute(family.where(is_named | is_near)).all()) | given_as
    found = trajectories.existing(connection, list(given_as))
    own_parts, families = parts.of(connection, list(found)), dict[str, list[Stored]]()
    for name in sorted(found):
        families.setdefault(given_as[name], []).append(Stored(found[name], own_parts.get(name, [])))
    return families


def made_from(name: str, own: Sequence[Part], rules: Rules) -> tuple[Trajectory | None, NDArray[np.int8]]:
    """The latest part that was given as it is, joined by those since; and the outcomes of the very latest."""
    newest_first = sorted(own, key=lambda part: loads.numbers_in(part.loads)[-1])[::-1]
    used = newest_first[: next((at + 1 for at, part in enumerate(newest_first) if part.as_is), None)]
    points = points_of(records.concatenate([part.fixes for part in used]))
    outcomes = np.full(len(points), RowOutcome.kept, np.int8)
    if not used[0].as_is:
        if np.isnan(points["time_s"]).any():
            raise UserError(f"The stored {name!r} has no times to join by. Use --as-is to replace it.")
        kept, outcomes = clean(points, rules)
        points = records.take(points, kept)
    details = details_of([(part.details, len(part.fixes)) for part in used])
    vessel_id = next((part.vessel_id for part in used if part.vessel_id), None)
    trajectory = Trajectory(points, name, vessel_id, details.vessel_name, details.ship_type)
    return trajectory if len(points) else None, outcomes[: len(used[0].fixes)]


def with_part(own: Sequence[Part], new: Part) -> list[Part]:
    """A part that comes again is stored once, with both loads."""
    same = [part for part in own if part[3:6] == new[3:6] and part.fixes.tobytes() == new.fixes.tobytes()]
    numbers = [number for part in (*same, new) for number in loads.numbers_in(part.loads)]
    others = [part for part in own if not any(part is repeated for repeated in same)]
    return [*others, new._replace(loads=loads.written(*numbers))]


def as_part(trajectory: Trajectory, load: int) -> Part:
    details, name = Details(trajectory.vessel_name, trajectory.ship_type), trajectory.id
    return Part(
        name, name, loads.written(load), True, trajectory.vessel_id, details, make_fixes(trajectory.points)
    )


def details_of(sayings: Sequence[tuple[Details, int]]) -> Details:
    """What most of the reports said, field by field."""
    if len(sayings) == 1:
        return sayings[0][0]
    return Details._make(
        most_said((details[at], count, 0) for details, count in sayings) for at in range(len(Details._fields))
    )


def is_same(a: Trajectory, b: Trajectory) -> bool:
    same_vessel = (a.vessel_id, a.vessel_name, a.ship_type) == (b.vessel_id, b.vessel_name, b.ship_type)
    return same_vessel and a.points.tobytes() == b.points.tobytes()


def is_one_trip(a: Points | Fixes, b: Points | Fixes, rules: Rules, *, may_follow: bool) -> bool:
    """Whether two tracks are one trip twice or, if they `may_follow`, one runs on where the other ends."""
    if np.isnan(a["time_s"]).any() or np.isnan(b["time_s"]).any():
        return bool((great_circle_m(to_xyz(a[[0, -1]]), to_xyz(b[[0, -1]])) == 0).all())
    a, b = sorted((own[np.argsort(own["time_s"])] for own in (a, b)), key=lambda own: own["time_s"][0])
    silence_s = b["time_s"][0] - a["time_s"][-1]
    if silence_s < 0:
        return bool(on_track(a, b[b["time_s"] <= a["time_s"][-1]]).mean() > 0.5)
    longest_s = max(np.diff(own["time_s"]).max(initial=0) for own in (a, b))
    reach_m = rules.max_speed_kn * KNOT_M_S * silence_s + CLOCK_ERROR_M
    in_reach = great_circle_m(to_xyz(a[-1:]), to_xyz(b[:1]))[0] <= reach_m
    return bool(may_follow and in_reach and silence_s <= max(SILENCE_S, USUAL_STEPS * longest_s))


def other_id(given_id: str, vessel_id: str | None, fixes: Fixes, taken: Mapping[str, object]) -> str:
    """For a trajectory whose own id belongs to another."""
    start_s = np.fmin.reduce(fixes["time_s"])
    content = f"{zlib.crc32(points_of(fixes).tobytes()):08x}"
    start = content if np.isnan(start_s) else time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(start_s))
    name = "-".join(filter(None, (given_id, vessel_id, start)))
    return f"{name}-{content}" if name in taken else name

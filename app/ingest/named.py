"""Sort the rows of files that name their trajectories into those trajectories.

An id means one trajectory in every file, but for two cases: other vessels' rows, and an id that only numbers
the trips of its file. There the rows join a trajectory only if they are the same trip.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.ingest.spool import Rows
from app.store import loads
from app.store.parts import Part
from app.voyages import given
from app.voyages.given import GivenChanges, Stored
from model.arrays import Ints
from model.errors import UserError
from model.tracks import records
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import Trajectory


@dataclass
class Target:
    """A trajectory, stored or new, and the new rows that are its."""

    vessel_id: str | None
    stored: Trajectory | None = None
    parts: list[Part] = field(default_factory=list)
    pieces: list[Ints] = field(default_factory=list)

    def allows(self, vessel_id: str | None) -> bool:
        return None in (self.vessel_id, vessel_id) or self.vessel_id == vessel_id


def changes_of(
    rows: Rows, stored: Mapping[str, Sequence[Stored]], load: int, rules: Rules, *, as_is: bool
) -> GivenChanges:
    """As they are, each in place of what is stored; or else cleaned, and joined to it."""
    changes = GivenChanges(np.full(len(rows.fixes), RowOutcome.not_a_position, np.int8))
    for given_id, pieces in _pieces(rows):
        targets = {old.id: _target(old, own, load) for old, own in stored.get(given_id, ())}
        for piece in pieces:
            _assign(given_id, rows, piece, targets, changes, rules, as_is=as_is)
        for name, target in targets.items():
            if target.pieces:
                at = np.sort(np.concatenate(target.pieces))
                said, counts = np.unique(rows.identity[at], return_counts=True)
                details = given.details_of(
                    [(rows.identities[n].details, c) for n, c in zip(said, counts, strict=True)]
                )
                at = _in_order(rows, at)
                if as_is and len(at) > rules.max_points:
                    raise UserError(
                        f"{name!r} has {len(at):,} points, and a trajectory may have {rules.max_points:,}. "
                        "Leave out --as-is to have it split into voyages, or raise CLAIS_MAX_POINTS."
                    )
                fixes = records.take(rows.fixes, at)
                new = Part(name, given_id, loads.written(load), as_is, target.vessel_id, details, fixes)
                if len(at):
                    changes.outcomes[at] = changes.remake(
                        name, given.with_part(target.parts, new), target.stored, rules
                    )
    return changes


def _pieces(rows: Rows) -> Iterator[tuple[str, list[Ints]]]:
    """Each id in the files, and the indices of its rows for each vessel and file, the earliest first."""
    numbers: dict[tuple[str, str | None], int] = {}
    number = np.array([numbers.setdefault((own.key, own.vessel_id), len(numbers)) for own in rows.identities])
    group = number[rows.identity] * (rows.files.max() + 1) + rows.files
    order = np.argsort(group, kind="stable")
    found: dict[str, list[Ints]] = {}
    for piece in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        found.setdefault(rows.identities[rows.identity[piece[0]]].key, []).append(piece)
    for given_id, pieces in found.items():
        if len(pieces) > 1:
            pieces.sort(key=lambda piece: np.fmin.reduce(rows.fixes["time_s"][piece], initial=np.inf))
        yield given_id, pieces


def _target(old: Trajectory, own: list[Part], load: int) -> Target:
    """A voyage comes back from its fixes if the load is undone. What was posted has to be kept as a part."""
    return Target(old.vessel_id, old, own or [given.as_part(old, load if old.end_reason else 0)])


def _assign(
    given_id: str,
    rows: Rows,
    piece: Ints,
    targets: dict[str, Target],
    changes: GivenChanges,
    rules: Rules,
    *,
    as_is: bool,
) -> None:
    identity, fixes = rows.identities[rows.identity[piece[0]]], rows.fixes[_in_order(rows, piece)]

    def is_its(target: Target) -> bool:
        if not (len(fixes) and identity.trajectory_id and given.COUNTER.fullmatch(given_id)):
            return True
        if target.stored and given.is_one_trip(target.stored.points, fixes, rules, may_follow=not as_is):
            return True
        return any(
            rows.files[other[0]] == rows.files[piece[0]]
            or not len(own := rows.fixes[_in_order(rows, other)])
            or given.is_one_trip(own, fixes, rules, may_follow=True)
            for other in target.pieces
        )

    found = [name for name, target in targets.items() if target.allows(identity.vessel_id) and is_its(target)]
    if not found:
        found = [
            given.other_id(given_id, identity.vessel_id, fixes, targets) if given_id in targets else given_id
        ]
    target = targets.setdefault(found[0], Target(None))
    target.vessel_id = target.vessel_id or identity.vessel_id
    target.pieces.append(piece)
    for name in found[1:]:  # the piece lies between two, and joins them
        if len(fixes) and not as_is and targets[name].vessel_id == target.vessel_id:
            joined = targets.pop(name)
            target.parts += joined.parts
            target.pieces += joined.pieces
            changes.removed |= {name: found[0]} if joined.stored else {}


def _in_order(rows: Rows, at: Ints) -> Ints:
    """Those of the rows that have a position: in time order, or in the files' if a time is missing."""
    at = at[~np.isnan(rows.fixes["lon"][at])]
    time_s = rows.fixes["time_s"][at]
    return at if np.isnan(time_s).any() else np.asarray(at[np.argsort(time_s, kind="stable")])

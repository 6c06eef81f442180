"""Trajectories that the file itself names. They are never split."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from app.ingest.changes import Changes, either, is_same
from app.ingest.identities import Identity
from app.ingest.spool import Partition
from model.arrays import Ints
from model.errors import UserError
from model.tracks import records
from model.tracks.fixes import Details
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import Points, Trajectory
from model.tracks.voyages import clean


def as_they_are(partition: Partition, stored: Mapping[str, Trajectory], max_points: int) -> Changes:
    """Each in place of any stored one with its id: in time order, or in the file's if a time is missing."""
    found = []
    for name, at, identities in _groups(partition):
        if len(at) > max_points:
            raise UserError(
                f"{name!r} has {len(at):,} points, and a trajectory may have {max_points:,}. "
                "Leave out --as-is to have it split into voyages, or raise CLAIS_MAX_POINTS."
            )
        time_s = partition.points["time_s"][at]
        at = at if np.isnan(time_s).any() else at[np.argsort(time_s, kind="stable")]
        found.append(_trajectory(name, records.take(partition.points, at), identities))
    return _changes(Changes(np.full(len(partition.points), RowOutcome.kept, np.int8)), found, stored)


def cleaned(partition: Partition, stored: Mapping[str, Trajectory], rules: Rules) -> Changes:
    """Each joined to any stored one with its id, as when it runs on from one day's file into the next."""
    changes, found = Changes(np.empty(len(partition.points), np.int8)), []
    for name, at, identities in _groups(partition):
        points = records.take(partition.points, at)
        if old := stored.get(name):
            if np.isnan(old.points["time_s"]).any():
                raise UserError(f"The stored {name!r} has no times to join by. Use --as-is to replace it.")
            points = records.concatenate([points, old.points])
            identities.append(Identity(name, old.vessel_id, Details(old.vessel_name, old.ship_type)))
        kept, outcomes = clean(points, rules)
        changes.outcomes[at] = outcomes[: len(at)]
        if len(kept):
            found.append(_trajectory(name, records.take(points, kept), identities))
    return _changes(changes, found, stored)


def _groups(partition: Partition) -> list[tuple[str, Ints, list[Identity]]]:
    """Each trajectory's id, the indices of its fixes, and what its rows said of its vessel."""
    identities: dict[str, list[Identity]] = {}
    for identity in partition.identities:
        identities.setdefault(identity.key, []).append(identity)
    number = {name: at for at, name in enumerate(identities)}
    group = np.array([number[identity.key] for identity in partition.identities])[partition.identity]
    at = np.flatnonzero(~np.isnan(partition.points["lon"]))
    at = at[np.argsort(group[at], kind="stable")]
    pieces = np.split(at, np.searchsorted(group[at], range(1, len(number))))
    return [(name, piece, identities[name]) for name, piece in zip(number, pieces, strict=True) if len(piece)]


def _trajectory(name: str, points: Points, identities: list[Identity]) -> Trajectory:
    _, vessel_ids, vessel_names, ship_types = zip(
        *((*own[:2], *own.details[:2]) for own in identities), strict=True
    )
    if len(vessels := sorted(set(vessel_ids) - {None})) > 1:
        raise UserError(
            f"The trajectory id {name!r} is used for the vessels {vessels[0]!r} and {vessels[1]!r}. "
            "Give each trajectory an id of its own, or ignore that column with --column trajectory_id="
        )
    return Trajectory(
        points, name, *(reduce(either, said) for said in (vessel_ids, vessel_names, ship_types))
    )


def _changes(changes: Changes, found: list[Trajectory], stored: Mapping[str, Trajectory]) -> Changes:
    changes.trajectory_count = len(found)
    changes.written = [new for new in found if new.id not in stored or not is_same(new, stored[new.id])]
    return changes

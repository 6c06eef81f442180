"""Merge new fixes with the stored history around them, and split it into voyages again.

Every distinct fix is in the store exactly once: in a voyage, or loose in its vessel's day. Voyages are a
function of the fixes alone, so neither the order of the files nor a second load can change them.
"""

import time
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.ingest.changes import Changes, either, is_same
from app.ingest.identities import Identity
from app.ingest.spool import Partition
from app.store.histories import DAY_S, History, VesselDay, Windows
from app.store.packing import pack_small, unpack
from model.arrays import Ints, Mask
from model.tracks import records
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import Points, Trajectory
from model.tracks.voyages import Voyage, derive, merged

Labels = dict[tuple[str, int], tuple[str | None, str | None]]  # a name and a type, by vessel and day


class Fixes(NamedTuple):
    """New and stored fixes together, each once, in canonical order."""

    points: Points
    vessel: Ints  # an index into `vessel_ids`
    vessel_ids: list[str]
    of_new: Ints  # where each new fix is, or -1 if it repeats another new one
    of_voyages: list[Ints]  # where each stored voyage's fixes are


def windows(partition: Partition) -> Windows:
    """The first and the last day of each vessel's new fixes."""
    found: Windows = {}
    for identity, day in _identity_days(partition):
        first, last = found.get(identity.key, (day, day))
        found[identity.key] = (min(first, day), max(last, day))
    return found


def resplit(partition: Partition, history: History, rules: Rules) -> Changes:
    is_fix = ~np.isnan(partition.points["lon"])
    fixes = _together(partition, is_fix, history)
    labels = _labels(partition, history)
    found, outcomes = derive(fixes.points, fixes.vessel, rules)
    derived = _as_trajectories(found, fixes, labels)

    # Out in the margin, voyages were derived from part of their history. The stored ones stand there.
    def in_reach(voyage: Trajectory) -> bool:
        first, last = history.reach.get(voyage.vessel_id or "", (-np.inf, np.inf))
        time_s = voyage.points["time_s"]
        return bool(time_s[-1] // DAY_S >= first and time_s[0] // DAY_S <= last)

    released = np.zeros(len(outcomes), bool)
    for stored, at in zip(history.voyages, fixes.of_voyages, strict=True):
        released[at] = in_reach(stored)
    holder = np.full(len(outcomes), -1)
    adopted: dict[str, Trajectory] = {}
    for number, (voyage, trajectory) in enumerate(zip(found, derived, strict=True)):
        if in_reach(trajectory) or released[voyage.fixes].any():
            holder[voyage.fixes], adopted[trajectory.id] = number, trajectory

    changes = Changes(np.full(len(is_fix), RowOutcome.not_a_position, np.int8))
    changes.outcomes[is_fix] = np.where(fixes.of_new >= 0, outcomes[fixes.of_new], RowOutcome.duplicate)
    changes.trajectory_count = int((np.unique(holder[fixes.of_new[fixes.of_new >= 0]]) >= 0).sum())
    is_loose = holder < 0
    for stored, at in zip(history.voyages, fixes.of_voyages, strict=True):
        heirs = holder[at][holder[at] >= 0]
        if not len(heirs) and not released[at[0]]:
            is_loose[at] = False
        elif (new := adopted.get(stored.id)) is None:
            changes.removed[stored.id] = derived[heirs[len(heirs) // 2]].id if len(heirs) else None
        elif is_same(new, stored) and (new.end_reason, new.stop_s) == (stored.end_reason, stored.stop_s):
            del adopted[stored.id]
    changes.written = list(adopted.values())

    stored_days = {day[:2]: day for day in history.days}
    days = _days(fixes, is_loose, labels, stored_days)
    changes.days = [day for day in days if day != stored_days.get(day[:2])]
    changes.replaced_days = [day for day in changes.days if day[:2] in stored_days]
    return changes


def _together(partition: Partition, is_fix: Mask, history: History) -> Fixes:
    vessel_ids = list(dict.fromkeys(identity.key for identity in partition.identities))
    number = {vessel_id: at for at, vessel_id in enumerate(vessel_ids)}
    new, identity = partition.points, partition.identity
    if not is_fix.all():
        new, identity = new[is_fix], identity[is_fix]
    stored = [voyage.points for voyage in history.voyages] + [unpack(day.packed) for day in history.days]
    owners = [number[voyage.vessel_id or ""] for voyage in history.voyages]
    owners += [number[day.vessel_id] for day in history.days]
    sizes = [len(points) for points in stored]
    vessel = np.r_[
        np.array([number[found.key] for found in partition.identities])[identity],
        np.repeat(np.array(owners, np.int64), sizes),
    ]
    points = records.concatenate([new, *stored])
    distinct, place = merged(points, vessel)
    of_new, *of_stored = np.split(place, np.cumsum([len(new), *sizes]))
    of_new = np.where(distinct[of_new] == np.arange(len(new)), of_new, -1)
    return Fixes(
        records.take(points, distinct),
        vessel[distinct],
        vessel_ids,
        of_new,
        of_stored[: len(history.voyages)],
    )


def _labels(partition: Partition, history: History) -> Labels:
    labels: Labels = {(day.vessel_id, day.day): (day.vessel_name, day.ship_type) for day in history.days}
    for identity, day in _identity_days(partition):
        key = (identity.key, day)
        name, kind = labels.get(key, (None, None))
        labels[key] = (either(name, identity.details.vessel_name), either(kind, identity.details.ship_type))
    return labels


def _identity_days(partition: Partition) -> list[tuple[Identity, int]]:
    count = len(partition.identities)
    pairs = np.unique(_day_numbers(partition.points) * count + partition.identity)
    return [(partition.identities[pair % count], pair // count) for pair in pairs.tolist()]


def _as_trajectories(voyages: list[Voyage], fixes: Fixes, labels: Labels) -> list[Trajectory]:
    trajectories, seen = [], Counter[str]()
    for voyage in voyages:
        points, vessel_id = (
            records.take(fixes.points, voyage.fixes),
            fixes.vessel_ids[fixes.vessel[voyage.fixes[0]]],
        )
        start_s, end_s = points["time_s"][[0, -1]].tolist()
        name = f"{vessel_id}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(start_s))}"
        seen[name] += 1  # two ships with one MMSI may set out in the same second
        name += f"-{seen[name]}" if seen[name] > 1 else ""
        first, last = int(start_s // DAY_S), int(end_s // DAY_S)
        vessel_name = ship_type = None
        for day in (*range(first, last + 1), first - 1, last + 1):
            said = labels.get((vessel_id, day), (None, None))
            vessel_name, ship_type = vessel_name or said[0], ship_type or said[1]
        trajectories.append(Trajectory(points, name, vessel_id, vessel_name, ship_type, *voyage[1:]))
    return trajectories


def _days(
    fixes: Fixes, is_loose: Mask, labels: Labels, stored: dict[tuple[str, int], VesselDay]
) -> list[VesselDay]:
    day = _day_numbers(fixes.points)
    starts = np.flatnonzero((np.diff(fixes.vessel, prepend=-1) != 0) | (np.diff(day, prepend=0) != 0))
    keys = zip(
        (fixes.vessel_ids[number] for number in fixes.vessel[starts]), day[starts].tolist(), strict=True
    )
    spans = dict(zip(keys, pairwise([*starts.tolist(), len(day)]), strict=True))
    loose = records.take(fixes.points, np.flatnonzero(is_loose))
    loose_before = np.r_[0, np.cumsum(is_loose)]
    days = []
    for key, label in labels.items():
        start, end = spans.get(key, (0, 0))
        count = max(
            end - start, stored[key].fix_count if key in stored else 0
        )  # an outermost day is loaded in part
        days.append(
            VesselDay(*key, *label, count, pack_small(loose[loose_before[start] : loose_before[end]]))
        )
    return days


def _day_numbers(points: Points) -> Ints:
    return np.asarray(np.floor(points["time_s"] / DAY_S), np.int64)

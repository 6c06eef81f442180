"""From the fixes of many vessels to their voyages, with the outcome of every fix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.arrays import Ints
from model.tracks import cleaning, records, splitting
from model.tracks.geodesy import to_xyz
from model.tracks.rules import RowOutcome, Rules
from model.tracks.trajectory import EndReason, Points

END_REASONS: dict[int, EndReason] = {
    splitting.RESTING: "stop",
    splitting.GAP: "gap",
    splitting.END: "end_of_data",
}


class Voyage(NamedTuple):
    fixes: Ints
    end_reason: EndReason
    stop_s: float | None


def canonical_order(points: Points, vessel: Ints) -> Ints:
    """Indices by vessel and time. Ties go by content, so that the order of the rows never matters."""
    order = np.argsort(vessel, kind="stable")
    time_s, same_vessel = points["time_s"][order], np.diff(vessel[order]) == 0
    if (same_vessel & (np.diff(time_s) < 0)).any():  # most files are in time order already
        order = order[np.argsort(vessel[order] + 1j * time_s, kind="stable")]
        time_s = points["time_s"][order]
    as_before = np.r_[False, same_vessel & (np.diff(time_s) == 0)]
    tied = np.flatnonzero(as_before | np.r_[as_before[1:], False]) if len(order) else order
    content = [points[name][order[tied]] for name in ("cog_deg", "sog_kn", "lat", "lon")]
    order[tied] = order[tied][np.lexsort([*content, np.cumsum(~as_before[tied])])]
    return order


def merged(points: Points, vessel: Ints) -> tuple[Ints, Ints]:
    """The first index of each distinct fix, in canonical order; and each fix's place among those."""
    order = canonical_order(points, vessel)
    tied = np.flatnonzero(np.diff(points["time_s"][order]) == 0) + 1
    pairs = np.stack([order[tied - 1], order[tied]])
    before, after = records.take(points, pairs).view(np.uint8).reshape(2, len(tied), points.itemsize)
    is_first = np.ones(len(order), bool)
    is_first[tied] = (before != after).any(axis=1) | (vessel[pairs[0]] != vessel[pairs[1]])
    place = np.empty(len(order), np.int64)
    place[order] = np.cumsum(is_first) - 1
    return order[is_first], place


def clean(points: Points, rules: Rules) -> tuple[Ints, NDArray[np.int8]]:
    """For one track that is not to be split: its true fixes in time order, and each fix's RowOutcome."""
    vessel = np.zeros(len(points), np.int64)
    order = canonical_order(points, vessel)
    strand = cleaning.strands(to_xyz(points)[order], points["time_s"][order], vessel, rules.max_speed_kn)
    outcomes = np.empty(len(points), np.int8)
    outcomes[order] = np.where(strand < 0, -strand, RowOutcome.kept)
    return _keep(order[strand >= 0], outcomes, rules.max_points), outcomes


def derive(points: Points, vessel: Ints, rules: Rules) -> tuple[list[Voyage], NDArray[np.int8]]:
    """The voyages among fixes that are in canonical order, and each fix's RowOutcome."""
    xyz, time_s = to_xyz(points), np.ascontiguousarray(points["time_s"])
    strand = cleaning.strands(xyz, time_s, vessel, rules.max_speed_kn)
    outcomes = np.where(strand < 0, -strand, RowOutcome.too_short).astype(np.int8)

    true = np.argsort(strand, kind="stable")[np.count_nonzero(strand < 0) :]
    xyz, time_s = xyz.take(true, axis=0), time_s[true]
    bounds = np.flatnonzero(np.diff(strand[true], prepend=-1, append=-1))
    leg = splitting.legs(xyz, time_s, bounds, rules)
    resting = leg == splitting.RESTING
    outcomes[true[resting | np.roll(resting, 1)]] = RowOutcome.at_rest

    first, last = splitting.voyages(xyz, leg, rules)
    found = []
    for start, end, stop_s in zip(first, last, splitting.stops_s(time_s, leg, first, last), strict=True):
        fixes = _keep(true[start : end + 1], outcomes, rules.max_points)
        found.append(Voyage(fixes, END_REASONS[leg[end]], float(stop_s) if resting[end] else None))
    return found, outcomes


def _keep(fixes: Ints, outcomes: NDArray[np.int8], max_points: int) -> Ints:
    """Mark the fixes as kept, but for those that must go, at even steps, to leave `max_points`."""
    if len(fixes) > max_points:
        outcomes[fixes] = RowOutcome.thinned
        fixes = fixes[np.linspace(0, len(fixes) - 1, max_points).round().astype(np.int64)]
    outcomes[fixes] = RowOutcome.kept
    return fixes

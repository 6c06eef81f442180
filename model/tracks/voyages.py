"""From the fixes of many vessels to their voyages, with the outcome of every fix."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model.arrays import Ints, Mask
from model.tracks import cleaning, records, splitting
from model.tracks.rules import MAX_SILENCE_S, RowOutcome, Rules
from model.tracks.tracklets import indices
from model.tracks.trajectory import EndReason, Points

Outcomes = NDArray[np.int8]
BATCH_FIXES = 32_768  # whole vessels are derived about this many fixes at a time, which fit in the cache


class Voyage(NamedTuple):
    fixes: Ints
    end_reason: EndReason
    stop_s: float | None
    from_rest: bool


class Derived(NamedTuple):
    voyages: list[Voyage]
    outcomes: Outcomes  # of every fix
    true: Ints  # the true fixes, tracklet after tracklet
    leg: splitting.Legs  # what the ship did after each of those


def canonical_order(points: Points, vessel: Ints) -> Ints:
    """Indices by vessel and time. Ties go by content, so that the order of the rows never matters."""
    order = np.argsort(vessel, kind="stable")
    time_s, same_vessel = points["time_s"][order], np.diff(vessel[order]) == 0
    if (same_vessel & (np.diff(time_s) < 0)).any():  # most files are in time order already
        order = order[np.argsort(vessel[order] + 1j * time_s, kind="stable")]
        time_s = points["time_s"][order]
    as_before = np.r_[False, same_vessel & (np.diff(time_s) == 0)]
    tied = np.flatnonzero(as_before | np.r_[as_before[1:], False]) if len(order) else order
    content = [points[name][order[tied]] for name in reversed(points.dtype.names or ())]
    order[tied] = order[tied][np.lexsort([*content, np.cumsum(~as_before[tied])])]
    return order


def clean(points: Points, rules: Rules) -> tuple[Ints, Outcomes]:
    """For one track that is not to be split: its true fixes in time order, and each fix's RowOutcome."""
    vessel = np.zeros(len(points), np.int64)
    order = canonical_order(points, vessel)
    points = records.take(points, order)
    true = np.sort(indices(cleaning.true_fixes(points, vessel, rules.max_speed_kn)))
    outcomes = np.empty(len(points), np.int8)
    outcomes[order] = _outcomes(points, vessel, true, RowOutcome.kept)
    return _thinned(order[true], outcomes, rules.max_points), outcomes


def derive(points: Points, vessel: Ints, rules: Rules) -> Derived:
    """From fixes that are in order of vessel and time."""
    if not len(points):
        return Derived([], np.empty(0, np.int8), np.empty(0, np.int64), np.empty(0, np.int8))
    vessel_ends = np.r_[np.flatnonzero(vessel[1:] != vessel[:-1]) + 1, len(points)]
    ends = vessel_ends[np.diff(vessel_ends // BATCH_FIXES, append=-1) != 0].tolist()
    batches = [
        _derive(points[start:end], vessel[start:end], rules, start) for start, end in pairwise([0, *ends])
    ]
    found = [voyage for batch in batches for voyage in batch.voyages]
    outcomes, true, leg = map(np.concatenate, zip(*(batch[1:] for batch in batches), strict=True))
    for number, voyage in enumerate(found):
        if len(voyage.fixes) > rules.max_points:
            found[number] = voyage._replace(fixes=_thinned(voyage.fixes, outcomes, rules.max_points))
    return Derived(found, outcomes, true, leg)


def _derive(points: Points, vessel: Ints, rules: Rules, offset: int) -> Derived:
    table = cleaning.true_fixes(points, vessel, rules.max_speed_kn)
    true, leg = indices(table), splitting.legs(table, rules)
    first, last = splitting.voyages(table, leg, rules)

    resting = leg == splitting.RESTING
    of_true = np.full(len(true), RowOutcome.too_short, np.int8)
    of_true[resting | np.roll(resting, 1)] = RowOutcome.at_rest
    for start, end in zip(first.tolist(), last.tolist(), strict=True):
        of_true[start : end + 1] = RowOutcome.kept

    goes_silent = np.where(_is_heard_again(points, vessel, true[last]), "gap", "end_of_data")
    reasons = np.where(resting[last], "stop", goes_silent)
    columns = (first, last, reasons, splitting.stops_s(table, leg, first, last), resting[first - 1])
    fixes = true + offset
    found = [
        Voyage(fixes[start : end + 1], reason, stop_s if reason == "stop" else None, from_rest)
        for start, end, reason, stop_s, from_rest in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
    splitting.settle(table, leg, of_true == RowOutcome.kept)
    return Derived(found, _outcomes(points, vessel, true, of_true), fixes, leg)


def _is_heard_again(points: Points, vessel: Ints, fixes: Ints) -> Mask:
    """Whether each of these fixes has a later one of its vessel within `MAX_SILENCE_S`."""
    silent_s = np.where(vessel[1:] == vessel[:-1], np.diff(points["time_s"]), np.inf)
    silent_s = np.append(silent_s, np.inf)
    while (is_tied := silent_s[fixes] == 0).any():
        fixes = fixes + is_tied
    return silent_s[fixes] <= MAX_SILENCE_S


def _outcomes(points: Points, vessel: Ints, true: Ints, of_true: ArrayLike) -> Outcomes:
    """Each false fix is a duplicate if the vessel has a true one at that time, and a jump if not."""
    outcomes = np.full(len(points), RowOutcome.jump, np.int8)
    outcomes[true] = of_true
    tied = np.flatnonzero((np.diff(points["time_s"]) == 0) & (vessel[1:] == vessel[:-1]))
    if len(tied):
        members = np.union1d(tied, tied + 1)
        instant = np.cumsum(~np.isin(members - 1, tied))
        is_false = outcomes[members] == RowOutcome.jump
        outcomes[members[is_false & np.isin(instant, instant[~is_false])]] = RowOutcome.duplicate
    return outcomes


def _thinned(fixes: Ints, outcomes: Outcomes, max_points: int) -> Ints:
    """At most `max_points` of the fixes, at even steps. The others are marked as thinned."""
    if len(fixes) > max_points:
        outcomes[fixes] = RowOutcome.thinned
        fixes = fixes[np.linspace(0, len(fixes) - 1, max_points).round().astype(np.int64)]
        outcomes[fixes] = RowOutcome.kept
    return fixes

"""Derive voyages from fixes among which some belong to voyages that were deleted.

A deleted voyage's fixes still take part, so that the voyages around it come out as they did, and whatever is
made of them is then cut away. A later load that agrees with them adds only to what is cut. One that puts the
vessel elsewhere at that time is a correction: then the deleted voyage, and the stops beside it, give way.
"""

from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints, Mask
from model.tracks import records
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.rules import RowOutcome, Rules
from model.tracks.splitting import DELETED, END
from model.tracks.thresholds import CLOCK_ERROR_M
from model.tracks.trajectory import Points
from model.tracks.voyages import Derived, Voyage, derive

CORRECTING_FIXES = 3  # in a row; fewer may be wild


class Marks(NamedTuple):
    """For each fix. Deletions are numbered on the same scale as loads."""

    last_load: Floats
    deleted_at: Floats  # NaN unless the fix is of a deleted voyage, or of a stop beside one
    is_deleted: Mask  # of the voyage itself


def on_track(track: Points, fixes: Points) -> Mask:
    """Whether each fix is about where the track, which is in time order, was at that time."""
    track_s, track_xyz, time_s = track["time_s"], to_xyz(track), fixes["time_s"]
    then_xyz = np.stack([np.interp(time_s, track_s, axis) for axis in track_xyz.T], axis=1)
    nearest = np.interp(time_s, track_s, np.arange(len(track))).round().astype(np.int64)
    allowed_m = CLOCK_ERROR_M + great_circle_m(then_xyz, track_xyz[nearest])  # the way between fixes may bend
    is_during = (time_s >= track_s[0]) & (time_s <= track_s[-1])
    return np.asarray(is_during & (great_circle_m(then_xyz, to_xyz(fixes)) <= allowed_m))


def derive_around(points: Points, vessel: Ints, marks: Marks, rules: Rules) -> Derived:
    """As `derive`, without the deleted voyages."""
    is_deleted, gives_way, corrects = marks.is_deleted.copy(), *np.zeros((2, len(points)), np.bool_)
    for own in np.unique(vessel[~np.isnan(marks.deleted_at)]):
        at = np.arange(*np.searchsorted(vessel, [own, own + 1]))
        for run, later in _runs(at, marks):
            during = later[_between(points["time_s"][later], *points["time_s"][run[[0, -1]]])]
            agrees = on_track(points[run], points[during])
            if np.diff(np.flatnonzero(np.r_[True, agrees, True])).max() > CORRECTING_FIXES:
                gives_way[run], corrects[later] = True, True
            else:
                share = np.interp(points["time_s"][during], points["time_s"][run], marks.is_deleted[run])
                is_deleted[during[agrees & (share == 1)]] = True

    used = np.flatnonzero(~gives_way)
    outcomes = np.empty(len(points), np.int8)
    found, outcomes[used], true, leg = derive(records.take(points, used), vessel[used], rules)
    outcomes[is_deleted | gives_way] = RowOutcome.deleted
    passed = np.cumsum(is_deleted & gives_way)

    def is_cut(at: Ints) -> Mask:
        before, after = at[:-1], at[1:]
        skips_deleted = (passed[before] != passed[after]) & ~(corrects[before] & corrects[after])
        return np.asarray(is_deleted[before] | is_deleted[after] | skips_deleted)

    voyages = []
    for voyage in found:
        at = used[voyage.fixes]
        if not len(cuts := np.flatnonzero(is_cut(at)) + 1):
            voyages.append(voyage._replace(fixes=at))
            continue
        for piece in (own for own in np.split(at, cuts) if not is_deleted[own[0]]):
            left, outcomes[piece], *_ = derive(points[piece], vessel[piece], rules)
            for own in left:
                ending = voyage[1:3] if piece[own.fixes[-1]] == at[-1] else ("gap", None)
                voyages.append(
                    Voyage(
                        piece[own.fixes], *ending, voyage.from_rest and piece.item(own.fixes[0]) == at.item(0)
                    )
                )

    true, is_end = used[true], leg == END
    is_left = ~is_deleted[true]
    leg[:-1][is_cut(true)] = DELETED
    leg = leg[is_left]
    leg[np.diff((np.cumsum(is_end) - is_end)[is_left], append=-1) != 0] = END
    return Derived(voyages, outcomes, true[is_left], leg)


def _runs(at: Ints, marks: Marks) -> list[tuple[Ints, Ints]]:
    """Of one vessel's fixes: each unbroken run that a deletion marked, with the fixes loaded after it."""
    runs = []
    deleted_at = marks.deleted_at[at]
    for moment in np.unique(deleted_at[~np.isnan(deleted_at)]):
        is_later = marks.last_load[at] > moment
        if is_later.any():
            older, is_marked = at[~is_later], deleted_at[~is_later] == moment
            edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
            runs += [(older[start:end], at[is_later]) for start, end in edges]
    return runs


def _between(sorted_s: Floats, first_s: float, last_s: float) -> slice:
    return slice(np.searchsorted(sorted_s, first_s), np.searchsorted(sorted_s, last_s, "right"))

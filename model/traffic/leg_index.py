"""Where ships have sailed, which way and how fast; and how each leg of a voyage compares with that."""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Floats32, Ints, Mask, read_only
from model.compiled import inlined, kernel
from model.tracks.geodesy import to_xyz
from model.tracks.ship_types import ShipType
from model.tracks.thresholds import FIX_ERROR_M
from model.tracks.trajectory import Trajectory
from model.traffic.legs import LEG, Legs, legs_of
from model.traffic.lines import Lines, from_line_m, line_at

if TYPE_CHECKING:
    from scipy.spatial import KDTree

STORED_LEGS = 32  # for each voyage, which bounds the history's size
TURN_M = 5_000.0  # a leg on a course that differs by 12° is as unlike as one a kilometre away
NEIGHBOURS, ONCOMING = 20, 16  # legs looked up for each leg: going its way, and going the other way
LEAF_SIZE = 32  # the quickest to search for that many
SLACK = 2.0  # for speed, a neighbour may be this many times further again than the true one; few are
MAX_PASSED_OVER = 200  # absent voyages in the tree; to search past all their legs costs as much as a rebuild
WITNESSES = 3  # fewer voyages than this do not make a thing usual
LOCAL_M = 5_000.0  # half a traffic lane's width: ships further off say nothing of the flow or pace here
IN_LINE = math.cos(math.radians(45))  # a course that differs by more is crossing
CANDIDATES, COMPANIONS = 64, 12  # voyages measured along the whole track, and the closest of those
CLOSE_M = 200.0  # a channel's width: a companion gains little by being closer
SPEED_SPREAD = 0.15  # in logs: what tide and weather do to one ship's speed
SPEED_RANGE = 3.0  # in logs: from 1 to 20 knots
CREEP_KN = 1.0  # added before taking logs, as ratios of smaller speeds mean nothing
NOVELTY = 0.1  # the weight, in legs, of the chance of a speed unlike any seen

ANY_TYPE = -1
TYPE_CODES: dict[str | None, int] = {
    name: code for code, name in enumerate(sorted(get_args(ShipType))) if name != "other"
}


class StoredLegs(NamedTuple):
    """The legs of the stored voyages. One that ended in a stop has a further leg there, with no heading."""

    xyz: Floats32
    headings: Floats32
    lengths_m: Floats32
    speeds_kn: Floats32
    voyages: NDArray[np.int32]
    types: NDArray[np.int8]


class Readings(NamedTuple):
    """For each leg of one voyage. NaN where there is nothing to compare."""

    remote_m: Floats  # from the nearest voyages, whichever way they went
    oncoming: Floats  # log of how much nearer the traffic is that goes the other way
    met: Floats  # how many voyages go the other way there, nearer than all but one that go its way
    speed_surprise: Floats  # log of how much likelier the speed is at random than among the traffic there
    usual_kn: Floats
    is_own_type: bool  # whether those two come from ships of the voyage's own type
    companions: Ints  # the voyages that keep closest to it overall
    apart_m: Floats  # (companions, legs)


def type_code(voyage: Trajectory) -> int:
    return TYPE_CODES.get(voyage.ship_type, ANY_TYPE)


def stored_legs_of(voyages: Sequence[Trajectory]) -> StoredLegs:
    sailed = legs_of([voyage.points for voyage in voyages], STORED_LEGS)
    stopped = [at for at, voyage in enumerate(voyages) if voyage.end_reason == "stop"]
    resting = np.zeros(len(stopped), LEG)
    resting["xyz"] = np.reshape([to_xyz(voyages[at].points[-1:]) for at in stopped], (-1, 3))
    legs, sizes = np.concatenate([*sailed, resting]), [len(own) for own in sailed]
    owners = np.append(np.repeat(np.arange(len(sailed)), sizes), stopped).astype(np.int32)
    order = _tree_of(legs["xyz"], legs["heading"]).indices  # so that like legs are near in memory too
    xyz, headings, lengths_m, speeds_kn = (
        legs[name][order] for name in ("xyz", "heading", "length_m", "speed_kn")
    )
    types = np.fromiter(map(type_code, voyages), np.int8)[owners[order]]
    return StoredLegs(xyz, headings, lengths_m, speeds_kn, owners[order], types)


def _tree_of(xyz: Floats32, headings: Floats32) -> "KDTree":
    from scipy.spatial import KDTree  # which every command would otherwise wait for

    return KDTree(np.hstack([xyz, TURN_M * headings]), LEAF_SIZE, balanced_tree=False)


class LegIndex:
    """Finds the stored legs that are nearest by position and course, among the voyages that are present."""

    def __init__(self, stored: StoredLegs, lines: Lines, present: Mask) -> None:
        self.stored = StoredLegs._make(read_only(np.asarray(column)) for column in stored)
        self.lines = Lines._make(read_only(np.asarray(column)) for column in lines)
        self.present, self._indexed = present, present.sum()
        self._rows = np.flatnonzero(present[stored.voyages])
        self._tree = _tree_of(stored.xyz[self._rows], stored.headings[self._rows])

    def among(self, present: Mask) -> "LegIndex":
        """Narrowed to some of its voyages. The tree is shared until searches would pass over too many."""
        if self._indexed - present.sum() > MAX_PASSED_OVER:
            return LegIndex(self.stored, self.lines, present)
        narrowed = copy.copy(self)
        narrowed.present = present
        return narrowed

    def read(self, legs: Legs, ship_type: int, itself: int) -> Readings:
        """`itself` is the stored voyage that these legs are, or -1. Needs NEIGHBOURS other voyages."""
        turns_m = TURN_M * legs["heading"]
        along = self._nearest(np.hstack([legs["xyz"], turns_m]), NEIGHBOURS, itself)
        against = self._nearest(np.hstack([legs["xyz"], -turns_m]), ONCOMING, itself)
        return _read(legs, ship_type, self.stored, self.lines, *along, *against)

    def _nearest(self, states: Floats32, count: int, itself: int, spare: int = 2) -> tuple[Floats, Ints]:
        """Distances and rows, (states, count). Asks for `spare` more, and again if those were too few."""
        all_m, found = self._tree.query(states, min(count + spare, self._tree.n), eps=SLACK)
        unlike_m, rows = _others(
            np.asarray(all_m), self._rows[found], self.stored.voyages, self.present, itself, count
        )
        if (short := rows[:, -1] < 0).any():
            unlike_m[short], rows[short] = self._nearest(states[short], count, itself, 8 * spare)
        return unlike_m, rows


@kernel
def _others(
    all_m: Floats, found: Ints, voyages: NDArray[np.int32], present: Mask, itself: int, count: int
) -> tuple[Floats, Ints]:
    """In each row, the first `count` legs of other voyages that are present. -1 pads a row with too few."""
    unlike_m, rows = np.empty((len(found), count)), np.full((len(found), count), -1)
    for i in range(len(found)):
        kept = 0
        for j, row in enumerate(found[i]):
            if kept < count and voyages[row] != itself and present[voyages[row]]:
                unlike_m[i, kept], rows[i, kept] = all_m[i, j], row
                kept += 1
    return unlike_m, rows


@kernel
def _read(
    legs: Legs,
    ship_type: int,
    stored: StoredLegs,
    lines: Lines,
    along_m: Floats,
    along: Ints,
    against_m: Floats,
    against: Ints,
) -> Readings:
    remote_m, oncoming, met = np.empty((3, len(legs)))
    paces = np.empty((2, 2, len(legs)))  # among all ships and among its own type: the surprise and the usual
    for i, leg in enumerate(legs):
        with_it, oncomers = _firsts(stored, along[i]), _firsts(stored, against[i])
        with_m, with_cosines = _from_legs(leg, stored, along[i])
        oncomers_m, oncomer_cosines = _from_legs(leg, stored, against[i])
        ahead_m, passes_m = _witnesses(along_m[i], with_m, with_it)
        behind_m, meets_m = _witnesses(against_m[i], oncomers_m, oncomers)
        remote_m[i] = min(passes_m, meets_m)
        oncoming[i] = math.log((ahead_m + FIX_ERROR_M) / (behind_m + FIX_ERROR_M))
        is_alongside = (with_m < LOCAL_M) & (with_cosines > IN_LINE)
        # The second nearest that goes its way, as one other ship may be astray too.
        second_m = np.sort(np.where(with_it & is_alongside, with_m, LOCAL_M))[1]
        met[i] = (oncomers & (oncomers_m < second_m) & (oncomer_cosines < -IN_LINE)).sum()
        speeds_kn = stored.speeds_kn[along[i]]
        is_peer = (is_alongside if leg["heading"].any() else with_m < LOCAL_M) & ~np.isnan(speeds_kn)
        paces[0, :, i] = _speed_among(leg["speed_kn"], speeds_kn, is_peer, with_it)
        is_peer &= (stored.types[along[i]] == ship_type) & (ship_type != ANY_TYPE)
        paces[1, :, i] = _speed_among(leg["speed_kn"], speeds_kn, is_peer, with_it)
    is_own_type = 2 * np.isfinite(paces[1, 1]).sum() > np.isfinite(paces[0, 1]).sum()
    surprise, usual_kn = paces[int(is_own_type)]
    candidates, gaps_m = _candidates(legs, lines, stored.voyages[along.ravel()])
    if len(candidates) >= WITNESSES:  # a stored leg cuts corners, and a line does not
        for i in range(len(legs)):
            remote_m[i] = min(remote_m[i], np.sort(gaps_m[:, i])[:WITNESSES].mean())
    closest = np.argsort(np.log(gaps_m + CLOSE_M).sum(axis=1))[:COMPANIONS]
    return Readings(
        remote_m, oncoming, met, surprise, usual_kn, is_own_type, candidates[closest], gaps_m[closest]
    )


@inlined
def _firsts(stored: StoredLegs, rows: Ints) -> Mask:
    """Which of some legs are the first of their voyage among them."""
    voyages, is_first = stored.voyages[rows], np.ones(len(rows), np.bool_)
    for i in range(len(rows)):
        for j in range(i):
            is_first[i] &= voyages[i] != voyages[j]
    return is_first


@inlined
def _from_legs(leg: np.void, stored: StoredLegs, rows: Ints) -> tuple[Floats, Floats]:
    """How far the middle of a leg is from each of some stored legs, and the cosine between their courses."""
    gaps_m, cosines, xyz, headings = np.empty(len(rows)), np.empty(len(rows)), stored.xyz, stored.headings
    for at, row in enumerate(rows):
        x, y, z = leg["xyz"][0] - xyz[row, 0], leg["xyz"][1] - xyz[row, 1], leg["xyz"][2] - xyz[row, 2]
        u, v, w, half_m = headings[row, 0], headings[row, 1], headings[row, 2], stored.lengths_m[row] / 2
        ahead_m = min(max(x * u + y * v + z * w, -half_m), half_m)
        gaps_m[at] = math.sqrt((x - ahead_m * u) ** 2 + (y - ahead_m * v) ** 2 + (z - ahead_m * w) ** 2)
        cosines[at] = leg["heading"][0] * u + leg["heading"][1] * v + leg["heading"][2] * w
    return gaps_m, cosines


@inlined
def _witnesses(unlike_m: Floats, gaps_m: Floats, is_first: Mask) -> tuple[float, float]:
    """How unlike the leg the third nearest voyage is, and the mean distance to the first three."""
    count, total_m = 0, 0.0
    for at in range(len(is_first)):
        if is_first[at]:
            count, total_m = count + 1, total_m + gaps_m[at]
            if count == WITNESSES:
                return unlike_m[at], total_m / WITNESSES
    return unlike_m[-1], (total_m + unlike_m[-1] * (WITNESSES - count)) / WITNESSES


@kernel
def _speed_among(speed_kn: float, others_kn: Floats32, is_peer: Mask, is_first: Mask) -> tuple[float, float]:
    """The surprise, and the peers' median speed."""
    voyages, alike = 0, 0.0
    for at in range(len(others_kn)):
        if is_peer[at]:
            voyages += is_first[at]
            gap = math.log((others_kn[at] + CREEP_KN) / (speed_kn + CREEP_KN)) / SPEED_SPREAD
            alike += math.exp(-0.5 * gap**2) * SPEED_RANGE / (SPEED_SPREAD * math.sqrt(2 * math.pi))
    if voyages < WITNESSES:
        return np.nan, np.nan
    peers_kn = others_kn[is_peer]
    return math.log((len(peers_kn) + NOVELTY) / (alike + NOVELTY)), float(np.median(peers_kn))


@kernel
def _candidates(legs: Legs, lines: Lines, votes_for: NDArray[np.int32]) -> tuple[Ints, Floats]:
    """The voyages that most often had a leg among the neighbours, and how far each is from each leg."""
    votes = np.bincount(votes_for)
    voted = np.flatnonzero(votes)
    candidates = voted[np.argsort(-votes[voted], kind="mergesort")[:CANDIDATES]]
    middles = np.ascontiguousarray(legs["xyz"].T)
    gaps_m = np.empty((len(candidates), len(legs)))
    for at, voyage in enumerate(candidates):
        gaps_m[at] = from_line_m(middles, line_at(lines, voyage))
    return candidates, gaps_m

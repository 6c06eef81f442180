"""Where ships have sailed, which way and how fast; and how each leg of a voyage compares with that."""

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import inlined, kernel, vectorised
from model.tracks.geodesy import to_xyz
from model.tracks.thresholds import FIX_ERROR_M
from model.tracks.trajectory import Trajectory
from model.traffic.legs import LEG, Legs, legs_of

STORED_LEGS = 32  # for each voyage, which bounds the history's size
TURN_M = 5_000.0  # a leg on a course that differs by 12° is as unlike as one a kilometre away
NEIGHBOURS, ONCOMING = 20, 6  # legs looked up for each leg: going its way, and going the other way
SLACK = 1.0  # for speed, a neighbour may be this much further than the true one; few are
WITNESSES = 3  # fewer voyages than this do not make a thing usual
MAX_PASSED_OVER = (
    200  # absent voyages in the tree: a search among all their legs takes about as long as a rebuild
)
CANDIDATES, COMPANIONS = 96, 12  # voyages measured along the whole track, and the closest of those
CLOSE_M = 200.0  # a channel's width: a companion gains little by being closer
SPEED_SPREAD = 0.15  # in logs: what tide and weather do to one ship's speed
SPEED_RANGE = 3.0  # in logs: from 1 to 20 knots
CREEP_KN = 1.0  # added before taking logs, as ratios of smaller speeds mean nothing
NOVELTY = 0.1  # the weight, in legs, of the chance of a speed unlike any seen


class StoredLegs(NamedTuple):
    """Stored legs. Voyage v sailed `starts[v] : starts[v + 1]`; after the last voyage come ships at rest."""

    xyz: Floats32
    headings: Floats32
    lengths_m: Floats32
    speeds_kn: Floats32
    voyages: NDArray[np.int32]
    starts: Ints


class Readings(NamedTuple):
    """For each leg of one voyage. NaN where there is nothing to compare."""

    remote_m: Floats  # from the nearest voyages, whichever way they went
    apart_m: Floats  # (companions, legs) from each of the voyages that keep closest to it overall
    oncoming: Floats  # log of how much nearer the traffic is that goes the other way
    speed_surprise: Floats  # log of how much likelier the speed is at random than among the traffic there
    usual_kn: Floats


def stored_legs_of(voyages: Sequence[Trajectory]) -> StoredLegs:
    sailed = legs_of([voyage.points for voyage in voyages], STORED_LEGS)
    stopped = [at for at, voyage in enumerate(voyages) if voyage.end_reason == "stop"]
    resting = np.zeros(len(stopped), LEG)
    resting["xyz"] = np.reshape([to_xyz(voyages[at].points[-1:]) for at in stopped], (-1, 3))
    legs, sizes = np.concatenate([*sailed, resting]), [len(own) for own in sailed]
    owners = np.append(np.repeat(np.arange(len(sailed)), sizes), stopped).astype(np.int32)
    xyz, headings, lengths_m, speeds_kn = (
        legs[name].copy() for name in ("xyz", "heading", "length_m", "speed_kn")
    )
    return StoredLegs(xyz, headings, lengths_m, speeds_kn, owners, np.cumsum([0, *sizes]))


class LegIndex:
    """Finds the stored legs that are nearest by position and course, among the voyages that are present."""

    def __init__(self, stored: StoredLegs, present: Mask) -> None:
        self.stored, self.present = stored, present
        self._rows = np.flatnonzero(present[stored.voyages])
        states = np.hstack([stored.xyz[self._rows], TURN_M * stored.headings[self._rows]])
        self._tree, self._indexed = KDTree(states, balanced_tree=False), present.sum()

    def among(self, present: Mask) -> "LegIndex":
        """Narrowed to some of its voyages. The tree is shared until searches would pass over too many."""
        if self._indexed - present.sum() > MAX_PASSED_OVER:
            return LegIndex(self.stored, present)
        narrowed = copy.copy(self)
        narrowed.present = present
        return narrowed

    def read(self, legs: Legs, itself: int) -> Readings:
        """`itself` is the stored voyage that these legs are, or -1. Needs NEIGHBOURS other voyages."""
        along = self._nearest(np.hstack([legs["xyz"], TURN_M * legs["heading"]]), NEIGHBOURS, itself)
        against = self._nearest(np.hstack([legs["xyz"], -TURN_M * legs["heading"]]), ONCOMING, itself)
        return _read(legs, self.stored, *along, *against)

    def _nearest(self, states: Floats, count: int, itself: int, spare: int = 2) -> tuple[Floats, Ints]:
        """Distances and rows, (states, count). Asks for `spare` more, and again if those were too few."""
        asked = min(count + spare, self._tree.n)
        unlike_m, found = map(np.asarray, self._tree.query(states, asked, eps=SLACK))
        rows = self._rows[found]
        voyages = self.stored.voyages[rows]
        passed_over = (voyages == itself) | ~self.present[voyages]
        others = np.arange(len(states))[:, None], np.argsort(passed_over, axis=1, kind="stable")[:, :count]
        unlike_m, rows = unlike_m[others], rows[others]
        if (crowded := passed_over.sum(axis=1) > asked - count).any():
            unlike_m[crowded], rows[crowded] = self._nearest(states[crowded], count, itself, 8 * spare)
        return unlike_m, rows


@kernel
def _read(
    legs: Legs, stored: StoredLegs, along_m: Floats, along: Ints, against_m: Floats, against: Ints
) -> Readings:
    remote_m, oncoming, surprise, usual_kn = np.empty((4, len(legs)))
    for i, leg in enumerate(legs):
        ahead_m, passes_m = _witnesses(leg, stored, along[i], along_m[i])
        behind_m, meets_m = _witnesses(leg, stored, against[i], against_m[i])
        oncoming[i] = math.log((ahead_m + FIX_ERROR_M) / (behind_m + FIX_ERROR_M))
        remote_m[i] = min(passes_m, meets_m)
        surprise[i], usual_kn[i] = _speed_among(leg["speed_kn"], stored.speeds_kn[along[i]])
    return Readings(remote_m, _apart_m(legs, stored, along), oncoming, surprise, usual_kn)


@inlined
def _witnesses(leg: np.void, stored: StoredLegs, found: Ints, unlike_m: Floats) -> tuple[float, float]:
    """How unlike the leg the third nearest voyage is, and the mean distance to the first three."""
    seen, count, passes_m = np.full(WITNESSES, -1), 0, 0.0
    x, y, z = leg["xyz"]
    for at, row in enumerate(found):
        if stored.voyages[row] not in seen:
            seen[count] = stored.voyages[row]
            count += 1
            passes_m += math.sqrt(_from_leg_m2(x, y, z, stored.xyz, stored.headings, stored.lengths_m, row))
            if count == WITNESSES:
                return unlike_m[at], passes_m / WITNESSES
    return unlike_m[-1], (passes_m + unlike_m[-1] * (WITNESSES - count)) / WITNESSES


@kernel
def _speed_among(speed_kn: float, others_kn: Floats32) -> tuple[float, float]:
    known_kn = others_kn[~np.isnan(others_kn)]
    if len(known_kn) < WITNESSES:
        return np.nan, np.nan
    gaps = np.log((known_kn + CREEP_KN) / (speed_kn + CREEP_KN)) / SPEED_SPREAD
    alike = np.exp(-0.5 * gaps**2).sum() * SPEED_RANGE / (SPEED_SPREAD * math.sqrt(2 * math.pi))
    return math.log((len(known_kn) + NOVELTY) / (alike + NOVELTY)), float(np.median(known_kn))


@kernel
def _apart_m(legs: Legs, stored: StoredLegs, neighbours: Ints) -> Floats:
    """The candidates for companion are the voyages that most often had a leg among the neighbours."""
    votes = np.bincount(stored.voyages[neighbours.ravel()])
    met = np.flatnonzero(votes)
    candidates = met[np.argsort(-votes[met], kind="mergesort")[:CANDIDATES]]
    middles = np.ascontiguousarray(legs["xyz"].T)
    gaps_m = np.empty((len(candidates), len(legs)))
    for at, voyage in enumerate(candidates):
        gaps_m[at] = _from_voyage_m(middles, stored, voyage)
    return gaps_m[np.argsort(np.log(gaps_m + CLOSE_M).sum(axis=1))[:COMPANIONS]]


@vectorised
def _from_voyage_m(places: Floats32, stored: StoredLegs, voyage: int) -> Floats32:
    """How far each of some places, given as (3, places), is from the line of a stored voyage."""
    least = np.full(places.shape[1], 1e18, np.float32)
    x, y, z = places[0], places[1], places[2]
    xyz, headings, lengths_m = stored.xyz, stored.headings, stored.lengths_m
    for row in range(stored.starts[voyage], stored.starts[voyage + 1]):
        for i in range(len(least)):
            least[i] = min(least[i], _from_leg_m2(x[i], y[i], z[i], xyz, headings, lengths_m, row))
    return np.sqrt(least)


@inlined
def _from_leg_m2(
    x: float, y: float, z: float, xyz: Floats32, headings: Floats32, lengths_m: Floats32, row: int
) -> float:
    x, y, z, half_m = x - xyz[row, 0], y - xyz[row, 1], z - xyz[row, 2], lengths_m[row] * np.float32(0.5)
    u, v, w = headings[row, 0], headings[row, 1], headings[row, 2]
    ahead_m = min(max(x * u + y * v + z * w, -half_m), half_m)
    x, y, z = x - ahead_m * u, y - ahead_m * v, z - ahead_m * w
    squared: float = x * x + y * y + z * z
    return squared

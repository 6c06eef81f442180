"""Where ships have sailed, which way and how fast; and how each leg of a voyage compares with that."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel, vectorised
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Trajectory
from model.traffic.legs import LEG, Legs, legs_of

STORED_LEGS = 32  # for each voyage, which bounds the model's size
TURN_M = 5_000.0  # a leg on a course that differs by 12° is as unlike as one a kilometre away
NEIGHBOURS, ONCOMING = 20, 6  # legs looked up for each leg: going its way, and going the other way
SLACK = 1.0  # for speed, a neighbour may be this much further than the true one; few are
WITNESSES = 3  # fewer voyages than this do not make a thing usual
FIX_ERROR_M = 30.0
CANDIDATES, COMPANIONS = 96, 12  # voyages measured along the whole track, and the closest of those
CLOSE_M = 200.0  # a channel's width: a companion gains little by being closer
SPEED_SPREAD = 0.15  # in logs: what tide and weather do to one ship's speed
SPEED_RANGE = 3.0  # in logs: from 1 to 20 knots
CREEP_KN = 1.0  # added before taking logs, as ratios of smaller speeds mean nothing
NOVELTY = 0.1  # the weight, in legs, of the chance of a speed unlike any seen


class Wakes(NamedTuple):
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


def wakes_of(voyages: Sequence[Trajectory]) -> Wakes:
    sailed = legs_of([voyage.points for voyage in voyages], STORED_LEGS)
    stopped = [at for at, voyage in enumerate(voyages) if voyage.end_reason == "stop"]
    resting = np.zeros(len(stopped), LEG)
    resting["xyz"] = np.reshape([to_xyz(voyages[at].points[-1:]) for at in stopped], (-1, 3))
    legs, sizes = np.concatenate([*sailed, resting]), [len(own) for own in sailed]
    owners = np.append(np.repeat(np.arange(len(sailed)), sizes), stopped).astype(np.int32)
    xyz, headings, lengths_m, speeds_kn = (
        legs[name].copy() for name in ("xyz", "heading", "length_m", "speed_kn")
    )
    return Wakes(xyz, headings, lengths_m, speeds_kn, owners, np.append(0, np.cumsum(sizes)))


class Atlas:
    def __init__(self, wakes: Wakes) -> None:
        self.wakes = wakes
        self._tree = KDTree(np.hstack([wakes.xyz, TURN_M * wakes.headings]), balanced_tree=False)

    def read(self, legs: Legs, itself: int) -> Readings:
        """`itself` is the stored voyage that these legs are, or -1. A voyage is no witness for itself."""
        along = self._nearest(np.hstack([legs["xyz"], TURN_M * legs["heading"]]), NEIGHBOURS, itself)
        against = self._nearest(np.hstack([legs["xyz"], -TURN_M * legs["heading"]]), ONCOMING, itself)
        return _read(legs, self.wakes, *along, *against)

    def _nearest(self, states: Floats, count: int, itself: int, spare: int = 2) -> tuple[Floats, Ints]:
        """Distances and rows, (states, count). Asks for `spare` more, and again if too many were its own."""
        unlike_m, rows = map(np.asarray, self._tree.query(states, count + spare, eps=SLACK))
        is_own = self.wakes.voyages[rows] == itself
        others = np.arange(len(states))[:, None], np.argsort(is_own, axis=1, kind="stable")[:, :count]
        unlike_m, rows = unlike_m[others], rows[others]
        if (crowded := is_own.sum(axis=1) > spare).any():
            own_legs = self.wakes.starts[itself + 1] - self.wakes.starts[itself] + 1  # with that at rest
            unlike_m[crowded], rows[crowded] = self._nearest(states[crowded], count, itself, own_legs)
        return unlike_m, rows


@kernel
def _read(
    legs: Legs, wakes: Wakes, along_m: Floats, along: Ints, against_m: Floats, against: Ints
) -> Readings:
    remote_m, oncoming, surprise, usual_kn = np.empty((4, len(legs)))
    for i, leg in enumerate(legs):
        ahead_m, passes_m = _witnesses(leg, wakes, along[i], along_m[i])
        behind_m, meets_m = _witnesses(leg, wakes, against[i], against_m[i])
        oncoming[i] = math.log((ahead_m + FIX_ERROR_M) / (behind_m + FIX_ERROR_M))
        remote_m[i] = min(passes_m, meets_m)
        surprise[i], usual_kn[i] = _speed_among(leg["speed_kn"], wakes.speeds_kn[along[i]])
    return Readings(remote_m, _apart_m(legs, wakes, along), oncoming, surprise, usual_kn)


@inlined
def _witnesses(leg: np.void, wakes: Wakes, found: Ints, unlike_m: Floats) -> tuple[float, float]:
    """How unlike the leg the third nearest voyage is, and the mean distance to the first three."""
    seen, count, passes_m = np.full(WITNESSES, -1), 0, 0.0
    x, y, z = leg["xyz"]
    for at, row in enumerate(found):
        if wakes.voyages[row] not in seen:
            seen[count] = wakes.voyages[row]
            count += 1
            passes_m += math.sqrt(_from_leg_m2(x, y, z, wakes.xyz, wakes.headings, wakes.lengths_m, row))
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
def _apart_m(legs: Legs, wakes: Wakes, neighbours: Ints) -> Floats:
    """The candidates for companion are the voyages that most often had a leg among the neighbours."""
    votes = np.bincount(wakes.voyages[neighbours.ravel()])
    met = np.flatnonzero(votes)
    candidates = met[np.argsort(-votes[met], kind="mergesort")[:CANDIDATES]]
    middles = np.ascontiguousarray(legs["xyz"].T)
    gaps_m = np.empty((len(candidates), len(legs)))
    for at, voyage in enumerate(candidates):
        gaps_m[at] = _from_wake_m(middles, wakes, voyage)
    return gaps_m[np.argsort(np.log(gaps_m + CLOSE_M).sum(axis=1))[:COMPANIONS]]


@vectorised
def _from_wake_m(places: Floats32, wakes: Wakes, voyage: int) -> Floats32:
    """How far each of some places, given as (3, places), is from the line of a stored voyage."""
    least = np.full(places.shape[1], 1e18, np.float32)
    x, y, z = places[0], places[1], places[2]
    xyz, headings, lengths_m = wakes.xyz, wakes.headings, wakes.lengths_m
    for row in range(wakes.starts[voyage], wakes.starts[voyage + 1]):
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

"""Where every vessel was at each minute, and the search for tracks like a vessel's present one.

An analog is a state of the history together with a direction. Read backwards, a track still shows where
the channel bends, and on a quiet river it may be all there is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.arrays import Columns, Floats, Floats32, Ints, Mask
from model.compiled import inlined, kernel
from model.forecast.motion import LAG_2_MIN, LAG_10_MIN, LAG_30_MIN, LAGS_S, Motion
from model.forecast.timelines import VesselTimelines
from model.tracks.trajectory import digests
from model.tracks.whereabouts import DAY_S
from model.transits import KEY_SIZE, Trees, build_trees, columns_of, group_in, nearest_transits

STEP_S = 60.0
SAILED = 3  # a column of `States.places`
MAX_INDEXED = 500_000  # states; each has five keys of 64 bytes, so this bounds the index at about 200 MB
MOVING_M = 30.0  # between neighbouring states; about one knot

# What a difference in motion is worth, as a distance between places. Chosen on backtests.
KEY_LAGS = (LAG_2_MIN, LAG_10_MIN, LAG_30_MIN)
COURSE_M = (6000.0, 6000.0, 4000.0)  # for a radian, over each of those lags
PACE_M = (1000.0, 1500.0, 1000.0)  # for a factor of e in speed
CLOCK_M_S = 2.0  # for a second between times of day, when looking for the same sailing of a timetable
CLOCK_REACH_M = 6000.0  # that sailing is within this
REACH_M = 20_000.0  # traffic further off than this says nothing

ANALOG_COUNT = 32
OWN, OTHER_WAY, SAME_HOUR = 10, 4, 6  # at most: the vessel's own, read backwards, and at this time of day
FORWARDS, BACKWARDS, BY_CLOCK, FIRST_VESSEL = range(4)  # the trees


class States(NamedTuple):
    """The runs of the timelines, a row for each minute."""

    places: Floats32  # (states, 4) xyz, good to half a metre, and the metres sailed since the run began
    run: NDArray[np.int32]
    bounds: Ints  # run r is bounds[r]:bounds[r + 1]
    start_s: Floats  # of each run
    vessel: Ints  # of each run


class Owners(NamedTuple):
    """Whose the states are. A piece is the part of a run that one voyage gave."""

    piece_starts: Ints  # the first state of each
    piece_runs: Ints
    piece_keys: Ints  # of its voyage
    vessel_digests: Ints  # of the ids of the vessels that have one, sorted
    vessels: Ints  # for each of those digests


@dataclass(frozen=True)
class History:
    states: States
    trees: Trees  # three of all traffic, then one for each vessel with both directions
    owners: Owners
    is_hidden: Mask  # for each run

    @classmethod
    def open(cls, columns: Columns) -> "History":
        """Of what `index_history` gave. Nothing is copied."""
        states, trees, owners = group_in(columns, States), group_in(columns, Trees), group_in(columns, Owners)
        return cls(states, trees, owners, np.zeros(len(states.start_s), np.bool_))

    def without(self, keys: Ints) -> "History":
        """Whole runs are hidden, since a state's key and its future reach into the voyages beside it."""
        is_hidden = self.is_hidden.copy()
        is_hidden[self.owners.piece_runs[np.isin(self.owners.piece_keys, keys)]] = True
        return replace(self, is_hidden=is_hidden)

    def vessels_of(self, ids: Sequence[str | None]) -> Ints:
        """-1 for a vessel that has no history."""
        wanted, known = digests(ids), self.owners.vessel_digests
        if not len(known):
            return np.full(len(ids), -1)
        at = np.searchsorted(known[:-1], wanted)
        return np.where(known[at] == wanted, self.owners.vessels[at], -1)

    def voyage_keys(self, analogs: Ints) -> Ints:
        states = analogs % max(len(self.states.run), 1)
        return self.owners.piece_keys[np.searchsorted(self.owners.piece_starts, states, side="right") - 1]

    def find(self, motion: Motion, vessels: Ints, blind_s: Floats) -> Ints:
        """(vessels, ANALOG_COUNT) states, plus the number of states if backwards, or -1 for none.

        A vessel is -1 if it has no history. Nothing is taken from between its two times in `blind_s`.
        """
        found = np.full((len(vessels), ANALOG_COUNT), -1)
        _find(self.trees, motion, vessels, blind_s, self.is_hidden, found)
        return found


def index_history(timelines: VesselTimelines, keys: Ints) -> Columns:
    """`keys` has one for each of the voyages that the timelines were joined from."""
    states = _states(timelines)
    return columns_of(states, _trees(states), _owners(timelines, states, keys))


def _states(timelines: VesselTimelines) -> States:
    first, last = timelines.bounds[:-1], timelines.bounds[1:] - 1
    sizes = ((timelines.clock_s[last] - timelines.clock_s[first]) // STEP_S).astype(np.int64) + 1
    bounds = np.append(0, np.cumsum(sizes))
    clock_s = np.repeat(timelines.clock_s[first] - STEP_S * bounds[:-1], sizes)
    clock_s += STEP_S * np.arange(bounds[-1])
    run = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    places = np.empty((len(run), 4), np.float32)
    for axis in range(3 if len(run) else 0):
        places[:, axis] = np.interp(clock_s, timelines.clock_s, timelines.xyz[:, axis])
    step_m = np.linalg.norm(np.diff(places[:, :3], axis=0, prepend=places[:1, :3]), axis=1)
    along_m = np.cumsum(step_m, dtype=np.float64)
    places[:, SAILED] = along_m - along_m[bounds[run]]
    return States(places, run, bounds, timelines.points["time_s"][first], timelines.vessel)


def _owners(timelines: VesselTimelines, states: States, keys: Ints) -> Owners:
    fixes = np.union1d(timelines.bounds[:-1], np.flatnonzero(np.diff(timelines.voyage)) + 1)
    runs = timelines.run_of(fixes)
    minutes = np.ceil((timelines.points["time_s"][fixes] - states.start_s[runs]) / STEP_S).astype(np.int64)
    named = np.flatnonzero([bool(name) for name in timelines.vessel_ids])
    names = digests(timelines.vessel_ids)[named]
    order = names.argsort()
    return Owners(
        states.bounds[runs] + minutes, runs, keys[timelines.voyage[fixes]], names[order], named[order]
    )


def _trees(states: States) -> Trees:
    step_m = np.diff(states.places[:, SAILED], prepend=0)
    # A vessel that has only just stopped may be about to turn round, so its first minutes at rest count.
    is_moving = np.convolve(np.append(step_m > MOVING_M, False), np.ones(11, np.bool_))[: len(step_m)]
    moving = np.flatnonzero(is_moving)
    moving = moving[:: 1 + len(moving) // MAX_INDEXED]
    run = states.run[moving].astype(np.int64)
    times_s = states.start_s[run] + STEP_S * (moving - states.bounds[run])

    n, own = len(moving), np.arange(2 * len(moving))
    entry = np.concatenate([np.tile(np.arange(n), FIRST_VESSEL), own // 2])
    is_backwards = np.concatenate([np.repeat(np.arange(FIRST_VESSEL) == BACKWARDS, n), own % 2 == 1])
    vessel_starts = np.searchsorted(states.vessel[run], np.arange(states.vessel.max(initial=0) + 2))
    bounds = np.concatenate([n * np.arange(FIRST_VESSEL), n * FIRST_VESSEL + 2 * vessel_starts])
    keys = _state_keys(states, moving[entry], run[entry], 1 - 2 * is_backwards)
    add_clocks(keys[n * BY_CLOCK :], times_s)
    return build_trees(keys, moving[entry] + len(step_m) * is_backwards, run[entry], times_s[entry], bounds)


@inlined
def visible_states(states: States, analog: int, from_s: float, to_s: float) -> tuple[int, int, int, int]:
    """An analog's state and direction, and the first and last state of its run short of the hidden time."""
    state, way = (analog, 1) if analog < len(states.run) else (analog - len(states.run), -1)
    run = states.run[state]
    first, last = states.bounds[run], states.bounds[run + 1] - 1
    hidden_from = first + math.floor((from_s - states.start_s[run]) / STEP_S)
    hidden_to = first + math.ceil((to_s - states.start_s[run]) / STEP_S)
    if state <= hidden_from:
        return state, way, first, min(last, hidden_from)
    return state, way, min(max(first, hidden_to), state), last


@kernel
def _state_keys(states: States, chosen: Ints, runs: Ints, directions: Ints) -> Floats32:
    keys, velocities = np.zeros((len(chosen), KEY_SIZE), np.float32), np.empty((len(KEY_LAGS), 3))
    for row, state in enumerate(chosen):
        first, last = states.bounds[runs[row]], states.bounds[runs[row] + 1] - 1
        for k, lag in enumerate(KEY_LAGS):
            then = min(max(state - directions[row] * round(LAGS_S[lag] / STEP_S), first), last)
            for axis in range(3):
                sailed_m = states.places[state, axis] - states.places[then, axis]
                velocities[k, axis] = sailed_m / (STEP_S * max(abs(state - then), 1))
        for axis in range(3):
            keys[row, axis] = states.places[state, axis]
        _add_motion(keys[row], velocities)
    return keys


@kernel
def _add_motion(key: Floats32, velocities: Floats) -> None:
    for k in range(len(KEY_LAGS)):
        speed_m_s = np.sqrt(velocities[k, 0] ** 2 + velocities[k, 1] ** 2 + velocities[k, 2] ** 2)
        for axis in range(3):  # the course of a vessel that barely moves fades to nothing
            key[3 + 4 * k + axis] = COURSE_M[k] * velocities[k, axis] / (speed_m_s + 0.5)
        key[6 + 4 * k] = PACE_M[k] * np.log(speed_m_s + 1)


@inlined
def local_days(time_s: float, x: float, y: float) -> float:
    """Since a Monday, by the sun at a place. A day begins at three in the morning, when few ferries sail."""
    return time_s / DAY_S + math.atan2(y, x) / (2 * math.pi) + 3 - 3 / 24


@inlined
def is_weekend(days: float) -> bool:
    return days % 7 >= 5


@kernel
def add_clocks(keys: Floats32, times_s: Floats) -> None:
    """Put the time of day in the last column of as many keys as there are times."""
    for row, time_s in enumerate(times_s):
        keys[row, -1] = CLOCK_M_S * DAY_S * (local_days(time_s, keys[row, 0], keys[row, 1]) % 1)


@kernel
def _find(trees: Trees, motion: Motion, vessels: Ints, blind_s: Floats, is_hidden: Mask, found: Ints) -> None:
    key, velocities = np.zeros(KEY_SIZE, np.float32), np.empty((len(KEY_LAGS), 3))
    for row, vessel in enumerate(vessels):
        axes = motion.axes[row]
        for axis in range(3):
            key[axis] = motion.xyz[row, axis]
            for k, lag in enumerate(KEY_LAGS):
                ahead, starboard = motion.trail[row, lag] if motion.known_s[row] else motion.velocity[row]
                velocities[k, axis] = ahead * axes[0, axis] + starboard * axes[1, axis]
        _add_motion(key, velocities)
        blind, own, taken = blind_s[row], found[row], 0
        if vessel >= 0:
            taken += nearest_transits(trees, FIRST_VESSEL + vessel, key, REACH_M, blind, is_hidden, own[:OWN])
        taken += nearest_transits(
            trees, BACKWARDS, key, REACH_M, blind, is_hidden, own[taken : taken + OTHER_WAY]
        )
        add_clocks(key.reshape(1, -1), motion.time_s[row : row + 1])
        taken += nearest_transits(
            trees, BY_CLOCK, key, CLOCK_REACH_M, blind, is_hidden, own[taken : taken + SAME_HOUR]
        )
        key[-1] = 0
        nearest_transits(trees, FORWARDS, key, REACH_M, blind, is_hidden, own[taken:])

"""Where every vessel was at each minute, and the search for passages like a vessel's present one.

An analog is a state of the history together with a direction. Read backwards, a passage still shows where
the channel bends, and on a quiet river it may be all there is.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel
from model.forecast.kdtree import KEY_SIZE, Trees, build_trees, nearest_passages
from model.forecast.logbook import Logbook
from model.forecast.motion import LAG_2_MIN, LAG_10_MIN, LAG_30_MIN, LAGS_S, Motion

STEP_S = 60.0
SAILED = 3  # a column of `States.places`
MAX_INDEXED = 500_000  # states; each has four keys of 64 bytes, so this bounds the index at about 160 MB
MOVING_M = 30.0  # between neighbouring states; about one knot

# What a difference in motion is worth, as a distance between places. Chosen on backtests.
KEY_LAGS = (LAG_2_MIN, LAG_10_MIN, LAG_30_MIN)
COURSE_M = (6000.0, 6000.0, 4000.0)  # for a radian, over each of those lags
PACE_M = (1000.0, 1500.0, 1000.0)  # for a factor of e in speed
REACH_M = 20_000.0  # traffic further off than this says nothing

ANALOG_COUNT = 32
OWN, OTHER_WAY = 10, 4  # at most, of the vessel's own and of those read backwards


class States(NamedTuple):
    """The runs of a logbook, a row for each minute. This is what a saved model keeps of the voyages."""

    places: Floats32  # (states, 4) xyz, good to half a metre, and the metres sailed since the run began
    voyage: NDArray[np.int32]
    run: NDArray[np.int32]
    bounds: Ints  # run r is bounds[r]:bounds[r + 1]
    start_s: Floats  # of each run
    vessel: Ints  # of each run


@dataclass(frozen=True)
class History:
    states: States
    trees: Trees  # all traffic, all traffic backwards, then one for each vessel with both

    def find(self, motion: Motion, vessels: Ints, blind_s: Floats) -> Ints:
        """(vessels, ANALOG_COUNT) states, plus the number of states if backwards, or -1 for none.

        A vessel is -1 if it has no history. Nothing is taken from between its two times in `blind_s`.
        """
        found = np.full((len(vessels), ANALOG_COUNT), -1)
        _find(self.trees, motion, vessels, blind_s, found)
        return found


def states_of(logbook: Logbook) -> States:
    first, last = logbook.bounds[:-1], logbook.bounds[1:] - 1
    sizes = ((logbook.clock_s[last] - logbook.clock_s[first]) // STEP_S).astype(np.int64) + 1
    bounds = np.append(0, np.cumsum(sizes))
    clock_s = np.repeat(logbook.clock_s[first] - STEP_S * bounds[:-1], sizes) + STEP_S * np.arange(bounds[-1])
    run = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    places = np.empty((len(run), 4), np.float32)
    for axis in range(3):
        places[:, axis] = np.interp(clock_s, logbook.clock_s, logbook.xyz[:, axis])
    step_m = np.linalg.norm(np.diff(places[:, :3], axis=0, prepend=places[:1, :3]), axis=1)
    along_m = np.cumsum(step_m, dtype=np.float64)
    places[:, SAILED] = along_m - along_m[bounds[run]]
    voyage = logbook.voyage[np.searchsorted(logbook.clock_s, clock_s + 1e-3) - 1].astype(np.int32)
    return States(places, voyage, run, bounds, logbook.points["time_s"][first], logbook.vessel)


def index_history(states: States) -> History:
    step_m = np.diff(states.places[:, SAILED], prepend=0)
    # A vessel that has only just stopped may be about to turn round, so its first minutes at rest count.
    moving = np.flatnonzero(np.convolve(step_m > MOVING_M, np.ones(11, np.bool_))[: len(step_m)])
    moving = moving[:: 1 + len(moving) // MAX_INDEXED]
    run = states.run[moving].astype(np.int64)
    times_s = states.start_s[run] + STEP_S * (moving - states.bounds[run])

    n, own = len(moving), np.arange(2 * len(moving))
    entry = np.concatenate([own % max(n, 1), own // 2])
    is_backwards = np.concatenate([own >= n, own % 2 == 1])
    vessel_starts = np.searchsorted(states.vessel[run], np.arange(states.vessel.max(initial=0) + 2))
    bounds = np.concatenate([[0, n], 2 * n + 2 * vessel_starts])
    keys = _state_keys(states, moving[entry], run[entry], 1 - 2 * is_backwards)
    trees = build_trees(keys, moving[entry] + len(step_m) * is_backwards, times_s[entry], bounds)
    return History(states, trees)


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


@kernel
def _find(trees: Trees, motion: Motion, vessels: Ints, blind_s: Floats, found: Ints) -> None:
    key, velocities = np.zeros(KEY_SIZE, np.float32), np.empty((len(KEY_LAGS), 3))
    for row, vessel in enumerate(vessels):
        axes = motion.axes[row]
        for axis in range(3):
            key[axis] = motion.xyz[row, axis]
            for k, lag in enumerate(KEY_LAGS):
                ahead, starboard = motion.trail[row, lag] if motion.known_s[row] else motion.velocity[row]
                velocities[k, axis] = ahead * axes[0, axis] + starboard * axes[1, axis]
        _add_motion(key, velocities)
        own = 0
        if vessel >= 0:
            own = nearest_passages(trees, 2 + vessel, key, REACH_M, blind_s[row], found[row, :OWN])
        taken = own + nearest_passages(
            trees, 1, key, REACH_M, blind_s[row], found[row, own : own + OTHER_WAY]
        )
        nearest_passages(trees, 0, key, REACH_M, blind_s[row], found[row, taken:])

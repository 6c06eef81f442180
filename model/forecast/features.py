"""What the network is shown: a vessel's own motion, and what each of its analogs did next.

A path is given as a deviation: its mean velocity up to each lead, less the vessel's present velocity, over
the vessel's pace. Dead reckoning is therefore 0, and a tug and a fast ferry make numbers of the same size.
"""

import math
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import inlined, kernel, vectorised
from model.forecast.history import (
    ANALOG_COUNT,
    SAILED,
    STEP_S,
    History,
    States,
    is_weekend,
    local_days,
    visible_states,
)
from model.forecast.motion import (
    LAGS_S,
    LEAD_COUNT,
    LEADS_S,
    PAST_S,
    TREND_COUNT,
    Motion,
    Vectors,
)
from model.tracks.whereabouts import DAY_S

# Three readings of what an analog did next, of which the network takes what suits the moment.
TIMED = 0  # where it was after the same time: right for a ferry on its round
TURNED = 1  # its turns and changes of speed, from this vessel's own course: right at sea
PACED = 2  # its path, at this vessel's speed: right on a river
READINGS = 3

COMPARED_LAGS = np.searchsorted(LAGS_S, [300, 120, 600, 1200, 1800])  # the first gives the analog's course
FORM_COUNT = len(LAGS_S) + 1 + TREND_COUNT  # velocities that one could reckon from
OWN_SIZE = 10 + 2 * FORM_COUNT
FACT_COUNT = 14  # about an analog; all are 0 where there is none
PRESENT, NEARNESS, MOORED = 0, 9, 1  # places of two facts about an analog, and of one about the vessel
VECTOR_COUNT = 1 + len(COMPARED_LAGS) + READINGS * LEAD_COUNT  # its place, its past and its future
ANALOG_SIZE = FACT_COUNT + 2 * VECTOR_COUNT
PACE_M_S = 1.0  # added to a speed to give a pace, so that a vessel at rest has a scale too
MAX_FOLLOWED = 400  # states: enough for the last lead along a track made at half the speed


class Features(NamedTuple):
    own: Floats32  # (n, OWN_SIZE)
    forms: Floats32  # (n, FORM_COUNT, 2) deviations of other forms of dead reckoning
    analogs: Floats32  # (n, ANALOG_COUNT, ANALOG_SIZE)
    paths: Floats32  # (n, 2, leads, READINGS * ANALOG_COUNT) deviations ahead and to starboard
    known: Floats32  # (n, leads, READINGS * ANALOG_COUNT) 1 where the analog's run lasts that long


def pace_m_s(motion: Motion) -> Floats:
    return motion.speed_m_s + PACE_M_S


def to_deviations(motion: Motion, offsets_m: Floats) -> Floats:
    """From (n, leads, 2) metres in the vessel's frame."""
    velocities = offsets_m / LEADS_S[:, None] - motion.velocity[:, None]
    return np.asarray(velocities / pace_m_s(motion)[:, None, None])


def to_offsets_m(motion: Motion, deviations: Floats | Floats32) -> Floats:
    velocities = deviations * pace_m_s(motion)[:, None, None] + motion.velocity[:, None]
    return np.asarray(velocities * LEADS_S[:, None])


def gather_features(
    history: History, motion: Motion, vessels: Ints, blind_s: Floats, found: Ints
) -> Features:
    """For the analogs that `History.find` gave for the same arguments."""
    n = len(vessels)
    features = Features(
        own=np.zeros((n, OWN_SIZE), np.float32),
        forms=np.zeros((n, FORM_COUNT, 2), np.float32),
        analogs=np.zeros((n, ANALOG_COUNT, ANALOG_SIZE), np.float32),
        paths=np.zeros((n, 2, LEAD_COUNT, READINGS * ANALOG_COUNT), np.float32),
        known=np.zeros((n, LEAD_COUNT, READINGS * ANALOG_COUNT), np.float32),
    )
    paces_m_s = pace_m_s(motion)
    _describe_vessels(motion, paces_m_s, features.own, features.forms)
    _describe_analogs(history.states, motion, paces_m_s, vessels, blind_s, found, features)
    return features


def is_within(features: Features, distance_m: float) -> Mask:
    return features.analogs[..., NEARNESS] > _nearness(distance_m)


@inlined
def _nearness(distance_m: float) -> float:
    return 3 / math.sqrt(1 + distance_m / 50)


@inlined
def _squash(value: float) -> float:
    """Like a signed square root: one degree off course is still seen beside a U-turn."""
    return 2 * value / math.sqrt(abs(value) + 0.01)


@kernel
def _describe_vessels(motion: Motion, paces_m_s: Floats, own: Floats32, forms: Floats32) -> None:
    for row, pace in enumerate(paces_m_s):
        facts = (
            1.0 * math.isnan(motion.reported[row, 0]),
            1.0 * motion.is_moored[row],
            math.log(pace) - 1.5,
            pace / 5 - 1,
            min(motion.known_s[row] / PAST_S, 1.0),
            math.log1p(motion.known_s[row]) / 2 - 3,
            math.log1p(motion.interval_s[row]) - 4,
            math.log(motion.fix_count[row]) - 3,
            2 * motion.axes[row, 0, 2],  # the heading, since winds and tides have a direction
            2 * motion.axes[row, 1, 2],
        )
        for k, fact in enumerate(facts):
            own[row, k] = fact
        for side in range(2 if motion.known_s[row] > 0 else 0):
            velocity, reported = motion.velocity[row, side], motion.reported[row, side]
            forms[row, 0, side] = 0 if math.isnan(reported) else (reported - velocity) / pace
            for lag in range(len(LAGS_S)):
                forms[row, 1 + lag, side] = (motion.trail[row, lag, side] - velocity) / pace
            for trend in range(TREND_COUNT):
                forms[row, -1 - trend, side] = min(max(motion.trends[row, trend, side] / pace, -2), 2)
            for form in range(FORM_COUNT):
                own[row, len(facts) + 2 * form + side] = _squash(forms[row, form, side])


@vectorised
def _describe_analogs(
    states: States,
    motion: Motion,
    paces_m_s: Floats,
    vessels: Ints,
    blind_s: Floats,
    found: Ints,
    out: Features,
) -> None:
    xyz, analogs, paths, known = states.places, out.analogs, out.paths, out.known
    lags = len(COMPARED_LAGS)
    at, places = np.empty(1 + lags + 2 * LEAD_COUNT), np.empty(1 + lags + 2 * LEAD_COUNT, np.complex128)
    vectors, trail = np.empty(VECTOR_COUNT, np.complex128), np.empty(lags, np.complex128)
    parts, paced = vectors.view(np.float64), at[-LEAD_COUNT:]
    for row, pace in enumerate(paces_m_s):
        axes, velocity = motion.axes[row], complex(motion.velocity[row, 0], motion.velocity[row, 1])
        for i, lag in enumerate(COMPARED_LAGS):
            trail[i] = complex(motion.trail[row, lag, 0], motion.trail[row, lag, 1])
        recent = trail[0] if motion.known_s[row] > 0 else velocity
        recent_m_s, today = (
            abs(recent),
            local_days(motion.time_s[row], motion.xyz[row, 0], motion.xyz[row, 1]),
        )
        speed_m_s = (abs(velocity) + recent_m_s) / 2
        for k in range(ANALOG_COUNT):
            if found[row, k] < 0:
                continue
            state, way, first, last = visible_states(states, found[row, k], blind_s[row, 0], blind_s[row, 1])
            run = states.run[state]
            now = _closest(xyz, axes, state, first, last, at, places)
            age_s = motion.time_s[row] - states.start_s[run] - STEP_S * (now - states.bounds[run])
            past_s, future_s = STEP_S * (now - first), STEP_S * (last - now)
            past_s, future_s = (past_s, future_s) if way > 0 else (future_s, past_s)

            at[0] = now
            for i in range(lags):
                at[1 + i] = now - way * min(LAGS_S[COMPARED_LAGS[i]], past_s, motion.known_s[row]) / STEP_S
            for lead in range(LEAD_COUNT):
                at[1 + lags + lead] = now + way * LEADS_S[lead] / STEP_S
            paced_leads = _follow(xyz, now, way * speed_m_s, first, last, paced)
            _place(xyz, axes, at, len(at), first, last, places)

            here, its_recent = places[0], recent
            vectors[0] = here * 1e-3
            for i in range(lags):
                lag_s = STEP_S * abs(at[1 + i] - now)
                its_trail = (here - places[1 + i]) * (1 / lag_s) if lag_s > 1 else trail[i]
                its_recent = its_trail if i == 0 and lag_s > 1 else its_recent
                vectors[1 + i] = (its_trail - trail[i]) * (1 / pace)
            its_square = its_recent.real**2 + its_recent.imag**2
            turn = (recent * its_recent.conjugate() + 0.5) * (1 / (its_square + 0.5))
            for lead in range(LEAD_COUNT):
                timed, is_timed = places[1 + lags + lead], LEADS_S[lead] <= future_s
                offsets = (timed, (timed - here) * turn, places[1 + lags + LEAD_COUNT + lead] - here)
                for reading in range(READINGS):
                    is_known = 1.0 * (lead < paced_leads if reading == PACED else is_timed)
                    deviation = (offsets[reading] * (1 / LEADS_S[lead]) - velocity) * (is_known / pace)
                    vectors[1 + lags + READINGS * lead + reading] = deviation
                    column = reading * ANALOG_COUNT + k
                    paths[row, 0, lead, column], paths[row, 1, lead, column] = deviation.real, deviation.imag
                    known[row, lead, column] = is_known

            clock_gap_s = abs(age_s - DAY_S * np.rint(age_s / DAY_S))  # ferries keep a timetable
            facts = (
                1.0,
                1.0 * (way < 0),
                1.0 * (states.vessel[run] == vessels[row]),
                min(past_s / PAST_S, 1.0),
                min(future_s / LEADS_S[-1], 1.0),
                2 / (1 + abs(age_s) / 21_600),
                1 - 4 * clock_gap_s / DAY_S,
                2 / (1 + clock_gap_s / 300),
                2 / (1 + abs(age_s - 3600 * np.rint(age_s / 3600)) / 120),
                _nearness(math.sqrt(here.real**2 + here.imag**2)),
                _squash(math.log((math.sqrt(its_square) + 0.5) / (recent_m_s + 0.5))),
                1.0 * (is_weekend(today) != is_weekend(today - age_s / DAY_S)),
                2 / (1 + (clock_gap_s / 90) ** 2),
                2 / (1 + abs(age_s - 1800 * np.rint(age_s / 1800)) / 120),
            )
            for i in range(FACT_COUNT):
                analogs[row, k, i] = facts[i]
            for i in range(2 * VECTOR_COUNT):
                analogs[row, k, FACT_COUNT + i] = _squash(parts[i])


@vectorised
def _place(xyz: Floats32, axes: Floats, at: Floats, count: int, first: int, last: int, out: Vectors) -> None:
    """Positions between states, in the vessel's frame, and held at the ends of the run."""
    for k in range(count):
        state = min(max(at[k], first), last)
        i, j = np.uint64(state), np.uint64(min(int(state) + 1, last))
        ahead, starboard = 0.0, 0.0
        for axis in range(3):
            between = xyz[i, axis] + (state - i) * (xyz[j, axis] - xyz[i, axis])
            ahead, starboard = ahead + between * axes[0, axis], starboard + between * axes[1, axis]
        out[k] = complex(ahead, starboard)


@vectorised
def _closest(
    xyz: Floats32, axes: Floats, state: int, first: int, last: int, at: Floats, places: Vectors
) -> float:
    """Slide along the track to where it comes nearest the vessel."""
    now = float(state)
    for _ in range(2):
        at[0], at[1] = now - 0.5, now + 0.5
        _place(xyz, axes, at, 2, first, last, places)
        here, step = (places[0] + places[1]) * 0.5, places[1] - places[0]
        slide = (here.real * step.real + here.imag * step.imag) / (step.real**2 + step.imag**2 + 900)
        now = min(max(now - min(max(slide, -6), 6), first), last)
    return now


@vectorised
def _follow(xyz: Floats32, now: float, speed_m_s: float, first: int, last: int, at: Floats) -> int:
    """The states reached at each lead by sailing along a run at this speed, and how many leads it lasts."""
    at[:] = now
    i = min(int(now), last - 1)
    if i < first:
        return 0
    start_m = xyz[i, SAILED] + (now - i) * (xyz[i + 1, SAILED] - xyz[i, SAILED])
    first, last = max(first, i - MAX_FOLLOWED), min(last, i + MAX_FOLLOWED)
    for lead in range(LEAD_COUNT):
        goal_m = start_m + speed_m_s * LEADS_S[lead]
        while i < last and xyz[np.uint64(i + 1), SAILED] < goal_m:
            i += 1
        while i >= first and xyz[np.uint64(i), SAILED] > goal_m:
            i -= 1
        if not first <= i < last:
            return lead
        at[lead] = i + (goal_m - xyz[i, SAILED]) / (xyz[i + 1, SAILED] - xyz[i, SAILED] + 1e-3)
    return LEAD_COUNT

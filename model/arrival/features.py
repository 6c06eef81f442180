"""What the network is shown: a voyage so far, the stored ones most like it, and places it may be bound for.

No feature is a position or an id, so the weights hold nothing of any vessel. A *target* is a place that is
asked about: a candidate for the next stop, or a destination that the user gave.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.arrival.history import (
    ANALOG_COUNT,
    SAILED,
    SHIP_TYPES,
    ArrivalHistory,
    Ends,
    Labels,
    Queries,
    Tracks,
    position_at,
)
from model.compiled import inlined, kernel
from model.forecast.history import is_weekend, local_days
from model.tracks.geodesy import chord_m
from model.tracks.polyline import onto_segment
from model.tracks.rules import Rules
from model.tracks.thresholds import BERTH_M, UNDER_WAY_M_S
from model.tracks.whereabouts import DAY_S

LAGS_S = (0.0, 120.0, 300.0, 600.0, 1200.0, 2400.0, 7200.0, math.inf)  # the last leads to the origin
LAG_COUNT = len(LAGS_S)
TYPE_COUNT = len(SHIP_TYPES)

CANDIDATE_COUNT = 24
NEAR_M = 300.0  # stops and passes this near a target are at it; a terminal's berths span about so much
NEARBY_M, MAX_NEARBY = 10_000.0, 200  # of other stops that become candidates while there is room
MAX_COUNTED = 2000  # of the stops near a target; past this, a sample is counted
MAX_CALLS, MAX_CALL_S = 3, 3600.0  # an analog is followed through so many stops of at most this length
MIN_SPEED_M_S, MIN_TIME_S = 1.0, 60.0  # added to speeds and times, so that 0 has a logarithm

STOP_S = Rules().stop_s

OWN_SIZE, ANALOG_SIZE = 8 + LAG_COUNT + TYPE_COUNT, 23 + LAG_COUNT
TARGET_SIZE, PAIR_SIZE = 16 + LAG_COUNT, 10
PRESENT = 0  # the first fact about an analog or a target; all are 0 where there is none
SAME_VESSEL, SAME_REPORT, IS_STOP, WAKE = 1, 2, 19, slice(-LAG_COUNT, None)  # other facts about an analog
ENDS, ENDS_NEARBY, ENDS_LATER, PASSES = range(4)  # the first facts about what an analog did at a target
STOPPED, PASSED, READINGS = range(3)  # how long it took until it stopped there, and until it first passed


class Analogs(NamedTuple):
    own: Floats32  # (n, OWN_SIZE)
    facts: Floats32  # (n, ANALOG_COUNT, ANALOG_SIZE)
    voyage: Ints  # (n, ANALOG_COUNT) or -1
    fix: Ints  # (n, ANALOG_COUNT) the last before the analog's moment
    time_s: Floats  # (n, ANALOG_COUNT) that moment, at which it was nearest the vessel
    away_m: Floats  # (n, ANALOG_COUNT) from the vessel then
    wake: Floats  # (n, LAG_COUNT, 4) where the vessel was at each of LAGS_S, as in `Tracks.places`
    speed_m_s: Floats  # (n,) at which it makes its way
    is_visible: Mask  # (n, stored voyages)


class Targets(NamedTuple):
    facts: Floats32  # (n, targets, TARGET_SIZE)
    pairs: Floats32  # (n, ANALOG_COUNT, targets, PAIR_SIZE)
    times_s: Floats32  # (n, ANALOG_COUNT, targets, READINGS) 0 where the analog never did
    reckoned_s: Floats32  # (n, targets) the distance over the vessel's speed


def analogs_of(history: ArrivalHistory, queries: Queries) -> Analogs:
    n = len(queries.first)
    analogs = Analogs(
        own=np.zeros((n, OWN_SIZE), np.float32),
        facts=np.zeros((n, ANALOG_COUNT, ANALOG_SIZE), np.float32),
        voyage=np.full((n, ANALOG_COUNT), -1),
        fix=history.find(queries),
        time_s=np.zeros((n, ANALOG_COUNT)),
        away_m=np.full((n, ANALOG_COUNT), np.inf),
        wake=np.empty((n, LAG_COUNT, 4)),
        speed_m_s=np.empty(n),
        is_visible=history.is_visible(queries),
    )
    _describe_vessels(queries, history.own(queries.labels.vessel), analogs)
    _describe_analogs(*history.stored[:3], queries, analogs)
    return analogs


def targets_of(
    history: ArrivalHistory, queries: Queries, analogs: Analogs, xyz: Floats, detour: float = 1.0
) -> Targets:
    """`xyz` is (n, targets, 3), and NaN where there is none. `detour` lengthens the way to each."""
    n, count, _ = xyz.shape
    targets = Targets(
        facts=np.zeros((n, count, TARGET_SIZE), np.float32),
        pairs=np.zeros((n, ANALOG_COUNT, count, PAIR_SIZE), np.float32),
        times_s=np.zeros((n, ANALOG_COUNT, count, READINGS), np.float32),
        reckoned_s=np.ones((n, count), np.float32),
    )
    tracks, labels, ends, _ = history.stored
    _describe_targets(labels, ends, queries, analogs, xyz, detour, targets)
    _describe_pairs(tracks, ends, queries.tracks.time_s[queries.last], analogs, xyz, targets)
    return targets


def candidates_of(history: ArrivalHistory, queries: Queries, analogs: Analogs) -> Floats:
    """(n, CANDIDATE_COUNT, 3) places for the next stop, and NaN past the last.

    While there is room: the origin, where the analogs stopped and stopped next, the vessel's own stops, and
    any others nearby. Each but the origin is the middle of the stops about it.
    """
    ends, xyz = history.stored.ends, np.full((len(queries.first), CANDIDATE_COUNT, 3), np.nan)
    xyz[:, 0] = analogs.wake[:, -1, :3]
    nearest = np.take_along_axis(analogs.voyage, analogs.away_m.argsort(axis=1), axis=1)
    following = np.where(np.append(ends.is_continued, False)[nearest], nearest + 1, -1)
    _, low, high = history.own(queries.labels.vessel).T[..., None]
    own = high - 1 - np.arange(MAX_NEARBY)
    pool = np.hstack([nearest, following, np.where(own >= low, own, -1)])
    _choose_candidates(ends, analogs.is_visible, analogs.wake, pool, xyz)
    return xyz


@inlined
def _each(rows: int, columns: int) -> Iterable[tuple[int, int]]:
    return np.ndindex(rows, columns)


@inlined
def _apart_m(a: Floats | Floats32, b: Floats | Floats32) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@inlined
def _nearness(distance_m: float) -> float:
    """From 2 on the spot to 0 at 5 km, and 0 if it is unknown."""
    return 0.0 if math.isnan(distance_m) else 2 - 0.43 * math.log1p(min(distance_m, 1e5) / 50)


@inlined
def _log_time(time_s: float) -> float:
    return math.log((time_s + MIN_TIME_S) / 1200)


@inlined
def _in_step(apart_s: float, period_s: float, within_s: float) -> float:
    """Near 1 if two moments have the same place in a timetable with this period."""
    return 1 / (1 + abs(apart_s - period_s * np.rint(apart_s / period_s)) / within_s)  # type: ignore[no-any-return]


@inlined
def _agreement(one: int, other: int, unknown: int) -> float:
    return 0.0 if one == unknown or other == unknown else 1.0 if one == other else -1.0


@kernel
def _wake(tracks: Tracks, first: int, last: int, now_s: float, out: Floats) -> None:
    for k, lag_s in enumerate(LAGS_S):
        position_at(tracks, first, last, now_s - lag_s, out[k])


@inlined
def _speed_m_s(wake: Floats, lag: int, elapsed_s: float) -> float:
    return float((wake[0, SAILED] - wake[lag, SAILED]) / max(min(LAGS_S[lag], elapsed_s), 1.0))


@kernel
def _describe_vessels(queries: Queries, vessels: Ints, out: Analogs) -> None:
    time_s, labels = queries.tracks.time_s, queries.labels
    for row, last in enumerate(queries.last):
        first, wake, own = queries.first[row], out.wake[row], out.own[row]
        _wake(queries.tracks, first, last, time_s[last], wake)
        elapsed_s, voyages = time_s[last] - time_s[first], 0
        for voyage in range(vessels[row, 1], vessels[row, 2]):
            voyages += out.is_visible[row, voyage]
        facts = (
            _log_time(elapsed_s),
            _log_time(time_s[last] - time_s[max(last - 1, first)]) + 2,
            _nearness(wake[0, SAILED]),
            _nearness(_apart_m(wake[0], wake[-1])),
            _apart_m(wake[0], wake[-1]) / (wake[0, SAILED] + 100),
            _apart_m(wake[0], wake[3]) / (wake[0, SAILED] - wake[3, SAILED] + 100),
            math.log1p(voyages) / 2,
            1.0 * (labels.reported[row] != 0),
            1.0 * math.isnan(labels.before_xyz[row, 0]),
        )
        for k, fact in enumerate(facts):
            own[k] = fact
        for lag in range(1, LAG_COUNT):
            own[len(facts) + lag - 1] = math.log(_speed_m_s(wake, lag, elapsed_s) + MIN_SPEED_M_S) - 1.5
        if labels.ship_type[row] >= 0:
            own[-1 - labels.ship_type[row]] = 1
        out.speed_m_s[row] = (
            _speed_m_s(wake, 2, elapsed_s) + _speed_m_s(wake, 5, elapsed_s)
        ) / 2 + MIN_SPEED_M_S


@kernel
def _describe_analogs(tracks: Tracks, labels: Labels, ends: Ends, queries: Queries, out: Analogs) -> None:
    its = np.empty((LAG_COUNT, 4))
    for row, k in _each(len(out.fix), ANALOG_COUNT):
        voyage = np.searchsorted(tracks.bounds, out.fix[row, k], side="right") - 1
        if voyage < 0 or not out.is_visible[row, voyage]:
            continue
        first, last, wake = tracks.bounds[voyage], tracks.bounds[voyage + 1] - 1, out.wake[row]
        fix, then_s = _nearest_moment(tracks, first, last, out.fix[row, k], wake)
        _wake(tracks, first, last, then_s, its)
        out.voyage[row, k], out.fix[row, k], out.time_s[row, k] = voyage, fix, then_s
        out.away_m[row, k] = _apart_m(wake[0], its[0])

        now_s = queries.tracks.time_s[queries.last[row]]
        elapsed_s, its_elapsed_s = (
            now_s - queries.tracks.time_s[queries.first[row]],
            then_s - tracks.time_s[first],
        )
        age_s, asked, is_stop = now_s - then_s, queries.labels, not math.isnan(ends.stop_s[voyage])
        today = local_days(now_s, wake[0, 0], wake[0, 1])
        facts = (
            1.0,
            _agreement(labels.vessel[voyage], asked.vessel[row], 0),
            _agreement(labels.reported[voyage], asked.reported[row], 0),
            _agreement(labels.ship_type[voyage], asked.ship_type[row], -1),
            _nearness(_apart_m(labels.before_xyz[voyage], asked.before_xyz[row])),
            _cosine(wake[1], wake[0], its[1], its[0]),
            _speed_ratio(wake, elapsed_s, its, its_elapsed_s, 1),
            _speed_ratio(wake, elapsed_s, its, its_elapsed_s, 3),
            abs(_speed_ratio(wake, elapsed_s, its, its_elapsed_s, 4)),
            _log_time(its_elapsed_s) - _log_time(elapsed_s),
            abs(_log_time(its_elapsed_s) - _log_time(elapsed_s)),
            2 / (1 + abs(age_s) / DAY_S),
            2 * _in_step(age_s, DAY_S, 300.0),
            2 * _in_step(age_s, DAY_S, 3600.0),
            2 * _in_step(age_s, 3600.0, 180.0),
            2 * _in_step(age_s, 1800.0, 120.0),
            2 * _in_step(age_s, DAY_S, 60.0),
            1.0 * (is_weekend(today) != is_weekend(today - age_s / DAY_S)),
            _log_time(tracks.time_s[last] - then_s),
            1.0 * is_stop,
            math.log1p(ends.stop_s[voyage] / 300) / 2 if is_stop else 0.0,
            1.0 * ends.is_unfinished[voyage],
            _nearness(_apart_m(its[-1], tracks.places[last])),
        )
        for i, fact in enumerate(facts):
            out.facts[row, k, i] = fact
        for lag in range(LAG_COUNT):
            out.facts[row, k, len(facts) + lag] = _nearness(_apart_m(wake[lag], its[lag]))


@kernel
def _speed_ratio(wake: Floats, elapsed_s: float, other: Floats, other_elapsed_s: float, lag: int) -> float:
    own_m_s, its_m_s = _speed_m_s(wake, lag, elapsed_s), _speed_m_s(other, lag, other_elapsed_s)
    return 2 * math.log((its_m_s + MIN_SPEED_M_S) / (own_m_s + MIN_SPEED_M_S))


@kernel
def _cosine(start: Floats, end: Floats, other_start: Floats, other_end: Floats) -> float:
    """Between two moves. It fades to 0 for one of a few metres."""
    product = 0.0
    for axis in range(3):
        product += (end[axis] - start[axis]) * (other_end[axis] - other_start[axis])
    return product / ((_apart_m(start, end) + 20) * (_apart_m(other_start, other_end) + 20))


@kernel
def _nearest_moment(tracks: Tracks, first: int, last: int, fix: int, point: Floats) -> tuple[int, float]:
    """Within a few fixes of one: the step on which a track comes nearest `point[0]`, and the time."""
    least_m2, step, time_s = math.inf, first, 0.0
    for i in range(max(fix - 3, first), min(fix + 3, last)):
        square_m2, share = onto_segment(point, 0, tracks.places, i, i + 1)  # type: ignore[arg-type]
        square_m2 += (50 * (i + share - fix)) ** 2  # a vessel that barely moves is equally near at each
        if square_m2 < least_m2:
            least_m2, step = square_m2, i
            time_s = tracks.time_s[i] + share * (tracks.time_s[i + 1] - tracks.time_s[i])
    return step, time_s


@kernel
def _stops_near(ends: Ends, is_visible: Mask, xyz: Floats, within_m: float, most: int) -> Ints:
    """Voyages that ended in a stop there. If there are many, an even sample."""
    low, high = (
        np.searchsorted(ends.stop_x, xyz[0] - within_m),
        np.searchsorted(ends.stop_x, xyz[0] + within_m),
    )
    found, count, point = np.empty(min(most, high - low), np.int64), 0, xyz.reshape(1, -1)
    for voyage in ends.stops[low : high : 1 + (high - low) // most]:
        if is_visible[voyage] and chord_m(ends.end_xyz, voyage, point, 0) <= within_m:
            found[count], count = voyage, count + 1
    return found[:count]


@kernel
def _choose_candidates(ends: Ends, is_visible: Mask, wakes: Floats, pool: Ints, xyz: Floats) -> None:
    for row in range(len(xyz)):
        own, count, visible = xyz[row], 1, is_visible[row]
        for within_m in (0.0, NEARBY_M / 5, NEARBY_M):
            for voyage in (
                _stops_near(ends, visible, wakes[row, 0], within_m, MAX_NEARBY) if within_m else pool[row]
            ):
                is_new = count < len(own) and voyage >= 0 and visible[voyage] and ends.stop_s[voyage] >= 0
                for other in range(count if is_new else 0):
                    is_new &= chord_m(own, other, ends.end_xyz, voyage) > NEAR_M
                if is_new:
                    for axis in range(3):
                        own[count, axis] = ends.end_xyz[voyage, axis]
                    beside = _stops_near(ends, visible, own[count], NEAR_M, MAX_COUNTED)
                    for other in beside:
                        for axis in range(3):
                            shift_m = ends.end_xyz[other, axis] - ends.end_xyz[voyage, axis]
                            own[count, axis] += shift_m / (len(beside) + 1)
                    count += 1


@kernel
def _first_pass(
    places: Floats32, time_s: Floats, fix: int, last: int, xyz: Floats, which: int
) -> tuple[float, float]:
    """When a track next comes within NEAR_M of `xyz[which]`, at its nearest, and how long it lies there.

    Both are NaN if it does not.
    """
    least_m, passed_s, lay_s = NEAR_M, math.nan, math.nan
    while fix < last:
        square_m2, share = onto_segment(xyz, which, places, fix, fix + 1)  # type: ignore[arg-type]
        distance_m, step_s = math.sqrt(square_m2), time_s[fix + 1] - time_s[fix]
        if distance_m < NEAR_M:
            if math.isnan(passed_s) or distance_m < least_m - BERTH_M / 2:  # lying there brings it no nearer
                least_m, passed_s = distance_m, time_s[fix] + share * step_s
            step_m = places[fix + 1, SAILED] - places[fix, SAILED]
            lay_s = np.fmax(lay_s, 0.0) + max(step_s - step_m / UNDER_WAY_M_S, 0.0)
        elif not math.isnan(passed_s):
            break
        beyond_m = places[fix + 1, SAILED] + distance_m - NEAR_M  # the track cannot get there any sooner
        for stride in (16, 1):
            while fix + stride < last and places[fix + stride + 1, SAILED] < beyond_m:
                fix += stride
        fix += 1
    return passed_s, lay_s


@kernel
def _describe_targets(
    labels: Labels, ends: Ends, queries: Queries, analogs: Analogs, xyz: Floats, detour: float, out: Targets
) -> None:
    (places, time_s, _), asked, counts = queries.tracks, queries.labels, np.empty(9)
    for row, which in _each(len(xyz), xyz.shape[1]):
        target, wake, last = xyz[row, which], analogs.wake[row], queries.last[row]
        if math.isnan(target[0]):
            continue
        now_s, distance_m = time_s[last], _apart_m(wake[0], target)
        reckoned_s = out.reckoned_s[row, which] = detour * distance_m / analogs.speed_m_s[row] + MIN_TIME_S

        counts[:] = 0
        for voyage in _stops_near(ends, analogs.is_visible[row], target, NEAR_M, MAX_COUNTED):
            is_own = _agreement(labels.vessel[voyage], asked.vessel[row], 0) > 0
            is_from_here = chord_m(ends.start_xyz, voyage, wake, LAG_COUNT - 1) <= NEAR_M
            late_s = ends.end_s[voyage] - now_s - reckoned_s
            kinds = (
                1.0,
                1.0 * is_own,
                1.0 * is_from_here,
                1.0 * (is_own and is_from_here),
                1.0 * (_agreement(labels.reported[voyage], asked.reported[row], 0) > 0),
                1.0 * (_agreement(labels.ship_type[voyage], asked.ship_type[row], -1) > 0),
                _in_step(late_s, DAY_S, 900.0),
                _in_step(late_s, DAY_S, 900.0) * is_own,
                1.0 * (ends.stop_s[voyage] > MAX_CALL_S) * is_own,
            )
            for k, kind in enumerate(kinds):
                counts[k] += kind

        left = queries.first[row]  # has it passed there on this voyage, since leaving its origin?
        while left < last and places[left, SAILED] < 2 * NEAR_M:
            left += 1
        passed_s, lay_s = _first_pass(places, time_s, left, last, xyz[row], which)
        has_passed = not math.isnan(passed_s)
        facts = (
            1.0,
            _nearness(distance_m),
            _log_time(reckoned_s),
            _nearness(_apart_m(wake[-1], target)),
            _nearness(_apart_m(asked.before_xyz[row], target)),
            _cosine(wake[1], wake[0], wake[0], target),
            _log_time(now_s - passed_s) + 3 if has_passed else 0.0,
            math.sqrt(min(lay_s / STOP_S, 2.0)) if has_passed else 0.0,
        )
        own = out.facts[row, which]
        for k, fact in enumerate(facts):
            own[k] = fact
        for k, count in enumerate(counts):
            own[len(facts) + k] = math.log1p(count) / 2
        for lag in range(1, LAG_COUNT):  # the share of the way sailed that brought it nearer
            own[-lag] = (_apart_m(wake[lag], target) - distance_m) / (
                wake[0, SAILED] - wake[lag, SAILED] + 100
            )


@kernel
def _describe_pairs(
    tracks: Tracks, ends: Ends, now_s: Floats, analogs: Analogs, xyz: Floats, out: Targets
) -> None:
    (places, time_s, bounds), pairs, times_s = tracks, out.pairs, out.times_s
    for row, k in _each(len(xyz), ANALOG_COUNT):
        voyage, fix, then_s, own = (
            analogs.voyage[row, k],
            analogs.fix[row, k],
            analogs.time_s[row, k],
            xyz[row],
        )
        late_s = now_s[row] - then_s - DAY_S * np.rint((now_s[row] - then_s) / DAY_S)  # on the same sailing
        for call in range(MAX_CALLS if voyage >= 0 else 0):
            last, stop_s = bounds[voyage + 1] - 1, ends.stop_s[voyage]
            for which in range(len(own)):
                if math.isnan(own[which, 0]):
                    break
                miss_m = chord_m(ends.end_xyz, voyage, own, which) if stop_s >= 0 else math.inf
                if call == 0:
                    pairs[row, k, which, ENDS] = 1 / (1 + (miss_m / NEAR_M) ** 4)
                    pairs[row, k, which, ENDS_NEARBY] = 1 / (1 + (5 * miss_m / NEARBY_M) ** 2)
                if miss_m <= NEAR_M and times_s[row, k, which, STOPPED] == 0:
                    pairs[row, k, which, ENDS_LATER] = call > 0
                    times_s[row, k, which, STOPPED] = max(ends.arrived_s[voyage] - then_s, 0) + MIN_TIME_S
                if times_s[row, k, which, PASSED] > 0:
                    continue
                passed_s, lay_s = _first_pass(places, time_s, fix, last, own, which)
                if not math.isnan(passed_s):
                    taken_s = times_s[row, k, which, PASSED] = max(passed_s - then_s, 0) + MIN_TIME_S
                    lay_s += stop_s if ends.end_s[voyage] - passed_s < STOP_S and miss_m <= NEAR_M else 0
                    facts = (
                        1.0 * (call == 0),
                        1.0 * (call > 0),
                        1 / (1 + taken_s / 1200),
                        min(lay_s / STOP_S, 1.0),
                        min(lay_s / STOP_S, 1.0) ** 3,
                        min(lay_s / STOP_S / 3, 1.0) ** 3,
                        min(max(lay_s - late_s, 0) / STOP_S, 1.0) ** 3 * (abs(late_s) < 2 * STOP_S),
                    )
                    for i, fact in enumerate(facts):
                        pairs[row, k, which, PASSES + i] = fact
            if not (
                ends.is_continued[voyage] and stop_s <= MAX_CALL_S and analogs.is_visible[row, voyage + 1]
            ):
                break
            voyage, fix = voyage + 1, last + 1

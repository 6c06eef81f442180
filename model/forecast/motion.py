"""How a vessel is moving now, read from fixes as they really come, and where that motion leads.

Everything is given in the vessel's own frame: metres ahead and to starboard of its last trusted fix. What
is learned in that frame holds on any heading and anywhere on Earth.

Ingest's cleaning judges a fix by those on both sides of it. A forecast leans hardest on the last fix, which
has only a past, so the choice of fixes to trust is made again here.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints, Mask
from model.compiled import inlined, kernel
from model.errors import UserError
from model.forecast.methods import MAX_HORIZON_MIN
from model.tracks.geodesy import EARTH_RADIUS_M, KNOT_M_S, chord_m, to_xyz
from model.tracks.rules import Rules
from model.tracks.thresholds import AT_REST_M_S, BERTH_M
from model.tracks.trajectory import Points, Trajectory

# Trusting fixes
PAST_S = 1800.0  # of a track, only this much is read
FASTEST_M_S = Rules().max_speed_kn * KNOT_M_S
ACCELERATION_M_S2 = 0.15  # a fast ferry gains 18 knots in a minute
COURSE_S = 60.0  # over less than this, noise hides the course
ANCHORS = 3  # so two wild fixes in a row at the end are survived
STRAY_S = 300 * 86_400.0  # a wrong year puts a fix further than this from the rest of a recent track

# Reading the motion
LAGS_S = 60.0 * np.array([0.5, 1, 2, 3, 5, 7, 10, 15, 20, 25, 30])
LAG_2_MIN, LAG_5_MIN, LAG_10_MIN, LAG_30_MIN = np.searchsorted(LAGS_S, [120, 300, 600, 1800])
WAKE_POINTS = 31
MEMORIES_S = (150.0, 600.0, 1800.0)  # over which a fix's weight in a fitted curve falls by a factor of e
TRENDS_EACH = 5
TREND_COUNT = TRENDS_EACH * len(MEMORIES_S)
TREND_S = 600.0
STEADY = 0.12  # share of its speed by which a steady vessel's reports wander; chosen on backtests

# Every method forecasts at these leads. Any other horizon is interpolated between them.
LEADS_MIN = np.array([2, 5, 10, 15, 20, 30, 45, 60, 90, 120, MAX_HORIZON_MIN])
LEADS_S = 60.0 * LEADS_MIN
LEAD_COUNT = len(LEADS_MIN)

# Dead reckoning
DOUBT = 0.1  # of its speed, by which even a steady vessel may stray
DRIFT_M_S = 0.2  # and so may one at rest

Vectors = NDArray[np.complex128]


class Motion(NamedTuple):
    """One row a vessel. Velocities are in metres a second, ahead and to starboard."""

    xyz: Floats  # (n, 3) the last trusted fix
    axes: Floats  # (n, 2, 3) unit vectors ahead and to starboard
    time_s: Floats  # of that fix
    velocity: Floats  # (n, 2) the best estimate for now
    trail: Floats  # (n, lags, 2) the mean over each of LAGS_S, or over all of a shorter track
    reported: Floats  # (n, 2) from the speed and course of the fix, or NaN
    trends: Floats  # (n, TREND_COUNT, 2) corrections to `velocity` that curves fitted to the fixes suggest
    wake_m: Floats  # (n, WAKE_POINTS, 2) where it has been, at even times from `known_s` ago to now
    fix_count: Ints  # of those trusted
    known_s: Floats  # how far back the track goes
    interval_s: Floats  # between the last two fixes
    is_moored: Mask  # it has stayed on one spot throughout

    @property
    def speed_m_s(self) -> Floats:
        return np.asarray(np.hypot(self.velocity[:, 0], self.velocity[:, 1]))

    @property
    def is_unknown(self) -> Mask:
        """One fix with no speed and course says nothing of motion."""
        return np.asarray((self.known_s == 0) & np.isnan(self.reported[:, 0]))

    def take(self, rows: Ints | slice) -> "Motion":
        columns: list[Any] = [column[rows] for column in self]
        return Motion(*columns)

    def to_frame(self, xyz: Floats) -> Floats:
        """Positions (n, m, 3) as metres ahead and to starboard (n, m, 2)."""
        flat_m = xyz @ self.axes.transpose(0, 2, 1)
        sine = np.clip(np.linalg.norm(flat_m, axis=-1, keepdims=True) / EARTH_RADIUS_M, 1e-12, 1)
        return np.asarray(flat_m * np.arcsin(sine) / sine)

    def from_frame(self, offsets_m: Floats) -> Floats:
        """The inverse of `to_frame`: a straight line from the vessel becomes a great circle."""
        angle = np.hypot(offsets_m[..., :1], offsets_m[..., 1:]) / EARTH_RADIUS_M + 1e-15
        return np.asarray(self.xyz[:, None] * np.cos(angle) + offsets_m @ self.axes * (np.sin(angle) / angle))


def require_times(tracks: Sequence[Trajectory]) -> None:
    for number, track in enumerate(tracks):
        if np.isnan(track.points["time_s"].sum()):
            which = repr(track.id) if track.id else f"number {number}, counting from 0,"
            raise UserError(f"Trajectory {which} has a point with no `time`. A forecast needs one on each.")


def read_motion(tracks: Sequence[Points]) -> tuple[Motion, Floats]:
    """The motion at the end of each track, whose fixes may come in any order, and the time of that end."""
    sizes = np.array([len(track) for track in tracks])
    points = np.concatenate(tracks, dtype=tracks[0].dtype)
    points = points[np.lexsort((points["lon"], points["time_s"], np.repeat(np.arange(len(sizes)), sizes)))]
    begins = np.cumsum(sizes) - sizes
    ends = _ends_before_strays(points["time_s"], begins, begins + sizes)
    return motion_between(points, to_xyz(points), begins, ends), points["time_s"][ends - 1]


@kernel
def _ends_before_strays(time_s: Floats, begins: Ints, ends: Ints) -> Ints:
    """Leave out the last one or two fixes of a track, if they are years ahead of a larger group."""
    trusted = ends.copy()
    for row in range(len(begins)):
        start, most = begins[row], 0
        for end in range(begins[row] + 1, ends[row] + 1):
            if end == ends[row] or time_s[end] - time_s[end - 1] > STRAY_S:
                if min(end - start, ANCHORS) >= most:
                    trusted[row], most = end, min(end - start, ANCHORS)
                start = end
    return trusted


def motion_between(points: Points, xyz: Floats, begins: Ints, ends: Ints) -> Motion:
    """The motion at the end of each stretch `begin:end` of points that are in order of time."""
    n = len(begins)
    motion = Motion(
        xyz=np.empty((n, 3)),
        axes=np.empty((n, 2, 3)),
        time_s=np.empty(n),
        velocity=np.empty((n, 2)),
        trail=np.zeros((n, len(LAGS_S), 2)),
        reported=np.empty((n, 2)),
        trends=np.empty((n, TREND_COUNT, 2)),
        wake_m=np.empty((n, WAKE_POINTS, 2)),
        fix_count=np.empty(n, np.int64),
        known_s=np.empty(n),
        interval_s=np.empty(n),
        is_moored=np.empty(n, np.bool_),
    )
    _read_all(points, xyz, begins, ends, motion)
    return motion


@kernel
def _read_all(points: Points, xyz: Floats, begins: Ints, ends: Ints, motion: Motion) -> None:
    for row in range(len(begins)):
        _read(points, xyz, trusted_fixes(points["time_s"], xyz, begins[row], ends[row]), motion, row)


@kernel
def _read(points: Points, xyz: Floats, fixes: Ints, motion: Motion, row: int) -> None:
    last, time_s = fixes[0], points["time_s"]
    lon, lat = math.radians(points["lon"][last]), math.radians(points["lat"][last])
    east = (-math.sin(lon), math.cos(lon), 0.0)
    north = (-math.sin(lat) * math.cos(lon), -math.sin(lat) * math.sin(lon), math.cos(lat))

    # Plane vectors are complex numbers, north + i east, so that a course is their angle.
    ages_s, offsets_m, extent_m = np.empty(len(fixes)), np.zeros(len(fixes), np.complex128), 0.0
    for k, i in enumerate(fixes):
        ages_s[k] = time_s[last] - time_s[i]
        for axis in range(3):
            offsets_m[k] += (xyz[last, axis] - xyz[i, axis]) * complex(north[axis], east[axis])
        extent_m = max(extent_m, abs(offsets_m[k]))
    trail = _interpolate(np.minimum(LAGS_S, ages_s[-1]), ages_s, offsets_m)
    for lag, lag_s in enumerate(LAGS_S):  # noise between two fixes a moment apart may look like any speed
        trail[lag] /= max(min(lag_s, ages_s[-1]), abs(trail[lag]) / FASTEST_M_S, 1e-9)
    wake_m = _interpolate(np.linspace(0, ages_s[-1], WAKE_POINTS), ages_s, offsets_m)

    reported = _reports(points, fixes)
    velocity = _best_velocity(reported[0], trail, ages_s[-1])
    is_moored = extent_m <= BERTH_M and abs(velocity) < AT_REST_M_S + _scatter_m_s(ages_s[-1])
    is_moored &= ages_s[-1] > 0 or not math.isnan(reported[0].real)

    ahead = velocity + 0.01 * trail[LAG_30_MIN] + 1e-9  # a vessel at rest faces the way it came, or north
    ahead /= abs(ahead)
    for axis in range(3):
        motion.xyz[row, axis] = xyz[last, axis]
        motion.axes[row, 0, axis] = ahead.real * north[axis] + ahead.imag * east[axis]
        motion.axes[row, 1, axis] = ahead.real * east[axis] - ahead.imag * north[axis]
    _put(motion.velocity[row], 0j if is_moored else velocity / ahead)
    _put(motion.reported[row], reported[0] / ahead)
    for k, trend in enumerate(_trends(ages_s, offsets_m, reported, velocity)):
        _put(motion.trends[row, k], trend / ahead)
    for lag in range(len(LAGS_S)):
        _put(motion.trail[row, lag], trail[lag] / ahead)
    for k in range(WAKE_POINTS):
        _put(motion.wake_m[row, -1 - k], -wake_m[k] / ahead)
    motion.time_s[row], motion.is_moored[row], motion.fix_count[row] = time_s[last], is_moored, len(fixes)
    motion.known_s[row], motion.interval_s[row] = ages_s[-1], ages_s[min(1, len(fixes) - 1)]


@kernel
def _interpolate(wanted_s: Floats, ages_s: Floats, offsets_m: Vectors) -> Vectors:
    """At rising ages within the track. `np.interp` would take seconds longer to compile."""
    found_m, k = np.zeros(len(wanted_s), np.complex128), 1
    for i in range(len(wanted_s) if len(ages_s) > 1 else 0):
        while k + 1 < len(ages_s) and ages_s[k] < wanted_s[i]:
            k += 1
        share = (wanted_s[i] - ages_s[k - 1]) / (ages_s[k] - ages_s[k - 1])
        found_m[i] = offsets_m[k - 1] + share * (offsets_m[k] - offsets_m[k - 1])
    return found_m


@kernel
def _reports(points: Points, fixes: Ints) -> Vectors:
    """A speed or course out of range, such as the 102.3 and 360 of "not available", gives NaN."""
    reports = np.full(len(fixes), complex(np.nan, np.nan))
    for k, i in enumerate(fixes):
        speed_m_s, course_deg = points[i]["sog_kn"] * KNOT_M_S, points[i]["cog_deg"]
        if 0 <= speed_m_s <= FASTEST_M_S and 0 <= course_deg < 360:
            reports[k] = cmath.rect(speed_m_s, math.radians(course_deg))
    return reports


@kernel
def _trends(ages_s: Floats, offsets_m: Vectors, reports: Vectors, velocity: complex) -> Vectors:
    """Least squares sees through the noise of single fixes, to a tide that is slowly changing the speed."""
    trends, ages = np.zeros(TREND_COUNT, np.complex128), ages_s / TREND_S
    off_course, off_speed = velocity * ages - offsets_m / TREND_S, reports - velocity
    for k, memory_s in enumerate(MEMORIES_S):
        at = TRENDS_EACH * k
        _fit(-ages, off_course, memory_s / TREND_S, trends[at : at + 3])
        _fit(-ages, off_speed, memory_s / TREND_S, trends[at + 3 : at + TRENDS_EACH])
    return trends


@kernel
def _fit(times: Floats, values: Vectors, memory: float, coefficients: Vectors) -> None:
    """Of a polynomial, the constant first, by ridge regression on the values that are not NaN."""
    size = len(coefficients)
    normal = 0.003 * np.eye(size)
    for k, time in enumerate(times):
        if not math.isnan(values[k].real):
            weight = math.exp(time / memory)
            powers = (1.0, time, time * time)
            for i in range(size):
                coefficients[i] += weight * powers[i] * values[k]
                for j in range(size):
                    normal[i, j] += weight * powers[i] * powers[j]
    for i in range(size):  # Gauss-Jordan; the matrix is positive definite, so it needs no pivoting
        for other in range(size):
            if other != i:
                factor = normal[other, i] / normal[i, i]
                coefficients[other] -= factor * coefficients[i]
                for j in range(size):
                    normal[other, j] -= factor * normal[i, j]
    for i in range(size):
        coefficients[i] *= 1 / normal[i, i]


@kernel
def _best_velocity(reported: complex, trail: Vectors, known_s: float) -> complex:
    """The newest word on the motion, drawn towards longer and less noisy means as far as they agree with it.

    That is the reported speed and course, unless the positions belie them.
    """
    velocity = complex(trail[LAG_2_MIN])
    if known_s == 0:
        return velocity if math.isnan(reported.real) else reported
    is_stuck = (
        abs(reported) < AT_REST_M_S and abs(trail[0]) > 10 * AT_REST_M_S
    )  # some transponders always send 0
    if abs(reported - velocity) <= abs(velocity) + 1 + BERTH_M / max(known_s, COURSE_S) and not is_stuck:
        velocity = reported
    for lag in (LAG_5_MIN, LAG_10_MIN):
        change = trail[lag] - velocity
        velocity += change * 0.6 * math.exp(-((abs(change) / (STEADY * (abs(velocity) + 1))) ** 2))
    return velocity


@kernel
def _scatter_m_s(known_s: float) -> float:
    """The speed that jitter alone may show: none can be told from real motion in under five minutes."""
    return BERTH_M / 120 if known_s >= 300 else 0.0


@kernel
def _put(pair: Floats, vector: complex) -> None:
    pair[0], pair[1] = vector.real, vector.imag


@kernel
def trusted_fixes(time_s: Floats, xyz: Floats, begin: int, end: int) -> Ints:
    """The recent fixes of `begin:end` that one vessel can have made, newest first. Times must not fall."""
    best = _reachable(time_s, xyz, begin, end - 1)
    for anchor in range(end - 2, max(begin, end - ANCHORS) - 1, -1):
        other = _reachable(time_s, xyz, begin, anchor)
        if len(other) > len(best) and time_s[best[0]] - time_s[anchor] < PAST_S / 2:
            best = other
    return _without_spikes(time_s, xyz, best)


@kernel
def _reachable(time_s: Floats, xyz: Floats, begin: int, anchor: int) -> Ints:
    """Walk back from a fix until PAST_S is covered, skipping repeats and fixes that are out of reach."""
    kept, count = np.empty(anchor - begin + 1, np.int64), 1
    kept[0] = later = anchor
    for i in range(anchor - 1, begin - 1, -1):
        gap_s = time_s[later] - time_s[i]
        if time_s[anchor] - time_s[i] > (PAST_S if count > 1 else STRAY_S):
            break
        if gap_s > 0 and chord_m(xyz, i, xyz, later) <= FASTEST_M_S * gap_s + BERTH_M:
            kept[count] = later = i
            count += 1
    return kept[:count]


@kernel
def _without_spikes(time_s: Floats, xyz: Floats, fixes: Ints) -> Ints:
    """From the oldest on, drop each fix that is a surprise, unless the next one bears it out."""
    newest = older = len(fixes) - 1  # those kept so far are fixes[newest:]
    for k in range(len(fixes) - 2, -1, -1):
        while older - 1 > newest and time_s[fixes[newest]] - time_s[fixes[older - 1]] >= COURSE_S:
            older -= 1
        is_spike = older > newest and _is_surprise(time_s, xyz, fixes[older], fixes[newest], fixes[k])
        if not is_spike or (k > 0 and _is_surprise(time_s, xyz, fixes[older], fixes[newest], fixes[k - 1])):
            newest -= 1
            fixes[newest] = fixes[k]
    return fixes[newest:]


@inlined
def _is_surprise(time_s: Floats, xyz: Floats, older: int, before: int, fix: int) -> bool:
    """Whether a fix is further from where two earlier ones lead than a hard turn or start explains."""
    gap_s = time_s[fix] - time_s[before]
    onward = gap_s / (time_s[before] - time_s[older])
    miss_m2 = 0.0
    for axis in range(3):
        miss_m2 += (xyz[fix, axis] - xyz[before, axis] - onward * (xyz[before, axis] - xyz[older, axis])) ** 2
    turn_m = onward * chord_m(xyz, older, xyz, before)
    return bool(math.sqrt(miss_m2) > BERTH_M + turn_m + ACCELERATION_M_S2 * gap_s**2 / 2)


class RawForecast(NamedTuple):
    """What a method makes of some vessels, before it is calibrated."""

    offsets_m: Floats  # (vessels, leads, 2) ahead and to starboard
    spreads_m: Floats  # (vessels, leads) in proportion to the error that is to be expected


@kernel
def at_horizons(values: Floats, horizons_s: Floats) -> Floats:
    """Carry (vessels, leads, n) values that are 0 now to (vessels, horizons) times, along straight lines."""
    found = np.empty((len(values), horizons_s.shape[1], values.shape[2]))
    for vessel, horizon, column in np.ndindex(found.shape):
        time_s, after = horizons_s[vessel, horizon], 0
        while after + 1 < LEAD_COUNT and LEADS_S[after] < time_s:
            after += 1
        start_s, start = (LEADS_S[after - 1], values[vessel, after - 1, column]) if after else (0.0, 0.0)
        share = (time_s - start_s) / (LEADS_S[after] - start_s)
        found[vessel, horizon, column] = start + share * (values[vessel, after, column] - start)
    return found


def reckon(motion: Motion) -> RawForecast:
    """Hold course and speed. A vessel that has been changing either is less sure to go on as it is."""
    changes = motion.trail[:, [LAG_2_MIN, LAG_30_MIN]] - motion.velocity[:, None]
    unsteady_m_s = np.hypot(changes[..., 0], changes[..., 1]).mean(axis=1)
    spread_m_s = DRIFT_M_S + DOUBT * motion.speed_m_s + np.sqrt(DOUBT * motion.speed_m_s * unsteady_m_s)
    return RawForecast(motion.velocity[:, None] * LEADS_S[:, None], spread_m_s[:, None] * LEADS_S)

"""Which units a file's positions, speeds and courses are in.

A header may be silent or wrong, but where a vessel sails straight and steadily its positions give its speed
and course. Only such runs are evidence: between two fixes far apart in time, a ship may have gone anywhere.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ingest.details import MAX_DRAUGHT_M
from model.arrays import Floats, Ints, Mask
from model.tracks.geodesy import DEGREE_M, KNOT_M_S
from model.tracks.thresholds import AT_REST_M_S, BERTH_M


class SpeedUnit(NamedTuple):
    name: str
    per_knot: float
    in_header: str  # how a column's name ends, in lower case and without punctuation


KNOTS = SpeedUnit("knots", 1, "kn|kts?|knots")
TENTHS = SpeedUnit(
    "tenths of a knot", 10, "(kn|kts?|knots)?x10|(01|110|tenths?(ofa)?)(kn|kts?|knots?)|tenths"
)
M_S = SpeedUnit("m/s", KNOT_M_S, "ms1?|mps|msec|mpers|met(re|er)spersecond")
KM_H = SpeedUnit("km/h", 1.852, "kmhr?|kmh1|km?ph|kmperh(our)?")
MPH = SpeedUnit("miles an hour", 1852 / 1609.344, "mph")  # too near the knot for positions to tell
SPEED_UNITS = (KNOTS, TENTHS, M_S, KM_H, MPH)

AIS_PER_DEGREE = 600_000  # AIS counts in ten-thousandths of a minute
PER_DEGREE = (AIS_PER_DEGREE, 10**6, 10**7)

# A run is three fixes of a vessel, and so two legs.
LEG_S = (300, 60, 10)  # the longest that the file allows: longer legs forgive times rounded to the minute
SHORT_LEG_S = 400  # the first of those, overshot by a report; too short to hide a bend
ROUND_TRIP_S = 700  # few ferries are there and back sooner; reports 10 minutes apart stay within it
RUN_M_S = (2 * AT_REST_M_S, 60 * KNOT_M_S)  # faster than a drift, and no faster than the fastest ferry
MAX_CHANGE = 0.2  # in velocity from leg to leg: a fifth of the speed, or a turn of 11 degrees
ON_COURSE_DEG = 10  # in US waters, 96% of the courses reported on such runs are nearer than this
MAX_WINDING = 2.3  # of a track over its legs; rivers that wind more than twice are rare, and uneven
MIN_RUNS = 3  # with fewer, a chance match could convert a column
RUNS_PER_VOTE = 20  # no vessel counts for more, so that one broken log cannot speak for a file
ENOUGH_VESSELS = 5  # to outvote a broken log, which 2 of 400 vessels in US waters had
RUNS_PER_SAMPLE, MAX_RUNS = 2000, 40_000  # these only bound the work
MOST, FEW = 0.6, 0.35  # of the votes

RUN = np.dtype(
    [(name, "f8") for name in ("vessel", "leg_s", "made_good_kn", "bearing_deg", "speed", "course")]
)
Runs = NDArray[np.void]


class Sample(NamedTuple):
    """Consecutive rows of a file, in its own units."""

    vessel: Ints
    time_s: Floats
    lon: Floats
    lat: Floats
    speed: Floats
    course: Floats


@dataclass
class Units:
    per_degree: int = 1  # of longitude and latitude
    is_packed: bool = False  # degrees and minutes are run together
    per_knot: float = 1  # NaN if the speeds are set aside
    course_per_degree: int = 1
    is_swapped: bool = False
    notes: list[str] = field(default_factory=list)

    def degrees(self, coordinates: Floats) -> Floats:
        if self.is_packed:
            return _unpacked(coordinates)
        return coordinates if self.per_degree == 1 else coordinates / self.per_degree

    def draught_unit_m(self, draughts: Floats) -> float:
        """Providers that leave speeds or positions as AIS sent them leave draughts in tenths too."""
        is_raw = self.per_degree == AIS_PER_DEGREE or self.per_knot == TENTHS.per_knot
        return 0.1 if _look_like_tenths(draughts, MAX_DRAUGHT_M, is_raw=is_raw) else 1


def settle(first: Sample, later: Iterator[Sample], *, speed_column: str, is_geographic: bool) -> Units:
    """The units of a file. Its later rows are read only while the first leave the speeds in doubt.

    `is_geographic` says that the columns are named longitude and latitude, and not x and y.
    """
    stated = _stated_unit(speed_column)
    units = _position_units(first, is_geographic=is_geographic)
    is_raw = units.per_degree == AIS_PER_DEGREE
    expected = stated or (TENTHS if _look_like_tenths(first.speed, 63, is_raw=is_raw) else KNOTS)

    runs = _runs(first, units)
    units.is_swapped = _look_swapped(first, runs, units)
    while (
        speed_column
        and len(runs) < MAX_RUNS
        and not _is_settled(runs, expected)
        and (sample := next(later, None))
    ):
        runs = np.r_[runs, _runs(sample, units)]

    unit = _speed_unit(runs, expected) or (None if _disagree(runs, expected) else expected)
    units.per_knot = unit.per_knot if unit else np.nan
    if not unit:
        units.notes.append("Speeds disagree with the positions, by no known unit, and were set aside.")
    elif unit != KNOTS and not np.isnan(np.r_[first.speed, runs["speed"]]).all():
        units.notes.append(f"Speeds were in {unit.name}, and were converted.")
    elif unit == KNOTS and stated not in (None, KNOTS):
        units.notes.append("Speeds are in knots, as the positions show, whatever their column's name says.")
    if _are_courses_in_tenths(first.course, runs, is_raw=is_raw):
        units.course_per_degree = 10
        units.notes.append("Courses were in tenths of a degree, and were converted.")
    return units


def as_named(*, speed_column: str, course_column: str) -> Units:
    """Where the rows are too few to be evidence: degrees and knots, unless a column's name says otherwise."""
    per_knot = (_stated_unit(speed_column) or KNOTS).per_knot
    return Units(per_knot=per_knot, course_per_degree=10 if "x10" in course_column else 1)


def _stated_unit(speed_column: str) -> SpeedUnit | None:
    named = (
        u for u in SPEED_UNITS if re.search(f"(sog|speed|ground|velocity)(in)?({u.in_header})$", speed_column)
    )
    return next(named, None)


def _position_units(sample: Sample, *, is_geographic: bool) -> Units:
    """Degrees, unless most positions cannot be. Metres of some projection are left to be refused."""
    lon, lat = abs(np.array([sample.lon, sample.lat])[:, abs(sample.lon) + abs(sample.lat) > 0])
    if not len(lon) or np.mean((lon <= 360) & (lat <= 360)) > FEW:
        return Units()
    is_varied = not _are_whole(lat) or len(np.unique(lon + lat)) > 2  # unlike a mark for "no position"
    if is_geographic and is_varied and np.mean((_unpacked(lon) <= 181) & (_unpacked(lat) <= 91)) > 0.95:
        return Units(is_packed=True, notes=["Positions were in degrees and minutes, and were converted."])
    if not _are_whole(lon) or not _are_whole(lat) or np.median(lon + lat) < AIS_PER_DEGREE / 4:
        return Units()
    fitting = [
        Units(parts, notes=[f"Positions were in 1/{parts:,} of a degree, and were converted."])
        for parts in PER_DEGREE
        if np.mean((lon <= 360 * parts) & (lat <= 91 * parts)) > MOST
    ]
    runs = [_runs(sample, units) for units in fitting]
    for units, own in zip(fitting, runs, strict=True):
        if _speed_unit(own, TENTHS) in (TENTHS, KNOTS):
            return units
    is_ais = is_geographic and fitting and fitting[0].per_degree == AIS_PER_DEGREE
    return fitting[0] if is_ais and not _disagree(runs[0], TENTHS) else Units()


def _runs(sample: Sample, units: Units) -> Runs:
    """Where a vessel kept its course and speed from one leg to the next."""
    lon, lat = units.degrees(sample.lon), units.degrees(sample.lat)
    at = np.flatnonzero((abs(lon) <= 360) & (abs(lat) <= 90) & ~np.isnan(sample.time_s))
    if not len(at):
        return np.empty(0, RUN)
    time_s = sample.time_s[at] - sample.time_s[at].min()
    key = sample.vessel[at] * (time_s.max() + 1) + time_s
    order = np.argsort(key, kind="stable")
    at, key, time_s = at[order], key[order], time_s[order]
    vessel, lon, lat = sample.vessel[at], lon[at], lat[at]

    def leg_m(start: Ints, end: Ints) -> NDArray[np.complex128]:
        """North as the real part and east as the imaginary, so that the angle is the bearing."""
        east = ((lon[end] - lon[start] + 180) % 360 - 180) * np.cos(np.radians(lat[start] + lat[end]) / 2)
        return np.asarray(DEGREE_M * (lat[end] - lat[start] + 1j * east))

    best = np.empty(0, RUN)
    for min_s in LEG_S:
        start, end = np.searchsorted(key, key - min_s, "right") - 1, np.searchsorted(key, key + min_s)
        middle = np.flatnonzero((start >= 0) & (end < len(key)))
        middle = middle[vessel[start[middle]] == vessel[end[middle]]]
        start, end = start[middle], end[middle]
        legs_m = np.array([leg_m(start, middle), leg_m(middle, end)])
        legs_s = np.array([time_s[middle] - time_s[start], time_s[end] - time_s[middle]])
        velocity = legs_m.sum(axis=0) / legs_s.sum(axis=0)
        is_run = (
            (abs(legs_m) >= BERTH_M).all(axis=0)
            & (abs(velocity) >= RUN_M_S[0])
            & (abs(velocity) <= RUN_M_S[1])
        )
        is_run &= abs(legs_m[0] / legs_s[0] - legs_m[1] / legs_s[1]) <= MAX_CHANGE * abs(velocity)
        found = np.flatnonzero(is_run)[:: is_run.sum() // RUNS_PER_SAMPLE + 1]
        if len(found) > len(best):
            best, rows = np.empty(len(found), RUN), at[middle[found]]
            best["vessel"], best["leg_s"] = sample.vessel[rows], legs_s.max(axis=0)[found]
            best["made_good_kn"] = abs(velocity[found]) / KNOT_M_S
            best["bearing_deg"] = np.angle(velocity[found], deg=True)
            best["speed"], best["course"] = sample.speed[rows], sample.course[rows]
        if len(best) >= 2 * MIN_RUNS:
            break
    return best


def _share(runs: Runs, holds: Mask, among: Mask, min_runs: int = MIN_RUNS) -> float:
    """The share of the vessels' votes; NaN, which passes no test, if the runs are too few."""
    if among.sum() < min_runs:
        return np.nan
    _, vessel, counts = np.unique(runs["vessel"][among], return_inverse=True, return_counts=True)
    return float(np.average(holds[among], weights=1 / np.maximum(counts, RUNS_PER_VOTE)[vessel]))


def _is_on_course(runs: Runs, per_degree: int = 1, within_deg: float = ON_COURSE_DEG) -> Mask:
    return np.asarray(
        abs((runs["course"] / per_degree - runs["bearing_deg"] + 180) % 360 - 180) <= within_deg
    )


def _is_off_course(runs: Runs) -> Mask:
    return np.asarray(~(_is_on_course(runs) | _is_on_course(runs, 10) | np.isnan(runs["course"])))


def _is_surely_straight(runs: Runs) -> Mask:
    """A winding track is longer than its legs, so its true speeds look too high. These runs do not wind."""
    return np.asarray((runs["leg_s"] <= SHORT_LEG_S) & ~_is_off_course(runs))


def _is_likely_straight(runs: Runs) -> Mask:
    """A ferry heard once in each round trip also makes steady legs, but not short ones, and no fleet does."""
    is_fleet = len(np.unique(runs["vessel"])) >= ENOUGH_VESSELS
    is_short = runs["leg_s"] <= np.where(np.isnan(runs["course"]), SHORT_LEG_S, ROUND_TRIP_S)
    return np.asarray((is_short | is_fleet) & ~_is_off_course(runs))


def _speed_unit(runs: Runs, expected: SpeedUnit) -> SpeedUnit | None:
    """The unit in which the reported speeds are those made good, if there is one."""
    has_speed, is_too_fast = ~np.isnan(runs["speed"]), runs["speed"] > RUN_M_S[1] / KNOT_M_S
    for unit in (expected, KNOTS, TENTHS, M_S, KM_H):
        ratio = runs["speed"] / unit.per_knot / runs["made_good_kn"]
        is_near = abs(ratio - 1) <= 0.25  # as far as rounded times and changes of speed take it
        if unit == TENTHS != expected:
            is_near &= is_too_fast | (runs["leg_s"] <= SHORT_LEG_S) | _is_likely_straight(runs)
        if unit == KM_H != expected:  # which tacks and bends can mimic
            is_straight = _is_likely_straight(runs) | _is_on_course(runs)
            is_near &= _is_surely_straight(runs) | (is_straight & (abs(ratio - 1) <= 0.05))
        if _share(runs, is_near, has_speed, 1 if is_too_fast.all() else MIN_RUNS) >= MOST:
            is_centred = abs(np.median(ratio[is_near]) - 1) <= (0.15 if unit == TENTHS else 0.07)
            if is_centred or unit == expected:
                return unit
    return None


def _disagree(runs: Runs, expected: SpeedUnit) -> bool:
    ratio = runs["speed"] / expected.per_knot / runs["made_good_kn"]
    has_speed, agrees = ~np.isnan(ratio), abs(ratio - 1) <= 0.3
    if _share(runs, agrees, has_speed & _is_surely_straight(runs), 2 * MIN_RUNS) < FEW:
        return True
    if not _share(runs, agrees, has_speed, 2 * MIN_RUNS) < FEW:
        return False
    # The legs are long, and may hide bends. But no bend makes a speed look too low, or steadily far too high.
    typical = np.median(ratio[has_speed])
    is_steady = _is_likely_straight(runs) & (abs(ratio - typical) <= 0.1 * typical)
    is_far = typical > MAX_WINDING and _share(runs, is_steady, has_speed) >= MOST
    return bool(is_far or _share(runs, ratio < 0.6, has_speed) > 0.15)


def _is_settled(runs: Runs, expected: SpeedUnit) -> bool:
    """Knots are believed at once. Anything else takes several vessels, or the whole file."""
    vessels = runs["vessel"][~np.isnan(runs["speed"])]
    unit = _speed_unit(runs, expected)
    if unit == KNOTS:
        return len(vessels) >= RUNS_PER_VOTE
    is_enough = len(np.unique(vessels)) >= ENOUGH_VESSELS and len(vessels) >= ENOUGH_VESSELS * RUNS_PER_VOTE
    return is_enough and (unit is not None or _disagree(runs, expected))


def _are_courses_in_tenths(courses: Floats, runs: Runs, *, is_raw: bool) -> bool:
    has_course = ~np.isnan(runs["course"])
    in_degrees, in_tenths = (_share(runs, _is_on_course(runs, parts, 5), has_course) for parts in (1, 10))
    if max(in_degrees, in_tenths) >= MOST and in_degrees != in_tenths:
        return in_tenths > in_degrees and _are_whole(courses)
    return _look_like_tenths(courses, 360, is_raw=is_raw)


def _look_like_tenths(values: Floats, ceiling: float, *, is_raw: bool) -> bool:
    """With no runs to tell: whole numbers beside raw positions, or many that are too large to be units."""
    too_large = values[(values > ceiling) & (values < 10 * ceiling)]
    is_common = len(np.unique(too_large)) >= 5 and len(too_large) > (values > 0).sum() / 5
    return bool((is_raw or is_common) and not np.isnan(values).all() and _are_whole(values))


def _look_swapped(sample: Sample, runs: Runs, units: Units) -> bool:
    """Whether the reported courses and speeds are those of the track with its axes exchanged."""
    if not _share(runs, _is_on_course(runs), ~np.isnan(runs["course"])) < FEW:
        return False
    exchanged = _runs(sample._replace(lon=sample.lat, lat=sample.lon), units)
    is_borne_out = _is_on_course(exchanged) & _is_likely_straight(exchanged)
    if not _share(exchanged, is_borne_out, ~np.isnan(exchanged["course"])) >= MOST:
        return False
    # Courses alone could be a constant, or angles from the east.
    return _speed_unit(exchanged, KNOTS) is not None and _speed_unit(runs, KNOTS) != KNOTS


def _unpacked(packed: Floats) -> Floats:
    """Degrees from degrees and minutes run together, as GPS receivers write them: 5512.5 is 55°12.5'."""
    degrees, minutes = np.divmod(abs(packed), 100)
    return np.where(minutes < 60, np.copysign(degrees + minutes / 60, packed), np.nan)


def _are_whole(values: Floats) -> bool:
    return not (values > np.floor(values)).any()

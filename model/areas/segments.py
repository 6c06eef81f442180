"""Tracks as segments: stretches so short that a vessel moves along each in a straight line, at an even pace.

Between two joined fixes a vessel follows the great circle. Cut into steps of 0.01 degrees, that is within
3 cm both of a straight line in space and of one on a chart of longitude and latitude. Every question about a
segment is then a linear or quadratic equation.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from model import deadline
from model.arrays import Floats, Ints, Mask
from model.compiled import inlined, kernel
from model.tracks import records
from model.tracks.fixes import Fixes
from model.tracks.geodesy import EARTH_RADIUS_M, KNOT_M_S, arc_m
from model.tracks.records import Records
from model.tracks.thresholds import SWING_M_S
from model.tracks.whereabouts import AT_REST, NOWHERE, States, Tracks

STEP_DEG = 0.01
# Over a shorter time than this, half a minute of error in a receiver's clock is over a tenth of the speed.
REPORTED_SPEED_S = 300.0
SAME_TIME_S = 1e-3  # times are given to this, and stretches that are no further apart are one
WINDOW_SEGMENTS = 250_000  # 20 MB, and about a tenth of a second's work

NOT_RESTING, RESTING, PLACED = range(3)  # a segment's `rest`. The last is at rest at a place.

SEGMENT = np.dtype(
    [
        *[("start_s", "f8"), ("end_s", "f8"), ("start_xyz", "f8", 3), ("end_xyz", "f8", 3)],
        *[("start_kn", "f4"), ("end_kn", "f4"), ("vessel", "i4"), ("rest", "i1")],
    ],
    align=True,
)
"""A segment may last no time at all."""

Segments = Records
Vector = tuple[float, float, float]


class Window(NamedTuple):
    segments: Segments
    end_s: float


def windows(tracks: Tracks, after_s: float, before_s: float, rest: States | None = None) -> Iterator[Window]:
    """The segments between two finite times, one window of time after another. `rest` is by fix."""
    rest = np.zeros_like(tracks.state) if rest is None else rest
    is_joined = tracks.state != NOWHERE
    start_s = np.ascontiguousarray(tracks.fixes["time_s"])
    end_s = np.where(is_joined, np.roll(start_s, -1), start_s)
    end_s[~is_joined & np.roll(is_joined, 1)] = -np.inf  # the last fix of a run ends a leg, and starts none
    count = np.count_nonzero((start_s <= before_s) & (end_s >= after_s))
    bounds_s = np.linspace(after_s, before_s, count // WINDOW_SEGMENTS + 2)
    for first_s, last_s in pairwise(bounds_s):
        deadline.current.get().check()
        rows = np.flatnonzero((start_s <= last_s) & (end_s >= first_s))
        yield Window(_segments(*tracks, rest, rows, first_s, last_s), last_s)


def at_rest(tracks: Tracks) -> Mask:
    """By fix: whether its leg is at rest. A fix that is joined to none is, unless it reports otherwise."""
    is_alone = (tracks.state == NOWHERE) & (np.roll(tracks.state, 1) == NOWHERE)
    is_alone[is_alone] = ~(tracks.fixes["sog_kn"][is_alone] > SWING_M_S / KNOT_M_S)
    return np.asarray((tracks.state == AT_REST) | is_alone)


def no_faster(segments: Segments, speed_kn: float) -> Segments:
    """The parts of the segments that are sailed at this speed or less."""
    at = np.flatnonzero(np.minimum(segments["start_kn"], segments["end_kn"]) <= speed_kn)
    start_kn, end_kn = segments["start_kn"][at].astype(float), segments["end_kn"][at].astype(float)
    crossing = np.divide(speed_kn - start_kn, end_kn - start_kn, np.zeros(len(at)), where=start_kn != end_kn)
    first, last = np.where(start_kn > speed_kn, crossing, 0), np.where(end_kn > speed_kn, crossing, 1)
    return parts(segments, at, first.clip(0, 1), last.clip(0, 1))


def parts(segments: Segments, at: Ints, first: Floats, last: Floats) -> Segments:
    """Each of `segments[at]`, from the fraction `first` of its way to the fraction `last`."""
    taken = records.take(segments, at)
    short = np.flatnonzero((first > 0) | (last < 1))
    for unit in ("s", "xyz", "kn"):
        start, end = taken[f"start_{unit}"][short].T, taken[f"end_{unit}"][short].T
        taken[f"start_{unit}"][short] = (start + (end - start) * first[short]).T
        taken[f"end_{unit}"][short] = (start + (end - start) * last[short]).T
    return taken


def chord_of(distance_m: float) -> float:
    """The straight line between two places that are this far apart along the great circle."""
    return 2 * EARTH_RADIUS_M * math.sin(distance_m / (2 * EARTH_RADIUS_M))


@inlined
def approach(start: Vector, end: Vector, reach_m: float) -> tuple[float, float, float, float]:
    """How a point that moves from `start` to `end` passes the origin.

    Returns the fractions of its way at which it comes within reach, leaves and is nearest, and that nearest
    distance. Where the distance is beyond reach, the first two mean nothing.
    """
    way = minus(end, start)
    squared = dot(way, way)
    abeam = -dot(start, way) / squared if squared > 0 else 0.0
    nearest = min(max(abeam, 0.0), 1.0)
    miss, there = between(start, end, abeam), between(start, end, nearest)
    half = math.sqrt(max(reach_m**2 - dot(miss, miss), 0.0) / squared) if squared > 0 else 1.0
    first, last = min(max(abeam - half, 0.0), nearest), max(min(abeam + half, 1.0), nearest)
    return first, last, nearest, math.sqrt(dot(there, there))


@inlined
def between(a: Any, b: Any, fraction: float) -> Vector:
    return a[0] + (b[0] - a[0]) * fraction, a[1] + (b[1] - a[1]) * fraction, a[2] + (b[2] - a[2]) * fraction


@inlined
def minus(a: Any, b: Any) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def apart_m(a: Any, b: Any) -> float:
    """Along the great circle."""
    way = minus(a, b)
    return arc_m(math.sqrt(dot(way, way)))


@kernel
def _segments(
    fixes: Fixes,
    vessel: Ints,
    state: States,
    rest: States,
    rows: Ints,
    after_s: float,
    before_s: float,
) -> Segments:
    """The way from each of these rows to the next, cut to the times and into steps."""
    steps = np.ones(len(rows), np.int64)
    for k, i in enumerate(rows):
        a, b = fixes[i], fixes[i + (state[i] != NOWHERE)]
        east_deg = abs(b["lon"] - a["lon"])
        span_deg = math.sqrt(min(east_deg, 360 - east_deg) ** 2 + (b["lat"] - a["lat"]) ** 2)
        if span_deg > STEP_DEG and b["time_s"] > a["time_s"]:
            share = (min(b["time_s"], before_s) - max(a["time_s"], after_s)) / (b["time_s"] - a["time_s"])
            steps[k] += int(share * span_deg / STEP_DEG)
    segments = np.empty(steps.sum(), SEGMENT)
    count, j, b_xyz = 0, -1, (0.0, 0.0, 0.0)
    for k, i in enumerate(rows):
        a_xyz = b_xyz if i == j else _xyz(fixes[i])
        j = i + (state[i] != NOWHERE)
        a, b, b_xyz = fixes[i], fixes[j], _xyz(fixes[j])
        length_m, duration_s = apart_m(a_xyz, b_xyz), b["time_s"] - a["time_s"]
        a_kn, b_kn = a["sog_kn"], b["sog_kn"]
        if duration_s > REPORTED_SPEED_S or (duration_s > 0 and math.isnan(a_kn + b_kn)):
            a_kn = b_kn = 0 if state[i] == AT_REST else length_m / duration_s / KNOT_M_S
        first_s, last_s = max(a["time_s"], after_s), min(b["time_s"], before_s)
        for step in range(steps[k]):
            segment = segments[count]
            segment["vessel"], segment["rest"] = vessel[i], rest[i]
            segment["start_s"] = first_s + (last_s - first_s) * (step / steps[k])
            segment["end_s"] = first_s + (last_s - first_s) * ((step + 1) / steps[k])
            first = (segment["start_s"] - a["time_s"]) / duration_s if duration_s > 0 else 0.0
            last = (segment["end_s"] - a["time_s"]) / duration_s if duration_s > 0 else 0.0
            segment["start_kn"], segment["end_kn"] = a_kn + (b_kn - a_kn) * first, a_kn + (b_kn - a_kn) * last
            start, end = _along(a_xyz, b_xyz, length_m, first), _along(a_xyz, b_xyz, length_m, last)
            for axis in range(3):
                segment["start_xyz"][axis], segment["end_xyz"][axis] = start[axis], end[axis]
            count += 1
    return segments


@kernel
def _xyz(fix: Any) -> Vector:
    lon, lat = math.radians(fix["lon"]), math.radians(fix["lat"])
    from_axis_m = EARTH_RADIUS_M * math.cos(lat)
    return from_axis_m * math.cos(lon), from_axis_m * math.sin(lon), EARTH_RADIUS_M * math.sin(lat)


@kernel
def _along(a: Vector, b: Vector, length_m: float, fraction: float) -> Vector:
    """The place at this fraction of the great circle from `a` to `b`."""
    if fraction == 0 or fraction == 1 or length_m == 0:
        return b if fraction == 1 else a
    angle = length_m / EARTH_RADIUS_M
    p, q = math.sin((1 - fraction) * angle) / math.sin(angle), math.sin(fraction * angle) / math.sin(angle)
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]

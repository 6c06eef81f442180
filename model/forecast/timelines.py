"""Each vessel's voyages joined through their stops into unbroken runs, and examples drawn from those.

A voyage holds no fixes at rest, yet a forecast must know that ships arrive, lie still and leave again.
The stops are written back in from each voyage's `stop_s`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints, Mask
from model.forecast.motion import LEADS_S, PAST_S, Motion, motion_between
from model.tracks.geodesy import to_xyz
from model.tracks.thresholds import SILENCE_S, SWING_M_S
from model.tracks.trajectory import POINT, Points, Trajectory, make_points

REST_STEP_S = 180.0  # how often a moored class A transponder reports
REST_WEIGHT = 0.03  # enough to learn turnarounds, though most of a vessel's time is spent at rest
FUTURE_S = LEADS_S[-1] + PAST_S  # how far past a moment its forecast may reach into the history


@dataclass(frozen=True)
class VesselTimelines:
    """Runs of fixes, one after another. A vessel's runs lie together and in order."""

    points: Points
    xyz: Floats
    clock_s: Floats  # time that rises through all the runs, so that one search or interpolation serves all
    voyage: Ints  # for each fix, an index into the voyages given; a stop belongs to the voyage that led to it
    bounds: Ints  # run r is bounds[r]:bounds[r + 1]
    vessel: Ints  # for each run, an index into `vessel_ids`
    vessel_ids: list[str | None]

    @cached_property
    def span_s(self) -> float:
        return covered_s(self.points["time_s"])

    def run_of(self, fixes: Ints) -> Ints:
        return np.searchsorted(self.bounds, fixes, side="right") - 1

    def position_at(self, clock_s: Floats) -> Floats:
        after = np.clip(np.searchsorted(self.clock_s, clock_s), 1, len(self.clock_s) - 1)
        start_s, start = self.clock_s[after - 1], self.xyz[after - 1]
        share = (clock_s - start_s) / (self.clock_s[after] - start_s)
        return np.asarray(start + share[..., None] * (self.xyz[after] - start))

    def future(self, fixes: Ints, ahead_s: Floats) -> Floats:
        """Where each vessel was so long after the fix, as (fixes, times, 3); NaN once its run has ended."""
        clock_s = self.clock_s[fixes, None] + ahead_s
        is_known = clock_s <= self.clock_s[self.bounds[self.run_of(fixes) + 1] - 1, None]
        return np.where(is_known[..., None], self.position_at(clock_s), np.nan)

    def past_begins(self, fixes: Ints, past_s: Floats | float = PAST_S) -> Ints:
        """The first fix of the recent track that ends at each fix: one or more back, within the run."""
        begins = np.minimum(np.searchsorted(self.clock_s, self.clock_s[fixes] - past_s), fixes - 1)
        return np.maximum(begins, self.bounds[self.run_of(fixes)])


def join_voyages(voyages: Sequence[Trajectory]) -> VesselTimelines:
    """Fixes without a time are left out."""
    by_vessel: dict[str | int, list[tuple[int, Points]]] = defaultdict(list)
    for number, voyage in enumerate(voyages):
        times_s, order = np.unique(voyage.points["time_s"], return_index=True)
        if len(points := voyage.points[order[np.isfinite(times_s)]]) > 1:
            by_vessel[number if voyage.vessel_id is None else voyage.vessel_id].append((number, points))

    pieces = [
        (vessel, *piece) for vessel, own in enumerate(by_vessel.values()) for piece in _pieces(own, voyages)
    ]
    points = np.concatenate([np.empty(0, POINT), *(points for _, _, points in pieces)])
    sizes = [len(points) for _, _, points in pieces]
    vessel, voyage_of = (np.repeat(np.array([piece[i] for piece in pieces], np.int64), sizes) for i in (0, 1))
    step_s = np.diff(points["time_s"], prepend=np.inf)
    is_start = (step_s <= 0) | (step_s > SILENCE_S) | (np.diff(vessel, prepend=-1) != 0)
    return VesselTimelines(
        points=points,
        xyz=to_xyz(points),
        clock_s=np.cumsum(np.where(is_start, 1, step_s)),
        voyage=voyage_of,
        bounds=np.append(np.flatnonzero(is_start), len(points)),
        vessel=vessel[is_start],
        vessel_ids=[name if isinstance(name, str) else None for name in by_vessel],
    )


def _pieces(own: list[tuple[int, Points]], voyages: Sequence[Trajectory]) -> Iterator[tuple[int, Points]]:
    """One vessel's voyages in order, each followed by its stop."""
    own.sort(key=lambda voyage: voyage[1]["time_s"][0])
    for (number, points), (_, following) in zip(own, [*own[1:], (0, None)], strict=True):
        stop_s = voyages[number].stop_s if voyages[number].end_reason == "stop" else None
        if following is not None and following["time_s"][0] == points["time_s"][-1]:
            points, stop_s = points[:-1], None
        yield number, points
        if stop_s:
            yield number, _at_rest(points[-1], stop_s, None if following is None else following[0])


def _at_rest(arrival: np.void, stop_s: float, departure: np.void | None) -> Points:
    """Fixes through as much of a stop as a forecast can see: its start, and the time before leaving."""
    away_s = np.inf if departure is None else departure["time_s"] - arrival["time_s"]
    since_s = np.arange(REST_STEP_S, min(stop_s, away_s, FUTURE_S), REST_STEP_S)
    place = np.full(len(since_s), arrival)
    if departure is not None and away_s - stop_s <= SILENCE_S:
        leaving_s = away_s - np.arange(PAST_S, 0, -REST_STEP_S)
        leaving_s = leaving_s[leaving_s > 0]
        since_s = np.append(since_s[since_s < leaving_s.min(initial=away_s)], leaving_s)
        place = np.where(since_s < away_s / 2, np.array([arrival]), np.array([departure]))
    return make_points(place["lon"], place["lat"], arrival["time_s"] + since_s)


class Examples(NamedTuple):
    fixes: Ints
    voyages: Ints
    motion: Motion
    offsets_m: Floats  # (n, leads, 2) where the vessel really was, in its frame; NaN where unknown


@dataclass(frozen=True)
class ExampleSampler:
    """Draws fixes evenly in time, so that a vessel that reports often counts for no more than another."""

    timelines: VesselTimelines
    fixes: Ints
    cumulative_weight: Floats

    @property
    def total_s(self) -> float:
        return float(self.cumulative_weight.max(initial=0))

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        at = np.sort(rng.uniform(0, self.cumulative_weight[-1], count))
        return self.fixes[np.searchsorted(self.cumulative_weight, at)]

    def examples(self, count: int, rng: np.random.Generator, *, short_share: float = 0.0) -> Examples:
        fixes = self.draw(count, rng)
        past_s = PAST_S * np.where(rng.random(count) < short_share, rng.random(count) ** 2, 1)
        timelines = self.timelines
        motion = motion_between(
            timelines.points, timelines.xyz, timelines.past_begins(fixes, past_s), fixes + 1
        )
        late_s = timelines.points["time_s"][fixes] - motion.time_s
        return Examples(
            fixes,
            timelines.voyage[fixes],
            motion,
            motion.to_frame(timelines.future(fixes, LEADS_S - late_s[:, None])),
        )


def sampler_of(
    timelines: VesselTimelines, among: Mask, *, rest_weight: float = REST_WEIGHT
) -> ExampleSampler:
    """The fixes `among` the timelines' that have a past, and a future at least as long as the first lead."""
    sizes = np.diff(timelines.bounds)
    clock_s = timelines.clock_s
    usable = among & (clock_s + LEADS_S[0] <= np.repeat(clock_s[timelines.bounds[1:] - 1], sizes))
    usable[timelines.bounds[:-1]] = False
    fixes = np.flatnonzero(usable)
    step_s = clock_s[fixes] - clock_s[fixes - 1]
    step_m = np.sqrt(sum((axis[fixes] - axis[fixes - 1]) ** 2 for axis in timelines.xyz.T))
    weight = np.minimum(step_s, 600) * np.where(step_m >= SWING_M_S * step_s, 1, rest_weight)
    return ExampleSampler(timelines, fixes[weight > 0], np.cumsum(weight[weight > 0]))


def covered_s(times_s: Floats) -> float:
    """The time that fixes cover, not counting a stray old voyage or years between two files."""
    return min(float(np.ptp(np.quantile(times_s, [0.02, 0.98]))), 3600.0 * len(np.unique(times_s // 3600)))


def blind_spans_s(time_s: Floats, stale_s: Floats | float = 0.0) -> Floats:
    """The time to hide from each forecast: its own future, and what a history so stale would lack."""
    return np.array([time_s - stale_s, time_s + np.maximum(stale_s, FUTURE_S)]).T.copy()

"""Moments of the logbook to learn from: a recent track as a client might send it, and what came next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints, Mask
from model.forecast.fixes import PAST_S
from model.forecast.leads import LEADS_S
from model.forecast.logbook import Logbook
from model.forecast.motion import Motion, motion_between

UNDER_WAY_M_S = 0.75  # a knot and a half: faster than a ship swings at anchor
REST_WEIGHT = 0.03  # enough to learn turnarounds, though most of a vessel's time is spent at rest
FUTURE_S = LEADS_S[-1] + PAST_S


class Examples(NamedTuple):
    fixes: Ints
    motion: Motion
    offsets_m: Floats  # (n, leads, 2) where the vessel really was, in its frame; NaN where unknown


@dataclass(frozen=True)
class Moments:
    """Draws fixes evenly in time, so that a vessel that reports often counts for no more than another."""

    logbook: Logbook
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
        book = self.logbook
        motion = motion_between(book.points, book.xyz, book.past_begins(fixes, past_s), fixes + 1)
        late_s = book.points["time_s"][fixes] - motion.time_s
        return Examples(fixes, motion, motion.to_frame(book.future(fixes, LEADS_S - late_s[:, None])))


def moments_of(logbook: Logbook, among: Mask, *, rest_weight: float = REST_WEIGHT) -> Moments:
    """The fixes `among` the logbook's that have a past, and a future at least as long as the first lead."""
    sizes = np.diff(logbook.bounds)
    clock_s = logbook.clock_s
    usable = among & (clock_s + LEADS_S[0] <= np.repeat(clock_s[logbook.bounds[1:] - 1], sizes))
    usable[logbook.bounds[:-1]] = False
    fixes = np.flatnonzero(usable)
    step_s = clock_s[fixes] - clock_s[fixes - 1]
    step_m = np.sqrt(sum((axis[fixes] - axis[fixes - 1]) ** 2 for axis in logbook.xyz.T))
    weight = np.minimum(step_s, 600) * np.where(step_m >= UNDER_WAY_M_S * step_s, 1, rest_weight)
    return Moments(logbook, fixes[weight > 0], np.cumsum(weight[weight > 0]))


def blind_spans_s(time_s: Floats, stale_s: Floats | float = 0.0) -> Floats:
    """The time to hide from each forecast: its own future, and what a history so stale would lack."""
    return np.array([time_s - stale_s, time_s + np.maximum(stale_s, FUTURE_S)]).T.copy()

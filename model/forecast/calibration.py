"""Make the stated radii and probabilities hold, on voyages that the networks never learned from.

Radii are set by split conformal prediction: find the factor by which a method's spreads must be multiplied.
Slow and moored vessels get factors of their own, since they err in other ways.

Summed odds are too sure: they know nothing of the vessels that follow no analog. So each is raised to a power
and all are scaled back to a sum of 1 (temperature scaling).
"""

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.forecast.motion import LEAD_COUNT, LEADS_S, Motion, RawForecast
from model.forecast.paths import find_branches
from model.forecast.timelines import Examples
from model.tracks.thresholds import BERTH_M, UNDER_WAY_M_S

COVERAGE = 0.9
MIN_EXAMPLES = 50
MIN_VOYAGES = 25  # among the examples, since the minutes of one voyage err together
MIN_RADIUS_M = 10.0  # the accuracy of AIS's better class of fix
UNKNOWN_M_S = 10.0  # a vessel whose motion is unknown: nine in ten of those under way make under 20 knots

UNTRAINED_FACTORS = np.array(
    [
        [0.7, 1.3, 1.9, 2.2, 2.4, 2.7, 3.0, 3.1, 3.3, 3.5, 3.6],
        [1.8, 2.2, 2.7, 3.1, 3.3, 3.6, 3.8, 3.9, 4.1, 4.1, 4.0],
        [0.0, 2.2, 4.3, 5.0, 4.8, 5.1, 5.3, 6.0, 5.3, 6.2, 6.9],
    ]
)
"""For dead reckoning where training has measured none: what `calibrate` found on a day of US waters."""


def calibrate(raw: RawForecast, held_out: Examples) -> Floats:
    """Factors (3, leads) for vessels under way, slow and moored; NaN where there is too little to measure."""
    scores = np.linalg.norm(raw.offsets_m - held_out.offsets_m, axis=-1) / raw.spreads_m
    factors, kinds = np.full_like(UNTRAINED_FACTORS, np.nan), _kinds(held_out.motion)
    for kind, lead in np.ndindex(factors.shape):
        rows = np.flatnonzero((kinds == kind) & ~np.isnan(scores[:, lead]))
        if len(rows) >= MIN_EXAMPLES and (voyages := len(np.unique(held_out.voyages[rows]))) >= MIN_VOYAGES:
            factors[kind, lead] = np.quantile(
                scores[rows, lead], COVERAGE * (1 + 1 / voyages), method="higher"
            )
    return factors


def radii_m(motion: Motion, spreads_m: Floats, factors: Floats) -> Floats:
    """At each lead; NaN where the factor or the spread is, or the vessel's motion is unknown."""
    return np.where(motion.is_unknown[:, None], np.nan, spreads_m * factors[_kinds(motion)])


def reckoned_radii_m(motion: Motion, spreads_m: Floats, factors: Floats) -> Floats:
    """Dead reckoning has a radius at every lead, measured or not."""
    radii = radii_m(motion, spreads_m, np.where(np.isnan(factors), UNTRAINED_FACTORS, factors))
    return np.where(np.isnan(radii), UNKNOWN_M_S * LEADS_S, radii)


def min_radii_m(motion: Motion) -> Floats:
    """A vessel counts as moored while it stays within BERTH_M, so no tighter circle can be promised."""
    return np.where(motion.is_moored, BERTH_M, MIN_RADIUS_M)


def _kinds(motion: Motion) -> Ints:
    return (motion.speed_m_s < UNDER_WAY_M_S).astype(np.int64) + motion.is_moored


UNTRAINED_POWER = 0.65  # where forks are too few to choose one: about what New York and US waters choose
POWERS = np.linspace(0.1, 1, 19)  # never 0, which would lose the order, nor surer than the odds themselves


def tempered(probabilities: Floats, powers: Floats) -> Floats:
    """Of (vessels, branches), with a power for each vessel. Those that are 0 stay so."""
    raised = probabilities ** powers[:, None]
    return np.asarray(raised / np.maximum(raised.sum(axis=1, keepdims=True), 1e-30))


def log_likelihoods(ways_m: Floats, odds: Floats32, truth_m: Floats) -> Floats:
    """For each lead: the sum over forks at each of the POWERS, and last the number of forks.

    A vessel took the branch that it came nearest to.
    """
    totals = np.zeros((LEAD_COUNT, len(POWERS) + 1))
    for lead in range(LEAD_COUNT):
        branches_m, probabilities = find_branches(ways_m, odds, np.full(len(odds), lead))
        rows = np.flatnonzero(probabilities.any(axis=1) & np.isfinite(truth_m[:, lead, 0]))
        misses_m = np.linalg.norm(branches_m[rows, lead] - truth_m[rows, lead, None], axis=-1)
        taken = np.arange(len(rows)), np.where(probabilities[rows] > 0, misses_m, np.inf).argmin(axis=1)
        stated = (tempered(probabilities[rows], np.full(len(rows), power))[taken] for power in POWERS)
        totals[lead] = *(np.log(each).sum() for each in stated), len(rows)
    return totals


def likeliest_powers(totals: Floats) -> Floats:
    """For each lead. One lead's forks are few and alike, so those of the leads near it count too."""
    apart = np.subtract.outer(range(LEAD_COUNT), range(LEAD_COUNT))
    pooled = 0.5 ** np.abs(apart) @ totals
    return np.where(pooled[:, -1] >= MIN_EXAMPLES, POWERS[pooled[:, :-1].argmax(axis=1)], UNTRAINED_POWER)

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
MIN_EXAMPLES = 50  # with fewer, a factor is taken from vessels under way, or from the lead before
MIN_RADIUS_M = 10.0  # the accuracy of AIS's better class of fix
UNKNOWN_M_S = 10.0  # a vessel whose motion is unknown: nine in ten of those under way make under 20 knots

UNTRAINED_FACTORS = np.array(
    [
        [0.7, 1.3, 1.9, 2.2, 2.4, 2.7, 3.0, 3.1, 3.3, 3.5, 3.6],
        [1.8, 2.2, 2.7, 3.1, 3.3, 3.6, 3.8, 3.9, 4.1, 4.1, 4.0],
        [0.0, 2.2, 4.3, 5.0, 4.8, 5.1, 5.3, 6.0, 5.3, 6.2, 6.9],
    ]
)
"""For dead reckoning before any training: what `calibrate` found on a day of all US waters, rounded."""


def calibrate(raw: RawForecast, held_out: Examples) -> Floats:
    """Factors (3, leads): for vessels under way, slow and moored."""
    scores = np.linalg.norm(raw.offsets_m - held_out.offsets_m, axis=-1) / raw.spreads_m
    factors, kinds = np.empty_like(UNTRAINED_FACTORS), _kinds(held_out.motion)
    for kind, lead in np.ndindex(factors.shape):
        own = scores[kinds == kind, lead]
        if len(own := own[~np.isnan(own)]) >= MIN_EXAMPLES:
            factors[kind, lead] = np.quantile(own, COVERAGE * (1 + 1 / len(own)), method="higher")
        elif kind or lead:
            factors[kind, lead] = factors[0, lead] if kind else factors[0, lead - 1]
        else:
            factors[0, 0] = UNTRAINED_FACTORS[0, 0]
    return factors


def radii_m(motion: Motion, spreads_m: Floats, factors: Floats) -> Floats:
    """At each lead."""
    return np.where(motion.is_unknown[:, None], UNKNOWN_M_S * LEADS_S, spreads_m * factors[_kinds(motion)])


def min_radii_m(motion: Motion) -> Floats:
    """A vessel counts as moored while it stays within BERTH_M, so no tighter circle can be promised."""
    return np.where(motion.is_moored, BERTH_M, MIN_RADIUS_M)


def _kinds(motion: Motion) -> Ints:
    return (motion.speed_m_s < UNDER_WAY_M_S).astype(np.int64) + motion.is_moored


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
    """For each lead. One with too few forks takes the power that suits all leads together."""
    overall = POWERS[totals[:, :-1].sum(axis=0).argmax()] if totals[:, -1].sum() >= MIN_EXAMPLES else 1.0
    return np.where(totals[:, -1] >= MIN_EXAMPLES, POWERS[totals[:, :-1].argmax(axis=1)], overall)

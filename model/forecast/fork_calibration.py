"""Make a branch's probability the share of vessels that take it.

Summed odds are too sure: they know nothing of the vessels that follow no analog. So each is raised to a power
and all are scaled back to a sum of 1 (temperature scaling). Held-out voyages choose the power for each lead.
"""

import numpy as np

from model.arrays import Floats, Floats32
from model.forecast.calibration import MIN_EXAMPLES
from model.forecast.forks import find_branches
from model.forecast.leads import LEAD_COUNT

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

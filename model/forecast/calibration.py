"""Turn a method's own sense of doubt into a radius that holds the truth nine times in ten.

This is split conformal prediction: on voyages that the method never learned from, find the factor by which
its spreads must be multiplied. Slow and moored vessels get factors of their own: they err in other ways.
"""

import numpy as np

from model.arrays import Floats, Ints
from model.forecast.examples import Examples
from model.forecast.fixes import NOISE_M
from model.forecast.leads import LEADS_S, Sketch
from model.forecast.motion import Motion
from model.tracks.geodesy import KNOT_M_S

COVERAGE = 0.9
MIN_EXAMPLES = 50  # with fewer, a factor is taken from vessels under way, or from the lead before
SLOW_M_S = 3 * KNOT_M_S  # about where a ship loses steerage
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


def calibrate(sketch: Sketch, held_out: Examples) -> Floats:
    """Factors (3, leads): for vessels under way, slow and moored."""
    scores = np.linalg.norm(sketch.offsets_m - held_out.offsets_m, axis=-1) / sketch.spreads_m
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


def least_radii_m(motion: Motion) -> Floats:
    """A vessel counts as moored while it stays within NOISE_M, so no tighter circle can be promised."""
    return np.where(motion.is_moored, NOISE_M, MIN_RADIUS_M)


def _kinds(motion: Motion) -> Ints:
    return (motion.speed_m_s < SLOW_M_S).astype(np.int64) + motion.is_moored

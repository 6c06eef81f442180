"""Hold course and speed. It needs no training, and every other method is judged against it."""

import numpy as np

from model.forecast.leads import LEADS_S, Sketch
from model.forecast.motion import LAG_2_MIN, LAG_30_MIN, Motion

DOUBT = 0.1  # of its speed, by which even a steady vessel may stray
DRIFT_M_S = 0.2  # and so may one at rest


def reckon(motion: Motion) -> Sketch:
    """A vessel that has been turning or changing speed is less sure to go on as it is."""
    changes = motion.trail[:, [LAG_2_MIN, LAG_30_MIN]] - motion.velocity[:, None]
    unsteady_m_s = np.hypot(changes[..., 0], changes[..., 1]).mean(axis=1)
    spread_m_s = DRIFT_M_S + DOUBT * motion.speed_m_s + np.sqrt(DOUBT * motion.speed_m_s * unsteady_m_s)
    return Sketch(motion.velocity[:, None] * LEADS_S[:, None], spread_m_s[:, None] * LEADS_S)

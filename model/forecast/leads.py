"""The times ahead at which every method forecasts. Any other horizon is interpolated between them."""

from typing import NamedTuple

import numpy as np

from model.arrays import Floats
from model.forecast.methods import MAX_HORIZON_MIN

LEADS_MIN = np.array([2, 5, 10, 15, 20, 30, 45, 60, 90, 120, MAX_HORIZON_MIN])
LEADS_S = 60.0 * LEADS_MIN
LEAD_COUNT = len(LEADS_MIN)

_FROM_NOW_S = np.append(0, LEADS_S)


class Sketch(NamedTuple):
    """What a method makes of some vessels, before it is calibrated."""

    offsets_m: Floats  # (vessels, leads, 2) ahead and to starboard
    spreads_m: Floats  # (vessels, leads) in proportion to the error that is to be expected


def at_horizons(values: Floats, horizons_s: Floats) -> Floats:
    """Carry (vessels, leads, n) values that are 0 now to (vessels, horizons) times, along straight lines."""
    after = np.searchsorted(LEADS_S[:-1], horizons_s)
    share = ((horizons_s - _FROM_NOW_S[after]) / (LEADS_S[after] - _FROM_NOW_S[after]))[..., None]
    vessel = np.arange(len(values))[:, None]
    return np.asarray(
        values[vessel, after] * share + values[vessel, after - 1] * (after > 0)[..., None] * (1 - share)
    )

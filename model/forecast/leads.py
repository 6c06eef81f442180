"""The times ahead at which every method forecasts. Any other horizon is interpolated between them."""

from typing import NamedTuple

import numpy as np

from model.arrays import Floats
from model.compiled import kernel
from model.forecast.methods import MAX_HORIZON_MIN

LEADS_MIN = np.array([2, 5, 10, 15, 20, 30, 45, 60, 90, 120, MAX_HORIZON_MIN])
LEADS_S = 60.0 * LEADS_MIN
LEAD_COUNT = len(LEADS_MIN)


class Sketch(NamedTuple):
    """What a method makes of some vessels, before it is calibrated."""

    offsets_m: Floats  # (vessels, leads, 2) ahead and to starboard
    spreads_m: Floats  # (vessels, leads) in proportion to the error that is to be expected


@kernel
def at_horizons(values: Floats, horizons_s: Floats) -> Floats:
    """Carry (vessels, leads, n) values that are 0 now to (vessels, horizons) times, along straight lines."""
    found = np.empty((len(values), horizons_s.shape[1], values.shape[2]))
    for vessel, horizon, column in np.ndindex(found.shape):
        time_s, after = horizons_s[vessel, horizon], 0
        while after + 1 < LEAD_COUNT and LEADS_S[after] < time_s:
            after += 1
        start_s, start = (LEADS_S[after - 1], values[vessel, after - 1, column]) if after else (0.0, 0.0)
        share = (time_s - start_s) / (LEADS_S[after] - start_s)
        found[vessel, horizon, column] = start + share * (values[vessel, after, column] - start)
    return found

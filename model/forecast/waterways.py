"""Keep forecasts on water that ships use.

A forecast that hedges between two channels may fall on the island between them. There is no chart here, but
the analogs' own tracks show where the water is.
"""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import vectorised
from model.forecast.history import SAILED, STEP_S, States, visible_states
from model.tracks.polyline import onto_segment

ON_TRACK_M = 40.0  # half the width of a canal
MAX_SHIFT = 0.3  # of the radius; a shift that is small beside the doubt adds next to nothing to the error
PACE_MARGIN = 2.0  # an analog is followed for this many times the horizon, since it may have been slower


@vectorised
def keep_to_water(
    states: States,
    found: Ints,
    blind_s: Floats,
    horizons_s: Floats,
    radii_m: Floats,
    is_used: Mask,
    xyz: Floats,
) -> None:
    """Move each of `xyz` (vessels, horizons, paths, 3) onto the nearest analog's track, if one is near."""
    places, nearest = states.places, np.empty(3)
    for row, horizon, path in np.ndindex(xyz.shape[:3]):
        if not is_used[row, path]:
            continue
        point = xyz[row, horizon, path]
        least_m = most_m = MAX_SHIFT * float(radii_m[row, horizon])
        for analog in found[row]:
            if least_m <= ON_TRACK_M:
                break
            if analog >= 0:
                state, way, first, last = visible_states(states, analog, blind_s[row, 0], blind_s[row, 1])
                end = state + way * int(10 + PACE_MARGIN * horizons_s[row, horizon] / STEP_S)
                begin = state - way * 10
                first, last = max(first, min(begin, end)), min(last, max(begin, end))
                least_m = _nearest_on(places, first, last, point, least_m, nearest)
        if ON_TRACK_M < least_m < most_m:
            for axis in range(3):
                point[axis] += (nearest[axis] - point[axis]) * (1 - ON_TRACK_M / least_m)


@vectorised
def _nearest_on(
    places: Floats32, first: int, last: int, point: Floats, least_m: float, nearest: Floats
) -> float:
    """If the track comes nearer to the point than `least_m`, note where. Return the least distance."""
    line, beyond_m = point.reshape(1, 3), -1.0
    for i in range(first, last):
        if places[i + 1, SAILED] > beyond_m:
            square_m2, share = onto_segment(line, 0, places, i, i + 1)  # type: ignore[arg-type]
            distance_m = math.sqrt(square_m2)
            if distance_m < least_m:
                least_m = distance_m
                for axis in range(3):
                    nearest[axis] = places[i, axis] + share * (places[i + 1, axis] - places[i, axis])
            beyond_m = places[i + 1, SAILED] + distance_m - least_m  # it cannot get nearer any sooner
    return least_m

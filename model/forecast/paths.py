"""From the analogs' many ways to the few paths of an answer."""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import kernel, vectorised
from model.forecast.history import SAILED, STEP_S, States, visible_states
from model.tracks.polyline import onto_segment

MAX_BRANCHES = 3
WIDTH = 0.2  # of the distance that the analogs reach: about 11 degrees to each side of a straight course
MIN_WIDTH_M = 200.0  # closer ends are berths of one terminal
MIN_PROBABILITY = 0.1


@kernel
def find_branches(ways_m: Floats, odds: Floats32, leads: Ints) -> tuple[Floats, Floats]:
    """Offsets (vessels, leads, MAX_BRANCHES, 2), and probabilities that are 0 where there is no branch.

    `ways_m` is (vessels, 2, leads, analogs) and `odds` is (vessels, leads, analogs). Branches are told apart
    by where they are at each vessel's entry in `leads`. One branch alone is no fork, and is not given.
    """
    n, lead_count, count = odds.shape
    offsets_m, probabilities = np.zeros((n, lead_count, MAX_BRANCHES, 2)), np.zeros((n, MAX_BRANCHES))
    for row, lead in enumerate(leads):
        own_odds = odds[row, lead]
        apart = _squared_widths_apart(ways_m[row], own_odds, lead)
        centres, masses = _densest(apart, own_odds)
        for k in range(count if len(centres) > 1 else 0):
            branch = 0
            for other in range(1, len(centres)):
                branch = other if apart[centres[other], k] < apart[centres[branch], k] else branch
            probabilities[row, branch] += own_odds[k]
            if apart[centres[branch], k] <= 1:  # a stray analog adds to the odds, but does not bend the path
                for each in range(lead_count):
                    for side in range(2):
                        offsets_m[row, each, branch, side] += (
                            ways_m[row, side, each, k] * own_odds[k] / masses[branch]
                        )
    return offsets_m, probabilities


@kernel
def _squared_widths_apart(ways_m: Floats, odds: Floats32, lead: int) -> Floats:
    reach_m = 0.0
    for k in range(len(odds)):
        furthest_m2 = 0.0
        for earlier in range(lead + 1):
            furthest_m2 = max(furthest_m2, ways_m[0, earlier, k] ** 2 + ways_m[1, earlier, k] ** 2)
        reach_m += odds[k] * math.sqrt(furthest_m2)
    ahead_m, starboard_m, scale = (
        ways_m[0, lead],
        ways_m[1, lead],
        1 / max(WIDTH * reach_m, MIN_WIDTH_M) ** 2,
    )
    apart = np.empty((len(odds), len(odds)))
    for i in range(len(odds)):
        for k in range(len(odds)):
            apart[i, k] = ((ahead_m[i] - ahead_m[k]) ** 2 + (starboard_m[i] - starboard_m[k]) ** 2) * scale
    return apart


@kernel
def _densest(apart: Floats, odds: Floats32) -> tuple[Ints, Floats]:
    """The analogs with the most odds within one width, no two within two widths, and those odds."""
    masses = np.zeros(len(odds))
    for i in range(len(odds)):
        for k in range(len(odds) if odds[i] > 0 else 0):
            masses[i] += odds[k] * (apart[i, k] <= 1)
    centres, own_masses = np.empty(MAX_BRANCHES, np.int64), np.empty(MAX_BRANCHES)
    for branch in range(MAX_BRANCHES):
        centre = masses.argmax()
        if masses[centre] < MIN_PROBABILITY:
            return centres[:branch], own_masses[:branch]
        centres[branch], own_masses[branch] = centre, masses[centre]
        for k in range(len(odds)):
            masses[k] *= apart[centre, k] > 4
    return centres, own_masses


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

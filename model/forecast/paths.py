"""From estimates at each lead to paths that a ship could sail.

Where the analogs part ways, they are grouped into branches. An estimate that hedges between two branches may
fall on the island between them, so a path is led along the analogs' own tracks, which show where the water
is. Where it has no track to follow, the coastline stops it.
"""

import math

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.coast import MAX_INLAND_M, Coast, is_inland
from model.compiled import kernel, vectorised
from model.forecast.history import MOVING_M, REACH_M, SAILED, STEP_S, States, visible_states
from model.forecast.motion import LEAD_COUNT, LEADS_MIN, Motion, at_horizons
from model.tracks.geodesy import chord_m
from model.tracks.polyline import onto_segment

# Branches
MAX_BRANCHES = 3
WIDTH = 0.2  # of the distance that the analogs reach: about 11 degrees to each side of a straight course
MIN_WIDTH_M = 200.0  # closer ends are berths of one terminal
MIN_PROBABILITY = 0.1

# Following tracks. The shares were chosen on backtests.
CANAL_M, FAIRWAY_M = 40.0, 400.0  # half the width of each
FREE_SHIFT = 0.15  # of the spread; so small a shift adds next to nothing to the error
MAX_SHIFT = 1.0  # of the spread; a track further than this from the estimate is not the vessel's
BRANCH_SHIFT = 3.0  # likewise for a branch, which stands for some tracks and should lie on one
PACE_MARGIN = 1.25  # a path may be this much faster than both the vessel and the track that it follows
SLACK_MIN = 10  # of a track, read behind its analog and past twice the time, since it may have been slower

# Keeping off the land
STRIDE_M = 500.0  # between the places that are tested, so that none between them is 2 km inland
LOOK_AHEAD_M = 4000.0  # from the shore; a path that meets it at 25 degrees or more is too far inland by then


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


def straight_paths(motion: Motion, offsets_m: Floats, minutes: int) -> Floats:
    """From (vessels, leads, paths, 2) offsets to (vessels, paths, minutes + 1, 3) positions."""
    n, _, count, _ = offsets_m.shape
    times_s = np.tile(STEP_S * np.arange(minutes + 1), (n, 1))
    each_m = at_horizons(offsets_m.reshape(n, LEAD_COUNT, -1), times_s).reshape(n, -1, count, 2)
    return motion.from_frame(each_m.transpose(0, 2, 1, 3).reshape(n, -1, 2)).reshape(n, count, -1, 3)


def positions_at(paths: Floats, horizons_s: Floats) -> Floats:
    """(vessels, paths, horizons, 3), at each vessel's own times."""
    at = horizons_s[:, None, :, None] / STEP_S
    minute = np.minimum(at.astype(np.int64), paths.shape[2] - 2)
    before, after = (np.take_along_axis(paths, minute + step, axis=2) for step in (0, 1))
    return np.asarray(before + (at - minute) * (after - before))


@kernel
def follow_tracks(
    states: States,
    found: Ints,
    blind_s: Floats,
    motion: Motion,
    spreads_m: Floats,
    is_used: Mask,
    paths: Floats,
) -> Mask:
    """Lead each of the straight paths from one lead to the next along a track, wherever one suits.

    The next leg starts where the last ended, so a path changes tracks only where they meet. The result says
    for each minute of each path whether it was sailed in a track's fairway.
    """
    is_led = np.zeros(paths.shape[:3], np.bool_)
    for row, which in np.ndindex(is_used.shape):
        if not is_used[row, which]:
            continue
        path, start = paths[row, which], 0
        speed_m_s = math.hypot(motion.velocity[row, 0], motion.velocity[row, 1])
        # A vessel that sails beside the tracks may stay so far from them.
        aside_m = _distance_m(states.places, _tracks(states, found[row], blind_s[row], 0), path[0], REACH_M)
        for lead, end in enumerate(LEADS_MIN):
            if end < len(path):
                tracks, leg = _tracks(states, found[row], blind_s[row], end), path[start : end + 1]
                spread_m = spreads_m[row, lead] * (BRANCH_SHIFT if which else 1)
                off_m = _follow(states.places, tracks, speed_m_s, aside_m, spread_m, leg)
                is_led[row, which, start + 1 : end + 1], start = off_m <= FAIRWAY_M + 1, end
        for minute in range(start + 1, len(path)):  # past the last lead, go on as in its last minute
            for axis in range(3):
                path[minute, axis] = 2 * path[minute - 1, axis] - path[minute - 2, axis]
    return is_led


@kernel
def _follow(
    places: Floats32, tracks: Ints, speed_m_s: float, aside_m: float, spread_m: float, leg: Floats
) -> float:
    """Redraw a leg from its first position towards its last, and return how far it strays from its track.

    That is the track for which the way to join it and its miss of the last position are least together.
    """
    minutes, here, goal, free_m = len(leg) - 1, leg[0].copy(), leg[-1].copy(), max(aside_m, CANAL_M)
    least_m, start, end, gap_m, miss_m = (
        max(FAIRWAY_M, aside_m) + MAX_SHIFT * spread_m,
        0.0,
        0.0,
        math.inf,
        0.0,
    )
    for k in range(len(tracks)):
        first, last = tracks[k, 0], tracks[k, 1]
        own_gap_m, joined = _nearest_on(places, first, last, here, least_m + free_m)
        if joined >= 0 and least_m > CANAL_M:
            cost_m = max(own_gap_m - free_m, 0)
            low, high = _within_reach(places, first, last, joined, speed_m_s, PACE_MARGIN * minutes)
            own_miss_m, left = _nearest_on(places, low, high, goal, least_m - cost_m)
            if left >= 0 and not _is_cut_off(places, first, last, left):
                least_m, start, end, gap_m, miss_m = cost_m + own_miss_m, joined, left, own_gap_m, own_miss_m

    kept = 1.0  # of the miss
    leg[:] = 0
    if gap_m < math.inf:
        _trace(places, start, end, leg)
        kept = min(max(min(miss_m - FREE_SHIFT * spread_m, FAIRWAY_M), free_m) / (miss_m + 1e-9), 1.0)
    for axis in range(3):
        joining_m, leaving_m = here[axis] - leg[0, axis], kept * (goal[axis] - leg[-1, axis])
        for minute in range(minutes + 1):
            leg[minute, axis] += joining_m + (leaving_m - joining_m) * minute / minutes
    return max(gap_m, kept * miss_m)


@kernel
def _tracks(states: States, found: Ints, blind_s: Floats, lead_min: int) -> Ints:
    """(analogs, 2): the first and last of each one's states that may matter up to a lead."""
    tracks = np.zeros((len(found), 2), np.int64)
    for k, analog in enumerate(found):
        if analog >= 0:
            state, way, first, last = visible_states(states, analog, blind_s[0], blind_s[1])
            behind, ahead = state - way * SLACK_MIN, state + way * (SLACK_MIN + 2 * lead_min)
            tracks[k, 0], tracks[k, 1] = max(first, min(behind, ahead)), min(last, max(behind, ahead))
    return tracks


@kernel
def _distance_m(places: Floats32, tracks: Ints, point: Floats, most_m: float) -> float:
    """From a point to the nearest of the tracks, or `most_m` if that is less."""
    for k in range(len(tracks)):
        most_m = _nearest_on(places, tracks[k, 0], tracks[k, 1], point, most_m)[0]
    return most_m


@vectorised
def _nearest_on(
    places: Floats32, first: int, last: int, point: Floats, least_m: float
) -> tuple[float, float]:
    """How near a track comes to a point, and at which fractional state; -1 if not within `least_m`."""
    line, at, i = point.reshape(1, 3), -1.0, first
    while i < last:
        square_m2, share = onto_segment(line, 0, places, i, i + 1)  # type: ignore[arg-type]
        distance_m = math.sqrt(square_m2)
        if distance_m < least_m:
            least_m, at = distance_m, i + share
        beyond_m = places[i + 1, SAILED] + distance_m - least_m  # the track cannot get nearer any sooner
        for stride in (16, 1):
            while i + stride < last and places[i + stride + 1, SAILED] <= beyond_m:
                i += stride
        i += 1
    return least_m, at


@kernel
def _within_reach(
    places: Floats32, first: int, last: int, at: float, speed_m_s: float, minutes: float
) -> tuple[int, int]:
    """The part of a track within so many minutes of a state, at its own speed or at this one."""
    low = high = int(at)
    here_m, reach_m = places[low, SAILED], speed_m_s * STEP_S * minutes
    while low > first and (at - low < minutes or here_m - places[low, SAILED] < reach_m):
        low -= 1
    while high < last and (high - at < minutes or places[high, SAILED] - here_m < reach_m):
        high += 1
    return low, high


@kernel
def _is_cut_off(places: Floats32, first: int, last: int, at: float) -> bool:
    """Whether a state is an end of a track at which the ship was still moving: no place to stop."""
    i = first if at == first else last - 1
    return bool(at in (float(first), float(last)) and places[i + 1, SAILED] - places[i, SAILED] > MOVING_M)


@kernel
def _trace(places: Floats32, start: float, end: float, leg: Floats) -> None:
    """Fill a leg with positions evenly along a track between two states, either of which may come first."""
    low, high = int(min(start, end)), math.ceil(max(start, end))
    start_m, end_m = _between(places, start, SAILED), _between(places, end, SAILED)
    for minute in range(len(leg)):
        goal_m, i = start_m + (end_m - start_m) * minute / (len(leg) - 1), low
        while i + 1 < high and places[i + 1, SAILED] < goal_m:
            i += 1
        step_m = places[min(i + 1, high), SAILED] - places[i, SAILED]
        at = i + min(max(goal_m - places[i, SAILED], 0) / step_m, 1) if step_m > 0 else i
        for axis in range(3):
            leg[minute, axis] = _between(places, at, axis)


@kernel
def _between(places: Floats32, at: float, column: int) -> float:
    before = np.float64(places[int(at), column])
    return float(before + (at - int(at)) * (places[math.ceil(at), column] - before))


@kernel
def keep_off_land(
    coast: Coast, states: States, found: Ints, blind_s: Floats, wakes: Floats, is_afloat: Mask, paths: Floats
) -> Floats:
    """Hold each path where it would run ashore, and return the seconds after which it is held, or infinity.

    The minutes that `is_afloat` marks are not tested. The coastline lacks rivers, lakes and many harbours, so
    the analogs' tracks and the vessel's own wake count as sea. A vessel that is far inland with no track
    near is on water of which nothing is known, not even where it ends. Its path is left as it is until it
    reaches the sea.
    """
    held_s, here = np.full(paths.shape[:2], np.inf), np.empty(3)
    for row, which in np.ndindex(held_s.shape):
        path, tracks = paths[row, which], _tracks(states, found[row], blind_s[row], LEADS_MIN[-1])
        if is_afloat[row, which, 1:].all():
            continue
        was_afloat = not is_inland(coast, path[0], 0.0)
        is_uncharted = _is_too_far_inland(coast, states.places, tracks, wakes[row, :0], path[0])
        for minute in range(1, len(path)):
            length_m = chord_m(path, minute - 1, path, minute)
            step, strides = path[minute] - path[minute - 1], math.ceil(length_m / STRIDE_M)
            for stride in range(strides):
                _move(path[minute - 1], step, (stride + 1) / strides, here)
                if is_afloat[row, which, minute] or not is_inland(coast, here, 0.0):
                    was_afloat, is_uncharted = True, False
                    continue
                is_ashore = not is_uncharted and _is_too_far_inland(
                    coast, states.places, tracks, wakes[row], here
                )
                if was_afloat and _distance_m(states.places, tracks, here, STRIDE_M) == STRIDE_M:
                    _move(
                        here, step, LOOK_AHEAD_M / length_m, here
                    )  # a shore: better stop here than in the town
                    is_ashore |= _is_too_far_inland(coast, states.places, tracks, wakes[row], here)
                    was_afloat = False
                if is_ashore:
                    for later in range(minute, len(path)):
                        _move(path[minute - 1], step, stride / strides, path[later])
                    held_s[row, which] = STEP_S * (minute - 1)
                    break
    return held_s


@kernel
def _is_too_far_inland(coast: Coast, places: Floats32, tracks: Ints, wake: Floats, point: Floats) -> bool:
    for i in range(len(wake) - 1):
        if onto_segment(point.reshape(1, 3), 0, wake, i, i + 1)[0] < MAX_INLAND_M**2:
            return False
    return (
        is_inland(coast, point, MAX_INLAND_M)
        and _distance_m(places, tracks, point, MAX_INLAND_M) == MAX_INLAND_M
    )


@kernel
def _move(start: Floats, step: Floats, share: float, out: Floats) -> None:
    for axis in range(3):
        out[axis] = start[axis] + share * step[axis]

"""A track as a few dozen legs of equal length, whatever its reporting rate."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.tracks.cleaning import true_fixes
from model.tracks.geodesy import EARTH_RADIUS_M, KNOT_M_S, along_m, chord_m, to_xyz
from model.tracks.polyline import even_steps
from model.tracks.rules import Rules
from model.tracks.thresholds import FIX_ERROR_M
from model.tracks.tracklets import indices
from model.tracks.trajectory import Points

MIN_LEG_M = 200.0  # twenty times the error of a fix, so that a course is good to a few degrees
HEARD_WITHIN_M = 2_500.0  # further from any fix, a leg is only the straight line across a silence
SILENT_REPORTS = 4  # with so many of a track's usual reports missed, only the legs beside a fix were heard

LEG = np.dtype(
    [
        ("xyz", "<f4", 3),  # its middle
        ("heading", "<f4", 3),  # a unit vector, or zero if the ship went nowhere
        ("length_m", "<f4"),
        ("speed_kn", "<f4"),  # NaN without times
        ("first", "<i4"),  # the leg lies between these two of the track's points
        ("last", "<i4"),
        ("fixes", "<f4"),  # how many bear it out: those at rest count for little
        ("heard", "?"),
    ],
    align=True,
)
Legs = NDArray[np.void]


def legs_of(tracks: Sequence[Points], most: int) -> list[Legs]:
    """One to `most` legs for each track. Wild fixes are the receiver's doing, and are passed over."""
    if not tracks:
        return []
    sizes = [len(points) for points in tracks]
    xyz = np.concatenate([to_xyz(points) for points in tracks])
    time_s = np.concatenate([points["time_s"] for points in tracks])
    owners = np.repeat(np.arange(len(tracks)), sizes)
    is_sound = np.zeros(len(owners), bool)
    is_sound[indices(true_fixes(np.concatenate(tracks), owners, Rules().max_speed_kn))] = True
    all_legs = []
    for start, end in pairwise(accumulate(sizes, initial=0)):
        kept = np.flatnonzero(is_sound[start:end])
        if 2 * len(kept) <= end - start or not (np.diff(time_s[start:end]) >= 0).all():
            kept = np.arange(end - start)  # its times cannot tell the wild from the sound
        legs = np.zeros(most, LEG)
        own_s = time_s[start + kept]
        silence_s = SILENT_REPORTS * float(np.median(np.diff(own_s))) if len(kept) > 1 else np.nan
        all_legs.append(legs[: _fill(legs, xyz[start + kept], own_s, kept, silence_s)])
    return all_legs


@kernel
def _fill(legs: Legs, xyz: Floats, time_s: Floats, indices: Ints, silence_s: float) -> int:
    along = along_m(xyz)
    count = min(max(int(along[-1] / MIN_LEG_M), 1), len(legs))
    steps = even_steps(xyz, 2 * count + 1)
    ends_m = np.linspace(0, along[-1], count + 1)
    ends_s = np.interp(ends_m, along, time_s)
    ends_s[0], ends_s[-1] = time_s[0], time_s[-1]
    moves = np.cumsum(np.minimum(np.diff(along) / FIX_ERROR_M, 1))
    ends_moves = np.interp(ends_m, along, np.append(0, moves))
    for i in range(count):
        leg, start, middle, end = legs[i], 2 * i, 2 * i + 1, 2 * i + 2
        made_good_m, taken_s = chord_m(steps, start, steps, end), ends_s[i + 1] - ends_s[i]
        lift = EARTH_RADIUS_M / max(math.sqrt((steps[middle] ** 2).sum()), 1)  # a long chord runs deep
        for axis in range(3):
            leg["xyz"][axis] = steps[middle, axis] * lift
            if made_good_m > MIN_LEG_M / 2:
                leg["heading"][axis] = (steps[end, axis] - steps[start, axis]) / made_good_m
        leg["length_m"] = along[-1] / count
        leg["speed_kn"] = along[-1] / count / taken_s / KNOT_M_S if taken_s > 0 else np.nan
        leg["first"] = indices[np.searchsorted(along, ends_m[i], "right") - 1 if i else 0]
        leg["last"] = indices[np.searchsorted(along, ends_m[i + 1]) if i < count - 1 else -1]
        leg["fixes"] = ends_moves[i + 1] - ends_moves[i]
        middle_m = (ends_m[i] + ends_m[i + 1]) / 2
        after = min(np.searchsorted(along, middle_m), len(along) - 1)
        before = max(after - 1, 0)
        within_m = MIN_LEG_M if time_s[after] - time_s[before] > silence_s else HEARD_WITHIN_M
        leg["heard"] = min(along[after] - middle_m, middle_m - along[before]) < within_m
    return count

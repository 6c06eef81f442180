"""The points of a track that trace where the ship really went, found from positions alone.

Ships turn gradually, so a true step continues the one before it or leads into the one after. A spike, or
a stretch that a faulty receiver shifted, is entered and left by steps that do neither. Those rough steps
cost as many metres as they stray from the local heading; leaving a point out costs a share of the way that
it vouches for. The backbone is the cheapest choice of points. Gaps run along the heading and cost nothing.
"""

import math

import numpy as np

from model.arrays import Floats, Mask
from model.compiled import inlined, kernel
from model.tracks.geodesy import chord_m

MIN_POINTS = 10  # fewer cannot tell a corner from a spike
JITTER_M = 50.0  # a swing at anchor or a poor fix: steps this short have no heading and are never rough
SMOOTH_COSINE = math.cos(math.radians(25))
BYPASSED_SHARE = 0.2  # a stretch goes if the jumps to it and back stray by this share of its length
LOST_SHARE = 3.0  # way that no bypass covers, at an end or on a round trip; at 1, ferries lost crossings
AT_REST_WAY_M = 10.0  # a point at rest is worth about the error of one fix
NEAR_POINTS, NEAR_JUMPS = 48, 12  # how far back a bypass may start, which keeps the work linear


@kernel
def backbone(xyz: Floats) -> Floats:
    """The track without its spikes and shifted stretches. One that is mostly rough is left as it is."""
    if len(xyz) < MIN_POINTS:
        return xyz
    lengths = np.array([chord_m(xyz, i, xyz, i + 1) for i in range(len(xyz) - 1)])
    rough = _rough_steps(xyz, lengths)
    if not rough.any() or rough.all():
        return xyz
    kept = _cheapest_choice(xyz, rough, _local_motion(xyz, lengths, rough))
    return xyz[kept] if 3 * kept.sum() > len(xyz) else xyz


@kernel
def _rough_steps(xyz: Floats, lengths: Floats) -> Mask:
    """Step i leads from point i to point i + 1."""
    rough = lengths > JITTER_M
    for i in range(len(lengths) - 1):
        a, b = lengths[i], lengths[i + 1]
        is_straight = chord_m(xyz, i, xyz, i + 2) ** 2 > a * a + b * b + 2 * a * b * SMOOTH_COSINE
        if is_straight and min(a, b) > JITTER_M / 2:
            rough[i] = rough[i + 1] = False
    return rough


@kernel
def _local_motion(xyz: Floats, lengths: Floats, rough: Mask) -> Floats:
    """For each point, the mean heading (columns 0 to 2) and length (3) of the smooth steps nearest to it."""
    motion = np.zeros((len(xyz), 4))
    smooth = np.flatnonzero(~rough)
    under_way = lengths[~rough & (lengths > JITTER_M)]
    cruising_m = np.median(under_way) if len(under_way) else 0.0
    after = 0
    for i in range(len(xyz)):
        while after < len(smooth) and smooth[after] < i:
            after += 1
        for step in (smooth[max(after - 1, 0)], smooth[min(after, len(smooth) - 1)]):
            length_m = lengths[step]
            motion[i, 3] += length_m / 2
            for axis in range(3):
                motion[i, axis] += (xyz[step + 1, axis] - xyz[step, axis]) / max(length_m, JITTER_M / 2) / 2
        if rough[max(i - 1, 0)] and rough[min(i, len(rough) - 1)]:  # a short hop's only neighbours are berths
            motion[i, 3] = max(motion[i, 3], cruising_m)
    return motion


@kernel
def _cheapest_choice(xyz: Floats, rough: Mask, motion: Floats) -> Mask:
    n = len(xyz)
    way_m = np.zeros(n + 1)  # that the points before each index vouch for
    way_m[1:] = np.cumsum(motion[:, 3] + AT_REST_WAY_M)
    jumps = np.flatnonzero(rough)
    cost, before = LOST_SHARE * way_m[:n], np.full(n, -1)  # of the best choice that ends at each point
    passed = 0
    for j in range(1, n):
        if rough[j - 1]:
            passed += 1
        elif cost[j - 1] < cost[j]:
            cost[j], before[j] = cost[j - 1], j - 1
        near = min(NEAR_POINTS, j) if rough[j - 1] else 0
        for option in range(near + min(NEAR_JUMPS, passed)):
            i = j - 1 - option if option < near else jumps[passed - 1 - option + near]
            skipped_m = way_m[j] - way_m[i + 1]
            total = cost[i] + BYPASSED_SHARE * skipped_m
            if total < cost[j]:
                lost_m = max(skipped_m - chord_m(xyz, i, xyz, j), 0.0)
                total += (LOST_SHARE - BYPASSED_SHARE) * lost_m + _stray_m(xyz, motion, i, j)
                if total < cost[j]:
                    cost[j], before[j] = total, i
    kept = np.zeros(n, np.bool_)
    last = np.argmin(cost - LOST_SHARE * way_m[1:])
    while last >= 0:
        kept[last] = True
        last = before[last]
    return kept


@inlined
def _stray_m(xyz: Floats, motion: Floats, i: int, j: int) -> float:
    """How far from point j a ship ends up that leaves point i on the local heading and sails as far."""
    length_m, squared = chord_m(xyz, i, xyz, j), 0.0
    for axis in range(3):
        squared += (xyz[j, axis] - xyz[i, axis] - length_m * (motion[i, axis] + motion[j, axis]) / 2) ** 2
    return math.sqrt(squared)

"""A chain of capsules, chords with a radius, that follows a track round its bends."""

import math

import numpy as np

from model.arrays import Floats, Floats32
from model.compiled import kernel, vectorised
from model.distance.bounds import SLACK_M, SLACK_SHARE
from model.tracks.polyline import corners_of, furthest_from_chord

CAPSULES = 16
MAX_TEETH, LANES = 96, 16
WEIGHT, DISTANCE = 3, 4


@kernel
def capsules_of(xyz: Floats) -> Floats32:
    """(CAPSULES, 7): a start, the way to the end, and a radius that encloses that part of the line."""
    corners = corners_of(xyz, CAPSULES + 1)
    capsules = np.empty((CAPSULES, 7), np.float32)
    for i in range(CAPSULES):
        start, end = corners[i], corners[i + 1]
        length_m = 0.0
        for axis in range(3):
            capsules[i, axis], capsules[i, 3 + axis] = xyz[start, axis], xyz[end, axis] - xyz[start, axis]
            length_m += abs(capsules[i, 3 + axis])
        capsules[i, 6] = furthest_from_chord(xyz, start, end)[0] + SLACK_M + 1e-6 * length_m
    return capsules


@vectorised
def combs_of(xyz: Floats) -> Floats32:
    """(combs, 5, teeth): the points dealt out in turn, so that each comb spans the track.

    After its position a tooth has a WEIGHT, 0 if it only fills the SIMD lanes, and room for a DISTANCE.
    """
    count = math.ceil(len(xyz) / MAX_TEETH)
    combs = np.zeros((count, 5, math.ceil(len(xyz) / count / LANES) * LANES), np.float32)
    for comb in range(count):
        for tooth in range((len(xyz) - comb + count - 1) // count):
            i = np.uint64(comb + tooth * count)
            combs[comb, 0, tooth], combs[comb, 1, tooth], combs[comb, 2, tooth] = (
                xyz[i, 0],
                xyz[i, 1],
                xyz[i, 2],
            )
            combs[comb, WEIGHT, tooth] = 1 - SLACK_SHARE
    return combs


@vectorised
def capsule_bound(combs: Floats32, capsules: Floats32, add: bool, cutoff_m: float) -> float:
    """The sum or the largest of the points' distances to the capsules, which are left in the combs.

    It stops at the first comb that passes the cutoff.
    """
    zero, one, teeth, bound_m = np.float32(0), np.float32(1), combs.shape[2], 0.0
    for comb in range(len(combs)):
        for tooth in range(teeth):
            combs[comb, DISTANCE, tooth] = 1e30
        for i in range(len(capsules)):
            a, b, c, radius = capsules[i, 0], capsules[i, 1], capsules[i, 2], capsules[i, 6]
            u, v, w = capsules[i, 3], capsules[i, 4], capsules[i, 5]
            inverse = one / (u * u + v * v + w * w + np.float32(1e-6))
            for tooth in range(teeth):
                x, y, z = combs[comb, 0, tooth] - a, combs[comb, 1, tooth] - b, combs[comb, 2, tooth] - c
                share = min(max((x * u + y * v + z * w) * inverse, zero), one)
                x, y, z = x - share * u, y - share * v, z - share * w
                distance_m = np.sqrt(x * x + y * y + z * z) - radius
                combs[comb, DISTANCE, tooth] = min(combs[comb, DISTANCE, tooth], distance_m)
        total_m = zero
        for tooth in range(teeth):
            combs[comb, DISTANCE, tooth] = (
                max(combs[comb, DISTANCE, tooth], zero) * combs[comb, WEIGHT, tooth]
            )
            total_m += combs[comb, DISTANCE, tooth]
        bound_m = bound_m + float(total_m) if add else max(bound_m, combs[comb, DISTANCE].max())
        if bound_m > cutoff_m:
            break
    return bound_m


@kernel
def sum_ahead(combs: Floats32, ahead_m: Floats32) -> None:
    """For each point, add up the distances that `capsule_bound` left for the points after it."""
    total_m = 0.0
    for tooth in range(combs.shape[2] - 1, -1, -1):
        for comb in range(len(combs) - 1, -1, -1):
            if combs[comb, WEIGHT, tooth]:
                ahead_m[comb + tooth * len(combs)] = total_m
                total_m += combs[comb, DISTANCE, tooth]

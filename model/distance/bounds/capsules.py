"""A chain of capsules, chords with a radius, that follows a track round its bends."""

import math

import numpy as np

from model.arrays import Floats, Floats32
from model.compiled import kernel, vectorised
from model.distance.bounds import SLACK_M, SLACK_SHARE
from model.tracks.polyline import corners_of, furthest_from_chord

STORED_CAPSULES = 16
MAX_LANES, REGISTER_LANES = 96, 16
WEIGHT, DISTANCE = 3, 4


@kernel
def capsules_of(xyz: Floats, count: int) -> Floats32:
    """(count, 7): a start, the way to the end, and a radius that encloses that part of the line."""
    corners = corners_of(xyz, count + 1)
    capsules = np.empty((count, 7), np.float32)
    for i in range(count):
        start, end = corners[i], corners[i + 1]
        length_m = 0.0
        for axis in range(3):
            capsules[i, axis], capsules[i, 3 + axis] = xyz[start, axis], xyz[end, axis] - xyz[start, axis]
            length_m += abs(capsules[i, 3 + axis])
        capsules[i, 6] = furthest_from_chord(xyz, start, end)[0] + SLACK_M + 1e-6 * length_m
    return capsules


@vectorised
def point_blocks_of(xyz: Floats) -> Floats32:
    """(blocks, 5, lanes): the points dealt out in turn, so that each block spans the track.

    After its position a lane has a WEIGHT, 0 if it only fills the SIMD lanes, and room for a DISTANCE.
    """
    count = math.ceil(len(xyz) / MAX_LANES)
    blocks = np.zeros((count, 5, math.ceil(len(xyz) / count / REGISTER_LANES) * REGISTER_LANES), np.float32)
    for block in range(count):
        for lane in range((len(xyz) - block + count - 1) // count):
            i = np.uint64(block + lane * count)
            blocks[block, 0, lane], blocks[block, 1, lane], blocks[block, 2, lane] = (
                xyz[i, 0],
                xyz[i, 1],
                xyz[i, 2],
            )
            blocks[block, WEIGHT, lane] = 1 - SLACK_SHARE
    return blocks


@vectorised
def capsule_bound(blocks: Floats32, capsules: Floats32, add: bool, cutoff_m: float) -> float:
    """The sum or the largest of the points' distances to the capsules, which are left in the blocks.

    It stops at the first block that passes the cutoff.
    """
    zero, one, lanes, bound_m = np.float32(0), np.float32(1), blocks.shape[2], 0.0
    for block in range(len(blocks)):
        for lane in range(lanes):
            blocks[block, DISTANCE, lane] = 1e30
        for i in range(len(capsules)):
            a, b, c, radius = capsules[i, 0], capsules[i, 1], capsules[i, 2], capsules[i, 6]
            u, v, w = capsules[i, 3], capsules[i, 4], capsules[i, 5]
            inverse = one / (u * u + v * v + w * w + np.float32(1e-6))
            for lane in range(lanes):
                x, y, z = blocks[block, 0, lane] - a, blocks[block, 1, lane] - b, blocks[block, 2, lane] - c
                share = min(max((x * u + y * v + z * w) * inverse, zero), one)
                x, y, z = x - share * u, y - share * v, z - share * w
                distance_m = np.sqrt(x * x + y * y + z * z) - radius
                blocks[block, DISTANCE, lane] = min(blocks[block, DISTANCE, lane], distance_m)
        total_m = zero
        for lane in range(lanes):
            blocks[block, DISTANCE, lane] = (
                max(blocks[block, DISTANCE, lane], zero) * blocks[block, WEIGHT, lane]
            )
            total_m += blocks[block, DISTANCE, lane]
        bound_m = bound_m + float(total_m) if add else max(bound_m, blocks[block, DISTANCE].max())
        if bound_m > cutoff_m:
            break
    return bound_m


@kernel
def sum_ahead(blocks: Floats32, ahead_m: Floats32) -> None:
    """For each point, add up the distances that `capsule_bound` left for the points after it."""
    total_m = 0.0
    for lane in range(blocks.shape[2] - 1, -1, -1):
        for block in range(len(blocks) - 1, -1, -1):
            if blocks[block, WEIGHT, lane]:
                ahead_m[block + lane * len(blocks)] = total_m
                total_m += blocks[block, DISTANCE, lane]


@vectorised
def count_within(blocks: Floats32, capsules: Floats32, reach_m: float) -> int:
    """How many of the points lie within this reach of the capsules."""
    capsule_bound(blocks, capsules, True, 1e300)
    count, reach = 0, np.float32(reach_m)
    for block in range(len(blocks)):
        for lane in range(blocks.shape[2]):
            count += (blocks[block, WEIGHT, lane] > 0) & (blocks[block, DISTANCE, lane] <= reach)
    return count

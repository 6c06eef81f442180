"""Place codes: a vector for any spot on Earth that changes smoothly with position.

The corners of a cubic lattice through the Earth are hashed to random vectors, and a spot takes the blend of
the eight around it. Two codes are alike only if their spots are within about one lattice spacing, so the sum
of the codes along a track says where it ran, in water that training saw or not. Half the channels are
multiplied by the heading, so the sum also says which way.

Place codes cannot tell far from very far, nor in what order a track took its water. Its outline does both.
"""

import math

import numpy as np

from model.arrays import Floats, Floats32
from model.compiled import inlined, vectorised
from model.distance import separation
from model.tracks.geodesy import chord_m

CODEBOOK_ROWS = 1021  # a prime; the codebook stays in the processor's cache
OUTLINE_RADIUS_CELLS = 1_000  # four times the typical track
OUTLINE_UNIT_CELLS = 100  # outlines so far apart are as unlike as unrelated place codes, until training says


def make_codebook(channels: int, rng: np.random.Generator) -> Floats32:
    return rng.choice(np.array([-1, 1], np.float32), (CODEBOOK_ROWS, channels))


def outline_code(xyz: Floats, points: int, cell_m: float) -> Floats:
    """(6 * points,) the middles of so many equal parts of the track, each coordinate wound round a circle.

    The distance between two near codes is then in proportion to that between their tracks' steps, and yet
    every channel is bounded, as an index that keeps a byte for each needs. Each step has a circle of its own
    size, so that no far track comes full turn on all of them at once.
    """
    middles = ((np.arange(points) + 0.5) * separation.STEPS // points).astype(int)
    radii_m = OUTLINE_RADIUS_CELLS * cell_m * 2 ** (np.arange(points) / max(points - 1, 1))
    angles = separation.steps_of(xyz)[:, middles] / radii_m  # (3, points)
    radii = radii_m / (OUTLINE_UNIT_CELLS * cell_m * math.sqrt(points))
    return np.append(radii * np.sin(angles), radii * np.cos(angles))


@vectorised
def place_codes(
    steps: Floats, headings: Floats32, spacings_m: Floats, codebook: Floats32, codes: Floats32
) -> None:
    """Fill (nodes, spacings, channels) with the unit-length code of each node's share of the even steps."""
    per_node = (len(steps) - 1) // len(codes)
    step_m = max([chord_m(steps, i, steps, i + 1) for i in range(0, len(steps) - 1, per_node)])
    for scale, spacing_m in enumerate(spacings_m):
        stride = int(min(max(spacing_m / (2 * step_m + 1), 1), per_node))  # two samples to a spacing suffice
        for node in range(len(codes)):
            code = codes[node, scale]
            for i in range(node * per_node + stride // 2, (node + 1) * per_node, stride):
                _add_corners(code, steps[i], spacing_m, scale, codebook)
            part = len(code) // 6  # half of the channels, so that a track is unlike its reverse
            for axis in range(3):
                code[axis * part : (axis + 1) * part] *= np.float32(math.sqrt(3)) * headings[node, axis]
            code /= np.float32(math.sqrt((code * code).sum()))


@inlined
def _add_corners(code: Floats32, xyz: Floats, spacing_m: float, scale: int, codebook: Floats32) -> None:
    for corner in range(8):
        weight, mixed = 1.0, np.uint64(scale + 1)
        for axis in range(3):
            at = xyz[axis] / spacing_m
            whole = math.floor(at) + (corner >> axis & 1)
            weight *= 1 - abs(at - whole)
            mixed = (mixed + np.uint64(whole + 2**40)) * np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
            mixed ^= mixed >> np.uint64(29)
        row = mixed % np.uint64(CODEBOOK_ROWS)
        signed = np.float32(weight if mixed >> np.uint64(63) else -weight)
        for channel in range(len(code)):
            code[channel] += signed * codebook[row, channel]

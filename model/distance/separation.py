"""Separation, the public measure `route`: how far apart two tracks run.

It is the average distance from even steps along one track to the other's line, followed in order. The average
is the squared mean of the square roots, so that a stray stretch counts for less than in a plain mean. The two
ways are joined by their root mean square, so that a track is not near another by lying on a part of it.
"""

import math

import numpy as np

from model.arrays import Floats, Floats32
from model.compiled import inlined, kernel, vectorised
from model.tracks.geodesy import arc_m
from model.tracks.polyline import even_steps_on_earth
from model.tracks.spikes import without_spikes

STEPS = 96  # six SIMD registers of float32; with 64, a ferry's day of crossings is a blur


@kernel
def steps_of(xyz: Floats) -> Floats32:
    """(3, STEPS): all that the measure knows of a track."""
    return np.ascontiguousarray(even_steps_on_earth(without_spikes(xyz), STEPS).T).astype(np.float32)


@kernel
def separation_m(a: Floats32, b: Floats32, cutoff_m: float) -> float:
    """Between two tracks' steps. Infinity may stand for any result above the cutoff."""
    a_chords, b_chords, allowed = chords_of(a), chords_of(b), 2 * min(cutoff_m, 1e9) ** 2
    squares = _in_order_m(a_chords, b_chords, math.sqrt(allowed)) ** 2
    if squares <= allowed:
        squares += _in_order_m(b_chords, a_chords, math.sqrt(allowed - squares)) ** 2
    return arc_m(math.sqrt(squares / 2)) if squares <= allowed else np.inf


@inlined
def both_ways_m(there_m: float, back_m: float) -> float:
    return math.sqrt((there_m**2 + back_m**2) / 2)


@vectorised
def chords_of(steps: Floats32) -> Floats32:
    """(7, STEPS): each step, the way to the next, and one over that way's square. The last has no length."""
    chords = np.zeros((7, STEPS), np.float32)
    for axis in range(3):
        for i in range(STEPS):
            chords[axis, i] = steps[axis, i]
        for i in range(STEPS - 1):
            chords[3 + axis, i] = steps[axis, i + 1] - steps[axis, i]
    for i in range(STEPS):
        squared = chords[3, i] ** 2 + chords[4, i] ** 2 + chords[5, i] ** 2
        chords[6, i] = np.float32(1) / (squared + np.float32(1e-6))
    return chords


@vectorised
def _in_order_m(a: Floats32, b: Floats32, cutoff_m: float) -> float:
    """One way, or some distance past the cutoff. No step takes an earlier chord than the step before it."""
    cutoff = STEPS * math.sqrt(cutoff_m + 1)
    best = np.zeros(STEPS, np.float32)  # the least total so far, using the chords up to each
    ranks = best.view(np.int32)  # these sort as the totals do, and compare in one cycle
    for i in range(STEPS):
        for j in range(STEPS):
            best[j] += np.sqrt(np.sqrt(_squared(a, i, b, j)))
        running = ranks[0]
        for j in range(STEPS):
            running = ranks[j] = min(running, ranks[j])
        if best[-1] > cutoff:
            break
    return (float(best[-1]) / STEPS) ** 2


@vectorised
def in_any_order_m(a: Floats32, b: Floats32) -> float:
    """One way, with each step taking its nearest chord: a lower bound, at a fifth of the cost."""
    nearest = np.full(STEPS, 1e30, np.float32)
    for j in range(STEPS):
        for i in range(STEPS):
            squared = _squared(a, i, b, j)
            nearest[i] = squared if squared < nearest[i] else nearest[i]
    total = np.float32(0)
    for i in range(STEPS):
        total += np.sqrt(np.sqrt(nearest[i]))
    return (float(total) / STEPS) ** 2


@inlined
def _squared(a: Floats32, i: int, b: Floats32, j: int) -> np.float32:
    """The squared distance from step i of `a` to chord j of `b`."""
    x, y, z, u, v, w = a[0, i] - b[0, j], a[1, i] - b[1, j], a[2, i] - b[2, j], b[3, j], b[4, j], b[5, j]
    share = min(max((x * u + y * v + z * w) * b[6, j], np.float32(0)), np.float32(1))
    x, y, z = x - share * u, y - share * v, z - share * w
    return np.float32(x * x + y * y + z * z)

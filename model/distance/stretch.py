"""Where in a voyage a stretch lies, and how closely the voyage follows it."""

import math

import numpy as np

from model.arrays import Floats
from model.compiled import kernel
from model.tracks.geodesy import along_m, chord_m
from model.tracks.polyline import even_steps, onto_segment
from model.tracks.spikes import without_spikes

STEPS = 32
DETOUR_SHARE = 0.02  # of the way sailed beyond the stretch's own length; keeps a match within one passage
STILL_M = 0.01  # a shorter chord has no heading


def steps_of(stretch: Floats) -> Floats:
    return even_steps(without_spikes(stretch), STEPS)


@kernel
def locate(steps: Floats, voyage: Floats) -> tuple[float, int, int]:
    """The mean distance from the steps to the voyage, and the indices of the points that enclose the match.

    Each step takes a chord of the voyage no earlier than that of the step before. A chord that heads the
    other way costs up to half the stretch's length, which is how far a line is from its own reverse.
    """
    along, length_m = along_m(voyage), along_m(steps)[-1]
    chords = max(len(voyage) - 1, 1)
    # For the best match so far that ends on each chord: its cost, first chord, start and end.
    cost, first = np.zeros(chords), np.arange(chords)
    start_m, end_m = np.zeros(chords), np.zeros(chords)
    for i in range(len(steps)):
        behind, ahead = max(i - 1, 0), min(i + 1, len(steps) - 1)
        step_m = chord_m(steps, behind, steps, ahead)
        best = (np.inf, 0, 0.0)
        for j in range(chords):
            end = min(j + 1, len(voyage) - 1)
            squared, share = onto_segment(steps, i, voyage, j, end)
            at_m, against = along[j] + share * (along[end] - along[j]), 0.0
            for axis in range(3):
                against -= (steps[ahead, axis] - steps[behind, axis]) * (voyage[end, axis] - voyage[j, axis])
            cosine = against / (step_m * (along[end] - along[j] + STILL_M) + 1e-9)
            if i == 0:
                best = (0.0, j, at_m)
            elif cost[j] - DETOUR_SHARE * start_m[j] < best[0] - DETOUR_SHARE * best[2]:
                best = (cost[j], first[j], start_m[j])
            cost[j] = best[0] + (math.sqrt(squared) + max(cosine - 0.5, 0.0) * length_m) / len(steps)
            first[j], start_m[j], end_m[j] = best[1], best[2], at_m
    cost += DETOUR_SHARE * np.maximum(end_m - start_m - length_m, 0)
    last = np.argmin(cost)
    return cost[last], first[last], min(int(last) + 1, len(voyage) - 1)

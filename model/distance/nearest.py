"""Exact top-k: the same answer as scoring every track, for a small part of the work."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

import numpy as np

from model.arrays import Floats, Ints
from model.cores import CORES
from model.deadline import Deadline
from model.distance import fewest_edits, stretch
from model.distance.bounds import EDR, LCSS, SEPARATION, STRETCH
from model.distance.bounds.frames import BLOCK
from model.distance.corpus import Shapes
from model.distance.measures import CODES, TOLERANCE_M, GeometricMeasure, prepared
from model.distance.waves import Nearest, improved, keep_if_nearer
from model.tracks.packed import pack, unpack

PART_ROWS = 50_000  # fewer are searched in about the time that it takes to share them out
MAX_PARTS = min(CORES, 4)  # each tightens only its own cutoff, so more would repeat much work
SAMPLE_BLOCKS = 64


def nearest(
    measure: Literal[GeometricMeasure, "stretch"],
    query: Floats,
    shapes: Shapes,
    rows: Ints,
    k: int,
    deadline: Deadline,
    tolerance_m: float = TOLERANCE_M,
) -> Nearest:
    """The k of these rows that are nearest to the query, nearest first, and their distances."""
    code, k = CODES[measure], min(k, len(rows))
    best, best_m = np.zeros(k, np.int64), np.full(k, np.inf)
    if not k:
        return best, best_m
    if code == SEPARATION:
        query = prepared("route", query)
    elif code == STRETCH:
        query = stretch.steps_of(query)
    else:  # rounded like the stored tracks, the query is at exactly 0 from a copy of itself
        query = unpack(pack(query))
    if code in (LCSS, EDR):
        improve = partial(fewest_edits.improved, code, query, float(tolerance_m), shapes, deadline)
    else:
        improve = partial(improved, code, query, shapes, deadline)
    if len(rows) < 2 * PART_ROWS:
        best, best_m = improve((best, best_m), rows)
    else:  # a sample sets the first cutoff, and then each core takes a part
        sample = np.concatenate([part[:BLOCK] for part in np.array_split(rows, SAMPLE_BLOCKS)])
        parts = np.array_split(rows, min(len(rows) // PART_ROWS, MAX_PARTS))
        with ThreadPoolExecutor(len(parts)) as pool:
            for found in pool.map(partial(improve, improve((best, best_m), sample)), parts):
                for row, distance_m in zip(*found, strict=True):
                    keep_if_nearer(best, best_m, row, distance_m)
    return best, best_m / len(query) if code == STRETCH else best_m

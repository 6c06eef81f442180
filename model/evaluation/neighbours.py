"""Whether a search finds what an analyst would call alike, among real, undamaged tracks.

The judge is none of the measures: it is the plain mean distance from even steps along each track to the
other's line, followed in order. No fix is dropped, and no stretch counts for less than another.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model.arrays import Floats
from model.compiled import kernel
from model.evaluation.twins import SearchMethod, by_measure
from model.tracks.geodesy import to_xyz
from model.tracks.polyline import even_steps, onto_segment
from model.tracks.trajectory import Points

K, STEPS = 10, 128
SHORTLIST = 100  # of the nearest by `route`, which the judge scores beside each method's own matches
FAR_RATIO, FAR_M = 3, 500.0  # far off is so many times the best's distance, and over a lane's width


class Likeness(NamedTuple):
    in_top_10: float  # the share of the judge's ten nearest that are among the ten matches
    far_first: float  # the share of first matches that are far off


class Neighbours:
    def __init__(self, queries: Sequence[Points], stored: Sequence[Points]) -> None:
        self._queries, self._stored = queries, stored
        search = by_measure("route")(stored)
        self._shortlisted_m = [self._judged_m(query, search(query, SHORTLIST).tolist()) for query in queries]

    def figures(self, method: SearchMethod) -> Likeness:
        search, scores = method(self._stored), []
        for query, shortlisted_m in zip(self._queries, self._shortlisted_m, strict=True):
            found = search(query, K).tolist()
            apart_m = shortlisted_m | self._judged_m(query, found)
            best = sorted(apart_m, key=apart_m.__getitem__)[:K]
            is_far = apart_m[found[0]] > max(FAR_RATIO * apart_m[best[0]], FAR_M)
            scores.append((np.isin(best, found).mean(), is_far))
        return Likeness(*np.mean(scores, axis=0).tolist())

    def _judged_m(self, query: Points, rows: list[int]) -> dict[int, float]:
        own, *lines = (
            even_steps(to_xyz(track), STEPS) for track in [query, *(self._stored[i] for i in rows)]
        )
        return {
            row: (_mean_m(own, line) + _mean_m(line, own)) / 2 for row, line in zip(rows, lines, strict=True)
        }


@kernel
def _mean_m(steps: Floats, line: Floats) -> float:
    totals_m = np.zeros(len(line) - 1)  # the least so far, using the chords up to each
    for i in range(len(steps)):
        least_m = np.inf
        for j in range(len(totals_m)):
            least_m = totals_m[j] = min(
                least_m, totals_m[j] + onto_segment(steps, i, line, j, j + 1)[0] ** 0.5
            )
    return float(totals_m[-1] / len(steps))

"""The traffic model: train it, derive its history, and ask it for routes and anomaly scores.

The saved model holds no position and no id: only the keys of the voyages that it learned from, the route of
each, and how strongly such voyages show each feature. The geometry that it searches is its history, which is
derived from those of the voyages that are still stored.
"""

import copy
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Self

import numpy as np

from model.arrays import Columns, Ints, SavedModel
from model.errors import TooLittleDataError
from model.progress import Progress, quiet
from model.tracks.trajectory import Trajectory, make_points
from model.traffic.anomaly import LEGS, AnomalyResult, Calibration, score
from model.traffic.features import AnomalyFeatures, features_of
from model.traffic.leg_index import NEIGHBOURS, LegIndex, StoredLegs, stored_legs_of, type_code
from model.traffic.legs import legs_of
from model.traffic.lines import Lines, lines_of
from model.traffic.routes import NO_ROUTE, RouteMap, most_typical, steps_of

__all__ = ["NO_ROUTE", "AnomalyResult", "Traffic", "history_of", "most_typical", "train"]

MIN_VOYAGES = 40  # fewer cannot tell one in twenty from the rest
MAX_VOYAGES, MAX_POINTS = 20_000, 8_000_000  # worth learning from: memory then stays near a gigabyte
REFERENCE_VOYAGES = 6_000  # a type that makes one voyage in fifty then has enough to be ranked by


def train(voyages: Mapping[int, Trajectory], *, seed: int = 0, progress: Progress = quiet) -> SavedModel:
    """Learn from the first MAX_VOYAGES of some voyages, which go by key and are in random order."""
    from model.traffic.clustering import find_routes  # scikit-learn takes a second to import

    if len(voyages) < MIN_VOYAGES:
        raise TooLittleDataError(
            f"Routes and anomalies need {MIN_VOYAGES} voyages to learn from, and there are "
            f"{len(voyages)}. Ingest more."
        )
    keys = np.sort(np.fromiter(islice(voyages, MAX_VOYAGES), np.int64))
    known = [voyages[key] for key in keys.tolist()]
    index = LegIndex(stored_legs_of(known), lines_of(known), np.ones(len(known), np.bool_))
    rows = np.random.default_rng(seed).permutation(len(known))[:REFERENCE_VOYAGES].tolist()
    types, features = [type_code(known[row]) for row in rows], list[AnomalyFeatures]()
    for row, code, legs in zip(rows, types, legs_of([known[row].points for row in rows], LEGS), strict=True):
        features.append(features_of(legs, index.read(legs, code, row)))
        progress("Learning what is usual", len(features), len(rows))
    steps = steps_of(known)
    routes, reaches = find_routes(steps, progress)
    on_route = np.mean(RouteMap(steps, routes, reaches).routes_of(steps) != NO_ROUTE)
    quality = f"{on_route:.0%} of {len(known):,} voyages are on one of {len(reaches):,} routes."
    return SavedModel(
        {"routes": len(reaches), "quality": quality},
        {"keys": keys, "routes": routes, "reaches": reaches} | Calibration.fit(features, np.array(types)),
    )


def history_of(saved: SavedModel, voyages: Mapping[int, Trajectory]) -> Columns:
    """What the model searches, from those of its voyages that are given: all, some or none."""
    is_given = np.isin(saved.tensors["keys"], list(voyages))
    keys, routes = saved.tensors["keys"][is_given], saved.tensors["routes"][is_given]
    known = [voyages[key] for key in keys.tolist()]
    geometry = stored_legs_of(known)._asdict() | lines_of(known)._asdict()
    return {"keys": keys, "routes": routes, "steps": steps_of(known)} | geometry


class Traffic:
    """A saved model with its history. Any number of threads may use it."""

    def __init__(self, saved: SavedModel, history: Columns) -> None:
        self._keys = history["keys"]  # in rising order
        self._usual = Calibration(saved.tensors)
        self._route_map = RouteMap(history["steps"], history["routes"], saved.tensors["reaches"])
        stored = StoredLegs(*(history[name] for name in StoredLegs._fields))
        lines = Lines(*(history[name] for name in Lines._fields))
        self.leg_index = LegIndex(stored, lines, np.ones(len(self._keys), np.bool_))

    def without(self, keys: Sequence[int] | Ints) -> Self:
        """The same model, in which these voyages shape no answer."""
        present = self.leg_index.present & ~np.isin(self._keys, keys)
        if np.array_equal(present, self.leg_index.present):
            return self
        narrowed = copy.copy(self)
        narrowed.leg_index = self.leg_index.among(present)
        narrowed._route_map = self._route_map.among(present)
        return narrowed

    def warm_up(self) -> None:
        """Load every kernel, so that no request waits for one."""
        voyages = [Trajectory(make_points([0, 0.05, 0.1], [1, 1, 1], [0, 900, 1800]))]
        self.routes_of(voyages)
        self.score(voyages, [-1])

    def routes_of(self, voyages: Sequence[Trajectory]) -> Ints:
        """Each voyage's route, counted from 0 for the busiest, or NO_ROUTE."""
        return self._route_map.routes_of(steps_of(voyages))

    def score(
        self, voyages: Sequence[Trajectory], keys: Sequence[int] | Ints, *, explain: bool = True
    ) -> list[AnomalyResult]:
        """A voyage is no witness for itself: give its key, or -1 if it is not stored.

        Without `explain` there are no findings, which in busy water take a third of the time.
        """
        if self.leg_index.present.sum() <= NEIGHBOURS:  # too little is left to call anything unusual
            return [AnomalyResult(0.0, []) for _ in voyages]
        rows = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        rows[self._keys[rows] != keys] = -1
        all_legs = legs_of([voyage.points for voyage in voyages], LEGS)
        return [
            score(voyage, legs, row, self.leg_index, self._usual, explain=explain)
            for voyage, legs, row in zip(voyages, all_legs, rows.tolist(), strict=True)
        ]

"""From a track to its likeliest next stops, with the way to each and the time of arrival."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from model import deadline
from model.arrays import Columns, Floats, Ints, SavedModel, read_only
from model.arrival.features import (
    MIN_SPEED_M_S,
    MIN_TIME_S,
    NEAR_M,
    PASSED,
    PASSES,
    Analogs,
    Targets,
    analogs_of,
    candidates_of,
    targets_of,
)
from model.arrival.history import ArrivalHistory, Labels, Queries, labels_of, thinned, tracks_of
from model.arrival.network import Context, Network, pooled, quantiles_s
from model.arrival.waterways import way_over_water
from model.coast import Coast
from model.forecast.motion import PAST_S, read_motion, require_times
from model.forecast.timelines import blind_spans_s
from model.networks import NUMPY
from model.tracks.geodesy import along_m, great_circle_m, to_xyz
from model.tracks.polyline import douglas_peucker
from model.tracks.rules import Rules
from model.tracks.splitting import SEA_SPEED_M_S
from model.tracks.thresholds import ANCHORAGE_M, FIX_ERROR_M, UNDER_WAY_M_S
from model.tracks.trajectory import Trajectory, make_points
from model.tracks.voyages import derive

MAX_DESTINATIONS, MIN_PROBABILITY = 5, 0.01
MAX_PATH_POINTS = 200
USUAL_DETOUR = 1.3  # of a voyage over the straight line, which the network has learned to allow for
# Further than training saw, the time is length over speed. These factors are a guess, and not measured.
FAR_FACTORS = np.array([0.7, 1.0, 2.0])
ANY_VOYAGE = Rules(min_reach_m=0.0, min_fragment_m=0.0)  # however little of it has been sailed


class Destination(NamedTuple):
    xyz: Floats
    probability: float | None  # that the next stop is within ANCHORAGE_M of it; None if it was given
    earliest_s: float  # nine arrivals in ten are between this and the latest
    time_s: float  # the median
    latest_s: float
    path_xyz: Floats | None  # None if no way over water is known


class Arrival(NamedTuple):
    is_at_rest: bool  # if so, the times are for leaving at once
    destinations: list[Destination]


class Arrivals:
    """`coast` is called each time the coastline is needed, and should cache it."""

    def __init__(self, saved: SavedModel, history: Columns, coast: Callable[[], Coast]) -> None:
        self.history, self._coast = ArrivalHistory.open(history), coast
        self._power, self._levels = saved.tensors["power"].item(), saved.tensors["levels"]
        self._furthest_s = saved.tensors["furthest_s"].item()
        stacked = {name: np.require(a, requirements="A") for name, a in saved.tensors.items() if "." in name}
        self._networks = [
            Network(NUMPY, {name: array[member] for name, array in stacked.items()})
            for member in range(saved.config["members"])
        ]

    def without(self, keys: Ints) -> "Arrivals":
        """A model in whose answers these voyages have no part."""
        other = copy.copy(self)
        other.history = self.history.without(keys)
        return other

    def warm_up(self) -> None:
        self.predict(Trajectory(make_points([0, 0.01], 1, [0, 120])), to_xyz(make_points(0.1, 1)))
        self.next_stops(Trajectory(make_points([0], 1, 0)))

    def next_stops(self, track: Trajectory) -> list[tuple[Floats, float]]:
        """The places and probabilities of `predict`, without the work of finding the ways there."""
        queries = self._queries(track)[0]
        return self._likeliest(queries, *self._analogs(queries))

    def predict(self, track: Trajectory, given_xyz: Floats | None = None) -> Arrival:
        """The likeliest next stops, or else the one destination that is given."""
        queries, is_at_rest, now_s = self._queries(track)
        analogs, contexts = self._analogs(queries)
        chosen: Sequence[tuple[Floats, float | None]] = (
            self._likeliest(queries, analogs, contexts) if given_xyz is None else [(given_xyz, None)]
        )
        destinations = []
        for xyz, probability in chosen:
            deadline.current.get().check()
            path_xyz, taken_s = self._way(queries, analogs, contexts, xyz)
            earliest_s, time_s, latest_s = np.maximum(queries.tracks.time_s[-1] + taken_s, now_s).tolist()
            destinations.append(Destination(xyz, probability, earliest_s, time_s, latest_s, path_xyz))
        return Arrival(is_at_rest, destinations)

    def _queries(self, track: Trajectory) -> tuple[Queries, bool, float]:
        """The voyage under way, cleaned and split as ingest would; whether there is none; and the time."""
        require_times([track])
        motion, [now_s] = read_motion([track.points])
        points = track.points[track.points["time_s"] <= motion.time_s[0]]
        points = points[np.lexsort((points["lon"], points["time_s"]))]
        found = sorted(
            derive(points, np.zeros(len(points), np.int64), ANY_VOYAGE).voyages, key=lambda own: own.fixes[-1]
        )
        is_at_rest = bool(motion.is_moored[0] or (found and found[-1].end_reason == "stop"))
        is_sailing = found and not is_at_rest and points["time_s"][found[-1].fixes[-1]] >= now_s - PAST_S
        voyage = points[found.pop().fixes] if is_sailing else points[-1:]

        tracks, labels = tracks_of([thinned(voyage)]), labels_of([track])
        if found and found[-1].end_reason == "stop":
            labels.before_xyz[0] = to_xyz(points[found[-1].fixes[:1]])[0]
        else:
            labels.before_xyz[0] = self.history.before_xyz(
                labels.vessel[0], to_xyz(voyage)[0], voyage["time_s"][0]
            )
        labels, blind_s = Labels(*map(read_only, labels)), blind_spans_s(motion.time_s)
        return Queries(tracks, np.array([0]), tracks.bounds[1:] - 1, labels, blind_s), is_at_rest, now_s

    def _analogs(self, queries: Queries) -> tuple[Analogs, list[Context]]:
        analogs = analogs_of(self.history, queries)
        return analogs, [network.context(analogs.own, analogs.facts) for network in self._networks]

    def _likeliest(
        self, queries: Queries, analogs: Analogs, contexts: Sequence[Context]
    ) -> list[tuple[Floats, float]]:
        xyz = candidates_of(self.history, queries, analogs)
        targets = targets_of(self.history, queries, analogs, xyz)
        each = [
            NUMPY.softmax(self._power * network.stop_logits(context, targets.facts, targets.pairs))
            for network, context in zip(self._networks, contexts, strict=True)
        ]
        return merged(xyz[0], np.mean(each, axis=0)[0, :-1])

    def _analogs_way(
        self, analogs: Analogs, contexts: Sequence[Context], target: Targets, xyz: Floats
    ) -> Floats | None:
        """Along the track of the analog that counts most, among those that passed both here and there."""
        tracks = self.history.stored.tracks
        passes = (target.pairs[0, :, 0, PASSES] > 0) & (analogs.away_m[0] <= NEAR_M)
        if not passes.any():
            return None
        k = np.where(passes, sum(context.attention[0].sum(0) for context in contexts), -1).argmax()
        fixes = np.arange(analogs.fix[0, k] + 1, tracks.bounds[analogs.voyage[0, k] + 1])
        fixes = fixes[
            tracks.time_s[fixes] < analogs.time_s[0, k] + target.times_s[0, k, 0, PASSED] - MIN_TIME_S
        ]
        path_xyz = np.vstack([analogs.wake[0, 0, :3], tracks.places[fixes, :3], xyz])
        return path_xyz[douglas_peucker(path_xyz, MAX_PATH_POINTS, FIX_ERROR_M)]

    def _way(
        self, queries: Queries, analogs: Analogs, contexts: Sequence[Context], xyz: Floats
    ) -> tuple[Floats | None, Floats]:
        """The path to a place, and the least, the median and the most seconds that it will take."""
        target, stored = targets_of(self.history, queries, analogs, xyz[None, None]), self.history.stored
        if (path_xyz := self._analogs_way(analogs, contexts, target, xyz)) is None:
            here, sailed = analogs.wake[0, 0, :3], (queries.tracks, np.zeros(1, np.bool_))
            path_xyz = way_over_water(self._coast(), [(stored.tracks, stored.is_hidden), sailed], here, xyz)
            length_m = along_m(np.array([here, xyz]) if path_xyz is None else path_xyz)[-1]
            detour = max(length_m / (USUAL_DETOUR * float(np.linalg.norm(xyz - here)) + 1), 1.0)
            target = targets_of(self.history, queries, analogs, xyz[None, None], detour)
            if target.reckoned_s.item() > self._furthest_s and not target.times_s.any():
                speed_m_s = analogs.speed_m_s.item() - MIN_SPEED_M_S
                return path_xyz, FAR_FACTORS * length_m / (
                    speed_m_s if speed_m_s >= UNDER_WAY_M_S else SEA_SPEED_M_S
                )
        each = [network.times(own, *target) for network, own in zip(self._networks, contexts, strict=True)]
        return path_xyz, quantiles_s(pooled(each), self._levels)[0]


def merged(xyz: Floats, probabilities: Floats) -> list[tuple[Floats, float]]:
    """Likeliest first. Each takes in the candidates within ANCHORAGE_M of it."""
    is_candidate = np.isfinite(xyz[:, 0])
    xyz, left = xyz[is_candidate], probabilities[is_candidate].astype(np.float64)
    is_beside, found = great_circle_m(xyz[:, None], xyz) <= ANCHORAGE_M, []
    while (masses := is_beside @ left * (left > 0)).max() >= MIN_PROBABILITY:
        best = (masses + left / 10).argmax()  # among neighbours, the one that is likeliest itself
        found.append((xyz[best], float(masses[best])))
        left[is_beside[best]] = 0
    return sorted(found, key=lambda each: -each[1])[:MAX_DESTINATIONS]

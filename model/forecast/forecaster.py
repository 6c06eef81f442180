"""From recent tracks to positions, radii and branches, by any of the methods."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from model.arrays import Columns, Floats, Ints, SavedModel
from model.deadline import Deadline
from model.errors import UserError
from model.forecast.calibration import UNTRAINED_FACTORS, min_radii_m, radii_m, tempered
from model.forecast.history import History, index_history
from model.forecast.methods import Branch, Cell, Forecast, ForecasterConfig, Method
from model.forecast.motion import LEADS_S, Motion, RawForecast, at_horizons, read_motion, reckon
from model.forecast.network import AnalogForecast, by_analogs
from model.forecast.paths import find_branches, keep_to_water
from model.forecast.timelines import blind_spans_s, join_voyages
from model.tracks.geodesy import to_lon_lat
from model.tracks.trajectory import Trajectory, make_points

if TYPE_CHECKING:
    from model.forecast.recurrent import RecurrentNetwork

CHUNK = 100  # vessels whose features fit the processor's cache
MAX_SUPPORTING = 5
MIN_ODDS = 0.01  # of an analog that can be said to support a forecast


def history_of(voyages: Mapping[int, Trajectory]) -> Columns:
    """What a forecaster searches, from voyages by their keys. It suits any weights."""
    return index_history(join_voyages(list(voyages.values())), np.fromiter(voyages, np.int64))


class Forecaster:
    """Without `saved` it is the untrained one, which has only dead reckoning. No array is written to."""

    def __init__(self, saved: SavedModel | None = None, history: Columns | None = None) -> None:
        self.history = History.open(history or history_of({})) if saved else None
        self._groups: dict[str, Any] = defaultdict(dict)
        self._recurrents: dict[Cell, RecurrentNetwork] = {}
        config, tensors = saved or ({}, {"factors/dead_reckoning": UNTRAINED_FACTORS})
        known = (field.name for field in fields(ForecasterConfig))
        self.config = ForecasterConfig(**{name: config[name] for name in known if name in config})
        for path, array in tensors.items():
            group, name = path.split("/")
            self._groups[group][name] = np.require(array, requirements="A")
        self.methods: tuple[Method, ...] = tuple(sorted(self._groups["factors"]))

    def without(self, keys: Ints) -> "Forecaster":
        """A forecaster in whose answers these voyages have no part."""
        other = copy.copy(self)
        other.history = self.history and self.history.without(keys)
        return other

    def warm_up(self) -> None:
        """Run each method once, so that no request waits for a compiler."""
        for method in self.methods:
            self.predict([Trajectory(make_points([0, 0.01], 1, [0, 120]))], [10.0], method)

    def predict(
        self,
        tracks: Sequence[Trajectory],
        horizons_min: Sequence[float],
        method: Method | None = None,
        deadline: Deadline | None = None,
    ) -> list[Forecast]:
        """`method` is one of `methods`; by default the best."""
        for number, track in enumerate(tracks):
            if np.isnan(track.points["time_s"].sum()):
                which = repr(track.id) if track.id else f"number {number}, counting from 0,"
                raise UserError(
                    f"Trajectory {which} has a point with no `time`. A forecast needs one on each."
                )
        forecasts = []
        for start in range(0, len(tracks), CHUNK):
            if deadline:
                deadline.check()
            forecasts += self._predict(tracks[start : start + CHUNK], 60 * np.array(horizons_min), method)
        return forecasts

    def _predict(
        self, tracks: Sequence[Trajectory], ahead_s: Floats, method: Method | None
    ) -> list[Forecast]:
        motion, start_s = read_motion([track.points for track in tracks])
        horizons_s = ahead_s + (start_s - motion.time_s)[:, None]  # later if the last fix was a spike
        if self.history and method in (None, "analogs"):
            vessels = self.history.vessels_of([track.vessel_id for track in tracks])
            return self._by_analogs(self.history, motion, vessels, start_s, horizons_s)
        method = method or "dead_reckoning"
        raw = self._recurrent(method).forecast(motion) if method in ("lstm", "rnn") else reckon(motion)
        offsets_m, radii = _at_horizons(motion, raw, self._groups["factors"][method], horizons_s)
        paths = _paths(motion.from_frame(offsets_m))
        return [
            Forecast(method, self.history is not None, *each, [], [])
            for each in zip(start_s.tolist(), paths, radii.tolist(), strict=True)
        ]

    def _recurrent(self, cell: Cell) -> "RecurrentNetwork":
        if cell not in self._recurrents:
            from model.forecast.recurrent import RecurrentNetwork  # imports torch

            self._recurrents[cell] = RecurrentNetwork.of(
                cell, self.config, self._groups["region"], self._groups[cell]
            )
        return self._recurrents[cell]

    def _by_analogs(
        self, history: History, motion: Motion, vessels: Ints, start_s: Floats, horizons_s: Floats
    ) -> list[Forecast]:
        """Dead reckoning answers for each vessel in water that the history does not know."""
        blind_s, factors = blind_spans_s(motion.time_s), self._groups["factors"]
        analogs = by_analogs(self._groups["analogs"], history, motion, vessels, blind_s)
        offsets_m, radii = _at_horizons(motion, analogs.raw, factors["analogs"], horizons_s)
        is_known = analogs.has_history & ~motion.is_unknown
        if not is_known.all():
            reckoned = _at_horizons(motion, reckon(motion), factors["dead_reckoning"], horizons_s)
            offsets_m[~is_known], radii[~is_known] = (part[~is_known] for part in reckoned)

        leads = np.searchsorted(LEADS_S[:-1], horizons_s.max(axis=1))
        branches_m, probabilities = find_branches(analogs.ways_m, analogs.odds, leads)
        is_sailing = is_known & ~motion.is_moored
        if probabilities.any():
            probabilities = (
                tempered(probabilities, self._groups["forks"]["powers"][leads]) * is_sailing[:, None]
            )
        is_used = np.concatenate([is_sailing[:, None], probabilities > 0], axis=1)

        n, count = horizons_s.shape  # each vessel's paths are the forecast, and then the branches
        branches_m = at_horizons(branches_m.reshape(n, len(LEADS_S), -1), horizons_s)
        offsets_m = np.concatenate([offsets_m, branches_m], axis=2).reshape(n, -1, 2)
        xyz = motion.from_frame(offsets_m).reshape(n, count, -1, 3)
        keep_to_water(history.states, analogs.found, blind_s, horizons_s, radii, is_used, xyz)

        forecasts = []
        for row, (path, *ways) in enumerate(_paths(xyz.transpose(0, 2, 1, 3))):
            branches = [
                Branch(*each) for each in zip(probabilities[row].tolist(), ways, strict=True) if each[0]
            ]
            branches.sort(reverse=True)
            method: Method = "analogs" if is_known[row] else "dead_reckoning"
            keys = _supporting(history, analogs, row, leads[row]) if is_known[row] else []
            forecasts.append(
                Forecast(method, True, start_s.item(row), path, radii[row].tolist(), branches, keys)
            )
        return forecasts


def _supporting(history: History, analogs: AnalogForecast, row: int, lead: int) -> list[int]:
    """The voyages of a vessel's analogs, from the one with the best odds."""
    odds, found = analogs.odds[row, lead], analogs.found[row]
    order = (-odds).argsort()
    keys = history.voyage_keys(found[order[(found[order] >= 0) & (odds[order] > MIN_ODDS)]])
    return list(dict.fromkeys(keys.tolist()))[:MAX_SUPPORTING]


def _at_horizons(
    motion: Motion, raw: RawForecast, factors: Floats, horizons_s: Floats
) -> tuple[Floats, Floats]:
    """Offsets (vessels, horizons, 2) and radii, in metres."""
    radii = radii_m(motion, raw.spreads_m, factors)
    both = at_horizons(np.concatenate([raw.offsets_m, radii[..., None]], axis=2), horizons_s)
    return both[..., :2], np.maximum(both[..., 2], min_radii_m(motion)[:, None])


def _paths(xyz: Floats) -> list[Any]:
    """Degrees to about a centimetre."""
    paths: list[Any] = np.stack(to_lon_lat(xyz), axis=-1).round(7).tolist()
    return paths

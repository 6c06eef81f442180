"""From recent tracks to positions, radii and branches, by any of the methods."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from model import deadline
from model.arrays import Columns, Floats, Ints, Mask, SavedModel
from model.coast import Coast
from model.forecast.calibration import UNTRAINED_FACTORS, min_radii_m, radii_m, reckoned_radii_m, tempered
from model.forecast.history import History, index_history
from model.forecast.methods import Basis, Branch, Cell, Forecast, ForecasterConfig, Method
from model.forecast.motion import LEADS_MIN, LEADS_S, Motion, at_horizons, read_motion, reckon, require_times
from model.forecast.network import AnalogForecast, by_analogs
from model.forecast.paths import find_branches, follow_tracks, keep_off_land, positions_at, straight_paths
from model.forecast.timelines import blind_spans_s, join_voyages
from model.tracks.geodesy import great_circle_m, to_lon_lat
from model.tracks.trajectory import Trajectory, make_points

if TYPE_CHECKING:
    from model.forecast.recurrent import RecurrentNetwork

CHUNK = 100  # vessels whose features fit the processor's cache
MAX_SUPPORTING = 5
MIN_ODDS = 0.01  # of an analog that can be said to support a forecast


def history_of(voyages: Mapping[int, Trajectory]) -> Columns:
    """What a forecaster searches, from voyages by their keys. It suits any weights."""
    return index_history(join_voyages(list(voyages.values())), np.fromiter(voyages, np.int64))


class Draft(NamedTuple):
    """What a method makes of some vessels. A vessel's paths are its forecast, and then its branches."""

    methods: list[Method]
    paths: Floats  # (vessels, paths, minutes + 1, 3)
    is_afloat: Mask  # (vessels, paths, minutes + 1) known to be, since a track was followed
    probabilities: Floats  # (vessels, paths) 1 for the forecast, and 0 where there is no branch
    radii_m: Floats  # (vessels, leads) NaN where none was measured
    spreads_m: Floats  # (vessels, leads)
    is_supported: Mask  # (vessels, leads) by stored voyages
    found: Ints  # (vessels, analogs)
    voyage_keys: list[list[int]]


class Forecaster:
    """Without `saved` it is the untrained one, which has only dead reckoning. No array is written to.

    `coast` is called each time the coastline is needed, and should cache it. Without it there is no land.
    """

    def __init__(
        self,
        saved: SavedModel | None = None,
        history: Columns | None = None,
        coast: Callable[[], Coast] | None = None,
    ) -> None:
        self.history, self._coast = History.open(history or history_of({})), coast
        self._groups: dict[str, Any] = defaultdict(dict)
        self._recurrents: dict[Cell, RecurrentNetwork] = {}
        config, tensors = saved or ({}, {"factors/dead_reckoning": np.full_like(UNTRAINED_FACTORS, np.nan)})
        known = (field.name for field in fields(ForecasterConfig))
        self.config = ForecasterConfig(**{name: config[name] for name in known if name in config})
        for path, array in tensors.items():
            group, name = path.split("/")
            self._groups[group][name] = np.require(array, requirements="A")
        self.methods: tuple[Method, ...] = tuple(sorted(self._groups["factors"]))

    def without(self, keys: Ints) -> "Forecaster":
        """A forecaster in whose answers these voyages have no part."""
        other = copy.copy(self)
        other.history = self.history.without(keys)
        return other

    def warm_up(self) -> None:
        """Run each method once, so that no request waits for a compiler."""
        for method in (None, *self.methods):
            self.predict([Trajectory(make_points([0, 0.01], 1, [0, 120]))], [10.0], method)

    def predict(
        self,
        tracks: Sequence[Trajectory],
        horizons_min: ArrayLike,
        method: Method | None = None,
    ) -> list[Forecast]:
        """`horizons_min` is one row for all the tracks, or a row for each.

        `method` is one of `methods`; by default the best. The default and `analogs` keep off the land.
        """
        require_times(tracks)
        forecasts, ahead_min = [], np.ones((len(tracks), 1)) * np.asarray(horizons_min)
        for start in range(0, len(tracks), CHUNK):
            deadline.current.get().check()
            forecasts += self._predict(
                tracks[start : start + CHUNK], ahead_min[start : start + CHUNK], method
            )
        return forecasts

    def _predict(
        self, tracks: Sequence[Trajectory], ahead_min: Floats, method: Method | None
    ) -> list[Forecast]:
        motion, start_s = read_motion([track.points for track in tracks])
        horizons_s = 60 * ahead_min + (start_s - motion.time_s)[:, None]  # later if the last fix was a spike
        leads = np.searchsorted(LEADS_S[:-1], horizons_s)  # the one that each horizon falls in
        minutes = max(LEADS_MIN[leads.max()], math.ceil(horizons_s.max() / 60))
        blind_s = blind_spans_s(motion.time_s)
        if method in (None, "analogs") and "analogs" in self.methods:
            vessels = self.history.vessels_of([track.vessel_id for track in tracks])
            draft = self._by_analogs(motion, vessels, blind_s, leads.max(axis=1), minutes)
        else:
            draft = self._by_motion(motion, method or "dead_reckoning", minutes)

        is_held = np.zeros(horizons_s.shape, np.bool_)
        is_afloat = draft.is_afloat | (draft.probabilities == 0)[..., None]
        if self._coast and method in (None, "analogs") and not is_afloat[..., 1:].all():
            wakes = motion.from_frame(motion.wake_m)
            held_s = keep_off_land(
                self._coast(), self.history.states, draft.found, blind_s, wakes, is_afloat, draft.paths
            )
            is_held = horizons_s > held_s[:, :1]
        xyz = positions_at(draft.paths, horizons_s)
        radii, is_measured = self._radii_m(motion, draft, xyz[:, 0], horizons_s, is_held)
        is_supported = np.take_along_axis(draft.is_supported, leads, axis=1)
        bases: list[list[Basis]] = np.where(
            is_held, "coast", np.where(is_supported, "traffic", "motion")
        ).tolist()

        forecasts = []
        degrees = np.stack(to_lon_lat(xyz), axis=-1).round(7)  # to about a centimetre
        for row, (path, *ways) in enumerate(degrees.tolist()):
            branches = map(Branch, draft.probabilities[row, 1:].tolist(), ways)
            forecasts.append(
                Forecast(
                    method=draft.methods[row],
                    is_calibrated=bool(is_measured[row].all()),
                    start_s=start_s.item(row),
                    horizons_min=ahead_min[row].tolist(),
                    path=path,
                    radii_90_m=radii[row].tolist(),
                    bases=bases[row],
                    branches=sorted((branch for branch in branches if branch.probability), reverse=True),
                    voyage_keys=draft.voyage_keys[row],
                )
            )
        return forecasts

    def _by_motion(self, motion: Motion, method: Method, minutes: int) -> Draft:
        n = len(motion.time_s)
        raw = self._recurrent(method).forecast(motion) if method in ("lstm", "rnn") else reckon(motion)
        return Draft(
            methods=[method] * n,
            paths=straight_paths(motion, raw.offsets_m[:, :, None], minutes),
            is_afloat=np.zeros((n, 1, minutes + 1), np.bool_),
            probabilities=np.ones((n, 1)),
            radii_m=radii_m(motion, raw.spreads_m, self._groups["factors"][method]),
            spreads_m=np.zeros_like(raw.spreads_m),
            is_supported=np.zeros(raw.spreads_m.shape, np.bool_),
            found=np.empty((n, 0), np.int64),
            voyage_keys=[[] for _ in range(n)],
        )

    def _recurrent(self, cell: Cell) -> "RecurrentNetwork":
        if cell not in self._recurrents:
            from model.forecast.recurrent import RecurrentNetwork  # imports torch

            self._recurrents[cell] = RecurrentNetwork.of(
                cell, self.config, self._groups["region"], self._groups[cell]
            )
        return self._recurrents[cell]

    def _by_analogs(self, motion: Motion, vessels: Ints, blind_s: Floats, leads: Ints, minutes: int) -> Draft:
        """Dead reckoning answers for each vessel in water that the history does not know."""
        analogs = by_analogs(self._groups["analogs"], self.history, motion, vessels, blind_s)
        (offsets_m, spreads_m), reckoned, factors = analogs.raw, reckon(motion), self._groups["factors"]
        is_known = analogs.has_history[:, None]
        is_sailing = is_known & ~motion.is_moored[:, None]

        branches_m, odds = find_branches(analogs.ways_m, analogs.odds, leads)
        probabilities = np.hstack(
            [np.ones_like(is_known), tempered(odds, self._groups["forks"]["powers"][leads]) * is_sailing]
        )
        offsets_m = np.where(is_known[..., None], offsets_m, reckoned.offsets_m)
        paths = straight_paths(motion, np.concatenate([offsets_m[:, :, None], branches_m], axis=2), minutes)
        is_led = follow_tracks(
            self.history.states,
            analogs.found,
            blind_s,
            motion,
            spreads_m,
            is_sailing & (probabilities > 0),
            paths,
        )
        return Draft(
            methods=["analogs" if known else "dead_reckoning" for known in analogs.has_history],
            paths=paths,
            is_afloat=is_led,
            probabilities=probabilities,
            radii_m=np.where(
                is_known,
                radii_m(motion, np.where(analogs.is_supported, spreads_m, np.nan), factors["analogs"]),
                radii_m(motion, reckoned.spreads_m, factors["dead_reckoning"]),
            ),
            spreads_m=spreads_m * is_known,
            is_supported=analogs.is_supported & is_known,
            found=analogs.found,
            voyage_keys=[
                _supporting(self.history, analogs, row, lead) if is_known[row, 0] else []
                for row, lead in enumerate(leads)
            ],
        )

    def _radii_m(
        self, motion: Motion, draft: Draft, xyz: Floats, horizons_s: Floats, is_held: Mask
    ) -> tuple[Floats, Mask]:
        """At each horizon, and whether training measured it.

        A circle that was not measured takes in the whole of dead reckoning's, so it holds the truth at
        least as often. From any circle before it, it grows at least as fast as that one.
        """
        reckoned = reckon(motion)
        circles_m = reckoned_radii_m(motion, reckoned.spreads_m, self._groups["factors"]["dead_reckoning"])
        path = draft.paths[:, 0, np.minimum(LEADS_MIN, draft.paths.shape[2] - 1)]
        unmeasured_m = circles_m + great_circle_m(path, motion.from_frame(reckoned.offsets_m))
        each_m = np.fmax(np.where(np.isnan(draft.radii_m), unmeasured_m, draft.radii_m), draft.spreads_m)
        at_leads = [draft.radii_m, circles_m + np.maximum.accumulate(each_m - circles_m, axis=1), circles_m]
        found = at_horizons(np.dstack([*at_leads, reckoned.offsets_m]), horizons_s)
        measured_m, widest_m, reckoned_m = found[..., 0], found[..., 1], found[..., 2]
        covering_m = reckoned_m + great_circle_m(xyz, motion.from_frame(found[..., 3:]))
        is_measured = ~np.isnan(measured_m) & ~is_held
        radii = np.where(is_measured, measured_m, np.maximum(covering_m, widest_m))
        return np.maximum(radii, min_radii_m(motion)[:, None]), is_measured


def _supporting(history: History, analogs: AnalogForecast, row: int, lead: int) -> list[int]:
    """The voyages of a vessel's analogs, from the one with the best odds."""
    odds, found = analogs.odds[row, lead], analogs.found[row]
    order = (-odds).argsort()
    keys = history.voyage_keys(found[order[(found[order] >= 0) & (odds[order] > MIN_ODDS)]])
    return list(dict.fromkeys(keys.tolist()))[:MAX_SUPPORTING]

"""From recent tracks to positions, radii and branches, by any of the methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from model.arrays import Floats, Ints
from model.deadline import Deadline
from model.errors import UserError
from model.forecast.calibration import UNTRAINED_FACTORS, least_radii_m, radii_m
from model.forecast.dead_reckoning import reckon
from model.forecast.examples import blind_spans_s
from model.forecast.fork_calibration import tempered
from model.forecast.forks import find_branches
from model.forecast.leads import LEADS_S, Sketch, at_horizons
from model.forecast.methods import Branch, Forecast, Method
from model.forecast.motion import Motion, read_motion
from model.forecast.waterways import keep_to_water
from model.tracks.geodesy import to_lon_lat
from model.tracks.trajectory import Trajectory

if TYPE_CHECKING:  # dead reckoning needs no torch
    from model.forecast.analogs import Analogs
    from model.forecast.recurrent import RecurrentNetwork

CHUNK = 100  # vessels whose evidence fits the processor's cache
MAX_SUPPORTING = 5


@dataclass(frozen=True)
class Forecaster:
    """With no arguments, the untrained one: it has only dead reckoning."""

    analogs: "Analogs | None" = None
    recurrents: Mapping[Method, "RecurrentNetwork"] = field(default_factory=dict)
    factors: Mapping[Method, Floats] = field(default_factory=lambda: {"dead_reckoning": UNTRAINED_FACTORS})
    fork_powers: Floats = field(default_factory=lambda: np.ones(len(LEADS_S)))
    voyage_ids: Sequence[str] = ()
    vessel_ids: Sequence[str | None] = ()

    @cached_property
    def _vessels(self) -> dict[str | None, int]:
        return {name: number for number, name in enumerate(self.vessel_ids) if name is not None}

    def predict(
        self,
        tracks: Sequence[Trajectory],
        horizons_min: Sequence[float],
        method: Method | None = None,
        deadline: Deadline | None = None,
    ) -> list[Forecast]:
        """`method` is one of those in `factors`; by default the best."""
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
        if self.analogs and method in (None, "analogs"):
            vessels = np.array([self._vessels.get(track.vessel_id, -1) for track in tracks])
            return self._by_analogs(self.analogs, motion, vessels, start_s, horizons_s)
        method = method or "dead_reckoning"
        sketch = reckon(motion) if method == "dead_reckoning" else self.recurrents[method].sketch(motion)
        offsets_m, radii = _at_horizons(motion, sketch, self.factors[method], horizons_s)
        paths = _paths(motion.from_frame(offsets_m))
        return [
            Forecast(method, self.analogs is not None, *each, [], [])
            for each in zip(start_s.tolist(), paths, radii.tolist(), strict=True)
        ]

    def _by_analogs(
        self, analogs: "Analogs", motion: Motion, vessels: Ints, start_s: Floats, horizons_s: Floats
    ) -> list[Forecast]:
        """Dead reckoning answers for each vessel in water that the history does not know."""
        blind_s = blind_spans_s(motion.time_s)
        advice = analogs.advise(motion, vessels, blind_s)
        offsets_m, radii = _at_horizons(motion, advice.sketch, self.factors["analogs"], horizons_s)
        is_known = advice.has_history & ~motion.is_unknown
        if not is_known.all():
            reckoned = _at_horizons(motion, reckon(motion), self.factors["dead_reckoning"], horizons_s)
            offsets_m[~is_known], radii[~is_known] = (part[~is_known] for part in reckoned)

        leads = np.searchsorted(LEADS_S[:-1], horizons_s.max(axis=1))
        branches_m, probabilities = find_branches(advice.ways_m, advice.odds, leads)
        is_sailing = is_known & ~motion.is_moored
        if probabilities.any():
            probabilities = tempered(probabilities, self.fork_powers[leads]) * is_sailing[:, None]
        is_used = np.concatenate([is_sailing[:, None], probabilities > 0], axis=1)

        n, count = horizons_s.shape  # each vessel's paths are the forecast, and then the branches
        branches_m = at_horizons(branches_m.reshape(n, len(LEADS_S), -1), horizons_s)
        offsets_m = np.concatenate([offsets_m, branches_m], axis=2).reshape(n, -1, 2)
        xyz = motion.from_frame(offsets_m).reshape(n, count, -1, 3)
        keep_to_water(analogs.history.states, advice.found, blind_s, horizons_s, radii, is_used, xyz)

        forecasts, supporting = [], analogs.voyages(advice, leads)
        for row, (path, *ways) in enumerate(_paths(xyz.transpose(0, 2, 1, 3))):
            branches = [
                Branch(*each) for each in zip(probabilities[row].tolist(), ways, strict=True) if each[0]
            ]
            branches.sort(reverse=True)
            method: Method = "analogs" if is_known[row] else "dead_reckoning"
            ids = [self.voyage_ids[v] for v in supporting[row][:MAX_SUPPORTING]] if is_known[row] else []
            forecasts.append(
                Forecast(method, True, start_s.item(row), path, radii[row].tolist(), branches, ids)
            )
        return forecasts


def _at_horizons(
    motion: Motion, sketch: Sketch, factors: Floats, horizons_s: Floats
) -> tuple[Floats, Floats]:
    """Offsets (vessels, horizons, 2) and radii, in metres."""
    radii = radii_m(motion, sketch.spreads_m, factors)
    both = at_horizons(np.concatenate([sketch.offsets_m, radii[..., None]], axis=2), horizons_s)
    return both[..., :2], np.maximum(both[..., 2], least_radii_m(motion)[:, None])


def _paths(xyz: Floats) -> list[Any]:
    """Degrees to about a centimetre."""
    paths: list[Any] = np.stack(to_lon_lat(xyz), axis=-1).round(7).tolist()
    return paths

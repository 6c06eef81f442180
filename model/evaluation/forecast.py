"""A backtest: train on what came before a moment, and forecast from moments after it.

Every method makes one forecast for each track, through the same code that serves requests.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from model.arrays import Floats, Mask
from model.coast import Coast
from model.errors import TooLittleDataError
from model.forecast.forecaster import Forecaster, history_of
from model.forecast.methods import Forecast, Method
from model.forecast.motion import Motion, motion_between
from model.forecast.timelines import join_voyages, sampler_of
from model.forecast.training import train
from model.progress import Progress, quiet
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.thresholds import UNDER_WAY_M_S
from model.tracks.trajectory import Trajectory, make_points

HORIZONS_MIN = (10, 30, 60, 120, 180)
FORK_HORIZON_MIN = 30
TRAINING_SHARE = 0.8  # of the fixes, the earliest
TURNING_DEG = 15.0  # a leg turns if the vessel is ever seen this far off the course that it had
USED_WATER_M = 200.0  # half of what a ship at 13 knots sails between two states of the history


class Scores(NamedTuple):
    queries: int
    mean_m: float
    median_m: float
    p90_m: float
    coverage: float  # of the 90% radius
    median_radius_m: float
    on_used_water: float


@dataclass(frozen=True)
class Backtest:
    tracks: list[Trajectory]
    future_xyz: Floats  # (tracks, minutes, 3); NaN where unknown
    is_turning: Mask  # (tracks, minutes) by then
    forecasts: dict[Method, list[Forecast]]  # at HORIZONS_MIN
    forks: list[Forecast]  # at FORK_HORIZON_MIN
    water: KDTree  # of the places in the history

    def scores(self, method: Method, horizon_min: int, *, turning: bool | None = None) -> Scores | None:
        """None if no track of the kind is known for that long."""
        truth, column = self.future_xyz[:, horizon_min - 1], HORIZONS_MIN.index(horizon_min)
        chosen = np.isfinite(truth[:, 0])
        if turning is not None:
            chosen &= self.is_turning[:, horizon_min - 1] == turning
        if not chosen.any():
            return None
        xyz = positions_xyz([forecast.path[column] for forecast in self.forecasts[method]])[chosen]
        radii_m = np.array([forecast.radii_90_m[column] for forecast in self.forecasts[method]])[chosen]
        errors_m = great_circle_m(xyz, truth[chosen])
        return Scores(
            queries=len(xyz),
            mean_m=float(errors_m.mean()),
            median_m=float(np.median(errors_m)),
            p90_m=float(np.quantile(errors_m, 0.9)),
            coverage=float((errors_m <= radii_m).mean()),
            median_radius_m=float(np.median(radii_m)),
            on_used_water=self.on_used_water(xyz),
        )

    def on_used_water(self, xyz: Floats) -> float:
        return float(np.isfinite(self.water.query(xyz, distance_upper_bound=USED_WATER_M)[0]).mean())

    def branch_outcomes(self) -> Iterator[tuple[float, bool]]:
        """Each branch's stated probability, and whether it was the nearest to where the vessel went."""
        for forecast, truth in zip(self.forks, self.future_xyz[:, FORK_HORIZON_MIN - 1], strict=True):
            if forecast.branches and np.isfinite(truth[0]):
                nearest = great_circle_m(
                    positions_xyz([branch.path[0] for branch in forecast.branches]), truth
                ).argmin()
                yield from ((branch.probability, i == nearest) for i, branch in enumerate(forecast.branches))


def backtest(
    voyages: Sequence[Trajectory],
    queries: int,
    *,
    coast: Callable[[], Coast] | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = quiet,
) -> Backtest:
    now_s, tracks, motion, future_xyz = _queries(voyages, queries, np.random.default_rng(seed))
    past = [*until(voyages, now_s)]
    forecaster = Forecaster(
        train(past, seed=seed, effort=effort, progress=progress), history_of(dict(enumerate(past))), coast
    )

    flat_m = motion.to_frame(future_xyz)
    off_course_deg = np.degrees(np.abs(np.arctan2(flat_m[..., 1], flat_m[..., 0])))
    return Backtest(
        tracks=tracks,
        future_xyz=future_xyz,
        is_turning=np.fmax.accumulate(off_course_deg, axis=1) > TURNING_DEG,
        forecasts={method: forecaster.predict(tracks, HORIZONS_MIN, method) for method in forecaster.methods},
        forks=forecaster.predict(tracks, [FORK_HORIZON_MIN]),
        water=KDTree(forecaster.history.states.places[:, :3], balanced_tree=False),
    )


def until(voyages: Sequence[Trajectory], now_s: float) -> Iterator[Trajectory]:
    """The voyages as a store would have held them at that time."""
    for voyage in voyages:
        points = voyage.points[voyage.points["time_s"] < now_s]
        if len(points) == len(voyage.points):
            yield replace(voyage, stop_s=voyage.stop_s and min(voyage.stop_s, now_s - points["time_s"].max()))
        elif len(points):
            yield replace(voyage, points=points, end_reason="end_of_data", stop_s=None)


def _queries(
    voyages: Sequence[Trajectory], count: int, rng: np.random.Generator
) -> tuple[float, list[Trajectory], Motion, Floats]:
    """The time of the split, and from after it the recent tracks of vessels under way, with their futures."""
    timelines = join_voyages(voyages)
    times_s = np.concatenate([np.empty(0), *(voyage.points["time_s"] for voyage in voyages)])
    now_s = float(np.nanquantile(times_s, TRAINING_SHARE)) if len(timelines.points) else 0.0
    sampler = sampler_of(timelines, timelines.points["time_s"] >= now_s, rest_weight=0)
    fixes = rng.permutation(np.unique(sampler.draw(3 * count, rng))) if sampler.total_s else sampler.fixes
    begins = timelines.past_begins(fixes)
    motion = motion_between(timelines.points, timelines.xyz, begins, fixes + 1)
    rows = np.flatnonzero(motion.speed_m_s >= UNDER_WAY_M_S)[:count]
    if not len(rows):
        raise TooLittleDataError(
            "A backtest needs voyages with times, and vessels under way in the last fifth of them. "
            "Load more with `clais ingest`."
        )
    fixes, begins = fixes[rows], begins[rows]
    tracks = [
        Trajectory(timelines.points[begin : fix + 1].copy(), vessel_id=timelines.vessel_ids[vessel])
        for begin, fix, vessel in zip(begins, fixes, timelines.vessel[timelines.run_of(fixes)], strict=True)
    ]
    return (
        now_s,
        tracks,
        motion.take(rows),
        timelines.future(fixes, np.arange(60.0, 60 * HORIZONS_MIN[-1] + 1, 60)),
    )


def positions_xyz(positions: list[list[float]]) -> Floats:
    return to_xyz(make_points(*np.transpose(positions)))

"""A backtest of arrivals: train on what came before a moment, and ask where later voyages stop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from model.arrays import Floats
from model.arrival.arrivals import Arrivals
from model.arrival.history import history_of, thinned
from model.arrival.training import train
from model.coast import Coast
from model.errors import TooLittleDataError
from model.evaluation.forecast import until
from model.progress import Progress, quiet
from model.tracks.geodesy import along_m, great_circle_m, to_xyz
from model.tracks.thresholds import ANCHORAGE_M
from model.tracks.trajectory import Points, Trajectory

SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)  # of a voyage's time, after which it is asked about
TRAINING_SHARE = 0.7  # of the fixes, the earliest
MIN_DURATION_S = 600.0  # a shorter voyage is over before its first share has a second fix
VOTERS = 10


class Outcome(NamedTuple):
    share: float
    probability: float  # stated for the first destination
    is_right: bool  # the stop was within ANCHORAGE_M of it
    is_right_in_three: bool
    is_vote_right: bool
    error_s: float  # of the time, with the true destination given
    reckoned_error_s: float  # of distance over speed
    is_covered: bool  # by the 90% interval


def backtest(
    voyages: Sequence[Trajectory],
    count: int,
    coast: Callable[[], Coast],
    *,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = quiet,
) -> list[Outcome]:
    times_s = np.concatenate([np.empty(0), *(voyage.points["time_s"] for voyage in voyages)])
    now_s = float(np.nanquantile(times_s, TRAINING_SHARE)) if np.isfinite(times_s).any() else 0.0
    past = dict(enumerate(until(voyages, now_s)))
    later = [
        own
        for own in voyages
        if own.end_reason == "stop"
        and now_s <= own.points["time_s"][0] <= own.points["time_s"][-1] - MIN_DURATION_S
    ]
    if not later or not (stopped := [own for own in past.values() if own.end_reason == "stop"]):
        raise TooLittleDataError(
            "A backtest needs voyages that end in a stop, both early and late in the store. "
            "Load more with `clais ingest`."
        )
    model = Arrivals(train(past, seed=seed, effort=effort, progress=progress), history_of(past), coast)
    vote, asked, outcomes = Vote(stopped), np.random.default_rng(seed).permutation(len(later))[:count], []
    for done, number in enumerate(asked, 1):
        outcomes += [_outcome(model, vote, later[number], share) for share in SHARES]
        progress("Asking about later voyages", done, len(asked))
    return outcomes


class Vote:
    """A baseline: the voyages nearest in place, course and origin vote, the vessel's own favoured."""

    def __init__(self, voyages: Sequence[Trajectory]) -> None:
        states = [_states(thinned(own.points)) for own in voyages]
        self._tree = KDTree(np.concatenate(states), balanced_tree=False)
        self._voyage = np.repeat(np.arange(len(states)), [len(own) for own in states])
        self._end_xyz = np.array([own[-1, :3] for own in states])
        self._vessel_ids = np.array([own.vessel_id or "" for own in voyages])

    def next_stop(self, track: Trajectory) -> Floats:
        distances_m, states = self._tree.query(_states(track.points)[-1:], min(50 * VOTERS, self._tree.n))
        voyages, nearest = np.unique(self._voyage[np.ravel(states)], return_index=True)
        apart_m = np.ravel(distances_m)[nearest] * np.where(
            self._vessel_ids[voyages] == track.vessel_id, 0.5, 1
        )
        voters = apart_m.argsort()[:VOTERS]
        xyz = self._end_xyz[voyages[voters]]
        votes = (great_circle_m(xyz[:, None], xyz) <= ANCHORAGE_M / 2) @ (apart_m[voters] + 100) ** -2.0
        return np.asarray(xyz[votes.argmax()])


def _states(points: Points) -> Floats:
    """For each fix: where it is, where the ship was five minutes before, and its origin at half weight."""
    xyz, time_s = to_xyz(points), points["time_s"]
    before = np.column_stack([np.interp(time_s - 300, time_s, axis) for axis in xyz.T])
    return np.hstack([xyz, before, np.broadcast_to(xyz[0] / 2, xyz.shape)])


def _outcome(model: Arrivals, vote: Vote, voyage: Trajectory, share: float) -> Outcome:
    time_s, xyz = voyage.points["time_s"], to_xyz(voyage.points)
    seen = max(int(np.searchsorted(time_s, time_s[0] + share * np.ptp(time_s), side="right")), 2)
    track = replace(voyage, points=voyage.points[:seen], end_reason=None, stop_s=None)
    stops, [timed] = model.next_stops(track), model.predict(track, xyz[-1]).destinations
    hits = [bool(great_circle_m(stop, xyz[-1]) <= ANCHORAGE_M) for stop, _ in stops]
    speed_m_s = max(along_m(xyz)[seen - 1] / (time_s[seen - 1] - time_s[0]), 1.0)
    return Outcome(
        share=share,
        probability=stops[0][1] if stops else 0.0,
        is_right=any(hits[:1]),
        is_right_in_three=any(hits[:3]),
        is_vote_right=bool(great_circle_m(vote.next_stop(track), xyz[-1]) <= ANCHORAGE_M),
        error_s=abs(timed.time_s - time_s[-1]),
        reckoned_error_s=abs(
            time_s[seen - 1] + great_circle_m(xyz[seen - 1], xyz[-1]) / speed_m_s - time_s[-1]
        ),
        is_covered=timed.earliest_s <= time_s[-1] <= timed.latest_s,
    )

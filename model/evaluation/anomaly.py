"""Does the score tell held-out voyages from copies of them that were tampered with?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Mask
from model.errors import TooLittleDataError
from model.progress import Progress
from model.tracks.geodesy import along_m, to_lon_lat, to_xyz
from model.tracks.trajectory import Points, Trajectory, make_points
from model.traffic.anomaly import LEGS, Reason
from model.traffic.leg_index import ANY_TYPE
from model.traffic.legs import legs_of
from model.traffic.traffic import MIN_VOYAGES, Traffic, history_of, train

HELD_OUT_SHARE = 0.2
DETOUR_M = 5_000.0
SHORT_DETOUR_OVER_M = 20_000.0  # about an hour's sailing
SLOWDOWN = 3.0
ONE_WAY = np.log(2)  # traffic going a voyage's way is twice as near as oncoming traffic, on average
UNTOUCHED = "untouched"


class Trial(NamedTuple):
    """The held-out voyages, or one kind of copy of them."""

    scores: Floats
    explained: Mask | None  # whether the findings give the right reason


def run_trials(
    voyages: Sequence[Trajectory], most_held_out: int, progress: Progress
) -> tuple[dict[str, Trial], Mask]:
    """The trials by name, and which held-out voyages keep to one-way water. Give voyages in random order."""
    testable = [at for at, voyage in enumerate(voyages) if _can_be_tampered_with(voyage.points)]
    held_out = set(testable[: min(int(HELD_OUT_SHARE * len(voyages)), most_held_out)])
    known = {at: voyage for at, voyage in enumerate(voyages) if at not in held_out}
    if not held_out or len(known) < MIN_VOYAGES:
        raise TooLittleDataError(
            f"This needs {MIN_VOYAGES / (1 - HELD_OUT_SHARE):.0f} voyages that have times and go somewhere, "
            f"and there are {len(testable)}. Ingest more."
        )
    saved = train(known, progress=progress)
    traffic = Traffic(saved, history_of(saved, known))
    tested = [voyages[at] for at in sorted(held_out)]
    tracks = [voyage.points for voyage in tested]
    sides = [(points, (-1) ** at, along_m(to_xyz(points))[-1]) for at, points in enumerate(tracks)]
    copies: dict[str, tuple[Reason | None, list[Points]]] = {
        UNTOUCHED: (None, tracks),
        "reversed": ("against_flow", [reverse(points) for points in tracks]),
        "5 km detour over the middle third": ("off_route", [detour(p, side, m / 3) for p, side, m in sides]),
        "5 km detour over 20 km": (
            "off_route",
            [detour(p, side, min(m / 2, SHORT_DETOUR_OVER_M)) for p, side, m in sides],
        ),
        "a third of the speed": ("unusual_speed", [slow(points) for points in tracks]),
    }
    trials: dict[str, Trial] = {}
    for name, (reason, own) in copies.items():
        progress("Scoring held-out voyages", len(trials), len(copies))
        tampered = [replace(voyage, points=points) for voyage, points in zip(tested, own, strict=True)]
        results = traffic.score(tampered, [-1] * len(own))
        explained = np.array([reason in [found.reason for found in result.findings] for result in results])
        trials[name] = Trial(np.array([result.score for result in results]), explained if reason else None)
    progress("Scoring held-out voyages", len(copies), len(copies))
    flows = [-traffic.leg_index.read(legs, ANY_TYPE, -1).oncoming.mean() for legs in legs_of(tracks, LEGS)]
    return trials, np.array(flows) > ONE_WAY


def _can_be_tampered_with(points: Points) -> bool:
    return bool((np.diff(points["time_s"]) >= 0).all() and along_m(to_xyz(points))[-1] > 0)


def reverse(points: Points) -> Points:
    """The same way at the same speeds, from the far end."""
    back = points[::-1]
    return make_points(back["lon"], back["lat"], points["time_s"][0] + back["time_s"][0] - back["time_s"])


def slow(points: Points) -> Points:
    start_s = points["time_s"][0]
    return make_points(points["lon"], points["lat"], start_s + SLOWDOWN * (points["time_s"] - start_s))


def detour(points: Points, side: float, over_m: float) -> Points:
    """Swing out to one side (1 is port, -1 starboard) and back, midway and at unchanged speed."""
    xyz = to_xyz(points)
    along = along_m(xyz)
    start_m, end_m = (along[-1] - over_m) / 2, (along[-1] + over_m) / 2
    at_m = np.sort(np.append(along, np.linspace(start_m, end_m, 33)))  # or a gap in the reports could hide it
    *axes, time_s = (np.interp(at_m, along, column) for column in (*xyz.T, points["time_s"]))
    way = np.column_stack(axes)
    port = np.cross(*way[np.searchsorted(at_m, [start_m, end_m])])
    swing_m = side * DETOUR_M * np.sin(np.pi * np.clip((at_m - start_m) / over_m, 0, 1))
    moved = make_points(*to_lon_lat(way + np.outer(swing_m, port / max(np.linalg.norm(port), 1e-9))))
    stretched = np.diff(along_m(to_xyz(moved))) / np.maximum(np.diff(at_m), 1e-9)
    moved["time_s"] = time_s[0] + np.append(0, np.cumsum(np.diff(time_s) * stretched))
    return moved

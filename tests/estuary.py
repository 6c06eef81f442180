"""A small world to forecast in, astride the antimeridian.

Ships come north from the sea at 5 m/s. After 12 km the channel forks round an island, and 6 km on each
branch ends at a quay, where they lie for four hours. Seven vessels in ten always go east, the rest west.
"""

import re
from functools import cache

import numpy as np

from model.coast import coast_of
from model.forecast.forecaster import Forecaster, history_of
from model.forecast.training import train
from model.tracks.geodesy import DEGREE_M, great_circle_m, to_xyz
from model.tracks.trajectory import Trajectory, make_points
from tests.builders import START_S

SPEED_M_S, FORK_MIN, QUAY_MIN = 5, 40, 60
QUAYS_M = {"east": (4800, 15_600), "west": (-4800, 15_600)}
LATER_S = START_S + 40 * 86_400


def at(east_m, north_m, time_s=np.nan):
    lon = (179.99 + np.asarray(east_m) / DEGREE_M + 180) % 360 - 180
    return make_points(lon, np.asarray(north_m) / DEGREE_M, time_s)


@cache
def coast(north_m=16_000):
    """A mainland 200 km square that begins so far north."""
    corners = at(100_000 * np.array([-1, 1, 1, -1, -1]), north_m + 200_000 * np.array([0, 0, 1, 1, 0]))
    return coast_of([np.column_stack([corners["lon"], corners["lat"]])])


def inbound(side, minutes=QUAY_MIN, *, start_s=LATER_S, aside_m=0.0, **fields):
    """The first so many minutes of a voyage in."""
    since = np.arange(minutes + 1)
    corners = np.array([(0, 0), (0, 12_000), QUAYS_M[side]]).T
    east_m, north_m = (np.interp(since, [0, FORK_MIN, QUAY_MIN], axis) for axis in corners)
    return Trajectory(at(east_m + aside_m, north_m, start_s + 60 * since), **fields)


def voyages(count=120):
    rng = np.random.default_rng(0)
    starts_s = rng.integers(3600, 9 * 3600, count).cumsum()
    return [
        inbound(
            side := "east" if i % 10 < 7 else "west",
            start_s=START_S + starts_s[i],
            aside_m=rng.normal(0, 30),
            id=f"{side}-{i}",
            vessel_id=f"{side}bound-{i % 10}",
            end_reason="stop",
            stop_s=4 * 3600,
        )
        for i in range(count)
    ]


@cache
def saved():
    return train(voyages())


@cache
def forecaster():
    """A voyage's key is its place among `voyages()`."""
    return Forecaster(saved(), history_of(dict(enumerate(voyages()))))


def metres_of(path):
    """East and north, the inverse of `at`."""
    lon, lat = np.transpose(path)
    return ((lon - 179.99 + 180) % 360 - 180) * DEGREE_M, lat * DEGREE_M


def miss_m(lon_lat, points):
    """From a forecast position to the last of the points."""
    return float(great_circle_m(to_xyz(make_points(*lon_lat)), to_xyz(points)[-1]))


def shapes_of(tensors):
    """Of a saved forecaster, less those that depend on the depth, which training chooses."""
    chosen = re.compile(r"(lstm|rnn)/(layers\.[2-9]|head\.weight)")
    return {name: array.shape for name, array in tensors.items() if not chosen.match(name)}

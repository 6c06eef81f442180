import numpy as np
import pytest
from hypothesis import given

from model.distance.measures import distance_m
from model.encoder.augmentation import AUGMENTATIONS, Damage
from model.tracks.geodesy import DEGREE_M, to_xyz
from model.tracks.trajectory import make_points
from tests.builders import line
from tests.model.distance.reference import fleets

BEND = ((4, 55), (4.2, 55.1), (4.3, 55.3))


def route_m(a, b):
    return distance_m("route", to_xyz(a), to_xyz(b))


@given(fleets(2))
def test_is_symmetric_finite_and_zero_for_the_same_path(pair):
    a, b = pair
    assert route_m(a, a) == 0
    assert 0 <= route_m(a, b) == pytest.approx(route_m(b, a))
    assert np.isfinite(route_m(a, b))


@pytest.mark.parametrize("apart_m", [20, 100, 5_000])
def test_parallel_lines_are_as_far_apart_as_they_look(apart_m):
    a, b = (line((0, lat), (0.2, lat)).points for lat in (0, apart_m / DEGREE_M))
    assert route_m(a, b) == pytest.approx(apart_m, rel=0.05)


def test_ignores_the_reporting_rate_but_not_the_direction():
    often, seldom = (line((4, 55), (4.3, 55.1), points=points).points for points in (361, 21))
    assert route_m(often, seldom) < 5
    assert route_m(often, often[::-1]) > 5_000
    assert route_m(seldom[[0, -1]], seldom[[-1, 0]]) > 5_000


@pytest.mark.parametrize("steps", AUGMENTATIONS, ids=lambda steps: "+".join(step.__name__ for step in steps))
def test_a_damaged_copy_is_nearer_than_a_neighbour(steps):
    track = damaged = line(*BEND, points=200).points
    rng = np.random.default_rng(0)
    for step in steps:
        damaged = step(damaged, Damage(), rng)
    neighbour = line(*((lon + 0.002, lat) for lon, lat in BEND), points=200).points
    assert route_m(damaged, track) < 30 < route_m(neighbour, track)


def test_a_day_at_the_same_berth_does_not_make_two_voyages_alike():
    berth = make_points(np.full(1_000, 4.0), 55)
    north, east = (np.concatenate([berth, line((4, 55), end).points]) for end in ((4, 55.2), (4.35, 55)))
    beside = line((4.002, 55), (4.002, 55.2)).points
    assert route_m(north, beside) < route_m(north, east)


def test_longitude_shrinks_towards_the_pole():
    query = line((10, 60), (10.1, 60.05)).points
    east, north = (
        make_points(query["lon"] + 0.015, query["lat"]),
        make_points(query["lon"], query["lat"] + 0.01),
    )
    assert [route_m(query, east), route_m(query, north)] == pytest.approx([834, 1_112], rel=0.02)

import numpy as np
import pytest
from hypothesis import given

from model.distance.measures import distance
from model.distance.separation import steps_of
from model.encoder.augmentation import AUGMENTATIONS, Damage
from model.tracks.geodesy import DEGREE_M, arc_m, to_xyz
from model.tracks.polyline import resampled
from model.tracks.trajectory import make_points
from tests.builders import line
from tests.model.distance.reference import fleets, one_way_m

BEND = ((4, 55), (4.2, 55.1), (4.3, 55.3))
CROSSING = ((-74.071, 40.644), (-74.042, 40.669), (-74.013, 40.7))


def apart_m(a, b):
    return distance("route", to_xyz(a), to_xyz(b))


def in_km(*corners, points=201, scale=1):
    return line(*(np.array(corners) * scale * 1_000 / DEGREE_M), points=points).points


@given(fleets(2))
def test_agrees_with_the_plain_reference(pair):
    a, b = (steps_of(to_xyz(track)).T.astype(float) for track in pair)
    expected_m = arc_m(np.hypot(one_way_m(a, b), one_way_m(b, a)) / np.sqrt(2))
    assert apart_m(*pair) == pytest.approx(expected_m, rel=1e-3, abs=1)


@given(fleets(2))
def test_is_symmetric_and_zero_for_the_same_path(pair):
    a, b = pair
    assert apart_m(a, a) == 0
    assert apart_m(a, b) == apart_m(b, a)


@pytest.mark.parametrize("gap_m", [20, 100, 5_000])
def test_parallel_lines_are_as_far_apart_as_they_look(gap_m):
    a, b = (line((0, lat), (0.2, lat)).points for lat in (0, gap_m / DEGREE_M))
    assert apart_m(a, b) == pytest.approx(gap_m, rel=0.01)


def test_tracks_that_part_are_further_apart_than_tracks_that_run_side_by_side():
    straight = in_km((0, 0), (100, 0))
    parting = in_km((0, 0), (70, 0), (100, 30))
    assert apart_m(straight, in_km((0, 0.03), (100, 0.03))) == pytest.approx(30, rel=0.01)
    assert apart_m(straight, parting) > 1_000


def test_a_drawn_corner_counts():
    straight, cornered = in_km((0, 0), (8, 0), points=2), in_km((0, 0), (4, 3), (8, 0), points=3)
    assert 1_000 < apart_m(straight, cornered) < 1_500  # the mean distance is between 1,200 and 1,500 m


def test_a_round_trip_from_the_other_end_is_not_the_crossing():
    crossing = line(*CROSSING, points=3).points
    round_trip = line(*CROSSING[::-1], *CROSSING[1:], points=61).points
    beside = line(*((lon + 0.004, lat) for lon, lat in CROSSING)).points
    assert 250 < apart_m(crossing, beside) < 400 < apart_m(crossing, round_trip)


@pytest.mark.parametrize("scale", [0.05, 7])
def test_scaling_both_tracks_scales_it(scale):
    def pair(scale):
        spiked = in_km((0, 0), (20, 1), (40, 9), scale=scale)
        spiked["lat"][50] += 0.03 * scale
        return spiked, in_km((1, 0), (30, 0), (35, -4), points=41, scale=scale)

    assert apart_m(*pair(scale)) == pytest.approx(scale * apart_m(*pair(1)), rel=0.01)


@pytest.mark.parametrize("points", [41, 301])
@pytest.mark.parametrize("corner", [(-74.07, 40.69), (-74.1, 40.62)], ids=["a corner", "a hairpin"])
def test_a_drawn_line_means_the_same_in_few_points_as_in_many(corner, points):
    ends = (-74.013, 40.7), (-74.071, 40.644)
    few, many = (line(ends[0], corner, ends[1], points=count).points for count in (3, points))
    straight = line(*ends, points=2).points
    assert apart_m(few, many) < 1
    assert 300 < apart_m(few, straight) == pytest.approx(apart_m(many, straight), rel=0.01)


def test_a_line_drawn_across_an_ocean_follows_the_great_circle():
    drawn = make_points([-70, -6], [40, 49])
    assert apart_m(drawn, resampled(drawn, 300)) < 2


def test_ignores_the_reporting_rate_but_not_the_direction():
    often, seldom = (line((4, 55), (4.3, 55.1), points=points).points for points in (361, 21))
    assert apart_m(often, seldom) < 5
    assert apart_m(often, often[::-1]) > 4_000
    assert apart_m(seldom[[0, -1]], seldom[[-1, 0]]) > 4_000


@pytest.mark.parametrize("steps", AUGMENTATIONS, ids=lambda steps: "+".join(step.__name__ for step in steps))
def test_a_damaged_copy_is_nearer_than_a_neighbour(steps):
    track = damaged = line(*BEND, points=200).points
    rng = np.random.default_rng(0)
    for step in steps:
        damaged = step(damaged, Damage(), rng)
    neighbour = line(*((lon + 0.008, lat) for lon, lat in BEND), points=200).points
    assert apart_m(damaged, track) < apart_m(neighbour, track) < 500


def test_a_day_at_the_same_berth_does_not_make_two_voyages_alike():
    berth = make_points(np.full(1_000, 4.0), 55)
    north, east = (np.concatenate([berth, line((4, 55), end).points]) for end in ((4, 55.2), (4.35, 55)))
    beside = line((4.002, 55), (4.002, 55.2)).points
    assert apart_m(north, beside) < apart_m(north, east)


@pytest.mark.parametrize(
    ("end", "east_deg", "north_deg", "gap_m"), [((10, 60.001), 0.015, 0, 834), ((10.1, 60), 0, 0.01, 1_112)]
)
def test_longitude_shrinks_towards_the_pole(end, east_deg, north_deg, gap_m):
    query = line((10, 60), end).points
    moved = make_points(query["lon"] + east_deg, query["lat"] + north_deg)
    assert apart_m(query, moved) == pytest.approx(gap_m, rel=0.01)

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from model.areas import segments
from model.areas.passages import find_passages, speeds_kn
from model.areas.shapes import Circle, Polygons
from model.errors import UserError
from model.tracks.geodesy import DEGREE_M
from model.tracks.whereabouts import AT_REST, MOVING
from tests.model.areas.fleets import ORIGINS, START_S, fleet, island, ships, wrapped_rings
from tests.model.areas.reference import check_passage, check_passages

EASTWARD = ships((0, MOVING, (0, -0.1, 0), (2000, 0.1, 0)))  # 0.01 degrees in 100 s


def square(west, east, half_height=0.01):
    return [(west, -half_height), (east, -half_height), (east, half_height), (west, half_height)]


def passages(tracks, area, after_s=0, before_s=10_000, **options):
    windows = segments.windows(tracks, START_S + after_s, START_S + before_s)
    return find_passages(windows, area, **options)


def times(found):
    return [
        (round(start_s - START_S, 2), round(end_s - START_S, 2))
        for start_s, end_s in found[["start_s", "end_s"]].tolist()
    ]


@given(
    st.integers(0, 2**32),
    st.sampled_from(ORIGINS),
    st.booleans(),
    st.sampled_from([20, 10**6]),
    st.sampled_from([0, 900, 6000]),
)
def test_passages_are_those_of_brute_force(seed, origin, is_circle, window_segments, span_s):
    rng = np.random.default_rng(seed)
    tracks, shape = (
        fleet(rng, origin),
        Circle(*origin, rng.uniform(500, 3000)) if is_circle else island(rng, origin),
    )
    assume(is_circle or not shape.is_empty)
    area = shape if is_circle else Polygons.from_rings(wrapped_rings(shape))
    with patch.object(segments, "WINDOW_SEGMENTS", window_segments):
        found = passages(tracks, area, 1000, 1000 + span_s)
    during = START_S + 1000, START_S + 1000 + span_s
    check_passages(found, tracks, shape, np.arange(during[0], during[1] + 1))
    assert len(np.unique(found[["vessel", "start_s", "length_m"]])) == len(found) or not span_s
    for passage in found:
        check_passage(passage, tracks, shape, during)


def test_a_ship_that_crosses_between_two_fixes_enters_and_leaves_on_the_boundary():
    found = passages(EASTWARD, Polygons.from_box(-0.01, -0.01, 0.02, 0.01))
    assert times(found) == [(900, 1200)]
    assert found["length_m"] == pytest.approx(0.03 * DEGREE_M, abs=0.01)
    assert np.ravel(speeds_kn(found)) == pytest.approx([21.61, 21.61], abs=0.01)


def test_holes_and_parts_split_a_passage_but_parts_that_touch_or_overlap_do_not():
    holed = [square(-0.05, 0.01), square(-0.03, -0.02, 0.005)]
    area = Polygons.from_rings([holed, [square(0.01, 0.03)], [square(0.02, 0.04)], [square(0.06, 0.07)]])
    assert times(passages(EASTWARD, area)) == [(500, 700), (800, 1400), (1600, 1700)]


@pytest.mark.parametrize(
    "area",
    [
        Polygons.from_box(179.98, -0.01, -179.97, 0.01),
        Polygons.from_rings([[square(179.98, -179.97)]]),
        Polygons.from_rings([[square(179.98, 180.03)]]),
        Polygons.from_rings([[square(179.98, 180)], [square(-180, -179.97)]]),
        Circle(-179.995, 0, 0.025 * DEGREE_M),
    ],
)
def test_every_way_to_write_an_area_across_the_antimeridian_gives_one_passage(area):
    assert times(passages(ships((0, MOVING, (0, 179.9, 0), (2000, -179.9, 0))), area)) == [(800, 1300)]
    assert area.bounds[::2] == pytest.approx((179.98, -179.97))


def test_the_whole_chart_and_a_circle_round_a_pole_are_areas():
    over_the_pole = ships((0, MOVING, (0, 10, 89.9), (2000, -170, 89.9)))
    assert times(passages(over_the_pole, Circle(0, 90, 0.05 * DEGREE_M))) == [(500, 1500)]
    assert Circle(0, 89.99, 5000).bounds[::2] == (-180, 180)
    assert times(passages(EASTWARD, Polygons.from_rings([[square(-180, 180, 90)]]))) == [(0, 2000)]


def test_a_long_leg_follows_the_great_circle_and_not_the_parallel():
    tracks = ships((0, MOVING, (0, 0, 60), (9000, 2, 60)))  # it bulges to 60.0038 degrees
    assert len(passages(tracks, Polygons.from_box(0.9, 60.003, 1.1, 60.005))) == 1
    assert len(passages(tracks, Polygons.from_box(0.9, 59.999, 1.1, 60.001))) == 0


def test_a_ship_on_the_boundary_is_inside():
    along = ships(
        (0, MOVING, (0, -74, 40.5), (1000, -74, 40.6)), (1, AT_REST, (0, -73.9, 40.56), (50, -73.9, 40.56))
    )
    assert times(passages(along, Polygons.from_box(-74, 40.52, -73.9, 40.56))) == [(200, 600), (0, 50)]


def test_only_the_speed_inside_counts():
    slows = ships(
        (
            0,
            MOVING,
            (0, -0.03, 0, 20),
            (100, -0.02, 0, 8),
            (400, -0.01, 0, 9),
            (700, 0, 0, 8),
            (800, 0.01, 0, 20),
        )
    )
    zone = Polygons.from_box(-0.019, -0.01, -0.001, 0.01)
    assert len(passages(slows, zone, min_speed_kn=10)) == 0
    assert speeds_kn(passages(slows, zone, min_speed_kn=9))[1] == [9]


def test_an_instant_finds_a_moored_ship_and_how_near_it_lay():
    tracks = ships((0, AT_REST, (0, 0, 0.01), (9000, 0, 0.01)), (1, MOVING, (0, 0, 0), (10, 0, 0)))
    found = passages(tracks, Circle(0, 0, 2000), 500, 500)
    assert times(found) == [(500, 500)]
    assert (found["nearest_m"], found["nearest_s"]) == (pytest.approx(0.01 * DEGREE_M), START_S + 500)


@pytest.mark.parametrize(
    ("ring", "fault"),
    [
        ([(0, 0), (1, 1), (1, 0), (0, 1)], "Self-intersection"),
        ([(0, 0), (0, 0), (0, 0)], "not a valid polygon"),
        ([(0, 80), (120, 80), (-120, 80)], "round a pole"),
    ],
)
def test_a_ring_that_bounds_nothing_is_refused(ring, fault):
    with pytest.raises(UserError, match=fault):
        Polygons.from_rings([[ring]])

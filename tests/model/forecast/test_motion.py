"""Input as it really comes. Every method reads a track through the same code, so the simplest shows it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.errors import UserError
from model.forecast.forecaster import Forecaster
from model.tracks.geodesy import DEGREE_M, KNOT_M_S, great_circle_m, to_xyz
from model.tracks.trajectory import Trajectory, make_points
from tests.estuary import at, miss_m


def eastward(times_s=range(0, 1201, 60)):
    """At 5 m/s, reaching the antimeridian after 222 s."""
    times_s = np.array(times_s, float)
    return at(5 * times_s, 0 * times_s, times_s)


def forecast(points, horizons_min=(10,)):
    return Forecaster().predict([Trajectory(points)], horizons_min)[0]


def is_right(points, within_m=1):
    """Whether ten minutes on from 1,200 s is forecast at 9,000 m."""
    return miss_m(forecast(points).path[0], at([9000], [0])) < within_m


def test_it_holds_course_and_speed_at_any_horizon_in_the_order_asked():
    found = forecast(eastward(range(0, 121, 60)), [180, 0.5, 37])
    for position, minutes in zip(found.path, [180, 0.5, 37], strict=True):
        assert miss_m(position, at([600 + 300 * minutes], [0])) < 1
    assert found.path[0][0] < 0 < found.path[1][0]
    assert found.radii_90_m[1] < found.radii_90_m[2] < found.radii_90_m[0]
    assert (found.method, found.is_calibrated, found.start_s) == ("dead_reckoning", False, 120)


def test_it_sails_over_the_pole():
    [(lon, lat)] = forecast(make_points([10, 10], [89.98, 89.99], [0, 200])).path
    assert (lon, lat) == pytest.approx((-170, 89.98), abs=1e-5)


@pytest.mark.parametrize(
    "times_s", [[0, 1200], [-7200, 1200], [0, 7, 500, 501, 1199, 1200], [0, 0, 600, 1200, 1200]]
)
def test_two_points_and_irregular_or_repeated_times(times_s):
    assert is_right(eastward(times_s))


@given(st.permutations(range(22)))
def test_the_order_of_the_points_does_not_matter(order):
    points = np.append(eastward(), at([6020], [10], 1200))
    assert forecast(points[list(order)]) == forecast(points)


@pytest.mark.parametrize("north_m", [800, 5_000, 3_000_000])
@pytest.mark.parametrize("which", [-1, -2, -3])
def test_a_spike_is_ignored_and_horizons_still_count_from_the_last_time(which, north_m):
    points = eastward()
    points["lat"][which] += north_m / DEGREE_M
    assert is_right(points)
    assert forecast(points).start_s == 1200


@pytest.mark.parametrize("years", [[75], [1], [-20, 75], [75, 75.000001], [3, 9, 75]])
def test_fixes_with_a_stray_year_are_ignored(years):
    points = np.append(eastward(), at([3000] * len(years), 0, 600 + 365 * 86_400 * np.array(years)))
    assert forecast(points) == forecast(eastward())


def test_a_vessel_that_is_heard_again_after_a_year_is_believed():
    again = eastward([1080, 1140, 1200])
    long_ago = eastward()
    long_ago["time_s"] -= 400 * 86_400
    assert forecast(np.append(long_ago, again)) == forecast(again)


def test_two_wild_fixes_at_the_end():
    points = eastward()
    points["lat"][-2:] += 1
    assert is_right(points)


def test_a_real_turn_is_no_spike_and_widens_the_radius():
    turned = np.append(eastward(), at([6000, 6000], [300, 600], [1260, 1320]))
    assert miss_m(forecast(turned).path[0], at([6000], [3600])) < 10
    assert forecast(turned).radii_90_m[0] > 2 * forecast(eastward()).radii_90_m[0]


@pytest.mark.parametrize(
    ("sog_kn", "cog_deg"), [(102.3, 90), (9, 360), (np.nan, 0), (-1, 10), (0, 0), (10, 270)]
)
def test_a_speed_and_course_that_are_sentinels_or_belied_by_the_positions(sog_kn, cog_deg):
    points = eastward()
    points["sog_kn"], points["cog_deg"] = sog_kn, cog_deg
    assert is_right(points)


def test_one_fix_goes_by_its_report_and_course_0_is_north():
    [position] = forecast(make_points([5], [0], 0, 5 / KNOT_M_S, 0)).path
    assert miss_m(position, make_points([5], [3000 / DEGREE_M])) < 1


def test_one_fix_alone_could_be_going_anywhere():
    found = forecast(make_points([5], [1], 0))
    assert found.path == [[5, 1]]
    assert found.radii_90_m == [6000]


@pytest.mark.parametrize("jitter_m", [0, 15])
def test_a_moored_ship_stays_put(jitter_m):
    points = at(*np.random.default_rng(0).normal(0, jitter_m, (2, 10)), 60 * np.arange(10))
    assert miss_m(forecast(points, [180]).path[0], points) < 0.1


def test_a_point_without_a_time_is_named():
    good = Trajectory(eastward())
    with pytest.raises(UserError, match=r"number 1.*`time`"):
        Forecaster().predict([good, replace(good, points=at([0, 9], [0, 0], [0, np.nan]))], [10])


@given(
    st.lists(
        st.tuples(st.floats(-180, 180), st.floats(-90, 90), st.integers(0, 10**9).map(lambda us: us / 1e6)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([1, 1e-6]),
)
def test_any_fixes_at_all_give_a_place_that_a_ship_could_reach(fixes, scale):
    lon, lat, time_s = np.transpose(fixes)
    points = make_points(lon * scale, lat * scale, time_s * scale)
    found = forecast(points)
    nearest_m = great_circle_m(to_xyz(make_points(*found.path[0])), to_xyz(points)).min()
    assert nearest_m <= 60 * KNOT_M_S * 1600 + 1
    assert 0 < found.radii_90_m[0] < np.inf

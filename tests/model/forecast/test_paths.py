import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.forecast.forecaster import Forecaster, history_of
from model.forecast.history import History
from model.forecast.motion import LEAD_COUNT, read_motion
from model.forecast.paths import CANAL_M, FAIRWAY_M, follow_tracks
from model.tracks.geodesy import to_lon_lat, to_xyz
from model.tracks.trajectory import Trajectory
from tests.estuary import at, coast, inbound, metres_of

MINUTES = np.arange(31)


def followed(east_m, north_m, spread_m, from_min=30):
    """What becomes of a straight path, with one analog on each side of the island."""
    history = History.open(history_of({0: inbound("east"), 1: inbound("west")}))
    motion, _ = read_motion([inbound("east", from_min).points])
    paths, found = to_xyz(at(east_m, north_m))[None, None], np.array([[from_min, 61 + from_min, -1]])
    spreads_m = np.full((1, LEAD_COUNT), float(spread_m))
    follow_tracks(history.states, found, np.zeros((1, 2)), motion, spreads_m, np.array([[True]]), paths)
    return metres_of(np.column_stack(to_lon_lat(paths[0, 0])))


def test_a_blend_of_two_branches_becomes_one_of_them():
    east_m, north_m = followed(20 * np.sin(MINUTES / 5), 9000 + 250 * MINUTES, spread_m=6000)
    off_channel_m = 0.6 * np.abs(np.abs(east_m) - np.interp(north_m, [12_000, 15_600], [0, 4800]))
    assert off_channel_m.max() <= FAIRWAY_M + 1
    assert abs(east_m[-1]) > 1000
    assert np.hypot(np.diff(east_m), np.diff(north_m)).max() < 450


@pytest.mark.parametrize(
    ("east_m", "spread_m", "expected_m"),
    [(500, 5000, CANAL_M), (900, 1000, FAIRWAY_M), (900, 200, 900), (CANAL_M / 2, 5000, CANAL_M / 2)],
)
def test_a_position_moves_to_the_channel_as_far_as_the_doubt_allows(east_m, spread_m, expected_m):
    found_m, _ = followed([0, east_m / 2, east_m], [3000, 3300, 3600], spread_m, from_min=10)
    assert found_m[-1] == pytest.approx(expected_m, abs=1)


def test_the_end_of_a_track_is_not_passed_off_as_a_forecast():
    east_m, north_m = followed([4320, 4800, 5280], [15_240, 15_600, 15_960], 5000, from_min=58)
    assert (east_m[-1], north_m[-1]) == pytest.approx((5280, 15_960), abs=1)


def untrained(track, horizons_min, method=None):
    return Forecaster(coast=coast).predict([track], horizons_min, method)[0]


def test_the_untrained_default_stops_at_the_shore_and_dead_reckoning_by_name_does_not():
    held, pure = (
        untrained(inbound("east", 30), [10, 60, 180], method) for method in (None, "dead_reckoning")
    )
    assert metres_of(pure.path)[1] == pytest.approx([12_000, 27_000, 63_000], abs=1)
    assert metres_of(held.path)[1] == pytest.approx([12_000, 15_750, 15_750], abs=250)
    assert (held.bases, pure.bases) == (["motion", "coast", "coast"], ["motion"] * 3)
    assert held.radii_90_m[2] > 63_000 - 16_000


@given(st.floats(0, 17_500), st.floats(-1.5, 1.5), st.floats(1, 25))
def test_no_course_or_speed_leads_2_km_inland(north_m, course_rad, speed_m_s):
    """A wake that is on land is water, and so the limit counts from there."""
    sailed_m = speed_m_s * np.array([-120, 0])
    points = at(sailed_m * np.sin(course_rad), north_m + sailed_m * np.cos(course_rad), [0, 120])
    assert metres_of(untrained(Trajectory(points), range(1, 61)).path)[1].max() < max(north_m, 16_000) + 2000


def test_a_vessel_on_a_lake_of_which_nothing_is_known_sails_on():
    track = Trajectory(at([0, 0], [50_000, 53_000], [0, 600]))
    assert untrained(track, [60]) == untrained(track, [60], "dead_reckoning")

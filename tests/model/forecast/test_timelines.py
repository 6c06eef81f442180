import numpy as np
import pytest

from model.forecast.timelines import join_voyages
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.trajectory import Trajectory
from tests.estuary import at


def leg(from_m, to_m, start_s, **fields):
    return Trajectory(at(np.linspace(from_m, to_m, 11), np.zeros(11), start_s + 60 * np.arange(11)), **fields)


def metres_east(voyages, *ahead_s):
    """Of the first vessel, so long after its first fix."""
    future = join_voyages(voyages).future(np.array([0]), np.array(ahead_s, float))[0]
    return great_circle_m(future, to_xyz(at([0], [0]))).tolist()


def test_a_vessels_voyages_join_through_its_stop_in_any_order():
    out = leg(0, 3000, 0, vessel_id="a", end_reason="stop", stop_s=3600)
    back = leg(3000, 0, 4200, vessel_id="a", end_reason="end_of_data")
    expected = [1500, 3000, 1500, np.nan]
    assert metres_east([back, out], 300, 2000, 4500, 4801) == pytest.approx(expected, abs=1, nan_ok=True)


def test_nothing_is_known_past_a_gap_or_the_end_of_a_stop_or_of_another_vessel():
    assert np.isnan(metres_east([leg(0, 3000, 0, vessel_id="a"), leg(3000, 0, 9000, vessel_id="a")], 700))
    assert np.isnan(metres_east([leg(0, 3000, 0), leg(3000, 0, 660)], 700))
    stopped = leg(0, 3000, 0, end_reason="stop", stop_s=1000)
    assert metres_east([stopped], 1400, 1700) == pytest.approx([3000, np.nan], abs=1, nan_ok=True)


def test_a_long_stop_keeps_its_start_and_the_half_hour_before_leaving():
    out = leg(0, 3000, 0, vessel_id="a", end_reason="stop", stop_s=86_400)
    timelines = join_voyages([out, leg(3000, 0, 87_000, vessel_id="a")])
    assert timelines.points["time_s"][timelines.bounds[:-1]].tolist() == [0, 87_000 - 1800]
    assert len(timelines.points) < 120


def test_fixes_without_times_or_with_repeated_ones_are_left_out():
    timelines = join_voyages(
        [Trajectory(at(range(5), range(5), [60, np.nan, 0, 60, 120])), Trajectory(at([0, 1], [0, 1]))]
    )
    assert timelines.points["time_s"].tolist() == [0, 60, 120]

import pytest

from model.errors import TooLittleDataError
from model.evaluation.forecast import backtest, until
from model.tracks.trajectory import Trajectory
from tests.estuary import LATER_S, at, inbound, voyages


def test_training_sees_nothing_from_after_the_split():
    whole = inbound("east", end_reason="stop", stop_s=9000)
    assert list(until([whole], LATER_S)) == []
    [under_way], [moored] = (until([whole], LATER_S + seconds) for seconds in (601, 4000))
    assert (len(under_way.points), under_way.end_reason, under_way.stop_s) == (11, "end_of_data", None)
    assert (len(moored.points), moored.stop_s) == (61, 400)


def test_dead_reckoning_is_right_on_straight_legs_and_analogs_are_on_turning_ones():
    test = backtest(voyages(60), 300, effort=0.6)
    assert test.scores("dead_reckoning", 10, turning=False).median_m < 1
    reckoned, learned = (test.scores(method, 30, turning=True) for method in ("dead_reckoning", "analogs"))
    assert learned.mean_m < reckoned.mean_m / 3
    assert reckoned.on_used_water < 0.2 < 0.8 < learned.on_used_water
    assert min(track.points["time_s"][-1] for track in test.tracks) >= voyages(60)[47].points["time_s"][0]


def test_a_store_without_times_cannot_be_split():
    with pytest.raises(TooLittleDataError, match="clais ingest"):
        backtest([Trajectory(at([0, 900], [0, 0]))], 10)

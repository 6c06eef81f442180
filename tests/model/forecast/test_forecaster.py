import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from model.arrays import SavedModel
from model.deadline import Deadline
from model.errors import TooLittleDataError, TooMuchWorkError
from model.forecast.forecaster import Forecaster, history_of
from model.forecast.training import train
from model.tracks.trajectory import Trajectory, make_points
from tests.estuary import FORK_MIN, LATER_S, QUAYS_M, at, forecaster, inbound, miss_m, saved, voyages

METHODS = ["analogs", "dead_reckoning", "lstm", "rnn"]


def forecast(track, horizons_min, method=None):
    return forecaster().predict([track], horizons_min, method)[0]


@pytest.mark.parametrize("side", QUAYS_M)
def test_a_known_vessel_takes_its_own_branch_and_stops_at_its_quay(side):
    vessel_id = {"east": "eastbound-0", "west": "westbound-9"}[side]
    found = forecast(inbound(side, 30, vessel_id=vessel_id), [20, 60, 180])
    assert found.method == "analogs"
    assert miss_m(found.path[0], inbound(side, 50).points) < 300
    assert max(miss_m(position, inbound(side).points) for position in found.path[1:]) < 500
    assert {voyages()[key].id.split("-")[0] for key in found.voyage_keys} == {side}


def test_a_stranger_gets_both_branches_and_a_wider_radius_and_is_not_put_on_the_island():
    stranger, known = (forecast(inbound("east", 30, vessel_id=name), [30]) for name in (None, "eastbound-0"))
    likelier, other = stranger.branches
    assert miss_m(likelier.path[0], inbound("east").points) < 500
    assert miss_m(other.path[0], inbound("west").points) < 500
    assert (likelier.probability, other.probability) == pytest.approx((0.7, 0.3), abs=0.15)
    assert miss_m(stranger.path[0], inbound("east").points) < 1000
    assert stranger.radii_90_m[0] > 3 * known.radii_90_m[0]


def test_there_are_no_alternatives_short_of_the_fork_or_past_it():
    assert forecast(inbound("east", 20), [10]).branches == []
    assert forecast(inbound("west", FORK_MIN + 10), [30]).branches == []


def test_where_there_is_no_history_dead_reckoning_answers():
    far_away = Trajectory(at(30_000 + np.zeros(20), 300 * np.arange(20), LATER_S + 60 * np.arange(20)))
    assert forecast(far_away, [10, 60]) == forecast(far_away, [10, 60], "dead_reckoning")


def test_a_forecast_past_the_end_of_every_analog_sails_on():
    cut_off = [Trajectory(voyage.points[:FORK_MIN], voyage.id) for voyage in voyages(40)]
    [found] = Forecaster(train(cut_off, effort=0.1), history_of(dict(enumerate(cut_off)))).predict(
        [inbound("east", 30)], [60]
    )
    assert found.method == "analogs"
    assert miss_m(found.path[0], at([0], [27_000])) < 2000


def test_a_stored_voyage_is_not_forecast_from_its_own_future():
    own = voyages()[7]
    found = forecast(Trajectory(own.points[:31], vessel_id=own.vessel_id), [30])
    assert len(found.voyage_keys) == 5
    assert 7 not in found.voyage_keys


@pytest.mark.parametrize("method", METHODS)
def test_a_moored_ship_stays_put(method):
    points = at(np.zeros(10), np.full(10, 6000), LATER_S + 60 * np.arange(10))
    found = forecast(Trajectory(points), [10, 180], method)
    assert max(miss_m(position, points) for position in found.path) < 0.1
    assert not found.branches


@pytest.mark.parametrize("method", ["lstm", "rnn"])
def test_the_papers_networks_learn_to_stop(method):
    track, quay = inbound("east", 50), inbound("east").points
    found, reckoned = (forecast(track, [90], each) for each in (method, "dead_reckoning"))
    assert found.method == method
    assert miss_m(found.path[0], quay) < miss_m(reckoned.path[0], quay) / 2


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_gives_what_each_track_gets_alone(method):
    tracks = [inbound("west", 1 + i % 59, aside_m=100.0 * i) for i in range(130)]
    together = forecaster().predict(tracks, [7, 45], method)
    for i in (0, 31, 99, 129):
        alone = forecast(tracks[i], [7, 45], method)
        assert alone.method == together[i].method
        np.testing.assert_allclose(alone.path, together[i].path, atol=1e-5, rtol=0)


@given(
    st.lists(
        st.tuples(st.floats(-500, 500), st.floats(-500, 500), st.floats(0, 3000)), min_size=1, max_size=8
    ),
    st.sampled_from(METHODS),
)
def test_any_track_in_known_water_gets_a_finite_answer(fixes, method):
    east_m, north_m, time_s = np.transpose(fixes)
    found = forecast(Trajectory(at(east_m, 11_000 + north_m, LATER_S + time_s)), [0.01, 180], method)
    assert np.isfinite([found.path, *(branch.path for branch in found.branches)]).all()
    assert all(0 < radius_m < np.inf for radius_m in found.radii_90_m)
    assert sum(branch.probability for branch in found.branches) <= 1 + 1e-5


def test_it_is_the_same_after_saving_and_on_a_mapped_history(tmp_path):
    config, tensors = saved()
    loaded = SavedModel(
        json.loads(json.dumps(config)), safetensors.numpy.load(safetensors.numpy.save(tensors))
    )
    for name, column in history_of(dict(enumerate(voyages()))).items():
        np.save(tmp_path / name, column)
    mapped = {path.stem: np.load(path, mmap_mode="r") for path in tmp_path.iterdir()}
    restored, track = Forecaster(loaded, mapped), inbound("east", 30, vessel_id="westbound-8")
    assert restored.methods == tuple(METHODS)
    assert all(
        restored.predict([track], [30], method) == [forecast(track, [30], method)] for method in METHODS
    )


def test_a_saved_model_names_nobody_and_says_how_good_it_is():
    config, tensors = saved()
    assert "east" not in json.dumps(config)
    assert "at 30 minutes" in config["quality"]
    fewer = train(voyages(12), effort=0.01).tensors
    assert {name: a.shape for name, a in fewer.items()} == {name: a.shape for name, a in tensors.items()}


def test_voyages_that_are_left_out_shape_no_answer():
    westbound = {key: own for key, own in enumerate(voyages()) if own.id.startswith("west")}
    rest, track = forecaster().without(np.setdiff1d(range(120), list(westbound))), inbound("east", 30)
    [found], [expected] = (
        each.predict([track], [30]) for each in (rest, Forecaster(saved(), history_of(westbound)))
    )
    assert set(found.voyage_keys) <= westbound.keys()
    assert miss_m(found.path[0], make_points(*np.transpose(expected.path))) < 100
    assert miss_m(forecast(track, [30]).path[0], inbound("east").points) < 1000


def test_with_no_history_dead_reckoning_answers():
    for each in (Forecaster(saved(), history_of({})), forecaster().without(np.arange(120))):
        each.warm_up()
        assert (
            each.predict([inbound("east", 30, vessel_id="eastbound-0")], [30])[0].method == "dead_reckoning"
        )


def test_training_is_seeded():
    first, again, other = (train(voyages(12), seed=seed, effort=0.01).tensors for seed in (1, 1, 2))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["analogs/out.weight"], other["analogs/out.weight"])


@pytest.mark.parametrize("few", [[], voyages(9), [Trajectory(make_points([0, 1], [1, 1]))] * 50])
def test_too_little_data_names_the_fix(few):
    with pytest.raises(TooLittleDataError, match="clais ingest"):
        train(few)


def test_a_batch_stops_at_its_deadline():
    with pytest.raises(TooMuchWorkError):
        forecaster().predict([inbound("east")], [10], deadline=Deadline(-1))

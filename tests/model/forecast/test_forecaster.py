import contextvars
import json
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from model import deadline
from model.arrays import SavedModel
from model.deadline import Deadline
from model.errors import TooLittleDataError, TooMuchWorkError
from model.fitting import TORCH
from model.forecast.features import gather_features
from model.forecast.forecaster import Forecaster, history_of
from model.forecast.motion import read_motion
from model.forecast.network import forward
from model.forecast.training import train
from model.networks import NUMPY
from model.tracks.trajectory import Trajectory, make_points
from tests.estuary import (
    FORK_MIN,
    LATER_S,
    QUAYS_M,
    at,
    coast,
    forecaster,
    inbound,
    metres_of,
    miss_m,
    saved,
    shapes_of,
    voyages,
)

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


def test_the_forecast_is_one_path_whichever_horizons_are_asked():
    track = inbound("east", 30)
    every, some = forecast(track, range(1, 181)), forecast(track, [45, 7])
    assert some.path == [every.path[44], every.path[6]]
    assert np.hypot(*np.diff(metres_of(every.path))).max() < 2 * 300
    for path in (every.path, *(branch.path for branch in every.branches)):
        east_m, north_m = metres_of(path)
        assert np.abs(np.abs(east_m) - np.interp(north_m, [12_000, 15_600], [0, 4800])).max() < 800


def out_of_range():
    """The receiver loses each ship at the fork, 4 km from the mainland."""
    return history_of({key: Trajectory(own.points[:FORK_MIN]) for key, own in enumerate(voyages())})


def test_past_the_end_of_every_analog_it_sails_on_and_says_that_it_does_not_know():
    cut_off = [Trajectory(voyage.points[:FORK_MIN]) for voyage in voyages()]
    trained = Forecaster(train(cut_off, effort=0.1), out_of_range())
    near, far = (trained.predict([inbound("east", 30)], minutes)[0] for minutes in ([5], [5, 30, 60]))
    assert (near.is_calibrated, far.is_calibrated) == (True, False)
    assert (far.method, far.bases) == ("analogs", ["traffic", "motion", "motion"])
    assert miss_m(far.path[2], at([0], [27_000])) < 2000
    assert far.radii_90_m[0] < 500 < far.radii_90_m[1] < far.radii_90_m[2]


def test_where_ships_leave_a_receivers_range_it_does_not_cross_the_town():
    track, horizons_min = inbound("east", 30), [5, 120, 180]
    [free], [held] = (
        Forecaster(saved(), out_of_range(), land).predict([track], horizons_min)
        for land in (None, lambda: coast(12_200))
    )
    assert metres_of(free.path)[1][-1] > 14_200 > metres_of(held.path)[1].max()
    assert (held.bases, held.is_calibrated) == (["traffic", "coast", "coast"], False)
    assert held.radii_90_m[2] > miss_m(held.path[2], at([0], [63_000]))


def test_where_ships_have_been_overrules_the_coastline():
    upriver = Forecaster(saved(), history_of(dict(enumerate(voyages()))), lambda: coast(5000))
    tracks = [inbound("east", minutes, vessel_id="eastbound-0") for minutes in (10, 30)]
    assert upriver.predict(tracks, [20, 60]) == forecaster().predict(tracks, [20, 60])


@pytest.mark.parametrize("method", METHODS)
def test_training_on_a_few_short_voyages_makes_no_radius_less_honest(method):
    track = inbound("east", 10)
    [before], [after] = (
        Forecaster().predict([track], [60, 180]),
        barely_trained().predict([track], [60, 180], method),
    )
    assert not after.is_calibrated
    for old, old_radius_m, new, new_radius_m in zip(
        before.path, before.radii_90_m, after.path, after.radii_90_m, strict=True
    ):
        assert miss_m(new, make_points([old[0]], [old[1]])) + old_radius_m <= new_radius_m + 1


@cache
def barely_trained():
    short = [Trajectory(voyage.points[:25]) for voyage in voyages(20)]
    return Forecaster(train(short, effort=0.05), history_of(dict(enumerate(short))))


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
    assert shapes_of(fewer) == shapes_of(tensors)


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
    assert all(np.array_equal(first[name], again[name], equal_nan=True) for name in first)
    assert not np.array_equal(first["analogs/out.weight"], other["analogs/out.weight"])


@pytest.mark.parametrize("few", [[], voyages(9), [Trajectory(make_points([0, 1], [1, 1]))] * 50])
def test_too_little_data_names_the_fix(few):
    with pytest.raises(TooLittleDataError, match="clais ingest"):
        train(few)


def test_each_track_may_have_its_own_horizons():
    tracks, horizons_min = (
        [inbound("east", 1 + i % 50) for i in range(120)],
        np.arange(240).reshape(-1, 2) / 2,
    )
    together = forecaster().predict(tracks, horizons_min)
    for i in (0, 60, 119):
        assert together[i].horizons_min == horizons_min[i].tolist()
        np.testing.assert_allclose(
            together[i].path, forecast(tracks[i], horizons_min[i]).path, atol=1e-5, rtol=0
        )


def within(limit, *arguments):
    context = contextvars.Context()
    context.run(deadline.current.set, limit)
    return context.run(forecaster().predict, *arguments)


def test_a_batch_stops_at_its_deadline():
    with pytest.raises(TooMuchWorkError):
        within(Deadline(-1), [inbound("east")], [10])


class CountedDeadline(Deadline):
    checks = 0

    def check(self):
        self.checks += 1
        assert self.checks < 100


@pytest.mark.parametrize("days", [30, 3000])
def test_a_recurrent_network_takes_few_steps_and_checks_its_deadline_at_each(days):
    limit, track = CountedDeadline(), Trajectory(at([0, 900], [0, 0], [0, days * 86_400]))
    within(limit, [track], [10], "lstm")
    assert limit.checks > 1


def test_the_network_gives_the_same_on_numpy_as_on_torch():
    weights = {name.split("/")[1]: a for name, a in saved().tensors.items() if name.startswith("analogs/")}
    motion, _ = read_motion([inbound("east", minutes).points for minutes in (3, 30, 55)])
    history, asked = forecaster().history, (motion, np.array([-1, 0, 9]), np.zeros((3, 2)))
    features = gather_features(history, *asked, history.find(*asked))
    on_torch = forward(
        TORCH, {name: torch.tensor(a) for name, a in weights.items()}, *map(torch.tensor, features)
    )
    for found, expected in zip(forward(NUMPY, weights, *features), on_torch, strict=True):
        np.testing.assert_allclose(found, expected.numpy(), atol=1e-3)


def test_the_default_method_does_not_import_torch():
    program = """
import pickle, sys
from model.forecast.forecaster import Forecaster
saved, history, track = pickle.load(sys.stdin.buffer)
print(Forecaster(saved, history).predict([track], [10])[0].method, "torch" in sys.modules)
"""
    given = pickle.dumps((saved(), out_of_range(), inbound("east", 20)))
    done = subprocess.run([sys.executable, "-c", program], input=given, capture_output=True, check=True)
    assert done.stdout.split() == [b"analogs", b"False"]

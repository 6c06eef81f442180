"""In the estuary, where the transponders of half the ships name the quay that they are bound for."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.arrival.arrivals import Arrivals, merged
from model.arrival.history import history_of, with_report
from model.arrival.network import Curves, quantiles_s
from model.arrival.training import train
from model.errors import TooLittleDataError, UserError
from model.tracks.geodesy import great_circle_m, to_lon_lat, to_xyz
from model.tracks.trajectory import Trajectory
from tests.builders import START_S, traffic
from tests.estuary import LATER_S, QUAY_MIN, QUAYS_M, at, coast, inbound, metres_of, voyages

QUAYS = {side: to_xyz(at(*place)) for side, place in QUAYS_M.items()}
DUE_S = LATER_S + 60 * QUAY_MIN


@cache
def reported():
    """In random order, or the ships before one would give away its side."""
    every = voyages(400)
    for own, start_s in zip(every, START_S + 7000 * np.random.default_rng(0).permutation(400), strict=True):
        own.points["time_s"] += start_s - own.points["time_s"][0]
    return {i: with_report(own, own.id[:4] + " quay" if i % 20 < 10 else None) for i, own in enumerate(every)}


@cache
def saved():
    return train(reported(), effort=0.7)


@cache
def model():
    return Arrivals(saved(), history_of(reported()), coast)


def side_of(destination):
    return next((side for side, xyz in QUAYS.items() if great_circle_m(destination.xyz, xyz) < 100), None)


@pytest.mark.parametrize(("side", "vessel_id"), [("east", "eastbound-0"), ("west", "westbound-9")])
def test_a_known_vessel_is_due_at_its_own_quay_by_the_channel(side, vessel_id):
    arrival = model().predict(inbound(side, 20, vessel_id=vessel_id))
    first = arrival.destinations[0]
    assert (side_of(first), arrival.is_at_rest) == (side, False)
    assert first.probability > 0.8
    assert DUE_S - 900 < first.earliest_s < first.time_s < first.latest_s < DUE_S + 900
    assert first.time_s == pytest.approx(DUE_S, abs=120)
    corners = np.transpose(metres_of(np.column_stack(to_lon_lat(first.path_xyz))))
    np.testing.assert_allclose(corners[[0, -2, -1]], [(0, 6000), (0, 12_000), QUAYS_M[side]], atol=150)


def test_a_stranger_gets_both_quays_until_it_turns():
    before, after = (model().predict(inbound("west", minutes)).destinations for minutes in (20, 50))
    assert [side_of(own) for own in before[:2]] == ["east", "west"]
    assert [own.probability for own in before[:2]] == pytest.approx([0.7, 0.3], abs=0.17)
    assert side_of(after[0]) == "west"
    assert after[0].probability > 0.8


def test_a_reported_destination_counts_however_it_is_spelt():
    assert side_of(model().predict(with_report(inbound("west", 20), "WEST-QUAY")).destinations[0]) == "west"


def test_the_time_to_a_point_on_the_way_and_to_one_days_off():
    near, far = (
        model().predict(inbound("east", 10), to_xyz(at(*place))).destinations[0]
        for place in ((0, 9000), (-1_500_000, 3000))
    )
    assert (near.probability, near.time_s) == (None, pytest.approx(LATER_S + 1800, abs=180))
    assert far.earliest_s < LATER_S + 1_500_000 / 5 < far.latest_s
    assert far.time_s > LATER_S + 86_400


def test_only_the_voyage_since_the_last_stop_counts():
    whole, earlier = inbound("east", 20), inbound("east", 30, start_s=LATER_S - 5400).points.copy()
    earlier[["lon", "lat"]] = earlier[["lon", "lat"]][::-1].copy()
    resting = at(np.zeros(19), np.zeros(19), LATER_S - 180 * np.arange(19, 0, -1))
    longer = model().predict(Trajectory(np.concatenate([earlier, resting, whole.points])))
    assert longer.destinations[0].time_s == pytest.approx(
        model().predict(whole).destinations[0].time_s, abs=30
    )
    assert model().predict(Trajectory(np.concatenate([earlier, resting]))).is_at_rest


def test_a_stray_year_changes_nothing():
    track = inbound("east", 20)
    strayed = Trajectory(np.append(track.points, at([0], [3000], LATER_S + 75 * 365 * 86_400)))
    assert model().predict(strayed).destinations[0].time_s == model().predict(track).destinations[0].time_s


def test_a_stored_voyage_does_not_read_its_own_end():
    lone = inbound("east", aside_m=30_000, vessel_id="lone", end_reason="stop", stop_s=9000)
    with_lone = Arrivals(saved(), history_of(reported() | {500: lone}), coast)
    for start_s, is_used in ((LATER_S, False), (LATER_S + 86_400, True)):
        track = inbound("east", 20, aside_m=30_000, vessel_id="lone", start_s=start_s)
        [found] = with_lone.predict(track, to_xyz(lone.points)[-1]).destinations
        assert (great_circle_m(found.path_xyz, to_xyz(at(30_000, 12_000))).min() < 10) == is_used


def test_voyages_that_are_left_out_shape_no_answer():
    rest = model().without(np.array([i for i, own in reported().items() if own.id.startswith("east")]))
    sides = [side_of(own) for own in rest.predict(inbound("east", 20, vessel_id="eastbound-0")).destinations]
    assert sides[0] == "west"
    assert "east" not in sides
    Arrivals(saved(), history_of({}), coast).warm_up()


def test_ships_that_leave_the_receivers_range_leave_the_probability_over():
    lost = {i: replace(own, end_reason="gap", stop_s=None) for i, own in reported().items() if own.id < "f"}
    mixed = reported() | lost
    stops = Arrivals(train(mixed, effort=0.1), history_of(mixed), coast).next_stops(inbound("east", 20))
    assert sum(probability for _, probability in stops) == pytest.approx(0.3, abs=0.2)
    assert all(great_circle_m(xyz, QUAYS["east"]) > 500 for xyz, _ in stops)


@given(
    st.lists(
        st.tuples(st.floats(-900, 900), st.floats(-900, 900), st.floats(0, 3000)), min_size=1, max_size=6
    )
)
def test_any_track_gets_probabilities_and_ordered_times(fixes):
    east_m, north_m, time_s = np.transpose(fixes)
    track = Trajectory(at(east_m / 10, 9000 + north_m, LATER_S + time_s))
    assert 0 <= sum(probability for _, probability in model().next_stops(track)) <= 1 + 1e-5
    [found] = model().predict(track, QUAYS["west"]).destinations
    assert LATER_S + time_s.max() <= found.earliest_s <= found.time_s <= found.latest_s < np.inf


def test_a_saved_model_names_nobody_and_does_not_grow_with_the_store():
    config, tensors = saved()
    assert "east" not in json.dumps(config)
    fewer = train(dict(enumerate(voyages(25))), effort=0.01).tensors
    assert {name: a.shape for name, a in fewer.items()} == {name: a.shape for name, a in tensors.items()}


def test_where_no_ship_stops_it_names_no_stop_and_still_gives_times():
    passing = dict(enumerate(traffic(30)))
    lane, track = Arrivals(train(passing, effort=0.05), history_of(passing), coast), traffic(1, seed=5)[0]
    so_far, end = Trajectory(track.points[:10]), track.points[-1]
    assert sum(probability for _, probability in lane.next_stops(so_far)) < 0.1
    [found] = lane.predict(so_far, to_xyz(track.points)[-1]).destinations
    assert found.earliest_s < end["time_s"] < found.latest_s


def test_faults_name_their_fix():
    for few in ({}, dict(enumerate(voyages(19)))):
        with pytest.raises(TooLittleDataError, match="clais ingest"):
            train(few)
    with pytest.raises(UserError, match="`time`"):
        model().predict(Trajectory(at([0, 1], [0, 1])))


def test_berths_of_one_terminal_are_one_destination():
    xyz = to_xyz(at([0, 400, 5000, 9000, np.nan], 0))
    found = merged(xyz, np.array([0.2, 0.25, 0.3, 0.005, 0]))
    np.testing.assert_allclose([place for place, _ in found], xyz[[1, 2]])
    assert [probability for _, probability in found] == pytest.approx([0.45, 0.3])


def test_quantiles_are_those_of_draws_from_the_curves():
    curves, rng = Curves(*np.array([[[0.7, 0.3]], [[7.0, 12.0]], [[0.1, 0.4]]])), np.random.default_rng(0)
    which = rng.choice(2, 200_000, p=curves.shares[0])
    draws_s, levels = (
        np.exp(rng.logistic(curves.centres[0, which], curves.widths[0, which])) - 60,
        [0.05, 0.5, 0.95],
    )
    np.testing.assert_allclose(
        quantiles_s(curves, np.array(levels))[0], np.quantile(draws_s, levels), rtol=0.02
    )

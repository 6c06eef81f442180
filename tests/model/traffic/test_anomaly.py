from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.errors import TooLittleDataError
from model.evaluation.anomaly import detour, reverse
from model.tracks.trajectory import Trajectory, make_points
from model.traffic.features import _strongest_run
from model.traffic.leg_index import _from_voyage_m
from tests.builders import line
from tests.model.traffic.scheme import passage, scheme, trained


@cache
def scorer(lon=20):
    return trained(scheme(150, 150, lon=lon))


def scored(points, lon=20):
    return scorer(lon).score([Trajectory(points)], [-1])[0]


def test_the_score_is_a_percentile_of_the_traffic():
    fresh = scheme(200, 200, seed=1)
    scores = np.array([result.score for result in scorer().score(fresh, [-1] * 400)])
    assert 0.01 < np.mean(scores > 0.95) < 0.1
    assert 0.4 < np.median(scores) < 0.6


@pytest.mark.parametrize("lon", [20, 180])
def test_the_wrong_way_up_a_lane_is_against_the_flow_and_nothing_else(lon):
    score, [finding] = scored(reverse(passage("east", lon=lon).points), lon)
    assert (score, finding.reason, finding.first, finding.last) == (1, "against_flow", 0, 60)


def test_a_detour_is_found_where_it_is():
    score, findings = scored(detour(line((19.7, 10), (20.3, 10), points=2, step_s=10_800).points, -1, 20_000))
    assert (score, findings[0].reason) == (1, "off_route")
    assert 1 <= findings[0].first < 12 < 22 < findings[0].last <= 33  # the detour's own points
    assert findings[0].off_route_m == pytest.approx(5000, abs=600)


def test_a_slow_stretch_is_found_with_both_speeds():
    points = passage("east").points
    points["time_s"] += 360 * np.clip(np.arange(61) - 20, 0, 20)
    score, [finding] = scored(points)
    assert (score, finding.reason) == (1, "unusual_speed")
    assert (finding.first, finding.last) == pytest.approx((20, 40), abs=1)
    assert (finding.speed_kn, finding.usual_speed_kn) == pytest.approx((4, 12), rel=0.1)


def test_a_voyage_under_way_is_usual_until_it_leaves_the_lane():
    points = line((19.7, 10), (19.9, 10), (20, 9.85), points=41, step_s=180).points
    assert scored(points[:20]).findings == []
    assert [(found.reason, found.last) for found in scored(points).findings] == [("off_route", 40)]


def test_water_that_nobody_sails_is_off_route():
    score, findings = scored(line((-40, -30), (-40.2, -30)).points)
    assert (score, findings[0].reason) == (1, "off_route")


def test_neither_a_wild_fix_nor_the_lack_of_times_is_an_anomaly():
    spiked, untimed = passage("east").points, passage("east").points
    spiked["lat"][30] += 0.5
    untimed["time_s"] = np.nan
    assert scored(spiked).findings == scored(untimed).findings == []


def test_a_stored_voyage_is_no_witness_for_itself():
    loner = line((20, 9), (20.05, 9))
    fitted = trained([loner, *scheme()])
    [(_, findings)] = fitted.score([loner], [0])
    assert findings[0].off_route_m > 100_000


def test_too_few_voyages_are_refused():
    with pytest.raises(TooLittleDataError, match="40 voyages"):
        trained(scheme(20, 19))


FIX = st.tuples(st.floats(-180, 180), st.floats(-90, 90), st.sampled_from([np.nan, 0, 1, 600, 1e9]))


@given(st.lists(FIX, min_size=1, max_size=12))
def test_any_track_gets_a_score_and_stretches_within_it(fixes):
    score, findings = scored(make_points(*np.transpose(fixes)))
    assert 0 <= score <= 1
    assert bool(findings) == (score >= 0.9)
    for finding in findings:
        assert 0 <= finding.first <= finding.last < len(fixes)
        assert np.isfinite([finding.length_m, finding.off_route_m]).all()


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=12))
def test_the_strongest_run_is_the_best_of_all_runs(values):
    total, first, last = _strongest_run(np.array(values, float))
    best = max(sum(values[i:j]) for j in range(len(values) + 1) for i in range(j))
    assert total == best == sum(values[first : last + 1])


def test_the_distance_to_a_wake_is_that_to_the_nearest_of_many_points_on_it():
    stored = scorer().leg_index.stored
    own = slice(*stored.starts[:2])
    shares = np.linspace(-0.5, 0.5, 500)[:, None, None]
    dense = (stored.xyz[own] + shares * stored.lengths_m[own, None] * stored.headings[own]).reshape(-1, 3)
    places = stored.xyz[::300]
    expected = np.linalg.norm(places[:, None] - dense, axis=2).min(axis=1)
    assert _from_voyage_m(places.T.copy(), stored, 0) == pytest.approx(expected, abs=5)

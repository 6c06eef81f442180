from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.errors import TooLittleDataError
from model.evaluation.anomaly import detour, reverse, slow
from model.tracks.trajectory import Trajectory, make_points
from model.traffic.features import _strongest_heard_run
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
    assert np.mean(scores > 0.95) < 0.1
    assert 0.1 < np.mean(scores > 0.8) < 0.3
    assert 0.4 < np.median(scores) < 0.6


@pytest.mark.parametrize("lon", [20, 180])
def test_the_wrong_way_up_a_lane_is_against_the_flow_and_nothing_else(lon):
    score, [finding] = scored(reverse(passage("east", lon=lon).points), lon)
    assert score > 0.99
    assert (finding.reason, finding.first, finding.last) == ("against_flow", 0, 60)


def test_a_detour_is_found_where_it_is():
    score, findings = scored(detour(line((19.7, 10), (20.3, 10), points=2, step_s=10_800).points, -1, 20_000))
    assert score > 0.95
    assert findings[0].reason == "off_route"
    assert 1 <= findings[0].first < 12 < 22 < findings[0].last <= 33  # the detour's own points
    assert findings[0].off_route.distance_m == pytest.approx(5000, abs=600)


def test_a_detour_through_busy_water_is_found():
    crossing = [line((lon, 9.9), (lon, 10.05), step_s=30) for lon in np.linspace(19.88, 20.12, 600)]
    swung = Trajectory(detour(passage("east").points, -1, 20_000))
    [(_, findings)] = trained(crossing + scheme(150, 0)).score([swung], [-1])
    [off] = [finding.off_route for finding in findings if finding.off_route]
    assert off.distance_m < 100
    assert off.from_companions_m == pytest.approx(5000, abs=600)


def test_a_slow_stretch_is_found_with_both_speeds():
    points = passage("east").points
    points["time_s"] += 360 * np.clip(np.arange(61) - 20, 0, 20)
    score, [finding] = scored(points)
    assert score > 0.95
    assert finding.reason == "unusual_speed"
    assert (finding.first, finding.last) == pytest.approx((20, 40), abs=1)
    assert (finding.speed_kn, finding.usual_speed_kn) == pytest.approx((4, 12), rel=0.1)


def test_a_voyage_under_way_is_usual_until_it_leaves_the_lane():
    points = line((19.7, 10), (19.9, 10), (20, 9.85), points=41, step_s=180).points
    assert scored(points[:20]).findings == []
    assert [(found.reason, found.last) for found in scored(points).findings] == [("off_route", 40)]


def test_water_that_nobody_sails_is_off_route():
    score, findings = scored(line((-40, -30), (-40.2, -30)).points)
    assert score > 0.99
    assert findings[0].reason == "off_route"


def test_voyages_stranger_than_any_stored_one_do_not_tie():
    scores = [scored(passage("east", north_deg=-south).points).score for south in (0.1, 0.2, 0.4)]
    assert 0.99 < scores[0] < scores[1] < scores[2] < 1


def test_neither_a_wild_fix_nor_the_lack_of_times_is_an_anomaly():
    spiked, untimed = passage("east").points, passage("east").points
    spiked["lat"][30] += 0.5
    untimed["time_s"] = np.nan
    assert scored(spiked).findings == scored(untimed).findings == []


def test_a_corner_that_is_cut_in_silence_is_not_off_route():
    def round_the_point(north_deg=0.0):
        return line((20, 10 + north_deg), (20.02, 10.02 + north_deg), (20.04, 10 + north_deg), points=41)

    traffic = trained([round_the_point(north) for north in np.linspace(-0.001, 0.001, 200)])
    silent = Trajectory(np.delete(round_the_point().points, slice(6, 35)))
    straight = line((20, 10), (20.003, 10.003), (20.037, 10.003), (20.04, 10), points=41)
    reasons = [
        [found.reason for found in own.findings] for own in traffic.score([silent, straight], [-1, -1])
    ]
    assert "off_route" not in reasons[0]
    assert "off_route" in reasons[1]


def test_under_a_mile_is_not_against_the_flow():
    for lon, is_against in ((20.01, False), (20.03, True)):
        _, findings = scored(line((lon, 10), (20, 10), points=30, step_s=15).points)
        assert ("against_flow" in [finding.reason for finding in findings]) == is_against


def test_a_stored_voyage_is_no_witness_for_itself():
    loner = line((20, 9), (20.05, 9))
    fitted = trained([loner, *scheme()])
    [(_, findings)] = fitted.score([loner], [0])
    assert findings[0].off_route.distance_m > 100_000
    assert findings[0].off_route.voyages == 100


def test_a_fragment_ranks_below_a_whole_voyage_that_is_less_far_off():
    fragment, whole = line((20, 8), (20.05, 8), points=4, step_s=300), passage("east", north_deg=-0.1)
    assert scored(fragment.points).score < 0.99 < scored(whole.points).score


def test_a_few_ships_do_not_make_a_flow():
    up = [line((30, 10), (30.2, 10 + at / 5000), step_s=90) for at in range(20)]
    down = line((30.2, 10), (30, 10), step_s=90)
    for count, is_flow in ((8, False), (20, True)):
        [(_, findings)] = trained(up[:count] + scheme()).score([down], [-1])
        assert ("against_flow" in [finding.reason for finding in findings]) == is_flow


def test_speed_is_compared_with_ships_of_the_same_type():
    tugs = [replace(voyage, points=slow(voyage.points), ship_type="tug") for voyage in scheme(150, 0, seed=1)]
    traffic = trained(tugs + [replace(voyage, ship_type="cargo") for voyage in scheme(150, 0)])
    crawling = [passage("east", step_s=540, ship_type=name) for name in ("cargo", "tug", None)]
    cargo, tug, unknown = traffic.score(crawling, [-1] * 3)
    assert tug.findings == unknown.findings == []
    [finding] = cargo.findings
    assert finding.is_own_type
    assert (finding.speed_kn, finding.usual_speed_kn) == pytest.approx((4, 12), rel=0.1)


def test_a_habit_of_a_type_counts_for_less_in_that_type():
    random = np.random.default_rng(0)
    roaming = [
        line(*random.uniform((22, 12), (23, 13)) + random.uniform(0, 0.1, (3, 2)), ship_type="fishing")
        for _ in range(121)
    ]
    traffic = trained(roaming[21:] + scheme(450, 450))
    as_fishing, as_cargo = (
        [
            result.score
            for result in traffic.score([replace(v, ship_type=name) for v in roaming[:21]], [-1] * 21)
        ]
        for name in ("fishing", "cargo")
    )
    assert np.median(as_fishing) < np.median(as_cargo) - 0.01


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
        assert np.isfinite([finding.length_m, *(finding.off_route or ())]).all()


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=12))
def test_the_strongest_run_is_the_best_of_all_runs(values):
    total, first, last = _strongest_heard_run(np.array(values, float), np.ones(len(values), bool))
    best = max(sum(values[i:j]) for j in range(len(values) + 1) for i in range(j))
    assert total == best == sum(values[first : last + 1])

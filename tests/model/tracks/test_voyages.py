"""Cleaning and splitting, by the faults and habits of real ships."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.tracks.geodesy import DEGREE_M, along_m, to_xyz
from model.tracks.rules import PRESETS, RowOutcome, Rules
from model.tracks.trajectory import make_points
from model.tracks.voyages import canonical_order, derive
from tests.builders import START_S
from tests.voyaging import log

CRUISE = (60, 12, 60)
BERTH = (30, 0, 180)


def split(*parts, rules=PRESETS["default"]):
    """The voyages as (points, end reason, seconds stopped), and the count of each reason for dropping."""
    points = np.concatenate(parts)
    vessel = np.zeros(len(points), np.int64)
    points = points[canonical_order(points, vessel)]
    voyages, outcomes = derive(points, vessel, rules)
    assert sum(len(voyage.fixes) for voyage in voyages) == np.count_nonzero(outcomes == RowOutcome.kept)
    dropped = {
        RowOutcome(outcome).name: int(n) for outcome, n in enumerate(np.bincount(outcomes)) if outcome and n
    }
    return [(points[fixes], *end) for fixes, *end in voyages], dropped


def sizes(voyages):
    return [len(points) for points, *_ in voyages]


def jittered(points, sigma_m):
    points["lat"] += np.random.default_rng(0).normal(0, sigma_m / DEGREE_M, len(points))
    return points


@pytest.mark.parametrize(
    ("lon", "lat", "length_m"),
    [([179.9, -179.9], 0, 22_239), ([10, 11], 60, 55_597), ([0, 180], 89.9, 22_239)],
)
def test_two_fixes_an_hour_apart_are_one_voyage_anywhere(lon, lat, length_m):
    [(points, *_)], dropped = split(make_points(lon, lat, [START_S, START_S + 3600]))
    assert (round(along_m(to_xyz(points))[-1]), dropped) == (length_m, {})


@pytest.mark.parametrize("at", [0, 1, 30, 59, 60])
@pytest.mark.parametrize("off_deg", [0.1, 1, 100])
def test_only_the_wild_fix_goes(at, off_deg):
    points = log(CRUISE)
    points["lon"][at] += off_deg
    [(kept, *_)], dropped = split(points)
    assert (kept.tobytes(), dropped) == (np.delete(points, at).tobytes(), {"jump": 1})


def test_a_wild_fix_after_a_silence_does_not_capture_the_track():
    points = log(CRUISE, (20, 12, 1200), (10, 12, 10))
    points["lon"][61] += 0.5  # 32 km, which 60 knots would cover in the 20 minutes
    voyages, dropped = split(points)
    assert (sizes(voyages), dropped) == ([121], {"jump": 1})


def test_a_spike_at_a_berth_is_no_voyage():
    points = log((120, 0, 180))
    points["lat"][20] += 1500 / DEGREE_M
    assert split(points) == ([], {"jump": 1, "at_rest": 40})


def test_two_ships_with_one_mmsi_make_two_voyages():
    voyages, dropped = split(log(CRUISE), log(CRUISE, lon=122, lat=30, start_s=START_S + 30))
    assert (sizes(voyages), dropped) == ([61, 61], {})
    assert [set(points["lon"]) for points, *_ in voyages] == [{10}, {122}]


def test_an_echo_from_a_late_clock_is_no_second_voyage():
    points = log((120, 15, 30))
    echo = points[40:160:4].copy()
    echo["time_s"] += 605
    [(kept, *_)], dropped = split(points, echo)
    assert (kept.tobytes(), dropped) == (points.tobytes(), {"jump": 30})


@pytest.mark.parametrize("spell", [(25, 24, 1500), (1 / 60, 58.3, 1), (30, 40, 10)])
def test_fast_but_possible_fixes_are_all_kept(spell):
    points = log((10, 24, 60), spell, (10, 24, 60))
    voyages, dropped = split(points)
    assert (sizes(voyages), dropped) == ([len(points)], {})


def test_one_fix_of_a_repeated_time_is_kept_whatever_the_order():
    points = log(CRUISE)
    repeats = points[[5, 5, 9]].copy()
    repeats["lon"] += [0, 0.001, -0.001]
    for seed in range(5):
        [(kept, *_)], dropped = split(np.random.default_rng(seed).permutation(np.r_[points, repeats]))
        assert (kept.tobytes(), dropped) == (points.tobytes(), {"duplicate": 3})


@pytest.mark.parametrize(("sigma_m", "step_s"), [(0, 180), (15, 10), (50, 180)])
def test_a_day_of_jitter_at_a_berth_is_no_voyage(sigma_m, step_s):
    assert split(jittered(log((1440, 0, step_s)), sigma_m))[0] == []


def test_a_ferry_crossing_runs_from_berth_to_berth():
    out = [(1, 2, 20), (8, 10, 20), (1, 2, 20)]
    back = [(minutes, -knots, step_s) for minutes, knots, step_s in out]
    points = log(BERTH, *out, (6, 0, 180), *back, BERTH)
    voyages, dropped = split(points)
    assert [(len(fixes), *end) for fixes, *end in voyages] == [(31, "stop", 360), (31, "stop", 1800)]
    assert voyages[0][0]["lat"][[0, -1]].tolist() == [55, points["lat"].max()]
    assert dropped == {"at_rest": 21}


def test_a_brief_call_stays_inside_the_voyage():
    voyages, dropped = split(log(CRUISE, (2, 0, 30), CRUISE))
    assert (sizes(voyages), dropped) == ([125], {})


def test_an_ocean_passage_survives_hours_between_bursts_of_fixes():
    hours = np.random.default_rng(0).uniform(0.5, 11, 90)
    points = log(*(spell for h in hours for spell in [(h * 60, 14, h * 3600), (0.5, 14, 10)]), lat=-60)
    voyages, _ = split(jittered(points, 10))
    assert np.ptp(points["time_s"]) > 21 * 86_400
    assert sizes(voyages) == [len(points)]


@pytest.mark.parametrize("knots_made_good", [0, 2])
def test_a_ship_that_went_out_of_range_and_came_back_made_two_voyages(knots_made_good):
    voyages, _ = split(log(CRUISE, (180, knots_made_good, 10_800), (60, -12, 60)))
    assert [tuple(end) for _, *end in voyages] == [("gap", None), ("end_of_data", None)]


def test_a_ship_that_switches_off_at_its_berth_has_stopped():
    voyages, _ = split(log(CRUISE, (6, 0, 60), (600, 0, 36_000), CRUISE))
    assert voyages[0][1:] == ("stop", 36_360)


def test_a_stop_is_counted_up_to_a_day():
    assert split(log(CRUISE, (3000, 0, 600), CRUISE))[0][0][1:] == ("stop", 86_400)


def test_a_voyage_over_the_limit_is_thinned_and_keeps_its_ends():
    points = log(CRUISE)
    [(kept, *_)], dropped = split(points, rules=Rules(max_points=31))
    assert (kept.tobytes(), dropped) == (points[::2].tobytes(), {"thinned": 30})


def test_the_papers_preset_splits_at_ten_minutes_only_and_wants_a_hundred_points():
    points = log((50, 12, 60), (30, 0, 60), (30, 12, 60), (11, 12, 660), (98, 12, 60))
    voyages, dropped = split(points, rules=PRESETS["paper"])
    assert (sizes(voyages), dropped) == ([111], {"too_short": 99})


def test_no_fixes_make_no_voyages():
    assert split(make_points([], [])) == ([], {})


SPELLS = st.tuples(st.sampled_from([3, 10, 45, 400]), st.sampled_from([0, 1, 12, -12, 90]), st.integers(1, 9))


@given(st.lists(SPELLS, min_size=1, max_size=8))
def test_voyages_are_sailable(spells):
    points = log(*((minutes, knots, minutes * 60 / fixes) for minutes, knots, fixes in spells), lat=-80)
    points["lon"][::7] += 0.3
    voyages, _ = split(points)
    for fixes, *_ in voyages:
        assert (np.diff(along_m(to_xyz(fixes))) <= 31 * np.diff(fixes["time_s"]) + 1000).all()

"""Cleaning and splitting, by the faults and habits of real ships."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.tracks.fixes import make_fixes
from model.tracks.geodesy import DEGREE_M, KNOT_M_S, along_m, to_xyz
from model.tracks.rules import CONTEXT_FIXES, CONTEXT_S, HORIZON_S, PRESETS, RowOutcome, Rules
from model.tracks.tracklets import table_of
from model.tracks.trajectory import make_points
from model.tracks.voyages import BATCH_FIXES, canonical_order, clean, derive
from tests.builders import START_S
from tests.voyaging import log

CRUISE = (60, 12, 60)
BERTH = (30, 0, 180)


def split(*parts, rules=PRESETS["default"]):
    """The voyages as (points, end reason, seconds stopped), and the count of each reason for dropping."""
    points = np.concatenate(parts)
    vessel = np.zeros(len(points), np.int64)
    points = points[canonical_order(points, vessel)]
    voyages, outcomes, *_ = derive(points, vessel, rules)
    assert sum(len(voyage.fixes) for voyage in voyages) == np.count_nonzero(outcomes == RowOutcome.kept)
    dropped = {
        RowOutcome(outcome).name: int(n) for outcome, n in enumerate(np.bincount(outcomes)) if outcome and n
    }
    return [(points[own.fixes], own.end_reason, own.stop_s) for own in voyages], dropped


def sizes(voyages):
    return [len(points) for points, *_ in voyages]


def length_m(points):
    return along_m(to_xyz(points))[-1]


def moved(points, offset_m):
    """Eastward by the real part, and northward by the imaginary."""
    points = points.copy()
    points["lon"] += np.real(offset_m) / DEGREE_M / np.cos(np.radians(points["lat"]))
    points["lat"] += np.imag(offset_m) / DEGREE_M
    return points


def circling(points, centre_m, radius_m=400, knots=20):
    """The same times, on a circle whose centre is so far from the first fix."""
    still = make_points(np.full(len(points), points["lon"][0]), points["lat"][0], points["time_s"])
    return moved(still, centre_m + radius_m * np.exp(1j * knots * KNOT_M_S * points["time_s"] / radius_m))


def jittered(points, sigma_m):
    points["lat"] += np.random.default_rng(0).normal(0, sigma_m / DEGREE_M, len(points))
    return points


@pytest.mark.parametrize(
    ("lon", "lat", "metres"),
    [([179.9, -179.9], 0, 22_239), ([10, 11], 60, 55_597), ([0, 180], 89.9, 22_239)],
)
def test_two_fixes_an_hour_apart_are_one_voyage_anywhere(lon, lat, metres):
    [(points, *_)], dropped = split(make_points(lon, lat, [START_S, START_S + 3600]))
    assert (round(length_m(points)), dropped) == (metres, {})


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


@pytest.mark.parametrize("burst", [1, 7, 25])
@pytest.mark.parametrize("offset_s", [0, 30])
def test_two_ships_with_one_mmsi_may_be_heard_by_turns_or_at_once(burst, offset_s):
    one, other = log((199, 12, 60)), log((199, 12, 60), lon=14, start_s=START_S + offset_s)
    turn = np.arange(200) // burst % 2 == 0
    for heard in ([one[turn], other[~turn]], [one, other[turn]]):
        voyages, _ = split(*heard)
        assert [set(points["lon"]) for points, *_ in voyages] in ([{10}, {14}], [{14}, {10}])
        assert sum(sizes(voyages)) >= sum(map(len, heard)) - 4


def test_an_echo_from_a_late_clock_is_no_second_voyage():
    points = log((120, 15, 30))
    echo = points[40:160:4].copy()
    echo["time_s"] += 605
    [(kept, *_)], dropped = split(points, echo)
    assert (kept.tobytes(), dropped) == (points.tobytes(), {"jump": 30})


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
@pytest.mark.parametrize(("step_s", "late_s"), [(2, 7), (10, 13), (10, 45), (10, 185), (60, 150)])
def test_two_receivers_clocks_add_nothing_to_the_length(step_s, late_s, share):
    points = log((240, 12, step_s))
    late = np.random.default_rng(0).random(len(points)) < share
    points["time_s"][late] += late_s
    [(kept, *_)], _ = split(points)
    assert length_m(kept) == pytest.approx(length_m(points), rel=0.02)


def test_a_ferry_that_backs_off_a_pier_and_goes_on_is_no_echo():
    points = log((10, 12, 60), (1, 5, 60), (1, -2, 60), (1, 5, 60), (10, 12, 60))
    assert split(points)[1] == {}


@pytest.mark.parametrize("step_s", [10, 60])
def test_message_27_is_left_out_among_precise_fixes_and_kept_alone(step_s):
    points = log((60, 8, step_s), lon=10.0008, lat=55.0001)
    coarse = points[2 : -1 : 180 // step_s].copy()
    coarse["time_s"] += 2
    coarse["lon"], coarse["lat"] = (coarse["lon"] * 600).round() / 600, (coarse["lat"] * 600).round() / 600
    [(kept, *_)], _ = split(points, coarse)
    assert kept.tobytes() == points.tobytes()
    assert sizes(split(coarse)[0]) == [len(coarse)]


@pytest.mark.parametrize("false", [slice(20, 100), slice(0, 40), slice(80, None)])
@pytest.mark.parametrize(("centre_m", "radius_m"), [(5000, 200), (9000, 1500), (90_000, 600)])
def test_a_spoofed_circle_is_dropped_even_if_it_outnumbers_the_true_fixes(false, centre_m, radius_m):
    points = log((120, 10, 60))
    true = np.delete(points, false)
    [(kept, *_)], _ = split(true, circling(points[false], centre_m, radius_m))
    assert kept.tobytes() == true.tobytes()


def test_a_spoofed_circle_between_two_silences_is_dropped():
    points = log((180, 10, 60))
    voyages, dropped = split(points[:40], circling(points[60:120], 5000), points[140:])
    assert (sizes(voyages), dropped) == ([81], {"jump": 60})


@pytest.mark.parametrize("knots", [0, 10])
def test_a_ship_spoofed_to_one_spot_did_not_go_there(knots):
    points = log((180, knots, 60))
    voyages, dropped = split(points[:60], circling(points[60:100], 8000, knots=0), points[100:])
    assert (sizes(voyages), dropped["jump"]) == ([141] if knots else [], 40)


def test_a_ship_that_really_circles_keeps_its_fixes():
    points = log((180, 10, 60))
    points[60:120] = circling(points[60:120], 400, knots=10)
    assert split(points[:120])[1] == {}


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


def test_a_fix_repeated_with_other_fields_is_a_duplicate_whatever_the_order():
    points = log(CRUISE)
    plain, full = make_fixes(points), make_fixes(points, heading_deg=3, nav_status=0)
    for parts in ((plain, full), (full, plain)):
        [(kept, reason, _)], dropped = split(*parts)
        assert (kept.tobytes(), reason, dropped) == (full.tobytes(), "end_of_data", {"duplicate": 61})


def test_a_named_track_is_cleaned_but_not_split():
    points = log(CRUISE, BERTH, CRUISE)[::-1]
    points["lon"][9] += 1
    kept, outcomes = clean(points, Rules())
    assert kept.tolist() == [i for i in reversed(range(len(points))) if i != 9]
    assert np.flatnonzero(outcomes).tolist() == [9]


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


@pytest.mark.parametrize(("days", "knots_made_good"), [(1, 9), (3, 12), (6, 10), (9.9, 13)])
def test_a_ship_that_sailed_on_through_days_of_silence_made_one_voyage(days, knots_made_good):
    points = log(CRUISE, (days * 1440, knots_made_good, days * 86_400), CRUISE, lat=-30)
    assert sizes(split(points)[0]) == [len(points)]


def test_a_position_a_day_makes_one_voyage():
    points = log(*((minutes, 12, minutes * 60) for minutes in [1445, 1431, 1452, 2880, 1433]), lat=-30)
    assert sizes(split(points)[0]) == [6]


@pytest.mark.parametrize(
    ("hours", "knots_made_good", "knots_after", "reason"),
    [
        (3, 0, -12, "gap"),
        (3, 2, -12, "gap"),
        (72, 1, -12, "gap"),
        (96, 7, 12, "gap"),
        (241, 12, 12, "end_of_data"),
    ],
)
def test_a_silence_that_may_hide_a_return_or_a_call_ends_the_voyage(
    hours, knots_made_good, knots_after, reason
):
    points = log(CRUISE, (hours * 60, knots_made_good, hours * 3600), (60, knots_after, 60), lat=-30)
    assert [tuple(end) for _, *end in split(points)[0]] == [(reason, None), ("end_of_data", None)]


def test_a_voyage_reaches_its_berth_though_the_last_hour_was_not_heard():
    [(kept, *end)], _ = split(log(CRUISE, (90, 3, 5400), BERTH))
    assert (len(kept), end) == (62, ["stop", 1800])


def test_a_glimpse_beside_a_gap_is_no_voyage():
    voyages, dropped = split(log(CRUISE, (600, 0, 36_000), (5, -12, 60)))
    assert (sizes(voyages), dropped) == ([61], {"too_short": 6})


@pytest.mark.parametrize("step_s", [20, 180, 3600])
@pytest.mark.parametrize("knots", [0.3, 0.5, 1])
def test_a_drift_is_neither_a_stop_nor_a_string_of_voyages(knots, step_s):
    points = jittered(log(CRUISE, (720, knots, step_s), CRUISE), 2)
    [(kept, *_)], dropped = split(points)
    assert (length_m(kept), "at_rest" in dropped) == (pytest.approx(length_m(points), rel=0.1), False)


@pytest.mark.parametrize("step_s", [20, 180, 3600])
@pytest.mark.parametrize("radius_m", [150, 300, 450])
def test_two_days_of_swinging_at_anchor_are_one_stop(radius_m, step_s):
    points = log(CRUISE, (2880, 0, step_s), CRUISE)
    anchored_s = np.clip(points["time_s"] - points["time_s"][60], 0, 2 * 86_400)
    bearing = np.pi / 2 * np.tanh(8 * np.sin(2 * np.pi * anchored_s / 43_200))  # with each turn of the tide
    voyages, _ = split(moved(points, radius_m * (np.exp(1j * bearing) - 1)))
    assert [tuple(end) for _, *end in voyages] == [("stop", 86_400), ("end_of_data", None)]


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


def test_the_table_holds_the_positions_that_plain_trigonometry_gives():
    rng = np.random.default_rng(0)
    points = make_points(
        np.r_[-180, 180, rng.uniform(-180, 180, 999)], np.r_[90, -90, rng.uniform(-90, 90, 999)]
    )
    points = np.r_[points, log(CRUISE)]
    assert np.abs(table_of(points, np.zeros(len(points), np.int64))[:, :3] - to_xyz(points)).max() < 1e-6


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


def test_vessels_are_split_alike_alone_and_among_many():
    fleet = [log(BERTH, (minutes, 12, 2), BERTH) for minutes in (5, BATCH_FIXES // 15, 30, 600, 600, 7)]
    points, vessel = np.concatenate(fleet), np.repeat(np.arange(6), [len(own) for own in fleet])
    together = [(points[fixes].tobytes(), *end) for fixes, *end, _ in derive(points, vessel, Rules())[0]]
    assert together == [(kept.tobytes(), *end) for own in fleet for kept, *end in split(own)[0]]


def troubled_history(rng):
    """Days of sailing, resting, drifting and silence, with every fault that cleaning knows."""
    spells = []
    for _ in range(60):
        step_s = rng.choice(
            [20, 60, 180, 900, 4000, 40_000, 200_000], p=[0.1, 0.3, 0.3, 0.1, 0.1, 0.07, 0.03]
        )
        count = rng.integers(1, 80 if step_s < 10_000 else 3)
        spells.append((count * step_s / 60, rng.choice([0, 0, 0.4, 1, -1, 12, -12]), step_s))
    points = log(*spells, lat=0)
    points["lat"] = 60 * np.sin(points["lat"] / 60)
    points = moved(points, rng.normal(0, 8, (len(points), 2)) @ [1, 1j])
    extra = []
    for start in rng.integers(len(points), size=12):
        own = points[start : start + rng.integers(1, 150)]
        match rng.integers(4):
            case 0:
                own[:] = circling(own, rng.choice([6000, 60_000]))
            case 1:
                own["time_s"][rng.random(len(own)) < 0.4] += rng.choice([15, 100, 600])
            case 2:
                extra.append(moved(own[:: rng.integers(1, 4)], rng.choice([4000, 300_000, 3_000_000])))
            case _:
                own[:2] = moved(own[:2], 10 ** rng.uniform(2.5, 6))
    points = np.concatenate([points, *extra])
    return points[canonical_order(points, np.zeros(len(points), np.int64))]


def context(time_s, first_s, last_s):
    first = max(time_s.searchsorted(first_s - CONTEXT_S) - CONTEXT_FIXES, 0)
    last = min(time_s.searchsorted(last_s + CONTEXT_S, "right") + CONTEXT_FIXES, len(time_s)) - 1
    return time_s.searchsorted(time_s[first] - CONTEXT_S), time_s.searchsorted(
        time_s[last] + CONTEXT_S, "right"
    )


def differences_in_windows(seed, rules):
    """The voyages that their context gives otherwise than the whole history does, and how many agree."""
    rng = np.random.default_rng(seed)
    points = troubled_history(rng)
    time_s, vessel = points["time_s"], np.zeros(len(points), np.int64)
    whole, agree, differ = derive(points, vessel, rules)[0], 0, []
    for voyage in whole:
        first_s, last_s = time_s[voyage.fixes[[0, -1]]]
        start, end = context(time_s, first_s, last_s + (HORIZON_S if voyage.stop_s else 0))

        def overlapping(voyages, offset, voyage=voyage):
            first, last = voyage.fixes[[0, -1]] - offset
            inside = (own for own in voyages if first <= own.fixes[0] and own.fixes[-1] <= last)
            return sorted(((fixes + offset).tolist(), *end) for fixes, *end in inside)

        if overlapping(derive(points[start:end], vessel[start:end], rules)[0], start) == overlapping(
            whole, 0
        ):
            agree += 1
        else:
            differ.append(voyage)
    return differ, agree


@pytest.mark.parametrize("seed", range(20))
def test_a_voyage_depends_on_its_context_alone(seed):
    differ, agree = differences_in_windows(seed, Rules())
    assert (differ, agree > 5) == ([], True)


@pytest.mark.parametrize("seed", range(5))
def test_no_fix_is_in_two_voyages_or_out_of_order(seed):
    points = troubled_history(np.random.default_rng(seed))
    voyages, outcomes, *_ = derive(points, np.zeros(len(points), np.int64), Rules())
    assert sorted(np.concatenate([voyage.fixes for voyage in voyages])) == list(np.flatnonzero(outcomes == 0))
    assert all((np.diff(points["time_s"][voyage.fixes]) > 0).all() for voyage in voyages)

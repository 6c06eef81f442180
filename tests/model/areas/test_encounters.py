from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model import deadline
from model.areas import encounters, segments, stitching
from model.areas.encounters import Conditions, find_encounters
from model.areas.segments import NOT_RESTING, PLACED, RESTING
from model.areas.shapes import Circle
from model.errors import TooMuchWorkError, UserError
from model.tracks.geodesy import DEGREE_M, to_lon_lat
from model.tracks.whereabouts import AT_REST, MOVING
from tests.model.areas.fleets import ORIGINS, START_S, fleet, ships
from tests.model.areas.reference import SLACK_M, check_encounter, check_encounters

MOORED = ships(*((vessel, AT_REST, (0, 0, vessel * 1e-4), (9000, 0, vessel * 1e-4)) for vessel in range(3)))


def find(tracks, conditions, rest=None, after_s=0, before_s=10_000):
    return find_encounters(segments.windows(tracks, START_S + after_s, START_S + before_s, rest), conditions)


@given(
    st.integers(0, 2**32),
    st.sampled_from(ORIGINS),
    st.sampled_from([20, 10**6]),
    st.sampled_from([0, 900, 4000]),
    st.data(),
)
def test_encounters_are_those_of_brute_force(seed, origin, window_segments, span_s, data):
    tracks = fleet(np.random.default_rng(seed), origin)
    conditions = Conditions(
        within_m=data.draw(st.sampled_from([1000, 200, 5000])),
        max_speed_kn=data.draw(st.sampled_from([None, 6])),
        area=data.draw(st.sampled_from([None, Circle(*origin, 2500)])),
        vessel=data.draw(st.sampled_from([None, 3])),
    )
    grade = np.where(tracks.vessel % 3, PLACED, RESTING)
    rest = (grade * segments.at_rest(tracks) * data.draw(st.booleans())).astype(np.int8)
    with (
        patch.object(segments, "WINDOW_SEGMENTS", window_segments),
        patch.multiple(encounters, BATCH_PAIRS=window_segments, MAX_PIECES=window_segments // 10),
    ):
        found = find(tracks, conditions, rest, 1000, 1000 + span_s)
    times_s = START_S + np.arange(1000, 1001 + span_s, 7.0)
    check_encounters(found, tracks, rest, conditions, times_s, conditions.area)
    for encounter in found[:10]:
        apart_m = check_encounter(encounter, tracks, conditions.within_m)
        if not (rest.any() or conditions.area or conditions.max_speed_kn):  # else a twin may be nearer
            assert apart_m.min() > encounter["nearest_m"] - SLACK_M


def test_two_ships_that_meet_between_their_fixes_are_brought_to_the_same_instant():
    abeam_deg = 120 / DEGREE_M
    eastward = (0, MOVING, (0, 179.95, 0), (1000, -179.95, 0))
    westward = (1, MOVING, (100, -179.96, abeam_deg), (1300, 179.92, abeam_deg))
    [found] = find(ships(eastward, westward), Conditions(200))
    half_s = 160 / (2e-4 * DEGREE_M)
    assert np.array(found[["start_s", "nearest_s", "end_s"]].tolist()) - START_S == pytest.approx(
        [500 - half_s, 500, 500 + half_s], abs=0.001
    )
    assert found["nearest_m"] == pytest.approx(120, abs=0.01)
    assert np.abs(to_lon_lat(found["xyz"])) == pytest.approx([180, abeam_deg / 2])


def test_tracks_that_cross_at_different_times_are_no_encounter():
    tracks = ships((0, MOVING, (0, -0.05, 0), (1000, 0.05, 0)), (1, MOVING, (200, 0, -0.05), (1200, 0, 0.05)))
    assert len(find(tracks, Conditions(500))) == 0


def test_two_at_rest_at_a_place_do_not_meet():
    assert len(find(MOORED, Conditions(500))) == 3
    for rest, pairs in [
        ([PLACED, PLACED, NOT_RESTING], [(0, 2), (1, 2)]),
        ([PLACED, RESTING, RESTING], [(1, 2)]),
    ]:
        found = find(MOORED, Conditions(500), np.int8(rest)[MOORED.vessel])
        assert found[["vessel", "other"]].tolist() == pairs


def test_the_duration_is_that_of_the_whole_encounter_and_not_of_a_window():
    with patch.object(segments, "WINDOW_SEGMENTS", 1):
        assert len(find(MOORED, Conditions(500, min_duration_s=9000))) == 3
        assert len(find(MOORED, Conditions(500, min_duration_s=9001))) == 0


def test_only_the_slow_part_of_sailing_in_company_is_lying_together():
    fixes = [(0, 0, 10), (100, 0.002, 0), (8000, 0.002, 0), (8100, 0.004, 10)]
    tracks = ships(*((v, MOVING, *((s, lon, v * 1e-3, kn) for s, lon, kn in fixes)) for v in (0, 1)))
    [found] = find(tracks, Conditions(500, min_duration_s=7200, max_speed_kn=2))
    assert (found["start_s"] - START_S, found["end_s"] - START_S) == pytest.approx((80, 8020))


def test_too_many_are_refused_and_the_deadline_is_kept():
    with patch.object(stitching, "MAX_FOUND", 2), pytest.raises(UserError, match="over 2 of these"):
        find(MOORED, Conditions(500))
    token = deadline.current.set(deadline.Deadline(-1))
    with pytest.raises(TooMuchWorkError):
        find(MOORED, Conditions(500))
    deadline.current.reset(token)

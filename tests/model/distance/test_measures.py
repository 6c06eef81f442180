import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.distance.long_dtw import is_long, long_dtw_m
from model.distance.measures import distance
from model.distance.pairs import matched_pairs
from model.distance.warping import NO_BEAM, warp_m
from model.tracks.geodesy import DEGREE_M, to_xyz
from model.tracks.trajectory import make_points
from tests.builders import line
from tests.model.distance.reference import fleets, haversine_m, reference_m, reference_share

EXACT = ["dtw", "frechet", "hausdorff"]
NO_BOUNDS = np.empty(0, np.float32), np.empty(0, np.float32)


def between(measure, a, b):
    return distance(measure, to_xyz(getattr(a, "points", a)), to_xyz(getattr(b, "points", b)))


@pytest.mark.parametrize("measure", EXACT)
@given(pair=fleets(2))
def test_agrees_with_the_plain_reference(measure, pair):
    assert between(measure, *pair) == pytest.approx(reference_m(measure, *pair), rel=1e-3, abs=1)


@pytest.mark.parametrize("measure", ["dtw", "frechet"])
@given(pair=fleets(2, most_points=300), slack=st.sampled_from([1.002, 1.1, 3]))
def test_a_cutoff_above_the_distance_changes_nothing(measure, pair, slack):
    a, b = map(to_xyz, pair)
    whole = distance(measure, a, b)
    assert warp_m(a, b, measure == "dtw", whole * slack + 1, NO_BOUNDS, NO_BEAM) == pytest.approx(
        whole, rel=1e-3, abs=1
    )


@pytest.mark.parametrize("measure", EXACT)
@given(pair=fleets(2))
def test_matched_pairs_give_the_distance(measure, pair):
    i, j = matched_pairs(measure, *map(to_xyz, pair)).T
    assert (set(i), set(j)) == (set(range(len(pair[0]))), set(range(len(pair[1]))))
    apart = haversine_m(*pair)[i, j]
    assert (apart.sum() if measure == "dtw" else apart.max()) == pytest.approx(
        reference_m(measure, *pair), 1e-6, 1
    )


@pytest.mark.parametrize("measure", [*EXACT, "route"])
def test_shifting_every_longitude_changes_no_distance(measure):
    def pair(lon):
        return line((lon - 0.1, 10), (lon + 0.1, 10.1)), line(
            (lon - 0.1, 10.01), (lon + 0.1, 10.1), points=30
        )

    assert between(measure, *pair(180)) == pytest.approx(between(measure, *pair(20)), rel=2e-3)


def test_known_distances():
    assert between("frechet", make_points([10], [60]), make_points([11], [60])) == pytest.approx(
        55_597, abs=1
    )
    assert between("dtw", make_points([179.9], [0]), make_points([-179.9], [0])) == pytest.approx(
        22_239, abs=1
    )
    three = make_points([0, 0.01, 0.02], 5)
    assert between("dtw", three, make_points(three["lon"], 5 + 3 / DEGREE_M)) == pytest.approx(9, abs=0.01)
    antipodes = make_points([0], [0]), make_points([180], [0])
    assert between("dtw", *antipodes) == pytest.approx(180 * DEGREE_M, rel=1e-3)


@pytest.mark.parametrize(("length_deg", "apart_m"), [(1, 100), (60, 3), (0, 2)])
def test_long_lines_keep_their_precision(length_deg, apart_m):
    a, b = (line((0, lat), (length_deg, lat), points=5_000) for lat in (0, apart_m / DEGREE_M))
    assert between("frechet", a, b) == pytest.approx(apart_m, abs=0.5)
    assert between("dtw", a, b) == pytest.approx(5_000 * apart_m, rel=1e-3)


@given(pair=fleets(2, most_points=250), slack=st.sampled_from([1.002, 3, np.inf]))
def test_the_band_of_a_long_pair_holds_the_best_path(pair, slack):
    true_m = reference_m("dtw", *pair)
    assert long_dtw_m(*map(to_xyz, pair), (true_m + 1) * slack) == pytest.approx(true_m, rel=1e-3, abs=1)


def test_a_long_pair_is_exact_where_the_likeliest_path_is_not_the_best():
    """One lies still for a third of its points, and the other doubles back."""
    a = to_xyz(line((0, 0), (10, 1), (10, 1), (30, 0), points=3_000).points)
    b = to_xyz(line((0, 0.1), (20, 0), (9, 1), (30, 0.3), points=1_500).points)
    whole_m = warp_m(a, b, True, np.inf, NO_BOUNDS, NO_BEAM)
    assert is_long(a, b)
    assert warp_m(a, b, True, np.inf, NO_BOUNDS, 48) > 1.01 * whole_m
    assert distance("dtw", a, b) == pytest.approx(whole_m, rel=1e-5)


@pytest.mark.parametrize("apart_deg", [1e-4, 10, 59, 61, 120, 179])
def test_dtw_takes_great_circles_at_any_distance(apart_deg):
    a, b = make_points([0, 0], [-60, 0]), make_points([0, apart_deg], [-60, 0])
    assert between("dtw", a, b) == pytest.approx(reference_m("dtw", a, b), rel=1e-5)


@pytest.mark.parametrize("measure", ["lcss", "edr"])
@given(pair=fleets(2, most_points=200), quantile=st.sampled_from([0, 0.01, 0.1, 0.6, 1]))
def test_lcss_and_edr_equal_the_plain_reference(measure, pair, quantile):
    tolerance_m = 1.0001 * float(np.quantile(haversine_m(*pair), quantile))
    expected = reference_share(measure, *pair, tolerance_m)
    assert distance(measure, *map(to_xyz, pair), tolerance_m) == pytest.approx(expected)


def test_lcss_forgives_a_part_and_edr_counts_what_is_missing():
    whole = to_xyz(line((0, 0), (1, 0), points=100).points)
    assert (distance("lcss", whole, whole[:70]), distance("edr", whole, whole[:70])) == (0, 0.3)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.distance.measures import NO_BOUNDS, distance_m
from model.distance.pairs import matched_pairs
from model.distance.warping import warp_m
from model.tracks.geodesy import DEGREE_M, to_xyz
from model.tracks.trajectory import make_points
from tests.builders import line
from tests.model.distance.reference import fleets, haversine_m, reference_m

EXACT = ["dtw", "frechet", "hausdorff"]


def between(measure, a, b):
    return distance_m(measure, to_xyz(getattr(a, "points", a)), to_xyz(getattr(b, "points", b)))


@pytest.mark.parametrize("measure", EXACT)
@given(pair=fleets(2))
def test_agrees_with_the_plain_reference(measure, pair):
    assert between(measure, *pair) == pytest.approx(reference_m(measure, *pair), rel=1e-3, abs=1)


@pytest.mark.parametrize("measure", ["dtw", "frechet"])
@given(pair=fleets(2, most_points=300), slack=st.sampled_from([1.002, 1.1, 3]))
def test_a_cutoff_above_the_distance_changes_nothing(measure, pair, slack):
    a, b = map(to_xyz, pair)
    whole = distance_m(measure, a, b)
    assert warp_m(a, b, measure == "dtw", whole * slack + 1, NO_BOUNDS) == pytest.approx(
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
    assert between("dtw", *antipodes) == pytest.approx(180 * DEGREE_M)


@pytest.mark.parametrize(("length_deg", "apart_m"), [(1, 100), (60, 3), (0, 2)])
def test_long_lines_keep_their_precision(length_deg, apart_m):
    a, b = (line((0, lat), (length_deg, lat), points=5_000) for lat in (0, apart_m / DEGREE_M))
    assert between("frechet", a, b) == pytest.approx(apart_m, abs=0.5)
    assert between("dtw", a, b) == pytest.approx(5_000 * apart_m, rel=1e-3)

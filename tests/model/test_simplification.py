import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_lsq_spline

from model.simplification import CHOICES_OF_K, METHODS, choose_k, cluster_means, loss_m, simplify
from model.tracks.geodesy import DEGREE_M, along_m, to_xyz
from model.tracks.trajectory import make_points
from tests.builders import line


def reference_means(xyz, count):
    clusters = [[point] for point in xyz]
    while len(clusters) > count:
        means = np.array([np.mean(cluster, axis=0) for cluster in clusters])
        i = np.linalg.norm(np.diff(means, axis=0), axis=1).argmin()
        clusters[i : i + 2] = [clusters[i] + clusters[i + 1]]
    return [np.mean(cluster, axis=0) for cluster in clusters]


@given(st.integers(0, 10_000), st.integers(2, 60), st.integers(1, 60))
def test_feature_points_merge_the_nearest_neighbours_first(seed, size, count):
    xyz = np.random.default_rng(seed).normal(size=(size, 3)).cumsum(axis=0)
    means, _ = cluster_means(xyz, np.zeros(size), min(count, size))
    np.testing.assert_allclose(means, reference_means(xyz, count))


def test_feature_points_have_their_mean_time_and_cross_the_antimeridian():
    found = simplify(make_points([179.999, -179.999, -179.9, -179.898], 0, [0, 10, 100, 300]), 2)
    assert np.abs(found["lon"]).tolist() == pytest.approx([180, 179.899])
    assert found["time_s"].tolist() == [5, 200]


def test_douglas_peucker_keeps_the_corner_as_reported():
    points = line((0, 1), (0.1, 1), (0.1, 1.1), points=21).points
    assert simplify(points, 3, "douglas_peucker").tobytes() == points[[0, 10, 20]].tobytes()


def test_the_spline_of_a_straight_line_has_the_bezier_control_points():
    found = simplify(line((0, 0), (0.3, 0), points=31, start_s=0).points, 4, "spline")
    assert found["lon"].tolist() == pytest.approx([0, 0.1, 0.2, 0.3], abs=1e-6)
    assert found["time_s"].tolist() == pytest.approx([0, 600, 1200, 1800], abs=0.1)


def test_the_spline_is_the_least_squares_one():
    points = line((0, 0), (0.1, 0.05), (0.2, 0), (0.2, 0.1), points=200).points
    along = along_m(to_xyz(points))
    knots = np.pad(np.linspace(0, along[-1], 5), 3, "edge")
    expected = make_lsq_spline(along, np.column_stack([points["lon"], points["lat"]]), knots).c
    np.testing.assert_allclose(simplify(points, 7, "spline")[["lon", "lat"]].tolist(), expected, atol=5e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "lon", [np.full(10, 5.0), np.append(np.linspace(5, 5.001, 40), 9)], ids=["moored", "gap"]
)
@pytest.mark.parametrize("most", [2, 3, 9])
def test_awkward_tracks_stay_on_their_water(method, lon, most):
    found = simplify(make_points(lon, 0), most, method)
    assert 2 <= len(found) <= most
    assert lon.min() - 0.01 <= found["lon"].min() <= found["lon"].max() <= lon.max() + 0.01


def test_the_loss_is_dtw_for_each_point():
    points = make_points([0, 0.001, 0.002], 0)
    assert loss_m(points, simplify(points, 3)) == 0
    assert loss_m(points, points[[0, 2]]) == pytest.approx(0.001 * DEGREE_M / 3, rel=1e-3)


def test_k_is_where_the_loss_first_falls_by_15_percent_or_less():
    assert choose_k(1 / np.array(CHOICES_OF_K)) == 7  # 1 - 6/7 is 14%
    assert choose_k(0.5 ** np.array(CHOICES_OF_K) * 1e9) == CHOICES_OF_K[-1]
    assert choose_k(np.zeros(len(CHOICES_OF_K))) == 3

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.tracks.geodesy import to_xyz
from model.tracks.spikes import without_spikes
from tests.builders import line


@pytest.mark.parametrize("wild", [[0], [40], [99], [20, 21, 60], [30, 31, 32]])
def test_only_the_wild_fixes_go(wild):
    points = line((4, 55), (4.3, 55), (4.5, 55.05), points=100).points
    points["lat"][wild] += 0.05
    assert np.array_equal(without_spikes(to_xyz(points)), np.delete(to_xyz(points), wild, axis=0))


def test_a_fix_beside_a_sparse_track_goes_though_it_is_less_than_a_step_off():
    points = line((0, 0), (1, 0), points=21).points
    points["lat"][7] = 0.01
    assert np.array_equal(without_spikes(to_xyz(points)), np.delete(to_xyz(points), 7, axis=0))


def test_spikes_at_a_berth_go_and_the_passage_stays():
    berth = line((4, 55), (4, 55), points=100).points
    berth["lon"] += np.random.default_rng(0).normal(0, 1e-4, 100)
    berth["lat"][5::7] -= 0.02
    passage = line((4, 55.01), (4, 55.05), points=5).points
    kept = without_spikes(to_xyz(np.concatenate([berth, passage])))
    assert kept[:, 2].min() == pytest.approx(to_xyz(berth)[0, 2])
    assert np.array_equal(kept[-5:], to_xyz(passage))


@pytest.mark.parametrize(
    "points",
    [
        line((4, 55), (4.1, 55), (4, 55), (4.1, 55), points=61).points,
        line((4, 55), (4.1, 55), (4, 55), (4.1, 55), points=13).points,
        np.delete(line((4, 55), (4.5, 55), points=100).points, range(1, 70)),
        line((4, 55), (4.1, 55.1), (4, 55.01), points=3).points,
        line(*[(4 + i / 100, 55 + i % 2 / 50) for i in range(20)], points=20).points,
        line((4, 55), (4, 55)).points,
    ],
    ids=["a ferry", "a ferry that reports seldom", "a gap", "a drawn corner", "a drawn zigzag", "at rest"],
)
def test_a_true_track_is_kept_whole(points):
    assert len(without_spikes(to_xyz(points))) == len(points)


@given(st.integers(0, 2**32))
def test_the_same_fixes_stay_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    xyz = np.cumsum(rng.normal(100, 20, (60, 3)), axis=0) + rng.normal(0, 500, (60, 3)) * (
        rng.random((60, 1)) < 0.2
    )
    assert np.array_equal(without_spikes(1_024 * xyz), 1_024 * without_spikes(xyz))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.arrays import read_only
from model.tracks.geodesy import DEGREE_M, to_xyz
from model.traffic.lines import Lines, furthest_m, lines_of
from tests.builders import line
from tests.model.traffic import reference


def measured_m(track, others, rank):
    lines = Lines(*map(read_only, lines_of(others)))
    return furthest_m(to_xyz(track.points), lines, np.arange(len(others)), rank)


@given(st.integers(0, 1000), st.integers(1, 3), st.sampled_from([0, 179.95]))
def test_the_furthest_point_is_that_of_a_full_search(seed, rank, lon):
    track, *others = (
        line(*corners) for corners in np.random.default_rng(seed).random((20, 4, 2)) / 10 + (lon, 50)
    )
    expected_m = reference.furthest_m(to_xyz(track.points), [to_xyz(own.points) for own in others], rank)
    assert measured_m(track, others, rank) == pytest.approx(expected_m, abs=31)


def test_a_long_silence_is_crossed_along_the_great_circle():
    beside = line((10, 0.01), (10.1, 0.01), points=1000)
    assert measured_m(beside, [line((0, 0), (20, 0), points=2)], 1) == pytest.approx(DEGREE_M / 100, abs=5)

"""Round the estuary's mainland, a square from 100 km west to 100 km east, and from 16 to 216 km north."""

import numpy as np
import pytest

from model.arrival.history import tracks_of
from model.arrival.waterways import way_over_water
from model.coast import is_inland
from model.tracks.geodesy import along_m, to_xyz
from model.tracks.polyline import even_steps
from tests.estuary import at, coast

RIVER = at(np.r_[np.zeros(30), 1000 * np.arange(30)], 1000 * np.r_[10:40, [40] * 30], 200 * np.arange(60))


def way(start, end, *, is_hidden=False):
    sailed = [(tracks_of([RIVER]), np.array([is_hidden]))]
    return way_over_water(coast(), sailed, to_xyz(at(*start)), to_xyz(at(*end)))


@pytest.mark.parametrize("end", [(50, 0), (900, 0), (-40_000, -9000), (6_000_000, -4_000_000)])
def test_open_water_is_crossed_along_the_great_circle(end):
    path, ends = way((0, 0), end), to_xyz(at([0, end[0]], [0, end[1]]))
    np.testing.assert_allclose(path[[0, -1]], ends, atol=1)
    assert along_m(path)[-1] == pytest.approx(along_m(ends)[-1], abs=1)


def test_it_goes_round_land():
    path = way((0, 0), (0, 230_000))
    assert 400_000 < along_m(path)[-1] < 480_000
    assert not any(is_inland(coast(), xyz, 2000.0) for xyz in even_steps(path, 500))


def test_a_river_is_water_only_while_a_ship_is_known_to_have_sailed_it():
    assert 60_000 < along_m(way((5000, 0), (28_000, 40_000)))[-1] < 72_000
    assert way((5000, 0), (28_000, 40_000), is_hidden=True) is None

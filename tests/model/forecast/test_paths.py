import numpy as np
import pytest

from model.forecast.forecaster import history_of
from model.forecast.history import History
from model.forecast.paths import ON_TRACK_M, keep_to_water
from model.tracks.geodesy import great_circle_m, to_xyz
from tests.estuary import at, inbound


@pytest.mark.parametrize(
    ("east_m", "radius_m", "expected_m"),
    [(500, 5000, ON_TRACK_M), (500, 1000, 500), (ON_TRACK_M / 2, 5000, ON_TRACK_M / 2)],
)
def test_a_position_moves_to_the_channel_if_that_is_near_beside_the_doubt(east_m, radius_m, expected_m):
    states, xyz = History.open(history_of({0: inbound("east")})).states, to_xyz(at([[[east_m]]], [[[6100]]]))
    found, horizons_s, radii_m = np.array([[10, -1]]), np.array([[600.0]]), np.array([[float(radius_m)]])
    keep_to_water(states, found, np.zeros((1, 2)), horizons_s, radii_m, np.array([[True]]), xyz)
    assert great_circle_m(xyz, to_xyz(at([expected_m], [6100]))).item() < 1

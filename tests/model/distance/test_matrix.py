from typing import get_args

import pytest

from model.deadline import Deadline
from model.distance.matrix import distance_matrix
from model.distance.measures import GeometricMeasure, distance
from model.errors import TooMuchWorkError
from model.tracks.geodesy import to_xyz
from tests.builders import line, traffic

TRACKS = [to_xyz(own.points) for own in [*traffic(9), line((180, 0), (180, 0), points=1)]]


@pytest.mark.parametrize("measure", get_args(GeometricMeasure))
def test_every_cell_is_the_distance_of_its_pair(measure):
    matrix = distance_matrix(measure, TRACKS, Deadline(), 300)
    assert matrix.ravel() == pytest.approx(
        [distance(measure, a, b, 300) for a in TRACKS for b in TRACKS], 1e-3
    )


def test_a_row_that_takes_several_turns_is_whole():
    lines = [to_xyz(line((0, lat), (1, lat), points=15_000).points) for lat in (0, 0.001, 0.003)]
    assert distance_matrix("hausdorff", lines, Deadline())[2] == pytest.approx([333.6, 222.4, 0], abs=0.1)


def test_it_stops_at_its_deadline():
    with pytest.raises(TooMuchWorkError):
        distance_matrix("dtw", TRACKS, Deadline(-1))

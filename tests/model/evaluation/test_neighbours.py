import numpy as np

from model.evaluation.neighbours import Neighbours
from tests.builders import line


def test_matches_are_held_to_the_truly_nearest():
    query, *stored = (line((0, lat), (0.5, lat)).points for lat in np.arange(31) * 0.002)  # 222 m apart
    neighbours = Neighbours([query], stored)

    def finding(rows):
        return neighbours.figures(lambda _: lambda query, k: np.array(rows))

    assert finding(range(1, 11)) == (0.9, 0)
    assert finding(range(5, 15)) == (0.5, 1)

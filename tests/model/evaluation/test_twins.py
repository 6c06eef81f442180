import numpy as np
import pytest

from model.evaluation.twins import Twins, by_shared_cells
from model.tracks.trajectory import make_points


def test_ranks_are_averaged_over_both_databases_and_counted_within_each_size():
    orders = {"clean": [[0, 1, 2, 3], [3, 0, 1, 2]], "damaged": [[0, 1, 2, 3], [1, 0, 2, 3]]}
    twins = Twins(queries=[0, 1], clean="clean", damaged="damaged")
    among_two, among_four = twins.figures(
        lambda name: lambda query, k: np.array(orders[name][query][:k]), [2, 4]
    )
    assert among_two[:2] == (0.5, 0.25)
    assert among_four == pytest.approx((0.5, 0.5, 0.5**0.5))


def test_shared_cells_are_ranked_by_their_cosine():
    tracks = [
        make_points(np.array(cells) + 0.5, 0.5)
        for cells in ([9], [0, 1, 2, *range(10, 19)], [2, 2, 2], [1, 0])
    ]
    search = by_shared_cells(1)(tracks)
    assert search(make_points([0.5, 1.5, 2.5, 50.5], 0.5), 4).tolist() == [3, 2, 1, 0]  # 2/√2, 1/√1, 3/√12, 0

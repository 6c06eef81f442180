import numpy as np
import pytest

from model.evaluation.twins import Twins


def test_ranks_are_averaged_over_both_databases_and_counted_within_each_size():
    orders = {"clean": [[0, 1, 2, 3], [3, 0, 1, 2]], "damaged": [[0, 1, 2, 3], [1, 0, 2, 3]]}
    twins = Twins(queries=[0, 1], clean="clean", damaged="damaged")
    among_two, among_four = twins.figures(
        lambda name: lambda query, k: np.array(orders[name][query][:k]), [2, 4]
    )
    assert among_two[:2] == (0.5, 0.25)
    assert among_four == pytest.approx((0.5, 0.5, 0.5**0.5))

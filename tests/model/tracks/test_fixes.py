import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from model.tracks.fixes import distinct, make_fixes, most_said
from model.tracks.trajectory import make_points

SMALL = st.integers(0, 2)


@given(st.lists(st.tuples(SMALL, SMALL, SMALL, SMALL), min_size=1, max_size=30), st.randoms())
def test_each_distinct_fix_comes_once_in_an_order_that_the_rows_do_not_affect(rows, rng):
    def in_order(rows):
        vessel, time_s, lon, said = np.array(rows).T.copy()
        kept, place = distinct(make_fixes(make_points(lon, 0, time_s)), vessel, said)
        assert [rows[at] for at in kept[place]] == rows
        assert kept.tolist() == [rows.index(rows[at]) for at in kept]
        return [rows[at] for at in kept]

    found = in_order(rows)
    assert sorted(found) == sorted(set(rows))
    assert [row[:2] for row in found] == sorted(row[:2] for row in found)
    assert in_order(rng.sample(rows, len(rows))) == found


def test_the_nearest_saying_wins_unless_it_is_a_stray():
    assert most_said([("OLD", 900, 600), ("NEW", 30, 0), ("N?W", 1, 0), (None, 5000, 0)]) == "NEW"
    assert most_said([("OLD", 900, 600), ("O?D", 1, 0)]) == "OLD"
    assert most_said([(None, 3, 0)]) is None

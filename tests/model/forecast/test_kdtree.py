import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from model.forecast.kdtree import KEY_SIZE, PASSAGE_STATES, build_trees, nearest_passages

NO_TIME = np.zeros(2)


def search(keys, key, count, *, states=None, bounds=None, tree=0, reach=1e6, blind_s=NO_TIME, hidden=()):
    rows = np.arange(len(keys))
    states = PASSAGE_STATES * rows if states is None else states
    trees = build_trees(keys.copy(), states, rows, 1.0 + rows, np.array(bounds or [0, len(keys)]))
    found = np.empty(count, np.int64)
    return sorted(found[: nearest_passages(trees, tree, key, reach, blind_s, np.isin(rows, hidden), found)])


def on_a_line(count):
    return np.pad(np.arange(count, dtype=np.float32)[:, None], ((0, 0), (0, KEY_SIZE - 1)))


@given(st.integers(0, 1000), st.integers(0, 3000))
def test_it_finds_what_brute_force_does(seed, size):
    keys = np.zeros((size + 1, KEY_SIZE), np.float32)
    keys[:, [1, 7]] = np.random.default_rng(seed).normal(size=(size + 1, 2))
    nearest = np.linalg.norm(keys[1:] - keys[0], axis=1).argsort()[:8]
    assert search(keys[1:], keys[0], 8) == sorted(PASSAGE_STATES * nearest)


def test_each_passage_gives_only_its_nearest_state():
    keys, states = np.tile(on_a_line(10), (3, 1)), np.add.outer([0, 100, 200], range(10)).ravel()
    assert search(keys, keys[4], 5, states=states) == [4, 104, 204]


def test_reach_hidden_times_and_other_trees_are_left_out():
    keys, states = on_a_line(400), 100 * np.arange(400)
    assert search(keys, keys[50], 9, states=states, reach=1.5) == [4900, 5000, 5100]
    assert search(keys, keys[50], 2, states=states, blind_s=np.array([41.0, 61.0])) == [4000, 6000]
    assert search(keys, keys[50], 2, states=states, hidden=[50]) == [4900, 5100]
    assert search(keys, keys[50], 2, states=states, bounds=[0, 300, 400], tree=1) == [30_000, 30_100]


def test_identical_keys():
    assert len(search(np.ones((500, KEY_SIZE), np.float32), np.ones(KEY_SIZE, np.float32), 7)) == 7

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from model.transits import KEY_SIZE, LEAF_ROWS, MAX_LEAVES, TRANSIT_STATES, build_trees, nearest_transits

NO_TIME = np.zeros(2)


def search(keys, key, count, *, states=None, bounds=None, tree=0, reach=1e6, blind_s=NO_TIME, hidden=()):
    rows = np.arange(len(keys))
    states = TRANSIT_STATES * rows if states is None else states
    trees = build_trees(keys.copy(), states, rows, 1.0 + rows, np.array(bounds or [0, len(keys)]))
    found = np.empty(count, np.int64)
    return sorted(found[: nearest_transits(trees, tree, key, reach, blind_s, np.isin(rows, hidden), found)])


def on_a_line(count):
    return np.pad(np.arange(count, dtype=np.float32)[:, None], ((0, 0), (0, KEY_SIZE - 1)))


def recall(keys, queries):
    """The share of the exact eight nearest neighbours that the search finds."""
    exact = (TRANSIT_STATES * np.linalg.norm(keys - key, axis=1).argsort()[:8] for key in queries)
    return np.mean([np.isin(own, search(keys, key, 8)) for own, key in zip(exact, queries, strict=True)])


@given(st.integers(0, 1000), st.integers(1, MAX_LEAVES * LEAF_ROWS // 2))
def test_a_tree_that_it_can_read_whole_gives_the_exact_neighbours(seed, size):
    keys = np.random.default_rng(seed).normal(size=(size + 1, KEY_SIZE)).astype(np.float32)
    assert recall(keys[1:], keys[:1]) == 1


def test_a_large_tree_gives_nearly_all_of_the_exact_neighbours():
    """As with real keys, every column counts, and a few causes lie behind them all. It reads 8% of them."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(10_040, 5)) @ rng.normal(size=(5, KEY_SIZE))
    keys = (causes + rng.normal(0, 0.3, causes.shape)).astype(np.float32)
    assert recall(keys[40:], keys[:40]) > 0.93


def test_each_transit_gives_only_its_nearest_state():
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

import faiss
import numpy as np
import pytest

from app.search import index


def assert_finds_the_nearest(vectors, built, allowed):
    rows, searched = np.flatnonzero(allowed), index.VectorIndex(vectors, built)
    for query in vectors[-5:]:
        distances = np.linalg.norm(vectors[rows] - query, axis=1)
        found, found_distances = searched.nearest(query, 10, allowed, rows)
        assert found.tolist() == rows[np.argsort(distances)[:10]].tolist()
        assert found_distances == pytest.approx(np.sort(distances)[:10], abs=1e-6)


@pytest.mark.parametrize("share", [1, 0.5, 0.01])
@pytest.mark.parametrize("size", [9_000, 40_000])
def test_finds_allowed_rows_old_and_new(size, share):
    rng = np.random.default_rng(0)
    vectors = rng.random((size, 4), np.float32)
    assert_finds_the_nearest(vectors, index.build(vectors[:-2_000]), rng.random(size) < share)


def test_keeps_its_lists_until_the_rows_have_grown_by_a_quarter():
    vectors, built, lists = np.random.default_rng(0).random((62_500, 4), np.float32), None, []
    for size in (20_000, 40_000, 49_000, 62_500):
        built = index.build(vectors[:size], built)
        assert_finds_the_nearest(vectors[:size], built, np.ones(size, bool))
        lists.append(getattr(faiss.deserialize_index(built), "nlist", None))
    assert lists == [None, 400, 400, 500]

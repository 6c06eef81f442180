"""Nearest vectors through FAISS.

A FAISS index covers the rows that existed when it was built, and never changes, so it is safe to share and
to search from any thread. Rows added since are scanned. So are the rows that pass a narrow filter, which an
inverted index would mostly miss.

FAISS is imported where it is used, so that a search by geometry does not wait for it.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats32, Ints, Mask

if TYPE_CHECKING:
    import faiss

EXACT_ROWS = 30_000  # up to here a scan takes about a millisecond, so the index is flat
PROBED_ROWS = 24_000  # that pass the filter, in the lists that one search opens
MAX_UNINDEXED = 10_000
RETRAIN_GROWTH = 1.25  # until the rows have grown by this much, new ones join the lists that there are
SPARE_MATCHES = 20  # asked of the index beyond k, since a byte a channel can swap close neighbours

Serialised = NDArray[np.uint8]


def build(vectors: Floats32, earlier: Serialised | None = None) -> Serialised:
    """An index of the vectors. `earlier` is one of the first rows. A large one keeps a byte a channel."""
    import faiss

    index = None if earlier is None else faiss.deserialize_index(earlier)
    if not isinstance(index, faiss.IndexIVF) or _lists(len(vectors) / RETRAIN_GROWTH) > index.nlist:
        index = _trained(vectors)
    index.add(vectors[index.ntotal :])
    return np.asarray(faiss.serialize_index(index))


def _lists(rows: float) -> int:
    return int(2 * math.sqrt(rows))


def _trained(vectors: Floats32) -> "faiss.Index":
    import faiss

    if len(vectors) <= EXACT_ROWS:
        return faiss.IndexFlatL2(vectors.shape[1])
    lists = _lists(len(vectors))
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},SQ8")
    index.by_residual, index.cp.min_points_per_centroid = False, 1
    index.train(vectors[:: max(len(vectors) // (40 * lists), 1)])
    return index


class VectorIndex:
    def __init__(self, vectors: Floats32, built: Serialised | None) -> None:
        self.vectors, self._built = vectors, built  # FAISS searches these very bytes, so they must outlive it

    @cached_property
    def _index(self) -> "faiss.Index | None":
        import faiss

        if self._built is None:
            return None
        return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self._built), self._built.size))

    def nearest(self, query: Floats32, k: int, allowed: Mask, rows: Ints) -> tuple[Ints, Floats32]:
        """Up to k rows, nearest first, and their distances. `rows` lists where `allowed` is true."""
        import faiss

        faiss.omp_set_num_threads(1)  # for this thread; requests are what runs in parallel
        rows = rows[: np.searchsorted(rows, len(self.vectors))]
        if self._index and len(rows) > EXACT_ROWS // 4:
            found = self._probe(query, k + SPARE_MATCHES, allowed, len(rows))
            rows = np.append(found[found >= 0], rows[np.searchsorted(rows, self._index.ntotal) :])
        squared = np.empty(len(rows), np.float32)
        pointers = map(faiss.swig_ptr, (squared, query, self.vectors, rows))
        faiss.fvec_L2sqr_by_idx(*pointers, len(query), 1, len(rows))
        order = np.argpartition(squared, k)[:k] if k < len(rows) else np.arange(len(rows))
        order = order[np.lexsort((rows[order], squared[order]))]
        return rows[order], np.sqrt(squared[order])

    def _probe(self, query: Floats32, k: int, allowed: Mask, allowed_count: int) -> Ints:
        import faiss

        assert self._index
        bitmap = np.packbits(allowed, bitorder="little")
        options = {"sel": faiss.IDSelectorBitmap(bitmap)} if allowed_count < len(allowed) else {}
        if isinstance(self._index, faiss.IndexIVF):
            lists = math.ceil(self._index.nlist * PROBED_ROWS / allowed_count)
            parameters = faiss.SearchParametersIVF(nprobe=lists, **options)
        else:
            parameters = faiss.SearchParameters(**options)
        return np.asarray(self._index.search(query[None], k, params=parameters)[1][0])

"""The store at one revision, laid out for search. It never changes, so threads share it freely."""

import mmap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from app.search.building import index_column, results_column
from app.search.catalogue import Catalogue
from app.search.index import VectorIndex
from app.store.cache import Files
from model.distance.corpus import Corpus

READERS = 4  # a disk gives more to several at once


class Snapshot:
    """Everything is by row. A removed trajectory keeps its row, and is left out of `alive` and `rows`."""

    def __init__(self, files: Files) -> None:
        self.manifest, self.revision = files.manifest, files.manifest.revision
        self.encoder_id, self.traffic_id = map(files.manifest.models.get, ("encoder", "traffic"))
        self._columns = columns = files.columns()

        self.keys = columns["keys"]
        self.alive = ~np.isin(self.keys, columns["removed"])
        self.rows = np.flatnonzero(self.alive)
        self.corpus = Corpus.from_columns(columns)
        self.catalogue = Catalogue(columns)
        # The last rows have no results until their writer, or the worker, has made them.
        vectors = results_column(self.encoder_id)
        index = columns.get(index_column(files, vectors) or "")
        self.embeddings = VectorIndex(columns[vectors], index) if vectors in columns else None
        self.routes, self.scores = columns.get(
            results_column(self.traffic_id), np.empty((0, 2), np.float32)
        ).T

    @contextmanager
    def prefetching(self) -> Iterator[None]:
        """Meanwhile touch every page, so that no search waits for the disk or for a page to be mapped."""
        with ThreadPoolExecutor(READERS) as pool:
            for column in sorted(self._columns.values(), key=lambda column: -column.nbytes):
                pool.submit(column.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].sum)
            yield

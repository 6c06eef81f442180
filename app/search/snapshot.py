"""The store at one revision, laid out for search. It never changes, so threads share it freely."""

import mmap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from app.search.catalogue import Catalogue
from app.search.encoders import StoredEncoder
from app.search.files import Files
from app.search.index import VectorIndex
from app.search.updating import index_column, vectors_column
from model.distance.corpus import Corpus

READERS = 4  # a disk gives more to several at once


class Snapshot:
    """Everything is by row. A removed trajectory keeps its row, and is left out of `alive` and `rows`."""

    def __init__(self, files: Files, encoder: StoredEncoder | None) -> None:
        columns = {name: files.read(name) for name in files.manifest.columns}

        def indexed(column: str) -> VectorIndex:
            name = index_column(files, column)
            return VectorIndex(columns[column], columns[name] if name else None)

        self._columns = columns
        self.revision = files.manifest.revision
        self.keys = columns["keys"]
        self.alive = ~np.isin(self.keys, columns["removed"])
        self.rows = np.flatnonzero(self.alive)
        self.corpus = Corpus.from_columns(columns)
        self.catalogue = Catalogue(columns)
        self.sketches = indexed("sketches")
        self.encoder = encoder
        self.embeddings = indexed(vectors_column(encoder.id)) if encoder else None

    @contextmanager
    def prefetching(self) -> Iterator[None]:
        """Meanwhile touch every page, so that no search waits for the disk or for a page to be mapped."""
        with ThreadPoolExecutor(READERS) as pool:
            for column in sorted(self._columns.values(), key=lambda column: -column.nbytes):
                pool.submit(column.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].sum)
            yield

"""The store at one revision, laid out for search. It never changes, so threads share it freely."""

from typing import TYPE_CHECKING

import numpy as np

from app.search.catalogue import Catalogue
from app.search.files import Files
from app.search.index import VectorIndex
from app.search.updating import index_column, vectors_column
from model.distance.corpus import Corpus

if TYPE_CHECKING:
    from model.encoder.encoder import Encoder


class Snapshot:
    """Everything is by row. A removed trajectory keeps its row, and is left out of `alive` and `rows`."""

    def __init__(self, files: Files, encoder: "Encoder | None") -> None:
        columns = {name: files.read(name) for name in files.manifest.columns}

        def indexed(column: str) -> VectorIndex:
            name = index_column(files, column)
            return VectorIndex(columns[column], files.path(name) if name else None)

        self.revision = files.manifest.revision
        self.keys = columns["keys"]
        self.alive = ~np.isin(self.keys, columns["removed"])
        self.rows = np.flatnonzero(self.alive)
        self.corpus = Corpus.from_columns(columns)
        self.catalogue = Catalogue(columns)
        self.sketches = indexed("sketches")
        self.encoder, self.encoder_id = encoder, files.manifest.encoder_id
        self.embeddings = indexed(vectors_column(self.encoder_id)) if encoder else None

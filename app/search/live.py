"""Keep a snapshot level with the store."""

import threading
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection

from app.search.encoders import embed_lacking, load_encoder
from app.search.files import Files, folder_of
from app.search.snapshot import Snapshot
from app.search.updating import update
from app.store import models
from app.store.store import Store
from model.progress import Progress, quiet

if TYPE_CHECKING:
    from model.encoder.encoder import Encoder


class LiveSnapshot:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._snapshot: Snapshot | None = None
        self._encoders: dict[str, Encoder] = {}
        self._updating = threading.Lock()

    def current(self, progress: Progress = quiet) -> Snapshot:
        """A snapshot with every write that had returned, in any process, before this call."""
        head, seen = self.store.head(), self._snapshot
        if seen and seen.revision == head:
            return seen
        with self._updating:
            latest = self._snapshot
            if not latest or latest is seen or latest.revision.number < head.number:
                latest = self._snapshot = self._open(progress)
            return latest

    def encoder(self, connection: Connection, model_id: str) -> "Encoder":
        encoder = self._encoders.get(model_id) or load_encoder(connection, model_id)
        self._encoders = {model_id: encoder}
        return encoder

    def _open(self, progress: Progress) -> Snapshot:
        root = folder_of(self.store)
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / "lock"), self.store.reading() as connection:
            files = update(
                Files.open(root), connection, lambda name: self.encoder(connection, name), progress
            )
            encoder_id = files.manifest.encoder_id
            return Snapshot(files, self.encoder(connection, encoder_id) if encoder_id else None)


def catch_up(store: Store, progress: Progress) -> None:
    """Embed and index whatever is new, so that no search has to wait for it."""
    live = LiveSnapshot(store)
    with store.reading() as connection:
        model_id = models.live_id(connection, "encoder")
        encoder = live.encoder(connection, model_id) if model_id else None
    if model_id and encoder:
        embed_lacking(store, model_id, encoder, progress)
    live.current(progress)

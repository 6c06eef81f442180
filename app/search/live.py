"""Keep a snapshot level with the store."""

import threading

from filelock import FileLock
from sqlalchemy import Connection

from app.search.encoders import StoredEncoder, embed_lacking
from app.search.files import Files, folder_of
from app.search.snapshot import Snapshot
from app.search.updating import update
from app.store import embeddings, models, trajectories
from app.store.store import Store
from model.progress import Progress, quiet


class LiveSnapshot:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._snapshot: Snapshot | None = None
        self._updating = threading.Lock()

    def current(self, progress: Progress = quiet) -> Snapshot:
        """A snapshot with every write that had returned, in any process, before this call."""
        head, seen = self.store.head(), self._snapshot
        if seen and seen.revision == head:
            return seen
        with self._updating:
            latest = self._snapshot
            if not latest or latest is seen or latest.revision.number < head.number:
                latest = self._snapshot = self._open(latest.encoder if latest else None, progress)
            return latest

    def _open(self, known: StoredEncoder | None, progress: Progress) -> Snapshot:
        root = folder_of(self.store)
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / "lock"), self.store.reading() as connection:
            encoder = _live_encoder(connection, known)
            return Snapshot(update(Files.open(root), connection, encoder, progress), encoder)


def catch_up(store: Store, progress: Progress) -> None:
    """Embed and index whatever is new, so that no search has to wait for it."""
    with store.reading() as connection:
        encoder = _live_encoder(connection)
    if encoder:
        embed_lacking(store, encoder, progress)
    LiveSnapshot(store).current(progress)


def put_live(store: Store, model_id: str, progress: Progress) -> None:
    """The old encoder serves until the one write in which every trajectory has a vector from this one."""
    with store.reading() as connection:
        encoder = StoredEncoder.read(connection, model_id)
    embed_lacking(store, encoder, progress)
    with store.writing() as write:
        for arrived in trajectories.batches(write.connection, embeddings.lacking(model_id)):
            embeddings.put(write, model_id, arrived, encoder.embed([t.points for t in arrived.values()]))
        models.go_live(write, "encoder", model_id)
        embeddings.keep_only(write, model_id)
    LiveSnapshot(store).current(progress)


def _live_encoder(connection: Connection, known: StoredEncoder | None = None) -> StoredEncoder | None:
    model_id = models.live_id(connection, "encoder")
    if known and known.id == model_id:
        return known
    return StoredEncoder.read(connection, model_id) if model_id else None

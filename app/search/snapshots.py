"""Keep the snapshot's files, and this process's view of them, level with the store."""

import shutil
import threading
from contextlib import suppress

from filelock import Timeout

from app.search import building, index
from app.search.snapshot import Snapshot
from app.store.cache import DRAFTS, Files, Manifest, folder_of, held, locked
from app.store.store import Store, has_revision, head
from model.progress import Progress, quiet


class Snapshots:
    def __init__(self, store: Store) -> None:
        self.store, self._root = store, folder_of(store)
        self._snapshot: Snapshot | None = None
        self._opening = threading.Lock()

    def current(self) -> Snapshot:
        """A snapshot with every write that had returned, in any process, before this call."""
        revision, seen = self.store.head(), self._snapshot
        if seen and seen.revision == revision:
            return seen
        if seen:
            with self.store.reading() as connection:
                if seen.revision.number >= revision.published and has_revision(connection, seen.revision):
                    return seen
                on_disk = Files.open(self._root)  # a writer on this machine has left it ready
                if on_disk.manifest.revision.number >= revision.published and on_disk.manifest.columns:
                    with suppress(FileNotFoundError):  # another update has just replaced a file
                        if has_revision(connection, on_disk.manifest.revision):
                            return self._adopt(on_disk, unless_newer=True)
        return self.catch_up()

    def catch_up(self, progress: Progress = quiet) -> Snapshot:
        """A snapshot with every write so far."""
        seen = self._snapshot
        if seen and seen.revision == self.store.head() and Files.open(self._root).manifest == seen.manifest:
            return seen
        with locked(self._root), self.store.reading() as connection:
            return self._adopt(building.update(Files.open(self._root), connection, progress))

    def tidy(self, progress: Progress = quiet) -> None:
        """Index new rows, and leave out removed ones. Updates and searches go on meanwhile."""
        with suppress(Timeout), locked(folder_of(self.store, "tidying"), wait=False):
            with locked(self._root), self.store.reading() as connection:
                files = Files.open(self._root)
                if not files.manifest.columns:
                    files.commit()  # which deletes any files of another format
                    return
                is_wasteful = building.is_wasteful(files, head(connection))
                due = None if is_wasteful else building.unindexed(files)
            if is_wasteful:
                self._start_anew(progress)
            if due:
                built = index.build(due.vectors, due.old)
                with locked(self._root):
                    latest = Files.open(self._root)
                    if latest.manifest.generation == files.manifest.generation and latest.length(due.column):
                        building.replace_index(latest, due, built)
                        latest.commit()

    def exist(self) -> bool:
        return bool(self._snapshot or Files.open(self._root).manifest.columns)

    def last_key_with_result(self, model_id: str) -> int:
        """Up to this key, every trajectory is known to have a result from the model."""
        with suppress(FileNotFoundError), self.store.reading() as connection:
            files = Files.open(self._root)
            done = files.length(building.results_column(model_id))
            if done and has_revision(connection, files.manifest.revision):
                return int(files.read("keys")[done - 1])
        return 0

    def _start_anew(self, progress: Progress) -> None:
        drafts = self._root / DRAFTS
        with self.store.reading() as connection:
            manifest = building.update(Files(drafts, Manifest()), connection, progress).manifest
        with locked(self._root), self.store.reading() as connection:
            (drafts / manifest.generation).rename(self._root / manifest.generation)
            files = Files(self._root, manifest)
            files.commit()
            self._adopt(building.update(files, connection, progress))
        shutil.rmtree(drafts)

    def _adopt(self, files: Files, *, unless_newer: bool = False) -> Snapshot:
        with held(self._opening):
            seen = self._snapshot
            if not seen or seen.manifest != files.manifest:
                opened = Snapshot(files)
                if seen and unless_newer and seen.revision.number > opened.revision.number:
                    return opened
                seen = self._snapshot = opened
            return seen

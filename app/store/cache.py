"""Append-only arrays derived from the store, which every process on the machine maps and so shares.

A manifest says how much of each file counts. It is replaced in one step after the files are flushed, so a
crash at any moment leaves the last whole state. Bytes that it covers are never changed, only unlinked.
"""

import hashlib
import math
import mmap
import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from app.store.store import Revision, Store
from model import deadline
from model.arrays import Columns
from model.errors import NotYetError, TooMuchWorkError

FORMAT = 3  # raise it when any column's meaning changes; files in another format are built anew


DRAFTS = "drafts"  # a folder for the generation that is being built beside the one in use
LOCK_POLL_S = 0.2


def folder_of(store: Store, name: str = "") -> Path:
    """The snapshot's folder, or another by its name. Each database has its own."""
    url = store.engine.url
    database = (
        "sqlite" if url.get_backend_name() == "sqlite" else hashlib.sha256(str(url).encode()).hexdigest()[:12]
    )
    return store.settings.home / "snapshots" / (f"{database}-{name}" if name else database)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other processes and threads from changing the folder. Raises Timeout if it may not `wait`."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    while not lock.is_locked:
        try:
            lock.acquire(LOCK_POLL_S if wait else 0, poll_interval=0.002)
        except Timeout:
            if not wait:
                raise
            _check_deadline()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def held(lock: threading.Lock) -> Iterator[None]:
    while not lock.acquire(timeout=LOCK_POLL_S):
        _check_deadline()
    try:
        yield
    finally:
        lock.release()


def _check_deadline() -> None:
    try:
        deadline.current.get().check()
    except TooMuchWorkError:
        raise NotYetError("The service is taking in a large write or a new model. Retry shortly.") from None


class Column(BaseModel):
    dtype: str
    shape: list[int]

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class Manifest(BaseModel):
    format: int = FORMAT
    generation: str = Field(default_factory=lambda: secrets.token_hex(6))
    revision: Revision = Revision()
    first_revision: int = 0  # at which this generation was begun
    models: dict[str, str] = {}  # the live ones, by kind
    columns: dict[str, Column] = {}


class Files:
    """One generation of columns. Whoever changes it holds the folder's lock."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root, self.manifest = root, manifest
        self._written: set[str] = set()

    @classmethod
    def open(cls, root: Path) -> Self:
        """What is on disk if it is whole, or else an empty generation."""
        try:
            files = cls(root, Manifest.model_validate_json((root / "manifest.json").read_bytes()))
            columns = files.manifest.columns.items()
            whole = all(files.path(name).stat().st_size >= column.size_bytes for name, column in columns)
        except (FileNotFoundError, ValidationError):
            return cls(root, Manifest())
        return files if whole and files.manifest.format == FORMAT else cls(root, Manifest())

    def path(self, name: str) -> Path:
        return self.root / self.manifest.generation / name

    def length(self, name: str) -> int:
        return self.manifest.columns[name].shape[0] if name in self.manifest.columns else 0

    def read(self, name: str) -> NDArray[Any]:
        column = self.manifest.columns[name]
        if not column.size_bytes:  # which cannot be mapped
            return np.frombuffer(b"", column.dtype).reshape(column.shape)
        with self.path(name).open("rb") as file:
            mapped = mmap.mmap(file.fileno(), column.size_bytes, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, column.dtype).reshape(column.shape)

    def columns(self) -> Columns:
        return {name: self.read(name) for name in self.manifest.columns}

    def append(self, name: str, values: NDArray[Any]) -> None:
        if name not in self.manifest.columns:
            self.path(name).parent.mkdir(parents=True, exist_ok=True)
            self.path(name).unlink(missing_ok=True)
            self.manifest.columns[name] = Column(dtype=values.dtype.str, shape=[0, *values.shape[1:]])
        column = self.manifest.columns[name]
        with self.path(name).open("ab") as file:
            file.truncate(column.size_bytes)  # whatever an interrupted update left
            file.write(np.ascontiguousarray(values, column.dtype).data)
        column.shape[0] += len(values)
        self._written.add(name)

    def commit(self) -> None:
        """Publish what was appended, and delete every file that the manifest does not name."""
        for name in self._written & self.manifest.columns.keys():
            with self.path(name).open("ab") as file:
                os.fsync(file.fileno())
        draft = self.root / "manifest.draft"
        draft.write_text(self.manifest.model_dump_json())
        draft.replace(self.root / "manifest.json")
        for folder in self.root.glob("*/"):
            if folder.name not in (self.manifest.generation, DRAFTS):
                shutil.rmtree(folder)
        for path in self.root.glob(f"{self.manifest.generation}/*"):
            if path.name not in self.manifest.columns:
                path.unlink()

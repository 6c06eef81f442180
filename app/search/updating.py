"""Bring the snapshot's files to the store's revision, by appending what has changed."""

import numpy as np
from sqlalchemy import Connection

from app.search import catalogue, index
from app.search.encoders import StoredEncoder
from app.search.files import Files, Manifest
from app.store import embeddings, tables, trajectories
from app.store.store import has_revision, head
from model.distance import corpus
from model.progress import Progress
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Trajectory, make_points

MIN_WASTE_ROWS = 20_000  # with fewer removed rows than this, a rebuild is not worth its time
VECTORS_A_QUERY = 2_000


def update(files: Files, connection: Connection, encoder: StoredEncoder | None, progress: Progress) -> Files:
    """The files at the connection's revision: these, or a new generation if stale or mostly waste."""
    revision, encoder_id = head(connection), encoder.id if encoder else None
    if files.manifest.columns and files.manifest.revision == revision:
        return files
    is_wasteful = files.length("removed") > max(files.length("keys") / 2, MIN_WASTE_ROWS)
    if is_wasteful or not has_revision(connection, files.manifest.revision):
        files = Files(files.root, Manifest())
    if files.manifest.columns:
        removed = np.array(
            trajectories.removed_keys(connection, after_revision=files.manifest.revision.number)
        )
        files.append("removed", removed[removed <= files.manifest.revision.last_key])
    else:
        for name, values in _columns({0: Trajectory(make_points([0], [0]))}).items():
            files.append(name, values[:0])
        files.append("removed", np.empty(0, np.int64))
    _append_trajectories(files, connection, progress)
    _refresh_index(files, "sketches", coarse=False)  # they are places, anywhere on Earth
    if encoder_id != files.manifest.encoder_id:
        _forget(files, vectors_column(files.manifest.encoder_id))
    if encoder:
        _append_vectors(files, connection, encoder)
        _refresh_index(files, vectors_column(encoder_id), coarse=True)
    files.manifest.revision, files.manifest.encoder_id = revision, encoder_id
    files.commit()
    return files


def vectors_column(encoder_id: str | None) -> str:
    return f"vectors-{encoder_id}"  # a file for each model, so that vectors of two never meet


def index_column(files: Files, column: str) -> str | None:
    """An index is named after its column and the number of rows that it covers."""
    return next((name for name in files.manifest.columns if name.startswith(f"{column}.faiss.")), None)


def _columns(batch: dict[int, Trajectory]) -> corpus.Columns:
    tracks_xyz = [to_xyz(trajectory.points) for trajectory in batch.values()]
    entries = list(map(catalogue.entry_of, batch.values(), tracks_xyz))
    return {"keys": np.array(list(batch))} | corpus.columns_of(tracks_xyz) | catalogue.columns_of(entries)


def _append_trajectories(files: Files, connection: Connection, progress: Progress) -> None:
    is_new = tables.trajectories.c.key > files.manifest.revision.last_key
    done, total = 0, trajectories.count(connection, is_new)
    for batch in trajectories.batches(connection, is_new):
        for name, values in _columns(batch).items():
            files.append(name, values)
        done += len(batch)
        progress("Indexing", done, total)


def _append_vectors(files: Files, connection: Connection, encoder: StoredEncoder) -> None:
    """Take vectors from the store, and make any that the trajectory's writer has not put there yet."""
    column, channels = vectors_column(encoder.id), encoder.channels
    files.append(column, np.empty((0, channels), np.float32))
    new_keys = files.read("keys")[files.length(column) :].tolist()
    for start in range(0, len(new_keys), VECTORS_A_QUERY):
        keys = new_keys[start : start + VECTORS_A_QUERY]
        found = embeddings.between(connection, encoder.id, keys[0], keys[-1])
        if lacking := [key for key in keys if key not in found]:
            for batch in trajectories.batches(connection, tables.trajectories.c.key.in_(lacking)):
                found.update(zip(batch, encoder.embed([t.points for t in batch.values()]), strict=True))
        removed = np.zeros(channels, np.float32)
        files.append(column, np.array([found.get(key, removed) for key in keys]))


def _refresh_index(files: Files, column: str, *, coarse: bool) -> None:
    old, rows = index_column(files, column), files.length(column)
    if rows and (not old or rows - int(old.rpartition(".")[2]) > index.MAX_UNINDEXED):
        built = index.build(files.read(column), files.read(old) if old else None, coarse=coarse)
        _forget(files, f"{column}.faiss.")
        files.append(f"{column}.faiss.{rows}", built)


def _forget(files: Files, prefix: str) -> None:
    files.manifest.columns = {n: c for n, c in files.manifest.columns.items() if not n.startswith(prefix)}

"""Bring the snapshot's files to the store's revision, by appending what has changed."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.search import catalogue, index
from app.store import models, results, tables, trajectories
from app.store.cache import Files, Manifest
from app.store.store import Revision, has_revision, head
from model.arrays import Columns, Floats32
from model.distance import corpus
from model.progress import Progress
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Trajectory, make_points

MIN_WASTE_ROWS = 1_000  # fewer removed rows than this are not worth a new generation
RESULTS_A_QUERY = 2_000


class Unindexed(NamedTuple):
    column: str
    vectors: Floats32
    old: index.Serialised | None  # the index that they have


def update(files: Files, connection: Connection, progress: Progress) -> Files:
    """The files at the connection's revision: these, or a new generation if they are of another history."""
    revision, live = head(connection), models.live_ids(connection)
    if files.manifest.columns and (files.manifest.revision, files.manifest.models) == (revision, live):
        return files
    if files.manifest.columns and has_revision(connection, files.manifest.revision):
        removed = np.array(
            trajectories.removed_keys(connection, after_revision=files.manifest.revision.number)
        )
        files.append("removed", removed[removed <= files.manifest.revision.last_key])
    else:
        files = Files(files.root, Manifest(first_revision=revision.number))
        for name, values in _columns({0: Trajectory(make_points([0], [0]))}).items():
            files.append(name, values[:0])
        files.append("removed", np.empty(0, np.int64))
    _append_trajectories(files, connection, progress)
    if files.length("keys") - files.length("removed") != revision.trajectory_count:
        trajectories.check_count(connection)
        return update(Files(files.root, Manifest()), connection, progress)
    for model_id in set(files.manifest.models.values()) - set(live.values()):
        _forget(files, results_column(model_id))
    for kind in live.keys() & {"encoder", "traffic"}:
        _append_results(files, connection, live[kind])
    files.manifest.revision, files.manifest.models = revision, live
    if (due := unindexed(files)) and due.old is None:  # later ones are built apart from updates
        replace_index(files, due, index.build(due.vectors))
    files.commit()
    return files


def is_wasteful(files: Files, revision: Revision) -> bool:
    """Whether removed rows are most of the files, or may be of something that was erased."""
    has_erased = files.manifest.first_revision < revision.erased
    return has_erased or files.length("removed") > max(files.length("keys") / 2, MIN_WASTE_ROWS)


def unindexed(files: Files) -> Unindexed | None:
    """The embeddings, if they are due for a new index."""
    column = results_column(files.manifest.models.get("encoder"))
    old, rows = index_column(files, column), files.length(column)
    if rows and (not old or rows - int(old.rpartition(".")[2]) > index.MAX_UNINDEXED):
        return Unindexed(column, files.read(column), files.read(old) if old else None)
    return None


def replace_index(files: Files, due: Unindexed, built: index.Serialised) -> None:
    _forget(files, f"{due.column}.faiss.")
    files.append(f"{due.column}.faiss.{len(due.vectors)}", built)


def results_column(model_id: str | None) -> str:
    return f"results-{model_id}"  # a file for each model, so that vectors of two never meet


def index_column(files: Files, column: str) -> str | None:
    """An index is named after its column and the number of rows that it covers."""
    return next((name for name in files.manifest.columns if name.startswith(f"{column}.faiss.")), None)


def _columns(batch: dict[int, Trajectory]) -> Columns:
    tracks_xyz = [to_xyz(trajectory.points) for trajectory in batch.values()]
    entries = list(map(catalogue.entry_of, batch.values(), tracks_xyz))
    return {"keys": np.array(list(batch))} | corpus.columns_of(tracks_xyz) | catalogue.columns_of(entries)


def _append_trajectories(files: Files, connection: Connection, progress: Progress) -> None:
    is_new = tables.trajectories.c.key > files.manifest.revision.last_key
    done, total = 0, trajectories.count(connection, is_new)
    for batch in trajectories.batches(connection, is_new):
        for name, values in _columns(batch).items():
            files.append(name, values)
        progress("Indexing", done := done + len(batch), total)


def _append_results(files: Files, connection: Connection, model_id: str) -> None:
    """In the order of the rows, up to the first that still waits for its result. A removed row gets zeros."""
    column = results_column(model_id)
    keys = files.read("keys")[files.length(column) :]
    is_removed, gap = np.isin(keys, files.read("removed")), 0
    for start in range(0, len(keys), RESULTS_A_QUERY):
        own = keys[start : start + RESULTS_A_QUERY].tolist()
        found = results.between(connection, model_id, own[0], own[-1])
        ready = next(
            (at for at, key in enumerate(own) if key not in found and not is_removed[start + at]), len(own)
        )
        if found:
            zeros = np.zeros_like(next(iter(found.values())))
            files.append(
                column,
                np.array([zeros] * gap + [found.get(key, zeros) for key in own[:ready]]).reshape(
                    -1, len(zeros)
                ),
            )
        gap = 0 if found else gap + ready
        if ready < len(own):
            return


def _forget(files: Files, prefix: str) -> None:
    files.manifest.columns = {n: c for n, c in files.manifest.columns.items() if not n.startswith(prefix)}

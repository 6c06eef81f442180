import shutil

import numpy as np
import pytest
from sqlalchemy import delete

from app.search import updating
from app.search.files import folder_of
from app.search.live import LiveSnapshot
from app.search.pipeline import Question, search
from app.store import tables, trajectories
from app.training.encoder import train_encoder
from model.deadline import Deadline
from model.distance.corpus import Corpus
from model.distance.route import nearest_routes
from model.encoder.config import EncoderConfig
from model.progress import quiet
from model.tracks.geodesy import to_xyz
from tests.builders import traffic

FLEET = traffic(30)


def put(store, new):
    with store.writing() as write:
        trajectories.put(write, new)


def ids(snapshot):
    return sorted(snapshot.catalogue.entry(row).id for row in snapshot.rows)


def answers(snapshot, queries=FLEET[:3], **question):
    found = search(snapshot, queries, Question(**question), snapshot.alive, Deadline())
    return [[(hit.entry.id, hit.distance) for hit in hits] for hits in found]


def test_another_process_sees_each_write_and_an_old_snapshot_stays_whole(store):
    writer, reader = LiveSnapshot(store), LiveSnapshot(store)
    assert ids(reader.current()) == []
    put(store, FLEET[:3])
    old = reader.current()
    with store.writing() as write:
        trajectories.remove(write, ["t1"])
        trajectories.put(write, FLEET[2:4])
    assert ids(writer.current()) == ids(reader.current()) == ["t0", "t2", "t3"]
    assert ids(old) == ["t0", "t1", "t2"]


@pytest.mark.parametrize("harm", ["deleted", "truncated", "file missing", "bad manifest", "half written"])
def test_a_harmed_snapshot_is_rebuilt(store, harm):
    put(store, FLEET[:20])
    LiveSnapshot(store).current()
    root = folder_of(store)
    [points] = root.glob("*/points")
    {
        "deleted": lambda: shutil.rmtree(root),
        "truncated": lambda: points.write_bytes(b"1234"),
        "file missing": points.unlink,
        "bad manifest": lambda: (root / "manifest.json").write_text("{"),
        "half written": lambda: points.write_bytes(points.read_bytes() + b"left by a crash"),
    }[harm]()
    put(store, FLEET[20:])
    found = answers(LiveSnapshot(store).current(), measure="dtw", k=30)
    shutil.rmtree(root)
    assert found == answers(LiveSnapshot(store).current(), measure="dtw", k=30)


def test_a_snapshot_of_another_history_is_not_trusted(store):
    live = LiveSnapshot(store)
    put(store, FLEET[:2])
    live.current()
    with store.writing() as write:  # as if an older dump were restored: the same numbers are given out again
        write.connection.execute(delete(tables.trajectories))
        write.connection.execute(delete(tables.revisions))
        write.revision, write.last_key = 1, 0
        trajectories.put(write, FLEET[2:4])
    assert ids(live.current()) == ["t2", "t3"]


def test_removed_rows_are_cleared_out_once_they_are_most(store, monkeypatch):
    monkeypatch.setattr(updating, "MIN_WASTE_ROWS", 0)
    live = LiveSnapshot(store)
    sizes = []
    for _ in range(4):
        put(store, FLEET)
        sizes.append(len(live.current().keys))
    assert sizes == [30, 60, 90, 30]


def test_a_new_model_replaces_every_vector(store):
    live = LiveSnapshot(store)
    put(store, FLEET[:20])
    for seed in (0, 1):
        model_id = train_encoder(store, quiet, EncoderConfig(max_steps=2), seed=seed)
        put(store, FLEET[15:])  # by a writer that does not embed
        snapshot = live.current()
        assert snapshot.encoder.id == model_id
        stored = snapshot.embeddings.vectors[snapshot.rows]
        np.testing.assert_allclose(stored, snapshot.encoder.embed([t.points for t in FLEET]), atol=1e-4)


@pytest.mark.parametrize("trained", [False, True])
def test_route_candidates_hold_the_best_of_a_full_scan(store, trained):
    put(store, traffic(1_300, points=20))
    if trained:
        train_encoder(store, quiet, EncoderConfig(max_steps=5))
    snapshot, queries = LiveSnapshot(store).current(), traffic(1_320, points=20)[1_300:]
    recalled = 0
    for query, hits in zip(queries, answers(snapshot, queries), strict=True):
        rows, _ = nearest_routes(
            Corpus.of([to_xyz(query.points)]).routes, 0, snapshot.corpus.routes, snapshot.rows, 10
        )
        recalled += len({f"t{row}" for row in rows} & dict(hits).keys())
    assert recalled >= 0.95 * 200

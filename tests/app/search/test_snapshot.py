import shutil

import numpy as np
import pytest
from sqlalchemy import delete

from app.search import building, index
from app.search.pipeline import SearchOptions
from app.search.snapshots import Snapshots
from app.service import Service
from app.settings import Settings
from app.store import tables, trajectories
from app.store.cache import Files, folder_of
from app.store.store import Revision, Store
from model.encoder.config import EncoderConfig
from model.errors import NotYetError
from tests.builders import traffic
from tests.stocking import put, train

FLEET = traffic(30)


def ids(snapshot):
    return sorted(snapshot.catalogue.entry(row).id for row in snapshot.rows)


def answers(store, queries=FLEET[:3], **options):
    return [
        [(m.id, m.distance) for m in own.matches]
        for own in Service(store).search(queries, SearchOptions(**options))
    ]


def test_another_process_sees_each_write_and_an_old_snapshot_stays_whole(store):
    writer, reader = Snapshots(store), Snapshots(store)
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
    Snapshots(store).current()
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
    found = answers(store, measure="dtw", k=30)
    shutil.rmtree(root)
    assert found == answers(store, measure="dtw", k=30)


def test_a_snapshot_of_another_history_is_not_trusted(store):
    live = Snapshots(store)
    put(store, FLEET[:2])
    live.current()
    with store.writing() as write:  # as if an older dump were restored: the same numbers are given out again
        write.connection.execute(delete(tables.trajectories))
        write.connection.execute(delete(tables.revisions))
        write.revision = Revision(1, "another", published=1)
        trajectories.put(write, FLEET[2:4])
    assert ids(live.current()) == ["t2", "t3"]


def test_a_half_restored_database_is_not_taken_for_a_whole_one(store):
    put(store, FLEET)
    with store.engine.connect() as connection:
        connection.execute(delete(tables.trajectories))
    with pytest.raises(NotYetError, match="partly restored"):
        Snapshots(store).current()
    assert not Snapshots(store).exist()


def test_removed_rows_and_new_indexes_wait_for_tidying(store, monkeypatch):
    monkeypatch.setattr(building, "MIN_WASTE_ROWS", 0)
    monkeypatch.setattr(index, "MAX_UNINDEXED", 10)
    put(store, FLEET)
    column = building.results_column(train(store, "encoder", effort=0.01))
    upkeep, states = Service(store).upkeep, []
    for _ in range(2):
        put(store, FLEET)
        for step in (upkeep.settle, upkeep.snapshots.tidy):
            step()
            files = Files.open(folder_of(store))
            states.append((files.length("keys"), building.index_column(files, column)))
    assert [(rows, int(name.split(".")[-1])) for rows, name in states] == [
        *[(60, 30), (60, 60)],
        *[(90, 60), (30, 30)],
    ]
    assert len(list(folder_of(store).glob("*/"))) == 1


def test_searches_do_not_wait_for_a_large_write_until_it_has_returned(store, monkeypatch):
    monkeypatch.setattr("app.store.store.TAIL_POINTS", 1_000)
    server = Snapshots(store)
    put(store, FLEET[:1])
    before = server.current()
    put(store, FLEET[1:])
    assert server.current() is before

    Service(store).upkeep.settle()
    monkeypatch.setattr(building, "_columns", None)  # the writer has left nothing to index
    assert len(ids(server.current())) == 30


def test_a_server_on_another_machine_sees_a_large_write_that_has_returned(postgres, tmp_path):
    url = postgres.create("two_machines")
    here, there = (Store(Settings(home=tmp_path / name, database_url=url)) for name in ("here", "there"))
    with here, there:
        server = Snapshots(there)
        assert ids(server.current()) == []
        Service(here).put(traffic(600))
        assert len(ids(server.current())) == 600


def test_a_new_model_replaces_every_vector(store):
    service = Service(store)
    put(store, FLEET[:20])
    for seed in (0, 1):
        model_id = train(store, "encoder", encoder=EncoderConfig(max_steps=2), seed=seed)
        service.put(FLEET[15:])
        snapshot, (live_id, vectors) = service.snapshots.current(), service.embed(FLEET)
        assert live_id == model_id
        np.testing.assert_allclose(snapshot.embeddings.vectors[snapshot.rows], vectors, atol=1e-4)

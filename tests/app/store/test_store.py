from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from app.settings import Settings
from app.store import models, trajectories
from app.store.schema import version_table
from app.store.store import Store
from app.store.tables import metadata
from model.arrays import SavedModel
from model.errors import UserError
from tests.builders import line


def put(store, *new):
    with store.writing() as write:
        trajectories.put(write, new)


def test_migrations_build_the_declared_schema(store):
    with store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": version_table(connection)})
        assert compare_metadata(context, metadata) == []


def test_a_trajectory_reads_back_to_the_bit(store):
    stored = line((179.9, 1 / 3), (-179.9, 0), id="a'; --", vessel_id="7", vessel_name="Åse", stop_s=9.5)
    put(store, stored)
    with store.reading() as connection:
        [found] = trajectories.get(connection, [stored.id])
    assert found.points.tobytes() == stored.points.tobytes()
    assert (found.vessel_id, found.vessel_name, found.stop_s) == ("7", "Åse", 9.5)


def test_the_same_id_replaces_under_a_new_key(store):
    put(store, line((0, 1), (1, 1), id="a"))
    put(store, line((0, 2), (1, 2), id="a"))
    with store.reading() as connection:
        assert {key: t.points["lat"][0] for key, t in trajectories.where(connection).items()} == {2: 2}
        assert trajectories.removed_keys(connection, after_revision=1) == [1]


def test_a_failed_write_stores_nothing(store):
    def fail():
        with store.writing() as write:
            trajectories.put(write, [line((0, 1), (1, 1), id="a")])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    with store.reading() as connection:
        assert trajectories.count(connection) == 0
    assert store.head().number == 0


def test_a_read_sees_one_revision(store):
    with store.reading() as connection:
        before = trajectories.count(connection)
        put(store, line((0, 1), (1, 1), id="a"))
        assert trajectories.count(connection) == before == 0


def test_writers_take_turns(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: put(store, line((0, 1), (1, 1), id=str(i))), range(20)))
    assert (store.head().number, store.head().last_key) == (20, 20)


def test_bookkeeping_does_not_grow_with_the_writes(store, monkeypatch):
    monkeypatch.setattr("app.store.store.KEPT_REVISIONS", 5)
    for _ in range(30):
        put(store, line((0, 1), (1, 1), id="a"))
    with store.reading() as connection:
        sizes = {
            name: connection.scalar(select(func.count()).select_from(own))
            for name, own in metadata.tables.items()
        }
    assert {name: size for name, size in sizes.items() if size} == {
        "revisions": 6,
        "removals": 5,
        "trajectories": 1,
    }


def test_one_model_of_a_kind_is_live(store):
    with store.writing() as write:
        ids = [models.save(write, "encoder", 1, SavedModel({"n": n}, {"w": np.arange(n)})) for n in (1, 2)]
        for model_id in ids:
            models.go_live(write, "encoder", model_id)
    with store.reading() as connection:
        assert models.live_ids(connection) == {"encoder": ids[1]}
        config, tensors = models.load(connection, ids[1], 1)
    assert (config, tensors["w"].tolist()) == ({"n": 2}, [0, 1])


def test_a_store_from_a_newer_version_is_refused(store):
    with store.writing() as write:
        write.connection.execute(text(f"UPDATE {version_table(write.connection)} SET version_num = '9999'"))
    with pytest.raises(UserError, match="Upgrade clais"):
        Store(store.settings)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg"])
def test_every_spelling_of_a_postgres_url_works(postgres, tmp_path, scheme):
    url = postgres.create(scheme.replace("+", "_") + "_url").replace("postgresql", scheme, 1)
    with Store(Settings(home=tmp_path, database_url=url)) as store:
        assert store.engine.driver == "psycopg2"


def test_a_bad_url_is_not_repeated(tmp_path):
    with pytest.raises(UserError, match="postgresql://") as raised:
        Store(Settings(home=tmp_path, database_url="mysql://me:hunter2@localhost/x"))
    assert "hunter2" not in str(raised.value)

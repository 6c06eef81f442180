"""Other people's databases, containers, terminals and fellow users."""

import lzma
import os
import pty
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.settings import Settings
from app.store import keys
from app.store.store import Store
from model.cores import allowed_cores
from model.errors import UserError
from tests.deployment.test_nothing_lost import fill
from tests.running import CLAIS, clais, environment

NAME = "Åse 海 🚢"


def add_key(store, name):
    with store.writing() as write:
        keys.add(write, name, can_write=False)


def names_of_keys(store):
    with store.reading() as connection:
        return [key.name for key in keys.every(connection)]


def test_sql_ascii_holds_any_name_and_latin1_is_named_as_the_cause(postgres, tmp_path):
    def settings(encoding):
        url = postgres.create(encoding, f"ENCODING '{encoding}' TEMPLATE template0")
        return Settings(home=tmp_path, database_url=url)

    with Store(settings("sql_ascii")) as store:
        add_key(store, NAME)
        assert names_of_keys(store) == [NAME]
    with pytest.raises(UserError, match=r"LATIN1.*--encoding=UTF8"):
        Store(settings("latin1"))


def test_writers_take_turns_at_any_default_isolation_level(postgres, tmp_path):
    url = postgres.create("isolated")
    postgres.execute("ALTER DATABASE isolated SET default_transaction_isolation = 'repeatable read'")
    with Store(Settings(home=tmp_path, database_url=url)) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add_key(store, str(number)), range(40)))
        assert len(names_of_keys(store)) == 40


def test_a_database_may_be_shared_with_another_program_that_uses_alembic(postgres, tmp_path):
    settings = Settings(home=tmp_path, database_url=postgres.create("shared"))
    postgres.execute("CREATE TABLE alembic_version AS SELECT '0001' AS version_num", "shared")
    postgres.execute("CREATE TABLE models (name text)", "shared")
    with pytest.raises(UserError, match="tables that clais needs: models"):
        Store(settings)
    postgres.execute("DROP TABLE models", "shared")
    fill(settings)
    with Store(settings) as store, store.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [("0001",)]


def test_a_postgres_store_with_its_version_where_the_first_release_kept_it_opens(postgres, tmp_path):
    settings = Settings(home=tmp_path, database_url=postgres.create("first_release"))
    fill(settings)
    postgres.execute("ALTER TABLE clais_version RENAME TO alembic_version", "first_release")
    with Store(settings) as store:
        assert store.head().number


@pytest.mark.parametrize("password", ["hun@ter2", "hun%40ter2"])
def test_a_password_with_an_at_sign_works_and_is_never_printed(postgres, tmp_path, password):
    name = f"user{len(password)}"
    postgres.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'hun@ter2'")
    url = postgres.create(name, f"OWNER {name}").replace("postgres@", f"{name}:{password}@")
    settings = Settings(home=tmp_path, database_url=f"{url}?application_name=a@b")
    assert "ter2" not in clais(settings, "status").stdout
    postgres.execute(f"ALTER ROLE {name} CONNECTION LIMIT 0")
    refused = clais(settings, "status", check=False).stderr
    assert ("max_connections" in refused, "ter2" in refused) == (True, False)


def test_an_old_sqlite_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UserError, match=r"needs 3\.35"):
        Store(Settings(home=tmp_path))


def test_a_new_sqlite_store_gives_back_and_wipes_what_is_deleted(tmp_path):
    with Store(Settings(home=tmp_path)) as store, store.reading() as connection:
        pragmas = ("auto_vacuum", "secure_delete", "page_size")
        assert [connection.exec_driver_sql(f"PRAGMA {own}").scalar() for own in pragmas] == [1, 1, 32768]


@pytest.mark.parametrize("is_old", [False, True])
def test_other_users_can_read_nothing_of_a_store(tmp_path, is_old):
    tmp_path.chmod(0o755)
    if is_old:
        packed = Path(__file__).parents[1] / "stores/0002/clais.sqlite.xz"
        (tmp_path / "clais.sqlite").write_bytes(lzma.decompress(packed.read_bytes()))
        (tmp_path / "snapshots").mkdir(0o755)
    with Store(Settings(home=tmp_path)) as store:
        add_key(store, "a")
        assert {path.name: path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == dict.fromkeys(
            ("clais.sqlite", "clais.sqlite-wal", "clais.sqlite-shm", "snapshots"), 0
        )


def test_names_never_steer_a_terminal(tmp_path):
    def shown(*arguments):
        main, terminal = pty.openpty()
        variables = environment(Settings(home=tmp_path / "home"))
        with os.fdopen(main, "rb", 0) as screen, os.fdopen(terminal, "wb") as output:
            subprocess.run([CLAIS, *arguments], env=variables, stdout=output, stderr=output, check=False)
            return os.read(screen.fileno(), 1 << 16).decode()

    title = "\x1b]0;title\x07"
    file = tmp_path / f"{title}.csv"
    rows = [f"{title},{1_700_000_000 + 60 * minute},{4 + minute / 200},55" for minute in range(20)]
    file.write_text("\n".join(["vessel_id,time,lon,lat", *rows]))
    clais(Settings(home=tmp_path / "home"), "ingest", file)
    for screen in (
        shown("ingest", "--dry-run", file),
        shown("similar", file),
        shown("ingest", f"{file}.gone"),
    ):
        assert (title in screen, r"\x1b]0;title" in screen) == (False, True), screen


@pytest.mark.parametrize(
    ("files", "is_one"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_cores_go_by_a_containers_quota(tmp_path, files, is_one):
    unlimited = allowed_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert allowed_cores(tmp_path) == (1 if is_one else unlimited)


@pytest.mark.skipif(sys.platform != "linux", reason="needs affinity and GNU OpenMP")
def test_torch_keeps_to_the_allowed_cores_and_its_threads_do_not_spin():
    script = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import app, torch; "
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    done = subprocess.run(
        [sys.executable, "-c", script + "print(torch.get_num_threads())"],
        env=variables | {"OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert (done.stdout, "GOMP_SPINCOUNT = '0'" in done.stderr) == ("1\n", True)

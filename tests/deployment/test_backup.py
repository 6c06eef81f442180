"""Backups, and restores under running servers."""

import lzma
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from app.settings import Settings
from app.store.store import Store
from app.store.tables import metadata
from tests.deployment.test_nothing_lost import fill, nearest, put
from tests.running import CLAIS, clais, environment, serving

FORMATS = sorted(Path(__file__).parents[1].glob("stores/*/clais.sqlite.xz"))


def contents(settings):
    with Store(settings) as store, store.reading() as connection:
        return {
            name: sorted(map(repr, connection.execute(select(table))))
            for name, table in metadata.tables.items()
        }


def test_a_backup_holds_every_row_and_restores_to_either_database(trained, settings):
    def run(store, *arguments, **options):
        command = [CLAIS, *arguments]
        return subprocess.run(command, env=environment(store), check=True, stdout=subprocess.PIPE, **options)

    run(settings, "restore", "-", input=run(trained, "backup", "-").stdout)
    assert contents(settings) == contents(trained)


def test_a_running_server_follows_a_restore_and_a_revoked_key_stays_revoked(settings, tmp_path):
    file = tmp_path / "backup"
    key, leaked = (clais(settings, "keys", "add", name, "--write").stdout.strip() for name in ("a", "leaked"))
    with serving(settings) as api, ThreadPoolExecutor() as pool:
        api.headers["Authorization"] = f"Bearer {key}"
        put(api, 1, 2)
        clais(settings, "backup", file)
        assert file.stat().st_mode & 0o077 == 0
        api.delete("/trajectories/1").raise_for_status()
        put(api, 3)
        clais(settings, "keys", "revoke", "leaked")

        assert "--yes" in clais(settings, "restore", file, check=False).stderr
        restoring = pool.submit(clais, settings, "restore", file, "--yes")
        while not restoring.done():
            assert nearest(api).keys() in ({"2", "3"}, {"1", "2"})
        restoring.result()
        put(api, 4)  # under the key that 3 had
        assert nearest(api) == pytest.approx({"1": 100, "2": 200, "4": 400}, abs=1)
        assert api.get("/metrics", headers={"Authorization": f"Bearer {leaked}"}).status_code == 401


def test_a_backup_taken_during_an_ingest_knows_of_a_revocation_during_it(settings, tmp_path):
    clais(settings, "keys", "add", "leaked")
    with Store(settings) as store, store.writing():
        clais(settings, "keys", "revoke", "leaked")
        clais(settings, "backup", tmp_path / "backup")
    elsewhere = Settings(home=tmp_path / "elsewhere")
    clais(elsewhere, "restore", tmp_path / "backup")
    assert "revoked" in clais(elsewhere, "keys", "list").stdout


@pytest.mark.parametrize("packed", FORMATS, ids=lambda path: path.parent.name)
def test_a_backup_of_any_released_format_restores(packed, settings, tmp_path):
    (tmp_path / "backup").write_bytes(lzma.decompress(packed.read_bytes()))
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        [(count,)] = backup.execute("SELECT count(*) FROM trajectories")
    clais(settings, "restore", tmp_path / "backup")
    restored = contents(settings)
    assert (len(restored["trajectories"]), len(restored["api_keys"])) == (count, 1)


def test_what_is_no_backup_changes_nothing_and_a_backup_mends_a_damaged_store(tmp_path):
    settings, file = Settings(home=tmp_path / "home"), tmp_path / "backup"
    fill(settings)
    before = contents(settings)
    clais(settings, "backup", file)
    assert "own file" in clais(settings, "backup", settings.home / "clais.sqlite", check=False).stderr
    for wrong in (b"", b"PGDMP" * 999, file.read_bytes()[:-40_000]):
        (tmp_path / "wrong").write_bytes(wrong)
        assert "`clais backup`" in clais(settings, "restore", "--yes", tmp_path / "wrong", check=False).stderr
    assert contents(settings) == before

    (settings.home / "clais.sqlite").write_bytes(b"damaged" * 999)
    assert "`clais restore" in clais(settings, "status", check=False).stderr
    assert "damaged-" in clais(settings, "restore", "--yes", file).stdout
    assert contents(settings) == before


def test_a_restore_after_a_crash_is_not_undone_by_the_write_ahead_log(tmp_path):
    settings = Settings(home=tmp_path / "home")
    fill(settings)
    before = contents(settings)
    clais(settings, "backup", tmp_path / "backup")
    with serving(settings) as api:
        put(api, *range(50))
        api.process.kill()
    assert (settings.home / "clais.sqlite-wal").stat().st_size
    clais(settings, "restore", "--yes", tmp_path / "backup")
    assert contents(settings) == before

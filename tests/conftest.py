"""Stores on both databases, and the rule that CI skips nothing."""

import os
import uuid

import pytest
from hypothesis import settings as hypothesis_settings

from app.settings import Settings
from app.store.store import Store
from tests import postgres as throwaway

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CLAIS_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def postgres():
    if not throwaway.programs():
        pytest.skip("Postgres is not installed, so the tests on Postgres did not run")
    with throwaway.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """The settings of a new, empty store."""
    on_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").create(f"t{uuid.uuid4().hex}") if on_postgres else None
    return Settings(home=tmp_path / "home", database_url=url)


@pytest.fixture
def store(settings):
    with Store(settings) as opened:
        yield opened

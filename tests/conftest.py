"""Stores on both databases, and the rule that CI skips nothing."""

import os
import uuid

import pytest
from hypothesis import settings as hypothesis_settings

from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from tests import postgres as throwaway
from tests.builders import traffic
from tests.running import clais, serving

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, one process gets each trained store, or file, so that each is set up once."""
    for item in items:
        database = item.callspec.params.get("trained") if hasattr(item, "callspec") else None
        item.add_marker(pytest.mark.xdist_group(database or f"{item.path.parent.name}-{item.path.stem}"))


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


def _new_settings(request, folder):
    on_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").create(f"t{uuid.uuid4().hex}") if on_postgres else None
    return Settings(home=folder / "home", database_url=url)


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """The settings of a new, empty store."""
    return _new_settings(request, tmp_path)


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def trained(request, tmp_path_factory):
    """The settings of a store that holds `traffic(150)` and every kind of model. Leave it as you found it."""
    settings = _new_settings(request, tmp_path_factory.mktemp("trained"))
    with Store(settings) as store, store.writing() as write:
        trajectories.put(write, traffic(150))
    clais(settings, "train", "--effort", "0.05")
    return settings


@pytest.fixture(scope="session")
def api(trained):
    """A client of a server on the trained store."""
    with serving(trained) as client:
        yield client


@pytest.fixture
def store(settings):
    with Store(settings) as opened:
        yield opened

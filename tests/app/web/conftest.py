"""A real browser, which is never let past this machine, and a server on the waters of `harbour.py`."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from app.settings import Settings
from tests.app.web.harbour import stock
from tests.running import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on the PATH, so the page was not tested")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("page"))
    stock(settings)
    with serving(settings) as client:
        yield client


@pytest.fixture
def outside():
    """The requests for other hosts that were stopped. A test that expects some must take them out."""
    return []


@pytest.fixture
def page(browser, outside):
    def stop(route):
        outside.append(route.request.url)
        route.abort()

    faults = []
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport={"width": 1280, "height": 800}, permissions=permissions) as context:
        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", stop)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == outside == []


@pytest.fixture
def visit(page, server):
    """Opens the page in a state, as a link does."""

    def open_link(state=""):
        page.goto("about:blank")
        page.goto(f"{server.base_url}#{state}")
        expect(page.locator("#store-count")).to_contain_text("voyages")

    return open_link

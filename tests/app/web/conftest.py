"""A real browser, which is never let past this machine."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on the PATH, so the page was not tested")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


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
    with browser.new_context(viewport={"width": 1200, "height": 800}, permissions=permissions) as context:
        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", stop)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == outside == []

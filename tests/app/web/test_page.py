"""The page as a whole: its tiles, themes, history, keyboard, key and models; and on a phone."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect

from app.settings import Settings
from app.store.store import Store
from app.training import training_lock
from tests.app.web.harbour import curl, open_tab, titles
from tests.model.traffic.scheme import scheme
from tests.running import clais, serving, until
from tests.stocking import put, train

INK = """tiles => tiles.reduce((ink, tile) => {
    const copy = new OffscreenCanvas(256, 256).getContext("2d");
    copy.drawImage(tile, 0, 0, 256, 256);
    return ink + copy.getImageData(0, 0, 256, 256).data.filter((alpha, at) => at % 4 === 3 && alpha).length;
}, 0)"""


def ink(page, layer):
    """How many pixels a layer has painted, once it has all its tiles."""
    expect(page.locator(f".{layer} canvas.leaflet-tile-loaded").first).to_be_attached()
    expect(page.locator(f".{layer} canvas:not(.leaflet-tile-loaded)")).to_have_count(0)
    return page.locator(f".{layer} canvas").evaluate_all(INK)


def colour_at(page, x, y):
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB").getpixel((x, y))


@pytest.fixture
def tile_server():
    """Its URL, and the requests that it has answered with a green tile."""
    picture, requests = io.BytesIO(), []
    Image.new("RGB", (256, 256), (0, 200, 0)).save(picture, "PNG")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers.get("Authorization")))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(picture.getvalue())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}.png?style=a&b", requests
        server.shutdown()


def test_the_map_opens_on_the_traffic_which_the_time_and_type_narrow(page, visit):
    visit()
    expect(page).to_have_url(re.compile(r"view=10\.1\d+,-?1(79\.9|80\.0)\d+,1[01]$"))
    everything = ink(page, "traffic")
    assert not ink(page, "land")
    page.get_by_role("button", name="Any time").first.click()
    page.get_by_role("button", name="Last week").click()
    expect(page.locator("#store-count")).to_have_text(re.compile(r"4\d of \d+ voyages"))
    assert 0 < ink(page, "traffic") < everything / 5
    page.get_by_label("Ship type").select_option("tanker")
    expect(page.locator("#store-count")).to_contain_text("0 of")
    assert not ink(page, "traffic")
    visit("view=-17,180,6")  # Fiji
    assert ink(page, "land")


def test_the_theme_follows_the_system_s(page, visit):
    visit("view=-25,135,6")  # the middle of Australia
    ink(page, "land")
    assert min(colour_at(page, 300, 600) + colour_at(page, 900, 400)) > 200
    with page.expect_request("**/tiles/**theme=dark"):
        page.emulate_media(color_scheme="dark")
    ink(page, "land")
    assert max(colour_at(page, 300, 600) + colour_at(page, 900, 400)) < 60


def test_quick_backs_overwrite_no_entry_of_history(page, visit):
    visit("voyage=east-0")
    names = ["east-ship-0"]
    for rank in (1, 4, 7):
        titles(page, "match-list").nth(rank).click()
        page.get_by_role("button", name="Its matches").click()
        expect(page).not_to_have_url(re.compile("compare="))
        expect(titles(page, "match-list")).to_have_count(10)
        names.append(page.locator("#query-name").inner_text())
    entries = "navigation.entries().map(entry => entry.url.match(/voyage=([^&]*)/)?.[1])"
    before = page.evaluate(entries)
    # The second lands just as the page would be rewriting the entry that the first came to.
    page.evaluate("""() => new Promise(done => {
        addEventListener("hashchange", () => {
            history.back();
            for (const end = performance.now() + 400; performance.now() < end; );
            setTimeout(done, 400);
        }, { once: true });
        history.back();
    })""")
    expect(page.locator("#query-name")).to_have_text(names[1])
    assert page.evaluate(entries) == before


def test_tab_stops_only_at_what_can_be_seen(page, visit):
    page.set_viewport_size({"width": 1280, "height": 480})
    visit("voyage=east-0&k=15&routes=on&anomalies=on")
    expect(titles(page, "match-list")).to_have_count(15)
    expect(page.locator(".pin").first).to_be_attached()
    focused = """() => {
        const [own, box] = [document.activeElement, document.activeElement.getBoundingClientRect()];
        const isSeen = own.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        return [own.tagName, isSeen];
    }"""
    page.get_by_label("How many").focus()
    stops = []
    while not stops or stops[-1][0] != "BODY":
        page.keyboard.press("Tab")
        stops.append(page.evaluate(focused))
    assert {tag for tag, _ in stops} == {"SUMMARY", "BUTTON", "DIV", "A", "BODY"}
    assert all(is_seen for _, is_seen in stops)
    assert len(stops) <= 15 + 8


def test_a_voyage_is_picked_from_the_map_by_keyboard(page, visit):
    visit("view=9.5,179.8,11")
    page.keyboard.press("Tab")
    page.locator("#map").press("Enter")
    expect(page.locator(".picked .item")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#query-name")).to_have_text("turning")


def test_on_a_phone_a_line_is_drawn_by_keyboard_and_nothing_covers_the_map(page, visit):
    page.set_viewport_size({"width": 360, "height": 700})
    visit("view=10,179.8,8")
    page.get_by_role("button", name="Draw a line").press("Enter")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"view=[\d.]+,180\.2"))
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(titles(page, "match-list")).to_have_text([re.compile("east-ship")] * 10)
    uncovered = """map => {
        const box = map.getBoundingClientRect(), shares = [0.05, 0.3, 0.5, 0.7, 0.85];
        const at = (x, y) => document.elementFromPoint(box.x + x * box.width, box.y + y * box.height);
        return shares.every(x => shares.every(y => at(x, y).closest("#map, .leaflet-control") === map));
    }"""
    assert page.locator("#map").evaluate(uncovered)
    page.get_by_role("tab", name="Matches").press("ArrowRight")
    expect(page.locator("#forecast-status")).to_contain_text("each with a time")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate(
            "[...document.querySelectorAll('html, nav, #panels')].every(e => e.scrollWidth <= 360)"
        )


def test_a_key_tiles_of_one_s_own_an_empty_store_and_models_in_training(page, outside, tile_server, tmp_path):
    tile_url, tile_requests = tile_server
    settings = Settings(home=tmp_path, tile_url=tile_url)
    key = clais(settings, "keys", "add", "anna").stdout.split()[-1]
    with Store(settings) as store, serving(settings) as client:
        assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
        assert client.get("/web/%2e%2e/settings.py").status_code == 404
        page.goto(f"{client.base_url}#view=10.05,20,10")
        for given in ("wrong", key):
            page.get_by_label("Key", exact=True).fill(given)
            page.keyboard.press("Enter")
            if given == "wrong":
                expect(page.locator("#key-status")).to_have_text("That key was refused.")
        expect(page.locator("#store-status")).to_contain_text("The store has no voyages")
        until(lambda: colour_at(page, 900, 200) == (0, 200, 0))
        assert ("/10/568/483.png?style=a&b", None) in tile_requests

        put(store, scheme())
        with training_lock(store):
            page.reload()
            open_tab(page, "Routes")
            expect(page.locator("#training")).to_contain_text("Still to come: routes and anomalies")
            expect(page.locator("#routes-status")).to_contain_text("being trained")
        train(store, "traffic")
        expect(titles(page, "route-list")).to_have_count(2)
        expect(page.locator("#training")).to_be_hidden()
        assert ink(page, "traffic")
        command, _ = curl(page)
        assert "$CLAIS_API_KEY" in command
        assert key not in command + page.url

        assert not outside
        page.get_by_role("button", name="Layers").click()
        with page.expect_event("requestfailed", lambda request: "tile.openstreetmap.org" in request.url):
            page.get_by_label("OpenStreetMap").check()
        page.get_by_label("OpenStreetMap").uncheck()

        clais(settings, "keys", "revoke", "anna")
        expect(page.locator("#key-status")).to_have_text("That key was refused.")
        page.keyboard.press("Escape")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_visible()
        expect(page.locator("ol .item, .traffic .leaflet-tile-loaded, path.hue-0")).to_have_count(0)
        page.close()
        outside.clear()

"""The page in headless Chromium, on a traffic scheme that straddles the antimeridian."""

import csv
import json
import re
import subprocess
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from model.evaluation.anomaly import reverse
from tests.builders import line
from tests.model.traffic.scheme import passage, scheme
from tests.running import serving
from tests.stocking import train

NAME = "=<img src=x onerror=alert(1)>\"'$(echo run)`"
ROGUE = replace(passage("east", id=NAME, vessel_name=NAME), points=reverse(passage("east", lon=180).points))
TURNING = line((179.7, 9.5), (179.9, 9.5), (179.9, 9.3), points=41, step_s=180, id="turning")
INKED = """layer => [...document.querySelectorAll(`.${layer} canvas`)].some(tile => {
    const copy = new OffscreenCanvas(256, 256).getContext("2d");
    copy.drawImage(tile, 0, 0);
    return copy.getImageData(0, 0, 256, 256).data.some(Boolean);
})"""


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("page"))
    with Store(settings) as store:
        with store.writing() as write:
            trajectories.put(write, [*scheme(lon=180), ROGUE, TURNING])
        train(store, "traffic")
    with serving(settings) as client:
        yield str(client.base_url)


def visit(page, url, state=""):
    page.goto(f"{url}#{state}")
    expect(page.locator("#store-status")).to_have_text("102 voyages")


def matches(page):
    return page.locator("#match-list li b")


def curl(page):
    page.get_by_role("button", name="Copy as curl").click()
    expect(page.locator("#copy-status")).to_have_text("Copied.")
    command = page.evaluate("navigator.clipboard.readText()")
    return command, subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout


def test_the_map_opens_on_the_traffic_and_has_a_coast(page, url):
    visit(page, url)
    expect(page).to_have_url(re.compile(r"view=10\.0\d+,-?1(79\.9|80\.0)\d+,1[01]$"))
    assert page.evaluate(INKED, "traffic")
    assert not page.evaluate(INKED, "land")
    visit(page, url, "view=-17,180,6")  # Fiji
    page.reload()
    expect(page.locator("#store-status")).to_have_text("102 voyages")
    assert page.evaluate(INKED, "land")


def test_click_search_filter_compare_and_come_back_by_the_url(page, url):
    visit(page, url, "view=10.1,180.1,11")
    page.locator("#map").click()
    expect(page.locator("#query-name")).to_contain_text("west-ship")
    expect(matches(page)).to_have_text([re.compile("west-ship")] * 10)
    expect(page.locator(".arrow.match")).to_have_count(10)
    assert "3.14" in page.locator(".arrow.match span").first.get_attribute("style")  # pointing west
    page.get_by_label("Measure").select_option("frechet")
    page.get_by_text("Filter").click()
    page.get_by_label("Vessel ids").fill("east-ship-2")
    page.get_by_label("Ship type").select_option("tanker")
    page.keyboard.press("Tab")
    expect(matches(page)).to_have_text(["east-ship-2"] * 3)
    page.get_by_role("button", name="Compare").first.click()
    expect(page).to_have_url(re.compile("compare=east"))
    page.reload()
    expect(page.locator("#comparison")).to_contain_text("Beside east-ship-2")
    expect(page.locator("#comparison td").nth(2)).to_have_text(re.compile(r"6\d\.\d km|6\d km"))
    assert page.locator("path.pair").count() >= 60
    expect(matches(page)).to_have_count(3)
    answer = json.loads(curl(page)[1])
    assert (answer["measure"], len(answer["matches"])) == ("frechet", 3)


def test_a_name_stays_text_on_the_page_in_curl_and_in_a_spreadsheet(page, url):
    visit(page, url, "voyage=east-0&measure=hausdorff&k=61")
    expect(matches(page).filter(has_text=NAME)).to_have_count(1)
    files = {}
    for kind in ("CSV", "GeoJSON"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {kind}").click()
        files[kind] = download.value.path().read_text()
    assert f"'{NAME}" in [row["vessel_name"] for row in csv.DictReader(files["CSV"].splitlines())]
    assert {f["geometry"]["type"] for f in json.loads(files["GeoJSON"])["features"]} == {"MultiLineString"}
    matches(page).filter(has_text=NAME).click()
    expect(page.locator("#query-name")).to_have_text(NAME)
    expect(matches(page)).to_have_count(61)
    assert len(json.loads(curl(page)[1])["matches"]) == 61
    assert page.locator("img").count() == 0


def test_draw_a_line_by_keyboard_on_a_narrow_screen(page, url):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, url, "view=10,179.8,8")
    page.get_by_role("button", name="Draw a line").press("Enter")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"view=[\d.]+,180\.2"))
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(matches(page)).to_have_text([re.compile("east-ship")] * 10)
    page.get_by_role("tab", name="Matches").press("ArrowRight")
    expect(page.locator("#forecast-status")).to_contain_text("each with a time")
    assert page.evaluate("[...document.querySelectorAll('html, aside')].every(e => e.scrollWidth <= 360)")


@pytest.mark.parametrize(
    "text",
    [
        'Name;LAT;LON;time\n"a;b";10.1;179.7;2024-01-01 03:00:00\n;10.1;-179.7;2024-01-01T02:00:00+02:00\n',
        "My log\n\nLat (deg)|Lon (deg)|Time\n||\n10,1|179,7|14.01.2024 03:00\n10,1|-179,7|14.01.2024 00:00\n",
        '{"type":"Feature","geometry":{"type":"LineString","coordinates":[[-179.7,10.1],[179.7,10.1]]}}',
        '<gpx><trk><trkpt lat="10.1" lon="-179.7"/><trkpt lat="10.1" lon="179.7"/></trk></gpx>',
    ],
    ids=["csv", "as typed", "geojson", "gpx"],
)
def test_drop_a_file(page, url, text):
    visit(page, url)
    carry = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'f')); return data }"
    page.dispatch_event("#map", "drop", {"dataTransfer": page.evaluate_handle(carry, text[1:5])})
    expect(page.locator("#input-status")).to_contain_text("cannot be read")
    page.dispatch_event("#map", "drop", {"dataTransfer": page.evaluate_handle(carry, text)})
    expect(matches(page)).to_have_text([re.compile("west-ship")] * 10)


def test_sliding_shows_the_forecast_beside_what_happened(page, url):
    visit(page, url)
    page.get_by_label("Find a voyage").fill("turn")
    page.locator("#found button").click()
    page.get_by_role("tab", name="Forecast").click()
    page.get_by_label("Forecast from").fill("5")
    expect(page.locator("#moment")).to_have_text("2023-11-14 22:28 UTC")
    errors = page.locator("#forecast-result td:last-child")
    expect(errors).to_have_text([*[re.compile(r"^\d+ m$")] * 4, *[re.compile(r" km$")] * 2])  # it turns at 45
    expect(page.locator("path.uncertainty")).to_have_count(6)
    page.get_by_label("Forecast from").press("End")
    expect(errors).to_have_text(["track ended"] * 6)
    assert json.loads(curl(page)[1])["method"] == "dead_reckoning"


def test_routes_and_anomalies(page, url):
    visit(page, url, "routes=on&tab=routes")
    expect(page.locator("#route-list .figure")).to_have_text(["60 voyages", "40 voyages"])
    expect(page.locator("#route-list b")).to_have_text(["Going east", "Going west"])
    page.get_by_role("button", name="Voyages", exact=True).last.click()
    page.get_by_label("How many").fill("100")
    page.keyboard.press("Enter")
    expect(matches(page)).to_have_count(39)
    page.get_by_role("tab", name="Anomalies").click()
    page.locator("#anomaly-list button").filter(has_text=NAME).click()
    expect(page.locator("#verdict")).to_contain_text("Against the flow")
    expect(page.locator("path.unusual")).to_have_count(1)


def test_a_missing_model_an_unknown_voyage_and_a_lost_connection(page, url):
    visit(page, url, "voyage=east-0&measure=embedding")
    expect(page.locator("#matches-status code")).to_have_text("clais train")
    page.route("**/similar", lambda route: route.abort(), times=1)
    page.get_by_label("Measure").select_option("dtw")
    expect(page.locator("#matches-status")).to_contain_text("did not answer")
    page.get_by_role("button", name="Try again").click()
    expect(matches(page)).to_have_count(10)
    visit(page, url, "voyage=nobody")
    expect(page.locator("#query-status")).to_contain_text("No trajectory has the id")


def test_a_key_an_empty_store_and_tiles(page, outside, tmp_path):
    tiles = "http://127.0.0.1:9/{z}/{x}/{y}.png"
    page.route("http://127.0.0.1:9/**", lambda route: route.fulfill(status=204))
    with serving(Settings(home=tmp_path, api_key="a-key-for-this-test", tile_url=tiles)) as client:
        assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
        assert client.get("/web/%2e%2e/settings.py").status_code == 404
        with page.expect_request("http://127.0.0.1:9/2/*/*.png"):
            page.goto(f"{client.base_url}#tab=routes")
        page.get_by_label("Key", exact=True).fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#key-status")).to_have_text("That key was refused.")
        page.get_by_label("Key", exact=True).fill("a-key-for-this-test")
        page.keyboard.press("Enter")
        expect(page.locator("#store-status")).to_contain_text("The store is empty")
        command, _ = curl(page)
        assert "$CLAIS_API_KEY" in command
        assert "a-key-for-this-test" not in command + page.url
        assert not outside
        with page.expect_event("requestfailed", lambda request: "tile.openstreetmap.org" in request.url):
            page.get_by_label("OpenStreetMap").check()
        page.close()
        outside.clear()


def test_alternatives_are_drawn_with_their_probabilities(page, url):
    def fork(route):
        answer = route.fetch().json()
        branches = [{"probability": share, "positions": answer["positions"]} for share in (0.7, 0.3)]
        route.fulfill(json=answer | {"alternatives": branches})

    page.route("**/predict", fork)
    visit(page, url, "voyage=turning&tab=forecast")
    expect(page.locator(".leaflet-tooltip")).to_have_text(["70%", "30%"])
    expect(page.locator("path.alternative:not(.dot)")).to_have_count(2)

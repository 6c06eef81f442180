"""Asking about one voyage: choosing it, its matches, and its forecast."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from tests.app.web.harbour import FERRY, NAME, click_map, curl, download, hold, open_tab, release, titles

CROSSING = f"{FERRY}-20240301T020000Z"
STRETCH = "line=179.9,10_-179.9,10&measure=partial"


def drop(page, content):
    carry = (
        "bytes => { const data = new DataTransfer(); data.items.add(new File([new Uint8Array(bytes)], 'f'))"
    )
    data = page.evaluate_handle(f"{carry}; return data }}", list(content))
    page.dispatch_event("#map", "drop", {"dataTransfer": data})


def test_click_search_filter_compare_and_come_back_by_the_url(page, visit):
    visit("view=10.1,180.1,11")
    click_map(page)
    page.locator(".picked").get_by_role("button", name="Matches").first.click()
    expect(page.locator("#query-name")).to_contain_text("west-ship")
    expect(titles(page, "match-list")).to_have_text([re.compile("west-ship")] * 10)
    expect(page.locator(".leaflet-matches-pane .arrow")).to_have_count(10)
    assert "3.14" in page.locator(".arrow.match span").first.get_attribute("style")  # pointing west
    page.get_by_label("Measure").select_option("frechet")
    page.get_by_text("More filters").click()
    page.get_by_label("Vessel ids").fill("east-ship-2")
    page.keyboard.press("Tab")
    page.get_by_label("Ship type").select_option("tanker")
    expect(titles(page, "match-list")).to_have_text(["east-ship-2"] * 5)
    titles(page, "match-list").first.click()
    expect(page).to_have_url(re.compile("compare=east"))
    page.reload()
    expect(page.locator("#comparison")).to_contain_text("Beside east-ship-2")
    expect(page.locator("#comparison dd").nth(2)).to_have_text(re.compile(r"6\d(\.\d)? km"))
    frechet = page.locator("#comparison dd").nth(2).inner_text()
    expect(page.locator("#comparison-status")).to_contain_text(f"The widest pair is {frechet} apart")
    assert page.locator("path.pair").count() >= 40
    answer = json.loads(curl(page)[1])
    assert (answer["measure"], len(answer["matches"])) == ("frechet", 5)


def test_a_link_of_the_first_release_shows_what_it_did(page, visit):
    filters = (
        "after=2023-11-14&before=2023-11-14&type=tanker&min_km=60&max_km=70&vessels=east-ship-2&others=on"
    )
    visit(f"{filters}&view=10.05,180,10&traffic=&routes=on&voyage=east-0&measure=dtw&k=4&compare=west-1")
    expect(titles(page, "match-list")).to_have_text(["east-ship-2"] * 4)
    expect(page.locator("#comparison-name")).to_have_text("Beside west-ship-1")
    expect(page.locator("path.hue-0")).to_have_count(1)
    expect(page.locator(".traffic")).to_have_count(0)
    expect(page).to_have_url(re.compile(r"view=10\.05\d*,180(\.0+)?,10"))


def test_looking_at_something_never_throws_away_the_question(page, visit):
    visit("voyage=east-0&routes=on&view=10.1,180.1,11")
    expect(titles(page, "match-list")).to_have_count(10)
    titles(page, "match-list").nth(3).hover()
    expect(page.locator(".leaflet-spotlight-pane path.match:not(.dot)")).to_have_count(1)
    expect(page.locator(".leaflet-matches-pane")).to_have_css("opacity", "0.18")
    titles(page, "match-list").nth(3).click()
    expect(page.locator("#match-list [aria-current] .badge")).to_have_text("4")
    click_map(page, down=-200)
    page.locator("#map").dblclick(position={"x": 300, "y": 50})
    expect(page).to_have_url(re.compile(r"view=[\d.,]+,12"))
    visit("voyage=east-0&view=10.1,180.1,11")
    click_map(page)
    page.locator(".picked .item").first.click()
    expect(page.locator(".leaflet-shown-pane path.shown:not(.dot)")).to_have_count(1)
    open_tab(page, "Forecast")
    page.locator("path.dot.forecast").first.click()
    expect(page.locator(".leaflet-tooltip:not(.label)")).to_contain_text("90% within")
    open_tab(page, "Routes")
    page.locator("path.hue-0").dispatch_event("click")
    expect(page.locator("#route-status")).to_have_text("112 voyages.")
    open_tab(page, "Matches")
    expect(page.locator("#query-name")).to_have_text("east-ship-0")


def test_a_stretch_is_what_is_drawn_compared_and_downloaded(page, visit):
    visit(STRETCH)
    titles(page, "match-list").first.click()
    in_row = page.locator("#match-list .figure").first.inner_text()
    expect(page.locator("#comparison dd")).to_have_text(
        [in_row, re.compile(r"2[23](\.\d)? km"), re.compile(":")]
    )
    expect(page.locator(".leaflet-comparison-pane path.rest")).to_have_count(1)
    first = next(csv.DictReader(download(page, "CSV").splitlines()))
    assert (first["measure"], int(first["span_start_index"])) == ("partial", pytest.approx(20, abs=1))
    parts = json.loads(download(page, "GeoJSON"))["features"][0]["geometry"]["coordinates"]
    assert (parts[0][0][0], parts[1][-1][0]) == pytest.approx((179.9, -179.9), abs=0.011)


def test_a_name_stays_text_on_the_page_in_curl_and_in_a_spreadsheet(page, visit):
    visit("line=-179.7,10_179.7,10&k=1")
    expect(titles(page, "match-list")).to_have_text([NAME])
    assert [row["vessel_name"] for row in csv.DictReader(download(page, "CSV").splitlines())] == [f"'{NAME}"]
    assert json.loads(download(page, "GeoJSON"))["features"][0]["geometry"]["type"] == "MultiLineString"
    titles(page, "match-list").click()
    page.get_by_role("button", name="Its matches").click()
    expect(page.locator("#query-name")).to_have_text(NAME)
    expect(titles(page, "match-list")).to_have_text([re.compile("west-ship")])
    assert len(json.loads(curl(page)[1])["matches"]) == 1
    assert page.locator("img").count() == 0


def test_a_double_click_that_moves_finishes_a_line(page, visit):
    visit("view=10.1,180,10")
    page.get_by_role("button", name="Draw a line").click()
    click_map(page, 200)
    click_map(page, -200)
    click_map(page, -201, 1)
    expect(titles(page, "match-list")).to_have_text([re.compile("west-ship")] * 10)
    assert re.search("line=([^&]*)", page.url)[1].count("_") == 1
    expect(page.locator(".picked")).to_have_count(0)


@pytest.mark.parametrize(
    "text",
    [
        'Name;LAT;LON;time\n"a;b";10.1;179.7;2024-01-01 03:00:00\n;10.1;-179.7;2024-01-01T02:00:00+02:00\n',
        "lat;lon;time\n10.1;179.7;2024-01-01 03:00\n10.1;180;\n"
        "0;0;2024-01-01 01:00\n10.1;-179.7;2024-01-01 00:00",
        '{"type":"Feature","geometry":{"type":"LineString","coordinates":[[-179.7,10.1],[179.7,10.1]]}}',
        '<gpx><trk><trkpt lat="10.1" lon="-179.7"/><trkpt lat="10.1" lon="179.7"/></trk></gpx>',
    ],
    ids=["csv", "newest first, with a blank time and a zero", "geojson", "gpx"],
)
def test_drop_a_file(page, visit, text):
    visit()
    drop(page, text[1:5].encode())
    expect(page.locator("#file-status.problem")).to_contain_text("f")
    drop(page, text.encode())
    expect(titles(page, "match-list")).to_have_text([re.compile("west-ship")] * 10)
    expect(page.locator("#query-facts")).to_contain_text("65.7 km")


def test_a_file_that_does_not_explain_itself_brings_questions_and_a_choice_of_tracks(page, visit):
    visit()
    rows = [
        "Schiff;Zeit;Breite;Länge",
        "Anna;02.12.2020 10:00;10,1;-179,7",
        "Anna;02.12.2020 13:00;10,1;179,7",
    ]
    rows += ["Berta;02.12.2020 10:00;10,0;179,7", "Berta;02.12.2020 13:00;10,0;-179,7"]
    drop(page, "\n".join(rows).encode("cp1252"))
    for label, column in {"Latitude": "Breite", "Longitude": "Länge", "Vessel": "Schiff"}.items():
        page.get_by_label(f"{label} is in").select_option(column)
    expect(page.locator("#file-status")).not_to_contain_text("--")
    page.get_by_role("button", name="Read the file").click()
    page.get_by_role("button", name="Day first").click()
    expect(page.locator("#query-facts")).to_contain_text("2020-12-02 10:00")
    expect(page.locator("#file-status")).to_have_text("f holds 2 tracks.")
    expect(page.locator("#file-tracks :checked")).to_contain_text("Anna")
    expect(titles(page, "match-list").first).to_contain_text("west-ship")
    page.locator("#file-tracks select").select_option(index=1)
    expect(titles(page, "match-list").first).to_contain_text("east-ship")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#file-status")).to_be_hidden()
    expect(page.locator("#file-tracks")).to_be_hidden()


def test_sliding_shows_the_forecast_beside_what_happened(page, visit):
    visit()
    page.get_by_role("searchbox").fill("turn")
    page.locator("#found-voyages").get_by_role("button", name="Matches").click()
    open_tab(page, "Forecast")
    page.get_by_label("Forecast from").fill("5")
    expect(page.locator("#moment")).to_have_text("2023-11-14 22:28 UTC")
    errors = page.locator("#forecast-result td:last-child")
    expect(errors).to_have_text([*[re.compile(r"^\d+ m$")] * 4, *[re.compile(r" km$")] * 2])  # it turns at 45
    expect(page.locator("#forecast-result tr").nth(1)).to_contain_text("22:38+10 min9.5000°N179.7833°E")
    expect(page.locator(".label.forecast")).to_contain_text(["23:28", "22:38"])
    expect(page.locator("path.uncertainty")).to_have_count(6)
    page.get_by_label("Forecast from").press("End")
    expect(errors).to_have_text(["no later fix"] * 6)
    assert json.loads(curl(page)[1])["method"] == "dead_reckoning"


def test_a_forecast_is_judged_by_the_vessel_s_later_fixes(page, visit):
    visit(f"tab=forecast&voyage={CROSSING}&at=20")
    # Held on its course, it is 3.6 km further past the pier every ten minutes, until the ferry turns back.
    expected = [r"^\d+ m", r"3\.6\d km", r"7\.2\d km|7\.3 km", "10.9 km", "18.2 km", "25.5 km"]
    expect(page.locator("#forecast-result td:last-child")).to_have_text([re.compile(own) for own in expected])
    visit(f"tab=forecast&voyage={FERRY}-20240302T060000Z&at=5")
    expect(page.locator("#forecast-result td:last-child")).to_have_text(["not heard"] * 6)


def test_a_fork_s_branches_differ_and_are_named_in_view(page, visit):
    def fork(route):
        answer = route.fetch().json()
        ahead = answer["positions"]
        aside = [own | {"lat": own["lat"] + 0.002 * at} for at, own in enumerate(ahead)]
        branches = [{"probability": 0.7, "positions": ahead}, {"probability": 0.3, "positions": aside}]
        route.fulfill(json=answer | {"alternatives": branches})

    page.route("**/predict", fork)
    visit("voyage=turning&tab=forecast&at=2&view=9.5,179.75,13")  # which their ends lie outside
    labels, lines = page.locator(".label[class*=branch]"), page.locator("path.alternative")
    expect(labels).to_have_text(["A 70%", "B 30%"])
    for label in labels.all():
        expect(label).to_be_in_viewport(ratio=1)
    assert len(set(lines.evaluate_all("all => all.map(line => getComputedStyle(line).stroke)"))) == 2


def test_a_slow_answer_says_so_and_leaves_nothing_of_the_one_before(page, visit, server):
    visit("voyage=turning&tab=forecast")
    expect(page.locator("#forecast-result tr")).to_have_count(7)
    forecast, search = hold(page, "**/predict"), hold(page, "**/similar")
    page.goto(f"{server.base_url}#voyage=east-0&tab=forecast")
    expect(page.locator("#query-name")).to_have_text("east-ship-0")
    expect(page.locator("#forecast-status")).to_have_text("Forecasting…")
    expect(page.locator("#forecast-result tr, path.forecast, .label")).to_have_count(0)
    release(page, forecast)
    expect(page.locator("#forecast-result tr")).to_have_count(7)
    open_tab(page, "Matches")
    expect(page.locator("#matches-status")).to_have_text("Searching…")
    release(page, search)
    expect(page.locator("#matches-status")).to_be_hidden()


def test_a_missing_model_an_unknown_voyage_and_a_lost_connection(page, visit):
    visit("voyage=east-0&measure=embedding")
    expect(page.locator("#matches-status code")).to_contain_text("clais train")
    page.route("**/similar", lambda route: route.abort(), times=1)
    page.get_by_label("Measure").select_option("dtw")
    expect(page.locator("#matches-status")).to_contain_text("did not answer")
    page.get_by_role("button", name="Try again").click()
    expect(titles(page, "match-list")).to_have_count(10)
    visit("voyage=nobody")
    expect(page.locator("#query-status")).to_contain_text("No trajectory has the id")

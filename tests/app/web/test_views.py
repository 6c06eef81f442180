"""The tabs that look at the whole store: vessels, an area, places, routes, anomalies and now."""

import csv
import json
import re

from playwright.sync_api import expect

from tests.app.web.harbour import (
    FERRY,
    FERRY_LAT,
    MINUTES,
    NAME,
    click_map,
    download,
    ferry_lon,
    hold,
    open_tab,
    release,
    titles,
)

MORNING = "after=2024-03-01T00:00&before=2024-03-01T05:59"


def test_a_vessel_leads_to_all_its_voyages_even_if_typed_before_the_page_has_loaded(page, server):
    script = hold(page, "**/main.js")
    page.goto(str(server.base_url), wait_until="commit")
    page.get_by_role("searchbox").fill("island")
    release(page, script)
    titles(page, "found-vessels").get_by_text("ISLANDER").click()
    total = server.get("/trajectories", params={"vessel_id": FERRY}).json()["total"]
    expect(page.locator("#log li.voyage")).to_have_count(total)
    expect(page.locator("#vessel-status")).to_contain_text(
        re.compile(rf"{total} voyages, \d+ stops and 1 gap")
    )
    expect(page.locator("#vessel-figures")).to_contain_text("passenger")
    page.locator("#log").get_by_role("button", name="Matches").last.click()
    expect(page.locator("#query-facts")).to_contain_text("2024-03-02 23:00")
    page.go_back()
    page.get_by_role("button", name="Vessels").click()
    expect(titles(page, "found-vessels")).to_have_text(["ISLANDER"])


def test_a_date_finds_voyages(page, visit):
    visit()
    page.get_by_role("searchbox").fill(f"{FERRY} 2024-03-01")
    expect(page.locator("#found-status")).to_have_text("24 voyages.")
    page.get_by_role("searchbox").fill("2024-03-02 04:15")
    expect(page.locator("#found-voyages small")).to_have_text([re.compile("2024-03-02 04:00")])
    page.get_by_role("searchbox").fill("2023-11-14")
    page.get_by_role("button", name="Show more (54 left)").click()
    expect(titles(page, "found-voyages")).to_have_count(154)


def test_a_timeline_is_scrubbed_and_replayed(page, visit):
    visit(f"tab=vessel&vessel={FERRY}&time=2024-03-01T02:15:00Z")
    playing, current = page.locator("#playing"), page.locator("#log [aria-current]")
    expect(playing).to_have_text(re.compile(r"02:15 UTC 11\.8 kn · 10\.3000°N 180\.0000°"))
    expect(current).to_contain_text(re.compile("02:00.02:30"))
    second_day = page.locator(".day").last
    size = second_day.bounding_box()
    second_day.click(position={"x": size["width"] * 7.5 / 24, "y": 8})
    expect(playing).to_have_text(re.compile(r"2024-03-02 07:\d\d UTC not heard"))
    expect(current).to_contain_text("Not heard")
    page.locator("#log li.stop").nth(1).click()
    expect(playing).to_contain_text("2024-03-01 00:30 UTC")
    page.get_by_role("slider", name="Time").press("ArrowRight")
    expect(playing).to_contain_text("00:31 UTC at rest")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".arrow.replay")).to_have_count(1)
    page.get_by_role("button", name="Pause").click()
    assert playing.inner_text() > "2024-03-01 01:00"
    assert len(download(page, "CSV").splitlines()) > 2_000


def test_an_area_lists_who_was_there_and_who_came_close(page, visit):
    visit(f"tab=area&view={FERRY_LAT},180,13")
    page.get_by_role("button", name="Polygon").click()
    for corner in ((-100, -100), (100, -100), (100, 100), (-100, 100), (-99, 101)):
        click_map(page, *corner)
    expect(titles(page, "area-list").first).to_have_text("HAULER")
    page.get_by_role("button", name="When").click()
    for label, value in {"From": "2024-03-01", "To": "2024-03-01", "To, time of day": "05:59"}.items():
        page.get_by_label(label, exact=True).fill(value)
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(titles(page, "area-list")).to_have_text(["HAULER", *["ISLANDER"] * 6])
    page.get_by_label("Faster than").fill("10")
    page.keyboard.press("Enter")
    expect(page.locator("#area-list .figure")).to_have_text(["up to 11.8 kn"] * 6)
    assert [row["vessel_id"] for row in csv.DictReader(download(page, "CSV").splitlines())] == [FERRY] * 6
    page.get_by_text("Who came close").click()
    expect(page.locator("#area-list .figure")).to_have_text(["111 m"] * 6)
    assert len(json.loads(download(page, "GeoJSON"))["features"]) == 6
    titles(page, "area-list").first.click()
    expect(page.locator(".label")).to_have_text(["ISLANDER 00:14", "HAULER 00:14"])
    page.get_by_role("button", name="Timeline").first.click()
    expect(page.locator("#playing")).to_contain_text("2024-03-01 00:14")


def test_a_circle_says_how_near_each_came(page, visit):
    visit(f"tab=area&view={FERRY_LAT},180,13&{MORNING}&type=tug")
    page.get_by_role("button", name="Circle").click()
    click_map(page)
    click_map(page, 50)
    expect(page.locator("#area-list small")).to_have_text([re.compile(r"nearest 1\d\d m")])
    page.get_by_label("Radius").fill("50")
    page.keyboard.press("Enter")
    expect(page.locator("#area-status")).to_contain_text("0 passages")


def test_a_place_has_its_flows_and_its_calls(page, visit):
    visit(f"tab=places&{MORNING}&type=passenger")
    expect(titles(page, "place-list")).to_have_count(2)
    busiest, other = titles(page, "place-list").all_inner_texts()
    titles(page, "place-list").first.click()
    expect(page.locator("#place-name")).to_have_text(busiest)
    expect(page.locator("#place-rows .figure")).to_have_text(["3 voyages"] * 2)
    assert sorted(titles(page, "place-rows").all_inner_texts()) == [f"From {other}", f"To {other}"]
    expect(page.locator("path.flow")).to_have_count(2)
    page.get_by_role("button", name="Rename").click()
    page.keyboard.type("Town pier\n")
    expect(page.locator("#place-name")).to_have_text("Town pier")
    page.locator("#places").get_by_text("Calls", exact=True).last.click()
    expect(titles(page, "place-rows")).to_have_text(["ISLANDER"] * 4)
    assert len(download(page, "CSV").splitlines()) == 5
    titles(page, "place-rows").last.click()
    expect(page.locator("#log [aria-current]")).to_contain_text("Stop")


def test_a_route_lists_all_its_voyages_and_leaves_no_filter_behind(page, visit, server):
    visit("routes=on&tab=routes")
    expect(page.locator("#route-list small")).to_contain_text(["112 voyages", "40 voyages"])
    names = titles(page, "route-list").all_inner_texts()
    assert len(set(names)) == len(names)
    titles(page, "route-list").first.click()
    expect(page.locator("#route-name")).to_have_text(names[0])
    expect(titles(page, "route-voyages")).to_have_text([re.compile("east-ship")] * 112)
    page.locator("#route-voyages").get_by_role("button", name="Matches").first.click()
    expect(titles(page, "match-list")).to_have_count(10)
    expect(page.locator("#filter-count")).to_be_hidden()
    visit(f"voyage=west-0&route={server.get('/routes').json()['routes'][0]['id']}")
    expect(titles(page, "match-list").first).to_contain_text("east-ship")
    page.get_by_role("button", name="Clear").click()
    expect(page).not_to_have_url(re.compile("route="))


def test_an_anomaly_shows_its_reason_and_its_stretch_and_the_list_keeps_still(page, visit):
    visit("view=9,170,9")
    open_tab(page, "Anomalies")
    rogue = page.locator("#anomaly-list li").filter(has_text=NAME)
    expect(rogue).to_contain_text(re.compile(r"1 in \d+Against the flow\. Sails"))
    before = rogue.bounding_box()
    rogue.locator(".item").click()
    expect(rogue).to_have_attribute("aria-current", "true")
    expect(page.locator("path.anomaly")).to_have_count(1)
    expect(page.locator("path.anomaly")).to_be_in_viewport()
    assert rogue.bounding_box() == before
    rogue.get_by_role("button", name="Matches").click()
    expect(page.locator("#verdict")).to_contain_text("Against the flow")
    visit("tab=anomalies&view=9.4,179.8,11")
    page.get_by_role("button", name="Only this view").click()
    expect(titles(page, "anomaly-list")).to_have_text(["turning"])
    visit("tab=anomalies&within=179.6,9.2,180,9.6&after=2024-01-01")
    expect(page.locator("#anomalies-status")).to_contain_text(
        "Nothing stands out through the area in the chosen"
    )


def test_the_live_picture_moves_and_a_ship_shows_where_it_is_going(page, visit, server):
    visit(f"tab=now&view={FERRY_LAT},180,12")
    ferry = page.locator("#ship-list li").filter(has_text="ISLANDER")
    expect(titles(page, "ship-list")).to_have_text(["ISLANDER", "HAULER"])
    expect(ferry).to_contain_text("11.8 kn10.3000°N 179.9800°W")
    ferry.hover()
    minute = int(MINUTES[-1]) + 3
    time = f"2024-03-02T23:{minute % 60}:00Z"
    fix = {"vessel_id": FERRY, "time": time, "lon": float(ferry_lon(minute)), "lat": FERRY_LAT}
    server.post("/positions", json={"positions": [fix]}).raise_for_status()
    expect(ferry).to_contain_text("179.9900°W")
    click_map(page, 29)  # 0.01 degrees
    expect(page.locator("#ship-name")).to_have_text("ISLANDER")
    expect(page.locator("#ship-forecast td:first-child b").first).to_have_text("23:17")
    likeliest = server.post("/predict/arrival", json={"vessel_id": FERRY}).json()["destinations"][0]
    assert round(likeliest["lon"], 2) == 179.95
    expect(page.locator("#destinations li").first).to_contain_text(likeliest["name"])
    expect(page.locator("#destinations li").first).to_contain_text(f"Arrives {likeliest['time'][11:16]} UTC")
    expect(page.locator(".pin.berth").first).to_be_in_viewport()

from datetime import UTC, datetime

import pytest

from app.settings import Settings
from tests.app.voyages.test_forgetting import SHUTTLE
from tests.running import clais, problem_of, serving


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def ferries(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ferries")
    url = request.getfixturevalue("postgres").create("ferries") if request.param == "postgres" else None
    settings = Settings(home=folder / "home", database_url=url)
    rows = [
        f"{name},{time_s},{50 if at == 300 else lon},{lat!r},{name.upper()} 100%,{4.5 if at < 400 else 6},180"
        for name, lon in (("a/nna", 10), ("bob", 12), ("cleo", 14))
        for at, (lat, time_s) in enumerate(SHUTTLE[["lat", "time_s"]].tolist())
    ]
    (folder / "a.csv").write_text("\n".join(["vessel_id,time,lon,lat,name,draught,heading", *rows]))
    clais(settings, "ingest", folder / "a.csv")
    with serving(settings) as api:
        yield api


def whole(api, path, name, **query):
    rows = []
    while True:
        page = api.get(path, params=query).raise_for_status().json()
        rows, query["cursor"] = rows + page[name], page["next_cursor"]
        if not query["cursor"]:
            return rows


def test_vessels_are_found_by_part_of_a_name_taken_as_text(ferries):
    assert [own["id"] for own in whole(ferries, "/vessels", "vessels", q="0%", limit=1)][:2] == [
        "a/nna",
        "bob",
    ]
    assert [own["name"] for own in whole(ferries, "/vessels", "vessels", q="ob 1")] == ["BOB 100%"]
    assert whole(ferries, "/vessels", "vessels", q="b%1") == []


def test_a_vessels_details_carry_their_times(ferries):
    anna = ferries.get("/vessels/a/nna").json()
    assert [(own["draught_m"], own["first_time"]) for own in anna["details"]] == [
        (4.5, anna["first_time"]),
        (6, datetime.fromtimestamp(SHUTTLE["time_s"][400], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")),
    ]
    assert anna["draught_m"] == 6


def test_a_track_has_every_true_fix_once_on_any_pages(ferries):
    points = whole(ferries, "/vessels/a/nna/track", "points", limit=100)
    assert [own["lat"] for own in points] == [*SHUTTLE["lat"][:300], *SHUTTLE["lat"][301:]]
    assert {own["heading_deg"] for own in points} == {180}
    during = {"after": points[80]["time"], "before": points[120]["time"]}  # across midnight
    assert whole(ferries, "/vessels/a/nna/track", "points", **during) == points[80:121]


def test_a_deleted_voyage_is_in_no_track_or_position(ferries):
    voyage = ferries.get("/trajectories", params={"vessel_id": "bob"}).json()["trajectories"][1]
    middle = ferries.get(f"/trajectories/{voyage['id']}").json()["points"][30]["time"]
    ferries.delete(f"/trajectories/{voyage['id']}").raise_for_status()
    assert (
        whole(ferries, "/vessels/bob/track", "points", after=voyage["start_time"], before=voyage["end_time"])
        == []
    )
    assert whole(ferries, "/positions", "positions", at=middle, vessel_id="bob") == []
    assert whole(ferries, "/events", "events", vessel_id="bob", kind="gap") == []


def test_a_place_is_renamed_in_every_answer(ferries):
    [place] = whole(ferries, "/places", "places", box="9,54,11,55.1")
    assert ferries.patch(f"/places/{place['id']}", json={"name": "Home"}).json() == place | {"name": "Home"}
    flows = whole(ferries, "/flows", "flows", place_id=place["id"], limit=1)
    assert sorted(own["origin_name"] == "Home" for own in flows) == [False, True]
    assert {
        own["place_name"] for own in whole(ferries, "/events", "events", place_id=place["id"], limit=2)
    } == {"Home"}


def test_an_erased_vessel_is_unknown(ferries):
    assert ferries.delete("/vessels/cleo").status_code == 204
    answers = [
        ferries.get("/vessels/cleo"),
        ferries.get("/vessels/cleo/track"),
        ferries.delete("/vessels/cleo"),
    ]
    answers += [ferries.get("/places/55.0000N14.0000E"), ferries.post("/predict", json={"vessel_id": "cleo"})]
    assert [problem_of(own) for own in answers] == ["unknown-id"] * 5

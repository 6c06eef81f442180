"""Passages and encounters through a real server, on both databases."""

import io
import uuid
from datetime import UTC, datetime

import numpy as np
import pyarrow.parquet as pq
import pytest

from app.settings import Settings
from app.store.store import Store
from model.tracks.geodesy import DEGREE_M
from tests.running import problem_of, serving
from tests.voyaging import ingest

MIDNIGHT_S = datetime(2024, 3, 2, tzinfo=UTC).timestamp()
ZONE = {"west": 9.99, "south": 0.4, "east": 10.01, "north": 0.6}
PACE_DEG = 0.2 / 3600  # of the ferry: 12 knots


def at(seconds):
    return datetime.fromtimestamp(MIDNIGHT_S + seconds, UTC).isoformat()


def seconds(row, *names):
    return pytest.approx(
        [datetime.fromisoformat(row[name]).timestamp() - MIDNIGHT_S for name in names], abs=0.1
    )


def rows(vessel, ship_type, times_s, lon, lat):
    columns = np.broadcast_arrays(times_s, lon, lat)
    return [
        f"{vessel},{vessel.upper()},{ship_type},{at(s)},{x},{y}" for s, x, y in np.transpose(columns).tolist()
    ]


def write(path, *lines):
    path.write_text("\n".join(["vessel_id,vessel_name,ship_type,time,lon,lat", *lines]))
    return path


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def served(request, tmp_path_factory):
    """A ferry sails north through midnight, past three moored yachts. Two ships lie together at sea."""
    folder = tmp_path_factory.mktemp("areas")
    on_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").create(f"t{uuid.uuid4().hex}") if on_postgres else None
    settings = Settings(home=folder / "home", database_url=url)
    times_s = np.arange(-7000, 7001, 280)
    lines = rows("ferry", "passenger", times_s[:-1] + 100, 10, 0.5 + (times_s[:-1] + 100) * PACE_DEG)
    for number in range(3):
        lines += rows(f"yacht{number}", "pleasure", times_s, 10 + (100 + 20 * number) / DEGREE_M, 0.5)
    lines += rows("trawler", "fishing", times_s, 179.9995, -20) + rows(
        "reefer", "cargo", times_s, -179.9995, -20
    )
    with Store(settings) as store:
        ingest(store, [write(folder / "fixes.csv", *lines)])
        with serving(settings) as client:
            client.add = lambda *lines: ingest(store, [write(folder / "more.csv", *lines)])
            yield client


def ask(served, path, **body):
    return served.post(f"/{path}", json=body).raise_for_status().json()[path]


def test_a_passage_is_whole_across_midnight_and_measured_inside_alone(served):
    ring = [[9.99, 0.4], [10.01, 0.4], [10.01, 0.6], [9.99, 0.6], [9.99, 0.4]]
    [passage] = ask(served, "passages", area={"type": "Polygon", "coordinates": [ring]}, min_speed_kn=10)
    assert seconds(passage, "enter_time", "exit_time") == [-1800, 1800]
    assert passage | {"enter_time": 0, "exit_time": 0} == {
        **{"vessel_id": "ferry", "vessel_name": "FERRY", "ship_type": "passenger", "lon": 10, "lat": 0.4},
        **{"length_m": pytest.approx(0.2 * DEGREE_M, abs=0.1), "mean_speed_kn": 12.01, "max_speed_kn": 12.01},
        **{"enter_time": 0, "exit_time": 0, "nearest_m": None, "nearest_time": None},
    }
    assert ask(served, "passages", box=ZONE, ship_types=["passenger"]) == [passage]
    assert ask(served, "passages", box=ZONE, min_speed_kn=13) == []


@pytest.mark.parametrize("instant", [0, -30, 45])
def test_an_instant_tells_who_was_near_moored_ships_too(served, instant):
    circle = {"lon": 10, "lat": 0.5, "radius_m": 2000}
    found = ask(served, "passages", circle=circle, after=at(instant), before=at(instant))
    assert {row["vessel_id"]: row["nearest_m"] for row in found} == pytest.approx(
        {"ferry": abs(instant) * PACE_DEG * DEGREE_M, "yacht0": 100, "yacht1": 120, "yacht2": 140}, abs=0.1
    )
    assert all([instant] * 3 == seconds(row, "enter_time", "nearest_time", "exit_time") for row in found)


def test_close_quarters_are_exact_between_fixes(served):
    [met] = ask(served, "encounters", vessel_id="yacht0", within_m=125)
    assert (met["vessel_ids"], met["vessel_names"]) == (["yacht0", "ferry"], ["YACHT0", "FERRY"])
    half_s = 75 / (PACE_DEG * DEGREE_M)
    assert [-half_s, 0, half_s] == seconds(met, "start_time", "nearest_time", "end_time")
    assert (met["nearest_m"], met["lon"], met["lat"]) == pytest.approx(
        (100, 10 + 50 / DEGREE_M, 0.5), abs=0.011
    )


def test_two_that_lay_together_at_sea_count_and_two_at_a_place_only_if_asked_for(served):
    [met] = ask(served, "encounters", min_duration_s=7200, max_speed_kn=2)
    assert (met["vessel_ids"], met["ship_types"]) == (["reefer", "trawler"], ["cargo", "fishing"])
    assert seconds(met, "start_time", "end_time") == [-7000, 7000]
    assert len(ask(served, "encounters", min_duration_s=7200, include_at_places=True)) == 4
    assert ask(served, "encounters", ship_types=["fishing"]) == [met]
    assert ask(served, "encounters", box={"west": 179, "south": -21, "east": -179, "north": -19}) == [met]


def test_a_ship_that_swings_out_of_its_place_is_there_for_its_whole_stop(served):
    times_s = np.arange(-40_000, 40_000, 500)
    east_m = {
        "p": 0,
        "q": 0,
        "r": 0,
        "outside": 600,
        "swinging": np.interp(times_s, [-9000, 9000], [200, 380]),
    }
    served.add(
        *(line for name, m in east_m.items() for line in rows(name, "tug", times_s, 60 + m / DEGREE_M, 0))
    )
    [stop] = served.get("/events", params={"vessel_id": "swinging", "kind": "stop"}).json()["events"]
    assert stop["place_id"]
    assert ask(served, "encounters", vessel_id="swinging") == []
    assert len(ask(served, "encounters", vessel_id="swinging", include_at_places=True)) == 4
    for name in east_m:
        served.delete(f"/vessels/{name}").raise_for_status()


def test_pages_and_files_hold_the_whole_list(served):
    body, paged = {"include_at_places": True, "limit": 1}, []
    while not paged or body["cursor"]:
        page = served.post("/encounters", json=body).json()
        body["cursor"], paged = page["next_cursor"], paged + page["encounters"]
    assert paged == ask(served, "encounters", include_at_places=True)
    assert len(paged) == page["total"] == 7
    file = served.post("/encounters?format=parquet", json={"include_at_places": True})
    assert pq.read_table(io.BytesIO(file.content))["vessel_ids_2"].to_pylist() == [
        row["vessel_ids"][1] for row in paged
    ]


def test_a_kept_answer_outlives_neither_a_write_nor_an_erasure(served):
    body = {"circle": {"lon": 50, "lat": 0, "radius_m": 1000}, "limit": 1}
    served.add(*(line for name in "abc" for line in rows(name, "tug", np.arange(0, 3600, 180), 50, 0)))
    first = served.post("/passages", json=body).json()
    served.add(*rows("earlier", "tug", np.arange(-3600, 0, 180), 50, 0))
    assert (first["total"], served.post("/passages", json=body).json()["total"]) == (3, 4)
    later = body | {"cursor": first["next_cursor"], "limit": 10}
    assert [row["vessel_id"] for row in ask(served, "passages", **later)] == ["b", "c"]
    served.delete("/vessels/b").raise_for_status()
    assert [row["vessel_id"] for row in ask(served, "passages", **later)] == ["c"]
    for name in ("a", "c", "earlier"):
        served.delete(f"/vessels/{name}").raise_for_status()


def test_nothing_found_is_an_empty_list_and_an_unknown_vessel_an_error(served):
    assert ask(served, "passages", box=ZONE, before="1960-01-01T00:00:00Z") == []
    assert ask(served, "passages", box=ZONE, after=at(20_000)) == []
    assert ask(served, "encounters", box=ZONE, after=at(20_000)) == []
    assert ask(served, "encounters", vessel_id="ferry", after=at(20_000)) == []
    assert problem_of(served.post("/encounters", json={"vessel_id": "nobody"})) == "unknown-id"


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({}, "give an `area`"),
        ({"box": ZONE, "circle": {"lon": 0, "lat": 0, "radius_m": 1}}, "only one"),
        ({"box": ZONE, "after": at(1), "before": at(0)}, "swap them"),
        ({"box": ZONE, "limit": 100_001}, "limit"),
        ({"box": ZONE, "cursor": "7"}, "cursor"),
        ({"area": {"type": "Point", "coordinates": [0, 0]}}, "'Polygon', 'MultiPolygon'"),
        (
            {"area": {"type": "Polygon", "coordinates": [[[30, 120], [31, 120], [31, 121]]]}},
            "[longitude, latitude]",
        ),
        (
            {"area": {"type": "Polygon", "coordinates": [[[0, 0], [1, 1], [1, 0], [0, 1]]]}},
            "Self-intersection",
        ),
    ],
)
def test_a_bad_question_is_told_how_to_mend_it(served, body, advice):
    response = served.post("/passages", json=body)
    assert (response.status_code, advice in response.json()["detail"]) == (422, True), response.text

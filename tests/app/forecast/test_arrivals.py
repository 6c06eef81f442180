"""Ferries that are loaded from a file, as users load them: out to the east quay, a rest, and back."""

import csv
from datetime import UTC, datetime

import numpy as np
import pytest

from app.registry.voyages import reported_destinations
from app.settings import Settings
from app.store.store import Store
from model.tracks.trajectory import Trajectory
from tests.builders import START_S, as_json
from tests.estuary import at, inbound, miss_m
from tests.running import clais, serving, until

ROUND_S, LATER_S = 3 * 3600, START_S + 10 * 86_400


def write_rounds(path, vessel_id, side, start_s, rounds):
    there = inbound(side).points[["lon", "lat"]].tolist()
    minutes = [*there[:60], *[there[-1]] * 30, *there[:0:-1], *[there[0]] * 30]
    rows = (
        (vessel_id, start_s + 60 * i, *minutes[i % 180], side if i % 180 < 80 else "sea")
        for i in range(180 * rounds)
    )
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("vessel_id", "time", "lon", "lat", "destination"), *rows])
    return path


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbour")
    settings = Settings(home=folder / "home")
    clais(settings, "ingest", write_rounds(folder / "east.csv", "ferry", "east", START_S, 30))
    clais(settings, "train", "--only", "arrival", "--only", "forecaster", "--effort", 0.15)
    return settings


@pytest.fixture(scope="module")
def client(harbour):
    with serving(harbour) as opened:
        yield opened


def ask(client, track, **more):
    return (
        client.post("/predict/arrival", json={"trajectory": as_json(track), **more}).raise_for_status().json()
    )


def test_the_next_stop_is_a_named_place_with_a_time_and_a_path(client):
    answer = ask(client, inbound("east", 20, start_s=LATER_S, vessel_id="ferry"))
    first = answer["destinations"][0]
    assert (answer["vessel_id"], answer["at_rest"]) == ("ferry", False)
    assert client.get(f"/places/{first['place_id']}").json()["name"] == first["name"]
    assert miss_m((first["lon"], first["lat"]), inbound("east").points) < 100
    assert first["earliest_time"] < first["time"] < first["latest_time"]
    due = datetime.fromtimestamp(LATER_S + 3600, UTC)
    assert abs((datetime.fromisoformat(first["time"]) - due).total_seconds()) < 300
    assert first["path"][-1] == {"lon": first["lon"], "lat": first["lat"]}


def test_a_given_point_needs_no_place_and_one_far_inland_has_no_path(client):
    sea, land = (
        ask(client, inbound("east", 20), destination=place)["destinations"]
        for place in ({"lon": -179.5, "lat": -0.5}, {"lon": 134, "lat": -24})
    )
    assert [(own["place_id"], own["probability"], own["lon"]) for own in sea] == [(None, None, -179.5)]
    assert sea[0]["path"]
    assert land[0]["path"] is None


def test_a_vessel_by_its_id(client):
    assert client.post("/predict/arrival", json={"vessel_id": "ferry"}).json()["at_rest"]
    assert client.post("/predict/arrival", json={"vessel_id": "nobody"}).status_code == 404


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"trajectory": as_json(Trajectory(at([0, 9], [0, 0])), times=False)}, "`time`"),
        ({"vessel_id": "ferry", "destination": {"lon": 0, "lat": 91}}, "destination.lat"),
    ],
)
def test_a_bad_request_names_its_fault(client, body, named):
    response = client.post("/predict/arrival", json=body)
    assert (response.status_code, named in response.json()["detail"]) == (422, True)


def test_the_reported_destination_is_the_one_of_the_moment(harbour):
    moments_s = (START_S + 2 * ROUND_S + np.array([600, 6000, ROUND_S + 600, -10 * ROUND_S, 600])).tolist()
    with Store(harbour) as store, store.reading() as connection:
        found = reported_destinations(connection, ["ferry"] * 4 + [None], moments_s)
    assert [report and report.lower() for report in found] == ["east", "sea", "east", None, None]


def test_voyages_stored_since_training_count_until_they_are_erased(harbour, client, tmp_path):
    track, quay = inbound("west", 50, start_s=LATER_S + 3 * ROUND_S, vessel_id="new"), inbound("west").points

    def is_known():
        forecast = client.post("/predict", json={"trajectory": as_json(track)}).json()
        places = ask(client, track)["destinations"]
        return [
            any(name.startswith("new") for name in forecast["supporting_ids"]),
            any(miss_m((own["lon"], own["lat"]), quay) < 100 for own in places),
        ]

    live = client.get("/models").json()["live"]
    assert not any(is_known())
    clais(harbour, "ingest", write_rounds(tmp_path / "west.csv", "new", "west", LATER_S, 3))
    until(lambda: all(is_known()))
    clais(harbour, "delete", "--vessel", "new", "--yes")
    assert not any(is_known())
    assert client.get("/models").json()["live"] == live


def test_the_backtest_beats_distance_over_speed(harbour, tmp_path):
    clais(harbour, "evaluate", "arrival", "--effort", 0.15, "--voyages", 6, "--out", tmp_path)
    *shares, every = csv.DictReader((tmp_path / "arrival.csv").read_text().splitlines())
    assert [row["share_sailed"] for row in shares] == ["0.1", "0.25", "0.5", "0.75", "0.9"]
    assert float(every["right"]) == float(every["vote_right"]) == 1
    assert float(every["mean_min"]) < float(every["reckoned_mean_min"])

import csv
from dataclasses import replace

import pytest

from app.store import trajectories
from model.evaluation.anomaly import reverse
from tests.builders import as_json
from tests.model.traffic.scheme import passage, scheme
from tests.running import clais, serving
from tests.stocking import train

ROGUE = replace(passage("east", id="rogue"), points=reverse(passage("east").points))


def every(client, path, field, **options):
    page = client.get(path, params=options).json()
    later = (
        every(client, path, field, **options | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
    )
    return page[field] + later


def test_routes_and_scores_follow_the_store(store):
    with store.writing() as write:
        trajectories.put(write, scheme())
    with serving(store.settings) as client:
        for refused in (client.get("/routes"), client.post("/anomaly", json={"trajectory_id": "east-0"})):
            assert refused.status_code == 409
            assert "clais train" in refused.json()["detail"]
        train(store, "traffic")

        east, west = every(client, "/routes", "routes", limit=1)
        assert (east["voyage_count"], west["voyage_count"]) == (60, 40)
        assert east["path"][0]["lon"] < east["path"][-1]["lon"]
        assert east["duration_s"] == pytest.approx(3 * 3600, rel=0.05)
        search = {"trajectory_id": "east-0", "k": 100, "filter": {"route_id": west["id"]}}
        found = client.post("/similar", json=search).json()["matches"]
        assert {match["id"] for match in found} == {f"west-{number}" for number in range(40)}

        [finding] = client.post("/anomaly", json={"trajectory": as_json(ROGUE)}).json()["findings"]
        assert finding["detail"] == "Sails 65.7 km against the flow of the traffic."
        assert (finding["start_index"], finding["end_index"]) == (0, 60)

        client.post(
            "/trajectories", json={"trajectories": [as_json(ROGUE), as_json(passage("west", id="new"))]}
        )
        client.delete(f"/trajectories/{east['representative_id']}")
        routes = client.get("/routes").json()["routes"]
        assert [route["voyage_count"] for route in routes] == [59, 41]
        assert routes[0]["representative_id"] != east["representative_id"]

        listed = every(client, "/anomalies", "anomalies", limit=7)
        scores = {voyage["id"]: voyage["score"] for voyage in listed}
        assert len(listed) == len(scores) == 101
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        assert east["representative_id"] not in scores
        assert listed[1]["score"] < scores["rogue"] < 1
        asked = client.post("/anomaly", json={"trajectory_id": "west-3"}).json()
        assert scores["west-3"] == pytest.approx(asked["score"], abs=1e-5)
        assert client.get("/anomalies?min_score=0.9").json()["total"] == sum(
            s >= 0.9 for s in scores.values()
        )
        assert client.get("/anomalies?cursor=x").status_code == 422


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_evaluate_anomaly(store, tmp_path):
    assert (
        "Ingest more" in clais(store.settings, "evaluate", "anomaly", "--out", tmp_path, check=False).stderr
    )
    with store.writing() as write:
        trajectories.put(write, scheme())
    clais(store.settings, "evaluate", "anomaly", "--out", tmp_path)
    rows = csv.DictReader((tmp_path / "anomaly.csv").read_text().splitlines())
    aucs = [float(row["AUC"]) for row in rows if row["AUC"] and row["voyages"] == "all"]
    assert len(aucs) == 4
    assert min(aucs) > 0.9
    assert (tmp_path / "anomaly.png").read_bytes().startswith(b"\x89PNG")

from dataclasses import replace

import pytest

from app.settings import Settings
from tests.builders import as_json, line, traffic
from tests.estuary import miss_m
from tests.running import serving

[VOYAGE] = traffic(1, seed=5, points=80)
SO_FAR = replace(VOYAGE, points=VOYAGE.points[:20], id="")
EASTWARD = as_json(line((179.98, 0), (179.99, 0), points=2, step_s=300))


def test_a_forecast_follows_the_lane_and_names_stored_voyages(api):
    answer = api.post("/predict", json={"trajectory": as_json(SO_FAR), "horizons_min": [20, 5]}).json()
    assert (answer["method"], answer["calibrated"], answer["vessel_id"]) == ("analogs", True, "v0")
    far, near = answer["positions"]
    assert (far["horizon_min"], near["time"]) == (20, "2023-11-14T22:37:20Z")
    assert miss_m((far["lon"], far["lat"]), VOYAGE.points[:40]) < 1500
    assert 0 < near["radius_90_m"] < far["radius_90_m"]
    assert api.get(f"/trajectories/{answer['supporting_ids'][0]}").is_success


@pytest.mark.parametrize("method", ["analogs", "dead_reckoning", "lstm", "rnn"])
def test_each_method_says_that_it_answered(api, method):
    answer = api.post("/predict", json={"trajectory_id": "t3", "method": method}).json()
    assert answer["method"] == method
    assert [position["horizon_min"] for position in answer["positions"]] == [10, 30, 60]


def test_a_batch_answers_in_order_each_by_its_own_method(api):
    results = api.post("/predict/batch", json={"trajectories": [EASTWARD, as_json(SO_FAR)]}).json()["results"]
    assert [result["method"] for result in results] == ["dead_reckoning", "analogs"]
    assert results[0] == api.post("/predict", json={"trajectory": EASTWARD}).json()


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/predict", {"trajectory": as_json(SO_FAR, times=False)}, "`time`"),
        ("/predict", {"trajectory": EASTWARD, "horizons_min": [181]}, "horizons_min.0"),
        ("/predict", {"trajectory": EASTWARD, "horizons_min": [0]}, "horizons_min.0"),
        ("/predict", {"trajectory": EASTWARD, "horizons_min": []}, "horizons_min"),
        ("/predict", {"trajectory": EASTWARD, "method": "oracle"}, "dead_reckoning"),
        ("/predict/batch", {"trajectories": [EASTWARD] * 600, "horizons_min": [1] * 180}, "100,000"),
        ("/simplify", {"trajectory": EASTWARD, "max_points": 1}, "max_points"),
    ],
)
def test_a_bad_request_names_its_fault(api, path, body, named):
    response = api.post(path, json=body)
    assert response.status_code == 422
    assert named in response.json()["detail"]


def test_before_any_training_dead_reckoning_answers(tmp_path):
    with serving(Settings(home=tmp_path)) as client:
        answer = client.post("/predict", json={"trajectory": EASTWARD, "horizons_min": [10]}).json()
        refused = client.post("/predict", json={"trajectory": EASTWARD, "method": "lstm"})
    assert (answer["method"], answer["calibrated"]) == ("dead_reckoning", False)
    assert answer["positions"][0]["lon"] == pytest.approx(-179.99)
    assert refused.status_code == 409
    assert "clais train" in refused.json()["detail"]


@pytest.mark.parametrize("method", ["feature_points", "douglas_peucker", "spline"])
def test_more_points_lose_less(api, method):
    few, more, every = (
        api.post(
            "/simplify", json={"trajectory": as_json(VOYAGE), "max_points": most, "method": method}
        ).json()
        for most in (3, 13, 1000)
    )
    assert len(few["trajectory"]["points"]) == 3
    assert few["loss"] > more["loss"] > every["loss"] == 0
    assert every["trajectory"]["points"] == as_json(VOYAGE)["points"]

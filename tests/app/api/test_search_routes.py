import json

import numpy as np
import pytest

from model.distance.measures import distance
from model.tracks.geodesy import to_xyz
from tests.builders import START_S, as_json, line, traffic

*FLEET, QUERY = traffic(151)
MEASURES = ["route", "embedding", "dtw", "frechet", "hausdorff"]


def post(api, path, **body):
    response = api.post(path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def similar(api, **body):
    return post(api, "/similar", **body)["matches"]


def by_brute_force(measure, among):
    return [
        t.id for t in sorted(among, key=lambda t: distance(measure, to_xyz(QUERY.points), to_xyz(t.points)))
    ]


@pytest.mark.parametrize("measure", MEASURES)
def test_a_stored_track_finds_itself_unless_named_by_id(api, measure):
    sent = similar(api, trajectory=as_json(FLEET[7], times=False), measure=measure, k=4)
    assert (sent[0]["id"], sent[0]["vessel_id"], sent[0]["point_count"]) == ("t7", "v7", len(FLEET[7].points))
    assert sent[0]["distance"] == pytest.approx(0, abs=1e-3)
    assert sent[0]["start_time"] == as_json(FLEET[7])["points"][0]["time"]
    assert similar(api, trajectory_id="t7", measure=measure, k=3) == sent[1:]


@pytest.mark.parametrize("measure", ["route", "dtw", "frechet", "hausdorff"])
def test_matches_equal_brute_force(api, measure):
    found = similar(api, trajectory=as_json(QUERY), measure=measure)
    assert [match["id"] for match in found] == by_brute_force(measure, FLEET)[:10]


@pytest.mark.parametrize(
    ("narrowed", "passes"),
    [
        ({"vessel_ids": ["v3", "nobody"]}, lambda t: t.vessel_id == "v3"),
        ({"vessel_ids": []}, lambda t: False),
        (
            {"exclude_vessel_ids": ["v3"], "ship_types": ["cargo"]},
            lambda t: t.vessel_id != "v3" and t.ship_type == "cargo",
        ),
        ({"after": "2023-11-15T22:13:20Z"}, lambda t: t.points["time_s"][-1] >= START_S + 86_400),
        ({"before": "2023-11-15T01:13:20+02:00"}, lambda t: t.points["time_s"][0] <= START_S + 3_600),
        (
            {"box": {"west": -6, "south": 48, "east": -5, "north": 48.495}},
            lambda t: t.points["lat"].min() <= 48.495,
        ),
        ({"min_length_m": 1e6}, lambda t: False),
        ({"min_length_m": 1e3, "max_length_m": 1e6}, lambda t: True),
    ],
)
@pytest.mark.parametrize("measure", ["route", "dtw"])
def test_a_filter_gives_the_true_top_k(api, measure, narrowed, passes):
    found = similar(api, trajectory=as_json(QUERY), measure=measure, filter=narrowed)
    assert [match["id"] for match in found] == by_brute_force(measure, filter(passes, FLEET))[:10]


def test_a_partial_match_says_where_the_stretch_lies(api):
    whole = as_json(FLEET[4])["points"]
    [match] = similar(api, trajectory={"points": whole[10:26]}, partial=True, k=1)
    span = match["span"]
    assert (match["id"], span["start_time"]) == ("t4", whole[span["start_index"]]["time"])
    assert (span["start_index"], span["end_index"]) == pytest.approx((10, 25), abs=1)


def test_geometry_comes_on_request(api):
    [plain], [drawn] = (
        similar(api, trajectory=as_json(FLEET[4]), k=1, geometry=wanted) for wanted in (False, True)
    )
    assert plain["points"] is None
    assert drawn["points"][-1] == as_json(FLEET[4])["points"][-1]


def test_a_batch_answers_as_single_requests_do(api):
    results = post(api, "/similar/batch", trajectory_ids=["t2", "t1"], k=2)["results"]
    assert [result["matches"] for result in results] == [
        similar(api, trajectory_id=i, k=2) for i in ("t2", "t1")
    ]


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    "odd",
    [
        line((179.9, -17), (-179.9, -17.1)),
        line((30, 89.9), (30, 89.9), points=10),
        line((100, 5), (100, 5), points=1),
        line((-70, 40), (-10, 50), points=5_000),
    ],
    ids=["antimeridian", "at rest by the pole", "one point", "an ocean"],
)
def test_tracks_posted_in_new_water_are_told_apart_at_once(api, measure, odd):
    near = as_json(odd)
    far = {"points": [point | {"lat": point["lat"] - 0.05} for point in near["points"]]}
    post(api, "/trajectories", trajectories=[far | {"id": "far"}, near | {"id": "near"}])
    try:
        assert [match["id"] for match in similar(api, trajectory=near, measure=measure, k=2)] == [
            "near",
            "far",
        ]
    finally:
        for name in ("near", "far"):
            api.delete(f"/trajectories/{name}").raise_for_status()


def test_embed_compare_and_search_agree(api):
    answer = post(api, "/embed", trajectory_ids=["t0", "t1"])
    sent = post(api, "/embed", trajectories=[as_json(FLEET[0])])
    assert sent["model"] == answer["model"]
    assert sent["embeddings"][0] == pytest.approx(answer["embeddings"][0], abs=1e-4)
    distances = post(api, "/compare", a_id="t0", b=as_json(FLEET[1]), measures=MEASURES)["distances"]
    assert distances["embedding"] == pytest.approx(
        np.linalg.norm(np.subtract(*answer["embeddings"])), rel=1e-4
    )
    for measure in MEASURES:
        found = {
            match["id"]: match["distance"]
            for match in similar(api, trajectory_id="t0", measure=measure, k=150)
        }
        assert found["t1"] == pytest.approx(distances[measure], rel=1e-3)


def test_compare_resamples_and_pairs_points(api):
    a, b = as_json(line((0, 0), (1, 0), points=2)), as_json(line((0, 0.001), (1, 0.001), points=77))
    answer = post(api, "/compare", a=a, b=b, measures=["dtw"], resample=5, pairs="dtw")
    assert answer["distances"] == {"dtw": pytest.approx(5 * 111.2, rel=1e-3)}
    assert [(pair["a_index"], pair["b_index"]) for pair in answer["pairs"]] == [(i, i) for i in range(5)]


@pytest.mark.parametrize("measure", ["lcss", "edr"])
@pytest.mark.parametrize(
    ("given", "used_m"), [({}, 200), ({"tolerance_m": 350}, 350), ({"tolerance_m": 0}, 0)]
)
def test_lcss_and_edr_use_and_echo_their_tolerance(api, measure, given, used_m):
    true = {t.id: distance(measure, to_xyz(QUERY.points), to_xyz(t.points), used_m) for t in FLEET}
    found = post(api, "/similar", trajectory=as_json(QUERY), measure=measure, **given)
    assert [match["distance"] for match in found["matches"]] == sorted(true.values())[:10]
    best = found["matches"][0]["id"]
    compared = post(api, "/compare", a=as_json(QUERY), b_id=best, measures=[measure], **given)
    assert compared["distances"] == {measure: true[best]}
    assert found["tolerance_m"] == compared["tolerance_m"] == used_m


@pytest.mark.parametrize("measure", [*MEASURES, "lcss", "edr"])
def test_a_matrix_holds_what_compare_gives_in_the_order_asked(api, measure):
    ids = ["t3", "t1", "t0", "t1"]
    matrix = post(api, "/compare/matrix", trajectory_ids=ids, measure=measure)
    assert (matrix["ids"], matrix["tolerance_m"]) == (ids, 200 if measure in ("lcss", "edr") else None)
    for a, row in zip(ids, matrix["distances"], strict=True):
        pairs = [post(api, "/compare", a_id=a, b_id=b, measures=[measure])["distances"][measure] for b in ids]
        assert row == pytest.approx(pairs, rel=1e-3, abs=1e-4)


def test_a_matrix_resamples_and_names_what_was_sent(api):
    a, b = line((0, 0), (1, 0), points=2, id="mine"), line((0, 0.001), (1, 0.001), points=77)
    matrix = post(api, "/compare/matrix", trajectories=[as_json(a), as_json(b)], measure="dtw", resample=5)
    assert (matrix["ids"], matrix["distances"]) == (["mine", "1"], [[0, 556], [556, 0]])


def test_the_largest_matrix_is_answered(api):
    points = [{"points": [{"lon": at / 1_000, "lat": 0}]} for at in range(2_000)]
    rows = post(api, "/compare/matrix", trajectories=points, measure="hausdorff")["distances"]
    assert (len(rows), rows[-1][0]) == (2_000, pytest.approx(1_999 * 111.2, rel=1e-3))


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"trajectory_ids": ["t0"] * 2_001}, 422, "at most 2,000"),
        ({"trajectory_ids": ["t0"] * 200, "resample": 50_000}, 422, "`resample`"),
        ({"trajectory_ids": ["t0", "lost"]}, 404, "lost"),
        ({}, 422, "either `trajectories` or `trajectory_ids`"),
    ],
)
def test_a_bad_matrix_is_told_the_cause(api, body, status, words):
    response = api.post("/compare/matrix", json=body)
    assert (response.status_code, words in response.json()["detail"]) == (status, True)


POINT = {"lon": 0, "lat": 0}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({}, 422, "either `trajectory` or `trajectory_id`"),
        ({"trajectory": {"points": []}}, 422, "`trajectory.points`"),
        ({"trajectory": {"points": [{"lon": 0}]}}, 422, "`trajectory.points.0.lat` is missing"),
        ({"trajectory": {"points": [{"lon": 0, "lat": 91}]}}, 422, "90"),
        ({"trajectory": {"points": [{"lon": float("nan"), "lat": 0}]}}, 422, "points.0.lon"),
        ({"trajectory": {"points": [POINT | {"time": "2020-01-01T00:00:00"}]}}, 422, "no time zone"),
        ({"trajectory": {"points": [POINT] * 50_001}}, 422, "CLAIS_MAX_POINTS"),
        ({"trajectory_id": "t0", "mesure": "dtw"}, 422, "`mesure` is not a field"),
        ({"trajectory_id": "t0", "measure": "erp"}, 422, "'hausdorff'"),
        ({"trajectory_id": "t0", "tolerance_m": 50}, 422, "Only `lcss` and `edr`"),
        ({"trajectory_id": "t0", "measure": "edr", "tolerance_m": -1}, 422, "tolerance_m"),
        ({"trajectory_id": "t0", "k": 1_001}, 422, "CLAIS_MAX_K"),
        ({"trajectory_id": "t0", "partial": True, "measure": "dtw"}, 422, "partial"),
        ({"trajectory_id": "\x00"}, 422, "trajectory_id"),
        ({"trajectory_id": "\ud800", "\ud800": 1}, 422, "wrong"),
        ({"trajectory_id": "lost"}, 404, "GET /trajectories"),
        ("{", 422, "not JSON"),
    ],
)
def test_a_bad_request_is_told_the_cause(api, body, status, words):
    content = body if isinstance(body, str) else json.dumps(body)
    response = api.post("/similar", content=content, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert words in response.json()["detail"]

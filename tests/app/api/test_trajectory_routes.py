from tests.builders import as_json, line, traffic
from tests.running import serving


def test_a_store_from_empty_to_used_without_a_model(settings):
    track = as_json(
        line((4, 55), (5, 55), id="a/b c", vessel_id="1", vessel_name="<b>Å</b>", ship_type="tug")
    )
    track["points"][0] |= {"sog_kn": 9.3, "cog_deg": 0}
    with serving(settings) as api:
        empty = api.post("/similar", json={"trajectory": track})
        assert (empty.status_code, "clais ingest" in empty.json()["detail"]) == (409, True)

        refused = api.post(
            "/trajectories", json={"trajectories": [track, {"points": [{"lon": 0, "lat": 99}]}]}
        )
        assert (refused.status_code, api.get("/trajectories").json()["total"]) == (422, 0)

        assert api.post("/trajectories", json={"trajectories": [track]}).json() == {"ids": ["a/b c"]}
        stored = api.get("/trajectories/a%2Fb c").json()
        assert {name: stored[name] for name in track} == track
        assert api.post("/similar", json={"trajectory": track}).json()["matches"][0]["id"] == "a/b c"

        untrained = api.post("/embed", json={"trajectories": [track]})
        assert (untrained.status_code, "clais train" in untrained.json()["detail"]) == (409, True)

        shorter = track | {"points": track["points"][:3]}
        nameless = {"points": track["points"][:5]}
        ids = [api.post("/trajectories", json={"trajectories": [shorter, nameless]}).json() for _ in range(2)]
        assert ids[0] == ids[1]
        assert [own["point_count"] for own in api.get("/trajectories").json()["trajectories"]] == [3, 5]

        assert [api.delete("/trajectories/a%2Fb c").status_code for _ in range(2)] == [204, 404]
        assert len(api.post("/similar", json={"trajectory": track}).json()["matches"]) == 1


def test_pages_follow_each_other_by_cursor(api):
    ids, cursor = [], {}
    while cursor is not None:
        page = api.get("/trajectories", params={"limit": 50, **cursor}).json()
        ids += [own["id"] for own in page["trajectories"]]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert ids == [trajectory.id for trajectory in traffic(150)]


def test_a_list_narrows_to_a_vessel_and_draws_outlines(api):
    page = api.get("/trajectories", params={"vessel_id": "v19", "geometry_points": 4}).json()
    assert page["total"] == 7
    assert {(own["vessel_id"], len(own["points"])) for own in page["trajectories"]} == {("v19", 4)}


def test_a_list_takes_the_searchs_filters_and_refuses_other_parameters(api):
    def listed(query):
        return [
            own["id"] for own in api.get(f"/trajectories?{query}").raise_for_status().json()["trajectories"]
        ]

    assert listed("ship_types=tanker&vessel_ids=v0&vessel_ids=v1&before=2023-11-15T03:00:00Z") == [
        "t0",
        "t20",
    ]
    assert (
        listed("box=10,10,11,11") == listed("min_length_m=1e6") == listed("vessel_id=v0&vessel_ids=v1") == []
    )
    assert api.get("/trajectories?limit=1").json()["trajectories"][0]["end_reason"] is None
    assert api.get("/anomalies?vessel_id=v19").json()["total"] == 7
    for path in (
        "/trajectories?bbox=1,2,3,4",
        "/routes?bbox=1,2,3,4",
        "/trajectories/t0?x=1",
        "/anomalies?box=1,2",
    ):
        refused = api.get(path)
        assert (refused.status_code, refused.json()["errors"][0]["field"]) == (
            422,
            path.split("?")[1].split("=")[0],
        )


def test_a_box_with_times_means_there_then(api):
    """t0 sails north-east from (-5.5, 48.5) for over an hour, from 22:13:20."""

    def is_there(box, after, before):
        query = {
            "box": box,
            "after": f"2023-11-14T{after}Z",
            "before": f"2023-11-14T{before}Z",
            "vessel_id": "v0",
        }
        return api.get("/trajectories", params=query).raise_for_status().json()["total"] == 1

    start, end = "-5.52,48.48,-5.48,48.52", "-5.22,48.73,-5.18,48.77"
    assert is_there(start, "22:13:30", "22:13:40")  # between two fixes
    assert not is_there(end, "22:00:00", "22:30:00")
    assert not is_there(start, "22:40:00", "23:59:00")
    assert is_there(end, "22:40:00", "23:59:59")

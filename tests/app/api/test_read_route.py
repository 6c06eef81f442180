from concurrent.futures import ThreadPoolExecutor

import pytest

from app.api.routes.read import MAX_CHARS

ROWS = [
    "b,2024-01-14 00:00,5,5",
    "a,2024-01-14 01:00,2,3",
    "a,2024-01-14 00:00,1,3",
    "a,2024-01-14 02:00,1,91",
]


def test_a_file_gives_its_first_trajectory_in_time_order_and_stores_nothing(api):
    before = api.get("/trajectories").json()["total"]
    read = api.post("/read", json={"text": "\n".join(["A title", "mmsi,time,lon,lat", *ROWS])}).json()
    assert read == {
        "trajectory": {
            "points": [{"lon": 1 + i, "lat": 3, "time": f"2024-01-14T0{i}:00:00Z"} for i in range(2)]
        },
        "total": 2,
        "dropped": {"bad_position": 1},
    }
    assert api.post("/similar", json={"trajectory": read["trajectory"]}).is_success
    assert api.get("/trajectories").json()["total"] == before


def test_a_track_over_the_limit_is_thinned(api):
    read = api.post("/read", json={"text": "lon,lat\n" + "1,2\n" * 60_000}).json()
    assert len(read["trajectory"]["points"]) == 30_000


def test_large_files_wait_their_turn(api):
    body = {"text": "vessel_id,lon,lat\n" + "".join(f"{number},1,2\n" for number in range(60_000))}
    with ThreadPoolExecutor(3) as pool:
        totals = pool.map(lambda _: api.post("/read", json=body).json()["total"], range(3))
        assert list(totals) == [60_000] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "`text`: it is empty"),
        ("lon,lat\n1,95", "`text` holds no position that can be used (1 bad_position)"),
        ("lon,lat,time\n1,2,01/02/2024 10:00", "whether the day or the month comes first"),
        ("PAR1 is how Parquet starts", "`text` is damaged"),
        (" " * (MAX_CHARS + 1), f"at most {MAX_CHARS} characters"),
    ],
    ids=["empty", "off the globe", "ambiguous", "binary", "too long"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(api, text, cause):
    answer = api.post("/read", json={"text": text})
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]

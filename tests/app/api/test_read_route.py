from concurrent.futures import ThreadPoolExecutor

import pytest

from app.api.routes.read import MAX_CHARS
from app.settings import Settings
from tests.running import serving

ROWS = [
    "b,2024-01-14 00:00,5,5",
    "a,2024-01-14 01:00,2,3",
    "a,2024-01-14 00:00,1,3",
    "a,2024-01-14 02:00,1,91",
]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """Reading needs no voyages and no models."""
    with serving(Settings(home=tmp_path_factory.mktemp("read"))) as client:
        yield client


def test_a_file_gives_its_first_trajectory_in_time_order_and_stores_nothing(api):
    before = api.get("/trajectories").json()["total"]
    read = api.post("/read", json={"text": "\n".join(["A title", "mmsi,time,lon,lat", *ROWS])}).json()
    assert [(own["vessel_id"], own["point_count"]) for own in read.pop("trajectories")] == [
        ("a", 2),
        ("b", 1),
    ]
    assert read == {
        "trajectory": {
            "points": [{"lon": 1 + i, "lat": 3, "time": f"2024-01-14T0{i}:00:00Z"} for i in range(2)]
        },
        "total": 2,
        "dropped": {"bad_position": 1},
    }
    assert api.post("/predict", json={"trajectory": read["trajectory"]}).is_success
    assert api.get("/trajectories").json()["total"] == before


def test_another_of_its_trajectories_can_be_chosen(api):
    text = "\n".join(["mmsi,time,lon,lat", *ROWS])
    assert api.post("/read", json={"text": text, "index": 1}).json()["trajectory"]["points"][0]["lon"] == 5
    assert "the file's last is 1" in api.post("/read", json={"text": text, "index": 2}).json()["detail"]


def test_a_row_at_zero_and_a_blank_time_are_left_out_of_a_track_that_is_newest_first(api):
    rows = [
        "time;lon;lat",
        "2024-01-14 03:00;13;50",
        ";12;50",
        "2024-01-14 02:00;0;0",
        "2024-01-14 01:00;11;50",
    ]
    read = api.post("/read", json={"text": "\n".join(rows)}).json()
    assert [point["lon"] for point in read["trajectory"]["points"]] == [11, 13]
    assert read["dropped"] == {"bad_position": 1, "no_time": 1}
    through_zero = api.post("/read", json={"text": "lon,lat\n0,0\n1,0"}).json()
    assert (len(through_zero["trajectory"]["points"]), through_zero["dropped"]) == (2, {})


def test_a_refusal_asks_for_the_field_that_would_help(api):
    body = {"text": "Mein Log, Dezember\nZeit;Breite;Länge\n02.12.2020 10:00;40,7;-74,01\n"}
    asked = api.post("/read", json=body).json()
    assert (asked["status"], asked["needs"]) == (422, "columns")
    assert asked["column_names"] == ["Zeit", "Breite", "Länge"]
    body["columns"] = {"lon": "Länge", "lat": "Breite"}
    assert api.post("/read", json=body).json()["needs"] == "date_order"
    read = api.post("/read", json=body | {"date_order": "dmy"}).json()
    assert read["trajectory"]["points"] == [{"lon": -74.01, "lat": 40.7, "time": "2020-12-02T10:00:00Z"}]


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
    assert " --" not in answer.json()["detail"]

"""Any list comes whole as a file. The real libraries read a real server with the tests' own endpoints."""

import io
import json
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Annotated, Literal

import geopandas
import httpx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from fastapi import Query, Response
from pydantic import BaseModel, Field

from app import budget
from app.api import admission, downloads
from app.api.access import router_for
from app.fields import Strict
from app.schemas import Page, Point, Span
from app.settings import Settings
from app.store.store import Store
from model import deadline
from model.errors import UserError
from tests.builders import traffic
from tests.running import problem_of, serving_app, until
from tests.stocking import put

NOON = datetime(2020, 12, 8, 12, tzinfo=UTC)
FORMATS = ("csv", "geojson", "parquet")
NAMES = ["=1+1", 'Ærø "two"\nlines\\', None]
PATHS = [[(1, 2), (3, 4)], [(179, 0), (-177, 4)], [(5, 6)], []]


class Meeting(BaseModel):
    number: int
    name: str | None
    kind: Literal["near", "far"] = "near"
    vessel_ids: list[str] = Field(["007", "b"], min_length=2, max_length=2)
    time: datetime
    ongoing: bool = False
    lon: float
    lat: float = 40.0
    span: Span | None = None
    counts: dict[str, int] = {"tug": 1}


class Meetings(Page):
    meetings: list[Meeting]


class Lane(BaseModel):
    id: str
    path: list[Point]


class Lanes(Page):
    lanes: list[Lane]


class Asked(Strict):
    cursor: str | None = None
    limit: int = Field(2, ge=1, le=4)
    count: int = 10
    fails_at: int | None = None
    points_a_row: int = 0
    page_s: float = 0
    name_chars: int = 0


def meeting(number, name_chars=0):
    span = Span(start_index=0, end_index=number, start_time=NOON, end_time=None) if number % 2 else None
    name = "x" * name_chars or NAMES[number % 3]
    return Meeting(
        number=number, name=name, time=NOON + timedelta(seconds=number / 4), lon=number / 3, span=span
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    router, server = router_for("read"), SimpleNamespace(calls=[], working=[])

    def page(asked):
        start = int(asked.cursor or 0)
        end = min(start + asked.limit, asked.count)
        server.calls.append((start, asked.limit))
        if start == asked.fails_at:
            raise UserError("No.")
        budget.spend(asked.points_a_row * (end - start))
        server.working.append(None)
        try:
            for _ in range(round(asked.page_s / 0.01)):
                time.sleep(0.01)
                deadline.current.get().check()
        finally:
            server.working.pop()
        rows = [meeting(number, asked.name_chars) for number in range(start, end)]
        return Meetings(meetings=rows, total=asked.count, next_cursor=str(end) if end < asked.count else None)

    @router.get("/meetings")
    def list_meetings(asked: Annotated[Asked, Query()]) -> Meetings:
        return page(asked)

    @router.post("/meetings", response_model=Meetings)
    def find_meetings(asked: Asked) -> Response:
        return Response(page(asked).model_dump_json(), media_type="application/json")

    @router.get("/lanes")
    def list_lanes(cursor: str = "0", limit: Annotated[int, Query(le=3)] = 1) -> Lanes:
        end = int(cursor) + limit
        rows = [Lane(id=str(len(own)), path=[Point(lon=x, lat=y) for x, y in own]) for own in PATHS]
        return Lanes(lanes=rows[int(cursor) : end], total=4, next_cursor=str(end) if end < 4 else None)

    server.settings = Settings(home=tmp_path_factory.mktemp("lists"), max_work_s=3)
    with serving_app(server.settings, lambda app: app.include_router(router)) as server.api:
        yield server


@pytest.fixture
def rig(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    server.calls.clear()
    server.url = lambda path: str(server.api.base_url.join(path))
    return server


def unread(rig, path):
    """A connection that has asked, and reads nothing."""
    connection = socket.create_connection(("127.0.0.1", rig.api.base_url.port))
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return connection


def test_pandas_reads_every_page_with_its_types(rig):
    table = pd.read_parquet(rig.url("/meetings?format=parquet&limit=1"))
    assert rig.calls == [(0, 4), (4, 4), (8, 4)]
    assert list(table.number) == list(range(10))
    assert list(table.time) == [meeting(number).time for number in range(10)]
    assert table.drop(columns="geometry").iloc[1].dropna().to_dict() == {
        "number": 1,
        "name": NAMES[1],
        "kind": "near",
        "vessel_ids_1": "007",
        "vessel_ids_2": "b",
        "time": NOON + timedelta(seconds=0.25),
        "ongoing": False,
        "lon": 1 / 3,
        "lat": 40,
        "span_start_index": 0,
        "span_end_index": 1,
        "span_start_time": NOON,
        "counts": '{"tug":1}',
    }
    assert table.span_end_index.isna().tolist() == [True, False] * 5


def test_geopandas_reads_the_same_points_from_geojson_and_parquet(rig):
    from_json = geopandas.read_file(rig.url("/meetings?format=geojson"))
    from_parquet = geopandas.read_parquet(io.BytesIO(rig.api.get("/meetings?format=parquet").content))
    for table in (from_json, from_parquet):
        assert table.crs.equals("EPSG:4326", ignore_axis_order=True)
        assert [point.coords[0] for point in table.geometry] == [(number / 3, 40) for number in range(10)]
        assert (table.name[1], table.time[1], table.lat.dtype) == (NAMES[1], meeting(1).time, float)
    assert list(from_json.columns) == list(from_parquet.columns)


def test_text_stays_text_in_csv(rig):
    table = pd.read_csv(rig.url("/meetings?format=csv&cursor=3"))
    assert list(table.number) == list(range(3, 10))
    assert (table.name[0], table.name[1], table.time[1]) == ("'=1+1", NAMES[1], "2020-12-08T12:00:01Z")
    assert "geometry" not in table


@pytest.mark.parametrize("name", FORMATS)
def test_a_post_that_answers_with_ready_json_gives_the_same_file(rig, name):
    posted = rig.api.post(f"/meetings?format={name}", json={})
    assert posted.content == rig.api.get(f"/meetings?format={name}").content
    assert posted.headers["content-type"].startswith(downloads.MEDIA_TYPES[name])


def test_lines_are_cut_at_the_antimeridian(rig):
    def wkt(lines):
        return [own if isinstance(own, str) else None for own in geopandas.GeoSeries(lines).to_wkt()]

    expected = [
        "LINESTRING (1 2, 3 4)",
        "MULTILINESTRING ((179 0, 180 1), (-180 1, -177 4))",
        "POINT (5 6)",
        None,
    ]
    assert wkt(geopandas.read_file(rig.url("/lanes?format=geojson")).geometry) == expected
    assert (
        wkt(geopandas.read_parquet(io.BytesIO(rig.api.get("/lanes?format=parquet").content)).geometry)
        == expected
    )
    assert list(pd.read_csv(rig.url("/lanes?format=csv")).geometry.dropna()) == expected[:3]


def test_an_empty_list_has_its_columns(rig):
    def answer(name, count):
        return rig.api.get("/meetings", params={"format": name, "count": count}).content

    empty, full = (pyarrow.parquet.read_table(pa.py_buffer(answer("parquet", count))) for count in (0, 3))
    assert len(empty) == 0
    assert empty.schema.equals(full.schema, check_metadata=True)
    assert answer("csv", 0).splitlines() == answer("csv", 3).splitlines()[:1]
    assert json.loads(answer("geojson", 0)) == {"type": "FeatureCollection", "features": []}


def test_an_error_on_the_first_page_is_a_problem(rig):
    for query in (
        "format=csv&fails_at=0",
        "format=xlsx",
        "format=csv&limt=3",
        "format=csv&points_a_row=999999",
    ):
        assert rig.api.get(f"/meetings?{query}").status_code == 422
    assert problem_of(rig.api.get("/models?format=csv")) == "invalid-request"
    assert rig.api.get("/meetings?format=json").json()["next_cursor"] == "2"


@pytest.mark.parametrize(
    ("name", "read"), [("csv", pd.read_csv), ("geojson", json.load), ("parquet", pd.read_parquet)]
)
def test_a_later_error_leaves_no_file_that_looks_whole(rig, name, read):
    file = io.BytesIO()
    with (
        rig.api.stream("GET", f"/meetings?format={name}&fails_at=8") as response,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        file.writelines(response.iter_raw())
    assert file.tell() > 500
    with pytest.raises(ValueError, match=r"EOF inside string|Expecting|magic bytes"):
        read(io.BytesIO(file.getvalue()))


def test_each_page_has_its_own_deadline_and_budget(rig):
    assert len(pd.read_csv(rig.url("/meetings?format=csv&count=32&page_s=0.4&points_a_row=60000"))) == 32
    assert {limit for _, limit in rig.calls} == {4}


def test_pages_shrink_to_fit_the_budget(rig):
    assert list(pd.read_csv(rig.url("/meetings?format=csv&count=3&points_a_row=100000")).number) == [0, 1, 2]
    assert rig.calls == [(0, 4), (0, 1), (1, 1), (2, 1)]


def test_gdal_reads_by_ranges_as_qgis_does(rig):
    script = "import pyogrio, sys; print(len(pyogrio.read_dataframe(sys.argv[1])))"  # it holds the GIL
    url = rig.url("/meetings?format=geojson&count=40&name_chars=20000")
    assert subprocess.check_output([sys.executable, "-c", script, url], text=True, timeout=100) == "40\n"
    assert len(rig.calls) == 10


def test_ranges_are_parts_of_the_file_that_head_measured(rig):
    path = "/meetings?format=parquet&count=9"

    def part(span):
        response = rig.api.get(path, headers={"Range": f"bytes={span}"})
        return response.status_code, response.content

    whole = rig.api.get(path).content
    assert part("0-1") == (200, whole)
    rig.calls.clear()
    assert rig.api.head(path).headers["content-length"] == str(len(whole))
    for span, own in {"0-3": whole[:4], "-8": whole[-8:], "5-": whole[5:], "9-999999": whole[9:]}.items():
        assert part(span) == (206, own)
    assert part("999999-") == (416, b"")
    assert len(rig.calls) == 3


def test_a_kept_file_outlasts_a_write_but_not_an_erasure(rig):
    def is_made_by(method, **headers):
        rig.calls.clear()
        assert rig.api.request(method, "/meetings?format=csv&count=2", headers=headers).is_success
        return bool(rig.calls)

    with Store(rig.settings) as store:
        assert [is_made_by("HEAD"), is_made_by("HEAD")] == [True, False]
        put(store, traffic(1))
        assert [is_made_by("GET", Range="bytes=0-"), is_made_by("HEAD")] == [False, True]
        with store.writing() as write:
            write.note(erased=write.revision.number)
        assert is_made_by("GET", Range="bytes=5-")


def test_a_file_too_large_to_keep_comes_only_whole(rig, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_KEPT_BYTES", 100)
    headers = rig.api.head("/meetings?format=csv&count=999").headers
    assert headers["content-disposition"] == 'attachment; filename="meetings.csv"'
    assert ("content-length" in headers, len(rig.calls)) == (False, 1)
    ranged = rig.api.get("/meetings?format=csv&count=999", headers={"Range": "bytes=5-"})
    assert problem_of(ranged) == "answer-too-large"


def test_a_client_that_leaves_stops_the_work(rig):
    with unread(rig, "/meetings?format=csv&count=1000000&page_s=0.3"):
        until(lambda: len(rig.calls) >= 2)
    until(lambda: not rig.working)
    calls = len(rig.calls)
    time.sleep(0.5)
    assert len(rig.calls) <= calls + 1
    assert not rig.working


def test_clients_that_stop_reading_get_no_more_pages_and_hold_up_nobody(rig):
    path = "/meetings?format=csv&count=1000000&points_a_row=10000&name_chars=8000000"
    with unread(rig, path), unread(rig, path):
        until(lambda: len(rig.calls) == admission.LARGE_AT_ONCE)
        assert rig.api.get("/meetings?points_a_row=20000", timeout=20).is_success
        assert [start for start, _ in rig.calls] == [0, 0, 0]


def test_openapi_shows_the_formats(rig):
    paths = rig.api.get("/openapi.json").json()["paths"]
    for path, method in (("/meetings", "get"), ("/meetings", "post"), ("/similar/batch", "post")):
        assert paths[path][method]["parameters"][-1]["schema"]["enum"] == ["json", *FORMATS]
        assert list(paths[path][method]["responses"]["200"]["content"]) == [
            "application/json",
            *downloads.MEDIA_TYPES.values(),
        ]
    assert "parameters" not in paths["/compare"]["post"]


@pytest.mark.parametrize("name", ["trajectories", "anomalies", "routes"])
def test_the_services_own_lists_come_with_their_lines(api, name):
    rows = api.get(f"/{name}?limit=500").json()[name]
    table = geopandas.read_parquet(io.BytesIO(api.get(f"/{name}?format=parquet").content))
    assert list(table.id) == [row["id"] for row in rows]
    assert set(table.geom_type) == {"LineString"}
    assert ("geometry" in pd.read_csv(io.BytesIO(api.get(f"/{name}?format=csv").content))) == (
        name == "routes"
    )

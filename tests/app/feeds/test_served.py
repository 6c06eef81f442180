"""Feeds as users run them: a real server, and `clais listen` in a process of its own."""

import base64
import gzip
import json
import re
import socket
import subprocess

import numpy as np
import pytest
from pyais import encode_dict

from app.feeds import replay
from app.live.positions import PositionQuery
from app.service import Service
from app.settings import Settings
from app.store.store import Store
from model.progress import quiet
from tests.app.feeds.messages import MMSI, fix, from_ais_catcher, position, posted, tagged
from tests.app.ingest.test_job import BERTH, CRUISE, random_history
from tests.running import CLAIS, clais, environment, problem_of, serving, until
from tests.voyaging import contents, ingest, log, stored_fixes, whereabouts, write_csv

KEY = "open-sesame"


def now(api, **query):
    return {own["vessel_id"]: own for own in api.get("/positions", params=query).json()["positions"]}


def assert_as_one_ingest(settings, file):
    with Store(settings) as fed, Store(Settings(home=file.with_name("ingested"))) as ingested:
        ingest(ingested, [file])
        assert contents(ingested)
        for state in (contents, stored_fixes, whereabouts):
            assert state(fed) == state(ingested)


@pytest.fixture(scope="module")
def keyed_settings(tmp_path_factory):
    return Settings(home=tmp_path_factory.mktemp("keyed"), api_key=KEY, max_body_bytes=1 << 20)


@pytest.fixture(scope="module")
def keyed(keyed_settings):
    with serving(keyed_settings) as api:
        api.headers["Authorization"] = f"Bearer {KEY}"
        yield api


def test_what_is_acknowledged_survives_a_kill_and_any_order_gives_what_one_ingest_gives(settings, tmp_path):
    rng = np.random.default_rng(0)
    fleet = {f"v{n}": random_history(rng) for n in range(20)}
    file = write_csv(tmp_path / "all.csv", **fleet)
    header, *lines = file.read_text().splitlines()
    parts = np.array_split(rng.permutation(lines + lines[::3]), 6)  # a third of the rows come twice

    def post(api, part, as_json):
        records = [dict(zip(header.split(","), line.split(","), strict=True)) for line in part]
        body = posted(*records) if as_json else "\n".join([header, *part])
        assert api.post("/positions", content=body).json() == {"rows_read": len(part), "dropped": {}}

    with serving(settings) as api:
        for at, part in enumerate(parts[:3]):
            post(api, part, at % 2)
        api.process.kill()
    with serving(settings) as api, Store(settings) as store:
        Service(store).live.absorb(finish=False)
        for at, part in enumerate(parts[3:]):
            post(api, part, at % 2)
        waiting = now(api, max_age_s=1e9)
        Service(store).live.absorb(finish=True)
        assert now(api, max_age_s=1e9) == waiting
    assert waiting.keys() == fleet.keys()
    assert_as_one_ingest(settings, file)


def test_a_fix_shows_at_once_and_no_repeat_late_fix_or_jump_moves_the_ship(keyed):
    def lat_after(*minutes, **fields):
        rows = [fix(time=1_700_000_000 + 60 * at, lat=55 + at / 256) | fields for at in minutes]
        assert keyed.post("/positions", content=posted(*rows)).json()["dropped"] == {}
        return (now(keyed)["anna"]["lat"] - 55) * 256

    assert [lat_after(*range(10)), lat_after(11), lat_after(10), lat_after(3, 11, 4)] == [9, 11, 11, 11]
    assert [lat_after(12, lat=30), lat_after(13)] == [11, 13]
    [ahead] = keyed.post("/predict", json={"vessel_id": "anna", "horizons_min": [5]}).json()["positions"]
    assert (ahead["lat"] - 55) * 256 == pytest.approx(18, abs=0.5)


def test_ais_catcher_posts_as_it_is_and_its_feed_shows_in_status_and_metrics(keyed, keyed_settings):
    def post(body, password=KEY, feed="pier", **more):
        basic = base64.b64encode(f"station:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}", "Content-Encoding": "gzip"} | more
        return keyed.post(f"/positions?feed={feed}", content=gzip.compress(body), headers=headers)

    body = from_ais_catcher({"nmea": [position()]}, {"type": 4, "mmsi": 2_190_001, "lon": 10, "lat": 55})
    refused = post(body, "wrong"), post(body, Origin="https://elsewhere.example")
    assert [problem_of(own) for own in (*refused, post(body, Authorization="Basic a"))] == ["key-needed"] * 3
    assert post(from_ais_catcher(), feed="quiet").json() == {"rows_read": 0, "dropped": {}}
    assert post(body).json() == {"rows_read": 2, "dropped": {"not_a_vessel": 1}}
    assert now(keyed)[str(MMSI)]["sog_kn"] == 9.5

    feeds = {
        own["name"]: own for own in json.loads(clais(keyed_settings, "status", "--json").stdout)["feeds"]
    }
    assert feeds["quiet"] == {"name": "quiet", "rate_per_s": 0, "lag_s": None, "silent_s": None}
    assert re.search(r"pier +0\.0 +[\d,]+ s +\d+ s", clais(keyed_settings, "status").stdout)
    gauges = dict(re.findall(r'clais_feed_(\w+)\{feed="pier"} (.*)', keyed.get("/metrics").text))
    assert float(gauges["lag_seconds"]) == pytest.approx(feeds["pier"]["lag_s"])
    assert min(float(gauges["positions_per_second"]), float(gauges["silent_seconds"])) > 0


@pytest.mark.parametrize(
    ("path", "body", "problem"),
    [
        ("/positions", gzip.compress(b" " * (2 << 20)), "body-too-large"),
        ("/positions", b"PK\x03\x04", "invalid-request"),
        ("/positions", b'{"positions": [', "invalid-request"),
        ('/positions?feed=a"b', b"", "invalid-request"),
    ],
    ids=["unpacks too far", "workbook", "cut short", "feed's name"],
)
def test_a_wrong_post_gets_a_problem(keyed, path, body, problem):
    assert problem_of(keyed.post(path, content=body, headers={"Content-Type": "application/json"})) == problem


def test_listening_to_standard_input_gives_what_one_ingest_gives(settings, tmp_path):
    lines = [
        tagged(f"c:{time_s:.0f}", encode_dict({"type": 1, "mmsi": MMSI, "lon": lon, "lat": lat})[0])
        for lon, lat, time_s in log(BERTH, CRUISE, BERTH, CRUISE)[["lon", "lat", "time_s"]].tolist()
    ]
    file = tmp_path / "log.nmea"
    file.write_text("\r\n".join(["noise", *lines]))
    with file.open() as stdin:
        said = subprocess.check_output(
            [CLAIS, "listen", "-"], stdin=stdin, env=environment(settings), text=True
        )
    assert said == f"{len(lines) + 1} rows read, {len(lines)} kept, 1 malformed.\n"
    assert_as_one_ingest(settings, file)


def test_a_server_shows_what_a_listener_hears_and_the_listener_stops_cleanly(keyed, keyed_settings):
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        receiver.settimeout(120)
        address = f"tcp://127.0.0.1:{receiver.getsockname()[1]}"
        command, variables = [CLAIS, "listen", address], environment(keyed_settings)
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as listener:
            try:
                with receiver.accept()[0] as connection:
                    connection.sendall(f"{tagged('c:1700000000', position(mmsi=MMSI + 1))}\r\n".encode())
                    until(lambda: str(MMSI + 1) in now(keyed))
                    listener.terminate()
                    assert (listener.communicate()[0], listener.returncode) == ("1 rows read, 1 kept.\n", 0)
            finally:
                listener.kill()
    assert f'feed="{address}"' in keyed.get("/metrics").text


def test_the_demo_replays_its_last_day_from_the_start_each_time(tmp_path):
    def clock(api):
        return api.get("/positions?limit=1").json()["at"]

    with serving(Settings(home=tmp_path), CLAIS, "demo", "--live") as api:
        until(lambda: clock(api) > "2020-12-07T00:02")
        first = clock(api)
        until(lambda: clock(api) > first)
    with Store(Settings(home=tmp_path / "demo-live")) as store:
        replay.rewind(service := Service(store), quiet)
        assert f"{service.positions.at(PositionQuery())['at']:%Y-%m-%d %H}" == "2020-12-06 23"

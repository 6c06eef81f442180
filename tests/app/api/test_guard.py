import json
import re
import time

import pytest

from app.settings import Settings
from tests.builders import as_json, line
from tests.running import CLAIS, clais, serving

TRACK = as_json(line((4, 55), (5, 55), id="a"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1234", "Origin": "http://localhost:1234"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example:8000"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"X-Forwarded-For": "127.0.0.1"}, 403),
        ({"X-Forwarded-Prefix": "/ais"}, 403),
        ({"X-Real-IP": "127.0.0.1"}, 403),
        ({"Forwarded": "for=127.0.0.1"}, 403),
        ({"Via": "1.1 proxy"}, 403),
    ],
)
def test_without_a_key_only_this_machine_is_served(api, headers, status):
    assert api.post("/similar", json={"trajectory_id": "t0"}, headers=headers).status_code == status


def test_bound_beyond_loopback_it_makes_a_key_and_keys_come_and_go(settings):
    def statuses(secret):
        headers = {"Authorization": f"Bearer {secret}"}
        stored = api.post("/trajectories", json={"trajectories": [TRACK]}, headers=headers)
        return stored.status_code, api.post(
            "/similar", json={"trajectory": TRACK}, headers=headers
        ).status_code

    exposed = (CLAIS, "serve", "--host", "0.0.0.0")
    with serving(settings, *exposed) as api:
        [first] = re.findall(r"clais_[\w-]{43}", api.output())
        assert (statuses("wrong"), statuses(first)) == ((401, 401), (200, 200))
        paths = ("/health", "/docs", "/openapi.json", "/metrics", "/trajectories")
        assert [api.get(path).status_code for path in paths] == [200, 200, 200, 401, 401]

        reader = clais(settings, "keys", "add", "reader").stdout.strip()
        clais(settings, "keys", "revoke", "first")
        time.sleep(1.1)
        assert (statuses(first), statuses(reader)) == ((401, 401), (403, 200))
        assert api.delete("/trajectories/a", headers={"Authorization": f"Bearer {reader}"}).status_code == 403
        assert (api.output().count(first), api.output().count(reader)) == (1, 0)
    assert re.search(r"first +revoked.*\nreader +read-only", clais(settings, "keys", "list").stdout)
    assert not any(reader.encode() in path.read_bytes() for path in settings.home.glob("clais.sqlite*"))

    clais(settings, "keys", "revoke", "reader")
    with serving(settings, *exposed) as api:
        assert "clais_" not in api.output()
        assert api.get("/trajectories").status_code == 401


def test_a_key_from_the_settings_is_required_and_never_logged(tmp_path):
    with serving(Settings(home=tmp_path, api_key="open-sesame")) as api:
        assert api.get("/trajectories?open-sesame").status_code == 401
        headers = {"Authorization": "bearer open-sesame", "Host": "ais.example", "X-Request-ID": "job-7"}
        assert api.get("/trajectories", headers=headers).headers["x-request-id"] == "job-7"
        counted = 'clais_requests_total{method="GET",route="/trajectories",status="200"} 1.0'
        assert counted in api.get("/metrics", headers=headers).text
        logged = [json.loads(row) for row in api.output().splitlines()]
        assert next(row["status"] for row in logged if row.get("request_id") == "job-7") == 200
        assert "open-sesame" not in api.output()

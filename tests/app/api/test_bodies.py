"""What a request may hold, and what reading it costs."""

import json
import re
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api import bodies, problems
from app.api.bodies import SMALL_BYTES
from tests.builders import as_json, line
from tests.running import problem_of

JSON = {"Content-Type": "application/json"}
SCALARS = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e9, 1e9) | st.text()
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["points", "a", "é"]), inner),
    max_leaves=12,
)


def thawed(value):
    if isinstance(value, dict):
        return {key: thawed(own) for key, own in value.items()}
    return list(map(thawed, value)) if isinstance(value, list | Iterator) else value


@given(VALUES)
def test_a_large_body_parses_as_a_small_one_does(value):
    assert thawed(bodies._parsed(json.dumps(value).encode(), max_points=100)) == value


@pytest.mark.parametrize("padding", [0, SMALL_BYTES], ids=["small", "large"])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            '{"trajectory": {"points": [{"lon": 0, "lat": 0}, {"lon": 0}]}}',
            "`trajectory.points.1.lat` is missing",
        ),
        ('{"trajectory_id": "t0", "kay": 1}', "`kay` is not a field"),
        ('{"trajectory_id": "t0"', "is not JSON"),
        (json.dumps(dict.fromkeys(map(str, range(5_000)))), "over 32 fields"),
    ],
    ids=["point", "field", "cut short", "fields"],
)
def test_a_body_of_any_size_is_told_its_fault(api, body, words, padding):
    answer = api.post("/similar", content=body + " " * padding, headers=JSON)
    assert (problem_of(answer), words in answer.json()["detail"]) == ("invalid-request", True), answer.text


@pytest.mark.parametrize("item", ["0", "[]", "{}", '{"lon":0,"lat":0}'])
def test_a_list_that_is_too_long_is_refused_before_it_is_all_in_memory(item):
    body = b'{"points": [' + b",".join([item.encode()] * 2_000_000) + b"]}"
    tracemalloc.start()
    try:
        with pytest.raises(problems.ProblemError, match="CLAIS_MAX_POINTS"):
            bodies._parsed(body, max_points=100)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_the_longest_id_with_any_characters_and_the_latest_time_can_be_stored_read_and_deleted(api):
    track = as_json(
        line((4, 55), (4.1, 55), points=3, id="t0\n" + "".join(map(chr, range(0x20000, 0x20255))))
    )
    for point, time in zip(track["points"], ("23:50:00Z", "23:59:59.999999Z", "23:59:59-23:00"), strict=True):
        point["time"] = f"9998-12-31T{time}"
    for path in ("/simplify", "/predict", "/anomaly"):
        api.post(path, json={"trajectory": track}).raise_for_status()
    api.post("/trajectories", json={"trajectories": [track]}).raise_for_status()
    address = f"/trajectories/{quote(track['id'])}"
    assert api.get(address).json()["points"][-1]["time"] == "9999-01-01T22:59:59Z"
    assert [api.delete(address).status_code for _ in range(2)] == [204, 404]
    assert problem_of(api.delete("/trajectories/t0%0A")) == "unknown-id"


def test_the_manual_lists_every_kind_of_problem():
    manual = (Path(__file__).parents[3] / "docs/api.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d{3}) \|(.*?)\|", manual, re.MULTILINE)
    listed = {name: int(status) for status, names in rows for name in re.findall("`(.*?)`", names)}
    assert listed == problems.STATUSES

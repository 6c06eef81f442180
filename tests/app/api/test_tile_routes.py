import io

import numpy as np
import pytest
from PIL import Image

from app.settings import Settings
from app.store.store import Store
from tests.builders import START_S, line
from tests.running import problem_of, serving
from tests.stocking import put

KEY = {"Authorization": "Bearer a-key-for-this-test"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A tanker that crosses the antimeridian north of the equator, and a day later a tug south of it."""
    settings = Settings(home=tmp_path_factory.mktemp("tiles"), api_key="a-key-for-this-test")
    with Store(settings) as store:
        tanker = line((170, 20), (-170, 20), id="tanker", ship_type="tanker")
        put(
            store, [tanker, line((170, -20), (175, -20), id="tug", ship_type="tug", start_s=START_S + 86_400)]
        )
    with serving(settings) as client:
        yield client


def inked(api, **options):
    """Which of the four tiles at zoom 1 show anything."""
    found = []
    for name in ("0/0", "1/0", "0/1", "1/1"):
        answer = api.get(f"/tiles/1/{name}.png", params=options, headers=KEY)
        assert answer.headers["Content-Type"] == "image/png"
        if np.asarray(Image.open(io.BytesIO(answer.content)).convert("RGBA"))[..., 3].any():
            found.append(name)
    return found


def test_tiles_show_the_voyages_that_pass_the_filter(api):
    assert inked(api) == ["0/0", "1/0", "1/1"]
    assert inked(api, ship_types="tanker", theme="dark", pixels=512) == ["0/0", "1/0"]
    assert inked(api, after="2023-11-15T12:00:00Z") == ["1/1"]
    assert inked(api, ship_types="pilot") == []


def test_the_coverage_says_where_and_when(api):
    coverage = api.get("/tiles", headers=KEY).json()
    assert (coverage["total"], coverage["ship_types"]) == (2, ["tanker", "tug"])
    assert (coverage["first_time"], coverage["last_time"]) == ("2023-11-14T22:13:20Z", "2023-11-15T23:02:20Z")
    assert 170 <= coverage["box"]["west"] < 172
    assert -175 < coverage["box"]["east"] <= -170
    nothing = api.get("/tiles?ship_types=pilot", headers=KEY).json()
    assert nothing == {"total": 0, "box": None, "first_time": None, "last_time": None, "ship_types": []}


def test_a_tile_needs_the_key_and_a_place_on_the_map(api):
    assert problem_of(api.get("/tiles/0/0/0.png")) == problem_of(api.get("/tiles")) == "key-needed"
    for path in ("1/2/0.png", "21/0/0.png", "0/0/0.png?pixels=5000"):
        assert problem_of(api.get(f"/tiles/{path}", headers=KEY)) == "invalid-request"

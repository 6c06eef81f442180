"""The Python of docs/notebook.md runs on the demo's week, and its answers are true of the harbour."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

from app.cli.demo import SAMPLE
from app.settings import Settings
from tests.running import clais, serving

PAGE = (Path(__file__).parents[1] / "docs" / "notebook.md").read_text(encoding="utf-8")
EARTH = pyproj.Geod(ellps="sphere")


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The page's variables once all its cells have run. None of the jobs waits for a model."""
    settings = Settings(home=tmp_path_factory.mktemp("notebook"))
    clais(settings, "ingest", SAMPLE)
    with serving(settings) as api, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        variables = {}
        for cell in re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
            exec(cell.replace("localhost:8000", api.base_url.netloc.decode()), variables)
        yield SimpleNamespace(**variables)


def test_speeders_enter_within_the_zone_and_the_days(notebook):
    speeders = notebook.speeders
    assert len(speeders) > 5
    assert (speeders.max_speed_kn >= 10).all()
    assert speeders.within(shapely.Polygon(notebook.corners).buffer(1e-5)).all()
    assert speeders.enter_time.between(*notebook.days.values()).all()


def test_the_nearest_witness_was_that_near_by_its_own_track(notebook):
    then = notebook.week[notebook.week.time.between(*notebook.around.values())]
    *_, apart_m = EARTH.inv(*np.broadcast_arrays(-74.07, 40.645, then.lon, then.lat))
    assert notebook.nearest.nearest_m == pytest.approx(apart_m.min(), abs=5)
    assert (notebook.witnesses.length_m < 10).any()  # moored
    assert notebook.week.time.is_monotonic_increasing


def test_encounters_are_near_and_long_enough(notebook):
    close, together = notebook.close, notebook.together
    assert len(close) > 50
    assert (close.nearest_m <= 200).all()
    assert close.within(shapely.box(*notebook.bay.values()).buffer(1e-5)).all()
    assert (together.end_time - together.start_time).min() >= pd.Timedelta(minutes=30)


def test_the_places_calls_are_the_stops_there(notebook):
    calls = notebook.places.set_index("id").call_count
    assert notebook.stops.place_id.value_counts().to_dict() == calls.to_dict()


def test_the_busiest_flow_is_the_staten_island_ferry(notebook):
    crossings, alike = notebook.crossings, notebook.alike
    assert len(crossings) == notebook.flows.voyage_count[0] > 100
    assert 7_500 < crossings.length_m.median() < 9_000
    assert (alike.id[0], alike.geom_type[0]) == (crossings.id[0], "LineString")
    assert alike["distance"][0] < 2


def test_a_batch_says_which_query_each_row_answers(notebook):
    lines = notebook.crossings[["vessel_id", "geometry"]][:2].to_geo_dict()
    matches = notebook.ask("/similar/batch", trajectories=lines, k=2)
    assert list(matches["query"]) == [0, 0, 1, 1]
    assert list(matches.id[::2]) == list(notebook.crossings.id[:2])

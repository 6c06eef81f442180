import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import update

from app.cli.demo import SAMPLE
from app.registry import voyages as choosing
from app.registry.kinds import FORECASTER
from app.search.filters import Filter
from app.service import Service
from app.settings import Settings
from app.store import models, tables
from app.store.store import Store
from model.errors import NotYetError, UserError
from model.progress import quiet
from tests.builders import as_json
from tests.estuary import inbound, saved, voyages
from tests.model.traffic.scheme import passage, scheme
from tests.running import serving
from tests.stocking import put, train
from tests.voyaging import ingest


def put_live(store, model):
    with store.writing() as write:
        models.go_live(write, "forecaster", models.save(write, "forecaster", FORECASTER.format, model))


def eventually(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.1)


def test_forecasts_follow_the_store_and_never_lean_on_a_deleted_voyage(store):
    service, track = Service(store), inbound("east", 30)
    assert service.forecasts.predict([track], [30])[0]["method"] == "dead_reckoning"
    with pytest.raises(models.NoModelError, match="clais train"):
        service.forecasts.predict([track], [30], "lstm")

    put(store, voyages())
    put_live(store, saved())
    with ThreadPoolExecutor(4) as pool:
        [first], *others = pool.map(lambda _: service.forecasts.predict([track], [30]), range(8))
    assert (first["method"], others) == ("analogs", [[first]] * 7)

    for name in first["supporting_ids"]:
        service.delete(name)
    for each in (service, Service(store)):
        [after] = each.forecasts.predict([track], [30])
        assert after["supporting_ids"]
        assert not set(after["supporting_ids"]) & set(first["supporting_ids"])
        assert after["positions"] != first["positions"]


def test_forecasts_come_to_draw_on_voyages_stored_since_training(store):
    put_live(store, saved())
    request = {"trajectory": as_json(inbound("east", 30))}
    with serving(store.settings) as api:
        assert api.post("/predict", json=request).json()["supporting_ids"] == []
        put(store, voyages())
        eventually(lambda: api.post("/predict", json=request).json()["supporting_ids"])


def test_over_the_budget_every_vessel_keeps_its_latest_voyages(store, monkeypatch):
    busy = [replace(voyage, vessel_id="busy") for voyage in voyages(9)[1:]]
    put(store, [voyages(1)[0], *busy])
    monkeypatch.setattr(choosing, "MAX_POINTS", 3 * 61)
    with store.reading() as connection:
        assert {own.id for own in choosing.recent_voyages(connection).values()} == {
            "east-0",
            "west-7",
            "west-8",
        }


def test_too_little_data_stores_nothing(store):
    put(store, voyages(3))
    before = store.head()
    assert train(store, "forecaster") is None
    assert store.head() == before


def test_a_model_that_cannot_load_leaves_the_rest_of_the_service_ready(tmp_path):
    with Store(Settings(home=tmp_path)) as store:
        put(store, scheme())
        train(store, "traffic")
        put_live(store, saved())
        with store.writing() as write:
            write.connection.execute(update(tables.models).values(weights=b"not weights"))
    with serving(store.settings) as api:
        assert api.post("/similar", json={"trajectory_id": "east-0"}).is_success
        assert api.post("/predict", json={"trajectory_id": "east-0"}).json()["method"] == "dead_reckoning"
        for refused in (
            api.get("/routes"),
            api.post("/predict", json={"trajectory_id": "east-0", "method": "lstm"}),
        ):
            assert (refused.status_code, "cannot be loaded" in refused.json()["detail"]) == (409, True)


def test_many_new_voyages_are_scored_by_the_worker_and_not_by_a_request(store, monkeypatch):
    put(store, scheme())
    train(store, "traffic")
    service = Service(store)
    service.put([replace(passage("west"), id=f"new-{n}") for n in range(250)])
    page = service.anomalies(Filter(), 0, None, 1, None)
    assert (page.total, page.unscored) == (100, 250)
    assert [route.voyage_count for route in service.routes(Filter(), None, 10).routes] == [290, 60]
    monkeypatch.setattr("app.traffic.answers.MAX_UNROUTED", 10)
    with pytest.raises(NotYetError, match="250 newly stored voyages"):
        service.routes(Filter(), None, 10)
    with serving(store.settings) as api:
        eventually(lambda: api.get("/anomalies?limit=1").json()["total"] == 350)


def test_the_worker_trains_the_traffic_model_again_when_its_voyages_are_gone(tmp_path):
    with Store(Settings(home=tmp_path)) as store:
        put(store, scheme())
        first = train(store, "traffic")
        with serving(store.settings) as api:
            Service(store).put(scheme())
            eventually(lambda: api.get("/models").json()["live"]["traffic"] != first)
            eventually(
                lambda: [own["voyage_count"] for own in api.get("/routes").json()["routes"]] == [60, 40]
            )


def test_a_route_id_holds_until_retraining_and_again_after_a_rollback(store):
    put(store, scheme())
    train(store, "traffic")
    service = Service(store)
    on_busiest = Filter(route_id=service.routes(Filter(), None, 1).routes[0].id)
    train(store, "traffic")
    with pytest.raises(UserError, match="GET /routes"):
        service.list_trajectories(on_busiest, None, 1, None)
    service.roll_back("traffic", quiet)
    assert service.list_trajectories(on_busiest, None, 1, None).total == 60


def test_the_staten_island_ferry_has_a_route_each_way(tmp_path):
    with Store(Settings(home=tmp_path)) as store:
        ingest(store, [SAMPLE])
        train(store, "traffic")
        service = Service(store)
        listed = service.list_trajectories(Filter(), None, 10_000, 2).trajectories
        routes = service.snapshots.current().routes
    ends = np.array([[(point["lon"], point["lat"]) for point in own.points] for own in listed])
    crossing = np.array([(-74.072, 40.644), (-74.013, 40.700)])  # St. George and Whitehall
    north, south = (routes[(abs(ends - way) < 0.003).all(axis=(1, 2))] for way in (crossing, crossing[::-1]))
    assert min(len(north), len(south)) > 80
    assert np.median(north) != np.median(south)
    assert all(np.median(way) >= 0 and np.mean(way == np.median(way)) > 0.9 for way in (north, south))

import numpy as np
import pytest

from app.ingest.job import ingest
from app.search.live import LiveSnapshot
from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from app.traffic.live import LiveTraffic
from app.training import traffic as training
from model.errors import NotYetError, UserError
from model.progress import quiet
from model.tracks.geodesy import to_lon_lat
from tests.model.traffic.scheme import scheme


def fill(store):
    with store.writing() as write:
        trajectories.put(write, scheme())
    training.train_traffic(store, quiet)
    return LiveSnapshot(store)


def test_a_server_takes_on_the_voyages_stored_since_training(store):
    snapshots, live = fill(store), LiveTraffic(store)
    live.model(snapshots.current())
    with store.writing() as write:
        trajectories.put(write, scheme())
    snapshot = snapshots.current()
    scores = live.model(snapshot).scores
    assert np.isnan(scores.by_row(snapshot, 0)).all()
    assert np.isfinite(scores.by_row(snapshot, 60)[snapshot.rows]).all()
    live.catch_up_s = 0
    with pytest.raises(NotYetError, match="100 newly stored voyages"):
        live.routes(snapshot)


def test_a_route_id_from_before_retraining_is_refused(store):
    snapshots, live = fill(store), LiveTraffic(store)
    [busiest, _], _ = live.routes(snapshots.current())
    assert live.on_route(snapshots.current(), busiest).sum() == 60
    training.train_traffic(store, quiet)
    with pytest.raises(UserError, match="GET /routes"):
        live.on_route(snapshots.current(), busiest)


def test_the_staten_island_ferry_has_a_route_each_way(tmp_path, pytestconfig):
    with Store(Settings(home=tmp_path)) as store:
        ingest(store, list((pytestconfig.rootpath / "app/sample").glob("*.csv.gz")))
        training.train_traffic(store, quiet)
        snapshot = LiveSnapshot(store).current()
        _, routes = LiveTraffic(store).routes(snapshot)
    ends = np.stack(to_lon_lat(snapshot.corpus.routes.steps[:, [0, -1]]), axis=-1)
    crossing = np.array([(-74.072, 40.644), (-74.013, 40.700)])  # St. George and Whitehall
    north, south = (routes[(abs(ends - way) < 0.003).all(axis=(1, 2))] for way in (crossing, crossing[::-1]))
    assert min(len(north), len(south)) > 80
    assert np.median(north) != np.median(south)
    assert all(np.median(way) >= 0 and np.mean(way == np.median(way)) > 0.9 for way in (north, south))

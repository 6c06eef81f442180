from datetime import UTC, datetime

import numpy as np
import pytest

from app.ingest.identities import Identity
from app.ingest.spool import Rows
from app.live import intake
from app.live.positions import PositionQuery
from app.service import Service
from app.settings import Settings
from app.store import fixes, loads
from app.store.store import Store
from app.voyages.forgetting import Vessel
from model.errors import UserError
from model.progress import quiet
from model.tracks.fixes import make_fixes
from model.tracks.trajectory import make_points
from tests.app.ingest.test_job import BERTH, CRUISE, random_history
from tests.builders import START_S
from tests.running import until
from tests.voyaging import contents, ingest, log, stored_fixes, whereabouts, write_csv


@pytest.fixture
def service(store):
    return Service(store)


def post(service, feed="test", **vessels):
    sender = np.repeat(np.arange(len(vessels)), [len(own) for own in vessels.values()])
    identities = [Identity(None, name) for name in vessels]
    service.live.post(
        feed, Rows(make_fixes(np.concatenate([*vessels.values()])), sender, sender, sender, identities)
    )


def positions(service, minute=None, **query):
    at = None if minute is None else datetime.fromtimestamp(START_S + 60 * minute, UTC)
    return {own["vessel_id"]: own for own in service.positions.at(PositionQuery(at=at, **query))["positions"]}


@pytest.mark.parametrize("in_order", [True, False])
def test_a_feed_gives_what_one_ingest_gives(service, tmp_path, in_order):
    rng = np.random.default_rng(0)
    fleet = {f"v{n}": random_history(rng) for n in range(60)}
    edges = START_S + 3600 * np.array([0, 0.3, 2, 7, 30, 31, 70, 140, 1e4])
    for period in range(8) if in_order else rng.permutation(8):
        part = {name: own[np.digitize(own["time_s"], edges) == period + 1] for name, own in fleet.items()}
        for feed in ("east", "west")[: 1 + period % 2]:
            post(service, feed, **part)
        service.live.absorb(finish=False)
    service.live.absorb(finish=True)
    with Store(Settings(home=tmp_path / "other")) as other:
        ingest(other, [write_csv(tmp_path / "a.csv", **fleet)])
        for state in (contents, stored_fixes, whereabouts):
            assert state(service.store) == state(other)


def test_a_voyage_is_written_once_and_a_vessels_day_stays_one_row(service):
    points, written = log(BERTH, (3000, 12, 600), (600, 0, 60), start_s=START_S + 7000), []
    for part in np.array_split(points, 12):
        post(service, anna=part)
        service.live.absorb(finish=False)
        written.append(service.store.head().last_key)
    assert (written[2], written[-1]) == (0, 1)
    assert list(contents(service.store, ["stop_s"]).values()) == [(36_000, points[10:311].tobytes())]
    with service.store.reading() as connection:
        assert [own.rows for own in loads.every(connection)] == [len(points)]
        assert len(fixes.where(connection)) == 3


def test_the_background_takes_positions_in_and_finishes_when_the_feed_does(service, monkeypatch):
    monkeypatch.setattr(intake, "ROUND_S", 0)
    monkeypatch.setattr(intake, "QUIET_S", 0)
    post(service, anna=log(BERTH, CRUISE))
    service.live.start()
    assert [own[3] for own in until(lambda: contents(service.store)).values()] == ["end_of_data"]
    service.live.stop()


@pytest.mark.parametrize("absorbed", [False, True])
def test_positions_now_before_and_ahead(service, absorbed):
    anna, bob = log((120, 12, 120)), log((100, 0, 180), lon=11)
    away = np.r_[log((10, 12, 60), lon=12), log((10, 12, 60), lon=12, start_s=START_S + 6600)]
    post(service, anna=anna, bob=bob, away=away)
    if absorbed:
        service.live.absorb(finish=True)
    now = positions(service)
    assert {name: own["age_s"] for name, own in now.items()} == {"anna": 0, "bob": 21 * 60, "away": 0}
    assert now["anna"]["lat"] == anna["lat"][-1]

    before = positions(service, 61)
    assert before.keys() == {"anna", "bob"}  # the third is nowhere in its gap
    assert (before["anna"]["lat"], before["anna"]["age_s"]) == (pytest.approx(anna["lat"][30:32].mean()), 60)

    ahead = positions(service, 150, box="9,50,11.5,60")
    assert [own["lat"] for own in ahead.values()] == pytest.approx([55.5, 55], abs=0.002)
    assert ahead["anna"]["radius_90_m"] > 0
    with pytest.raises(UserError, match="over 3 hours"):
        positions(service, 301)


def test_a_forecast_of_the_fleet_follows_each_post_and_each_round(service):
    def ahead(minute, **query):
        return positions(service, minute, **query)["anna"]["lat"]

    anna = log((60, 12, 60), (60, -12, 60), lon=5)
    for end, expected in ((60, 55.3), (120, 54.9)):
        post(service, anna=anna[end - 60 : end - 1])
        service.live.absorb(finish=False)
        assert ahead(end + 30) == pytest.approx(expected, abs=0.003)
        post(service, anna=anna[end - 1 : end + 1], bob=log((2, 0, 60), lon=11))
        assert ahead(end + 30) == ahead(end + 30, vessel_id="anna") == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("wild", [1, 4])
@pytest.mark.parametrize("lon", [10.2, 60])
def test_neither_a_jump_nor_a_late_fix_moves_a_ship(service, wild, lon):
    anna = log(CRUISE)
    post(service, anna=anna[1:])
    service.live.absorb(finish=False)
    post(
        service,
        anna=np.r_[anna[:1], make_points([lon] * wild, 55, anna["time_s"][-1] + 10 * np.arange(1, wild + 1))],
    )
    for _ in ("waiting", "absorbed"):
        assert [(own["lon"], own["lat"]) for own in positions(service).values()] == [(10, anna["lat"][-1])]
        service.live.absorb(finish=False)


def test_a_vessels_voyage_under_way_has_its_stored_and_its_waiting_fixes(service):
    points = log(BERTH, (5 * 1440, 12, 1200), BERTH, lat=0)
    post(service, anna=points[:300])
    service.live.absorb(finish=False)
    post(service, anna=points[300:350])
    way, is_under_way = service.positions.way_of("anna")
    assert (way.points.tobytes(), is_under_way) == (points[10:350].tobytes(), True)
    post(service, anna=points[350:])
    way, is_under_way = service.positions.way_of("anna")
    assert (len(way.points), is_under_way) == (11, False)


def test_erasing_a_vessel_takes_its_waiting_positions_too(service):
    post(service, anna=log(CRUISE), bob=log(CRUISE, lon=11))
    assert positions(service).keys() == {"anna", "bob"}
    service.erase(Vessel("anna"), quiet)
    assert positions(service).keys() == stored_fixes(service.store).keys() == {"bob"}

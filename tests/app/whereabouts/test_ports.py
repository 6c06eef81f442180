import numpy as np
import pytest

from app.search.filters import Filter
from app.service import Service
from app.store.places import UnknownPlaceError
from app.voyages.forgetting import Vessel
from app.whereabouts.ports import During, EventQuery, Paging, PlaceQuery
from model.progress import quiet
from model.tracks.geodesy import DEGREE_M
from tests.app.ingest.test_job import BERTH, CRUISE
from tests.app.voyages.test_forgetting import SHUTTLE
from tests.builders import START_S
from tests.voyaging import ingest, log, write_csv

DAY_MIN = 1440


def events(store, **query):
    return Service(store).ports.events(EventQuery(**query))


def told(store, **query):
    """Each event's kind, start and length in minutes, and whether it is ongoing."""
    found = sorted(events(store, **query).events, key=lambda own: own.start_time)
    return [
        (own.kind, (own.start_time.timestamp() - START_S) / 60, own.duration_s / 60, own.ongoing)
        for own in found
    ]


def places(store, **query):
    return Service(store).ports.places(PlaceQuery(**query)).places


@pytest.mark.parametrize("order", [range(7), range(6, -1, -1), [3, 0, 6, 1, 5, 2, 4]])
def test_a_five_day_stop_has_its_true_length_in_any_order_of_loading(store, tmp_path, order):
    points = log(CRUISE, (5 * DAY_MIN, 0, 180), CRUISE, BERTH)
    days = np.array_split(points, 7)
    for day in order:
        ingest(store, [write_csv(tmp_path / "a.csv", anna=days[day])])
    assert told(store) == [("stop", 60, 5 * DAY_MIN, False), ("stop", 120 + 5 * DAY_MIN, 30, True)]


@pytest.mark.parametrize(
    ("spell", "kind"),
    [
        ((2 * DAY_MIN, 12, 2 * 86_400), "gap"),  # inside the voyage
        ((2 * DAY_MIN, 0.1, 2 * 86_400), "gap"),  # between two
        ((20 * DAY_MIN, 1, 20 * 86_400), "gap"),
        ((240, 1.2, 60), "loitering"),
    ],
)
def test_a_silence_or_a_drift_is_one_event(store, tmp_path, spell, kind):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=log(CRUISE, spell, CRUISE))])
    assert told(store) == [(kind, 60, spell[0], False)]


def test_a_slow_tow_does_not_loiter(store, tmp_path):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=log(CRUISE, (240, 2.6, 60), CRUISE))])
    assert told(store) == []


def test_a_vessel_that_falls_silent_is_in_an_ongoing_gap_until_it_is_heard(store, tmp_path):
    anna, bob = log((300, 12, 60)), log((300, 12, 60), lon=11)
    ingest(store, [write_csv(tmp_path / "a.csv", anna=anna[:61], bob=bob[:181])])
    assert told(store) == told(store, after="2023-11-15T00:30:00Z") == [("gap", 60, 120, True)]
    ingest(store, [write_csv(tmp_path / "b.csv", anna=anna[200:], bob=bob)])
    assert told(store) == [("gap", 60, 140, False)]


def test_a_follower_sees_each_event_when_it_begins_and_when_it_ends(store, tmp_path):
    points, cursor, seen = log(CRUISE, (120, 0, 60), CRUISE), None, []
    for end in (50, 90, 120, 150, 241):
        ingest(store, [write_csv(tmp_path / "a.csv", anna=points[:end])])
        page = events(store, cursor=cursor)
        cursor = page.follow_cursor
        seen.append([(own.ongoing, own.duration_s / 60) for own in page.events])
    assert seen == [[], [(True, 29)], [], [], [(False, 120)]]


def test_a_ferry_makes_two_berths_with_a_flow_each_way(store, tmp_path):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=SHUTTLE)])
    home, away = places(store)
    assert [(own.kind, own.call_count, own.mean_stay_s, round(own.lat, 2)) for own in (home, away)] == [
        ("berth", 6, 1800, 55.0),
        ("berth", 5, 1800, 55.2),
    ]
    assert " km " in home.name
    assert len(events(store, place_id=away.id).events) == 5
    service = Service(store)
    flows = service.ports.flows(*service.selected(Filter()), None, Paging()).flows
    assert {(own.origin_id, own.destination_id, own.voyage_count, own.duration_s) for own in flows} == {
        (home.id, away.id, 5, 3600),
        (away.id, home.id, 5, 3600),
    }
    outward = service.list_trajectories(Filter(origin_id=home.id), None, 100, None).trajectories
    assert [own.destination_name for own in outward] == [away.name] * 5


def test_a_ship_that_is_first_and_last_heard_passing_a_place_did_not_call_there(store, tmp_path):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=SHUTTLE, bob=log(CRUISE))])
    [passing] = Service(store).list_trajectories(Filter(vessel_ids=["bob"]), None, 100, None).trajectories
    assert (passing.origin_id, passing.destination_id) == (None, None)


def test_ships_that_swing_make_one_anchorage_and_two_that_meet_make_no_place(store, tmp_path):
    fleet = {f"v{n}": log((720, 0, 180), lon=10 + n / 100) for n in range(4)}
    for own in fleet.values():
        own["lat"] += 80 / DEGREE_M * np.sin(own["time_s"] / 7000)
    ingest(store, [write_csv(tmp_path / "a.csv", **fleet, anna=log(BERTH, lon=3), bob=log(BERTH, lon=3))])
    assert [(own.kind, own.vessel_count) for own in places(store)] == [("anchorage", 4)]


def test_a_place_keeps_its_id_and_given_name_as_it_moves_and_goes_with_its_only_vessel(store, tmp_path):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=SHUTTLE)])
    service, home = Service(store), places(store)[0]
    service.ports.rename(home.id, "Home")
    ingest(store, [write_csv(tmp_path / "b.csv", **{f"v{n}": log(BERTH, lon=10.002) for n in range(9)})])
    now, away = places(store)
    assert (now.id, now.name, now.call_count) == (home.id, "Home", 15)
    assert now.lon > home.lon + 0.001
    service.erase(Vessel("anna"), quiet)
    assert [(own.id, own.lon) for own in places(store)] == [(home.id, 10.002)]
    with pytest.raises(UnknownPlaceError):
        service.ports.place(away.id, During())

import numpy as np
import pytest

from model.traffic.traffic import NO_ROUTE
from tests.builders import line
from tests.model.traffic.scheme import passage, scheme, trained


def routes_of(voyages, others=()):
    """Cluster the voyages, and give the route of each of them and then of each of the others."""
    return trained(voyages).routes_of([*voyages, *others]).tolist()


@pytest.mark.parametrize("lon", [20, 180])
def test_each_direction_is_one_route_and_the_busier_comes_first(lon):
    voyages = scheme(lon=lon)
    assert routes_of(voyages) == [0 if voyage.id.startswith("east") else 1 for voyage in voyages]


def test_a_ferry_line_is_two_routes_beside_a_scheme_fifty_times_its_size():
    ferry = [line((20, 10.05), (20.012, 10.05))] * 12 + [line((20.012, 10.05), (20, 10.05))] * 11
    assert routes_of(ferry + scheme())[:23] == [2] * 12 + [3] * 11


def test_a_store_of_one_lane_has_one_route():
    assert set(routes_of(scheme(west=0))) == {0}


def test_voyages_that_have_nothing_in_common_make_no_route():
    assert set(routes_of([line((lon, 10), (lon, 10.1)) for lon in range(50)])) == {NO_ROUTE}


def test_a_new_voyage_joins_a_route_only_if_it_sails_all_of_it():
    half, wrong_way = line((19.7, 10), (20, 10)), passage("west", north_deg=-0.1)
    assert routes_of(scheme(), [passage("west"), half, wrong_way])[-3:] == [1, NO_ROUTE, NO_ROUTE]


def round_the_islands(offsets_km, seed=0):
    """Voyages of 650 km with the same ends, whose middles lie so far to the north."""
    jitter_km = np.random.default_rng(seed).normal(0, 1, len(offsets_km))
    return [line((20, 10), (22, lat), (24, lat), (26, 10)) for lat in 10 + (offsets_km + jitter_km) / 111]


@pytest.mark.parametrize(("each", "between"), [(8, 0), (100, 0), (100, 60)])
def test_two_long_lanes_with_the_same_ends_are_two_routes(each, between):
    offsets_km = np.r_[np.full(each, 30), np.full(each, -30), np.linspace(-30, 30, between)]
    routes = routes_of(round_the_islands(offsets_km) + scheme())
    north, south = (set(routes[at : at + each]) for at in (0, each))
    assert len(north) == len(south) == 1
    assert north != south
    assert NO_ROUTE not in north | south


def test_no_route_of_a_fan_is_wider_than_two_lanes():
    offsets_km = np.linspace(-60, 60, 300)
    routes = np.array(routes_of(round_the_islands(offsets_km)))
    assert routes.max() >= 3
    assert all(np.ptp(offsets_km[routes == route]) < 40 for route in range(routes.max() + 1))


def test_groups_too_small_for_a_route_do_not_make_one_together():
    ferries = [line((lon, 10), (lon, 10.1)) for lon in range(10) for _ in range(7)]
    assert set(routes_of(ferries + scheme())[:70]) == {NO_ROUTE}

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

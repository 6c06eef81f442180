from typing import get_args

import pytest

from model.tracks.ship_types import ShipType, ship_type


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ("cargo", ["70", "79.0", "1004", "Cargo", "Container Ship"]),
        ("tanker", ["84", "Oil/Chemical Tanker"]),
        ("tug", ["31", "52", "Towing long/wide"]),
        ("high_speed", ["40", "HSC"]),
        ("search_and_rescue", ["51", "SAR"]),
        ("other", ["90", "Port tender"]),
        (None, ["", "0", "0.0", "Undefined", "NaN"]),
    ],
)
def test_codes_and_words_meet_in_one_vocabulary(expected, spellings):
    assert {ship_type(text) for text in spellings} == {expected}


def test_each_type_reads_as_itself():
    assert tuple(map(ship_type, get_args(ShipType))) == get_args(ShipType)

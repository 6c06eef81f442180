"""A traffic scheme that can be checked by hand: two lanes 67 km long and 11 km apart, sailed at 12 knots."""

import numpy as np

from model.traffic.traffic import Traffic, history_of, train
from tests.builders import line

LANE_LAT = {"east": 10.0, "west": 10.1}


def passage(way, *, lon=20.0, north_deg=0.0, step_s=180, **fields):
    """Along a lane whose middle is at `lon`. Its 61 fixes are 1.1 km apart."""
    ends = [((lon + east + 180) % 360 - 180, LANE_LAT[way] + north_deg) for east in (-0.3, 0.3)]
    return line(*(ends if way == "east" else ends[::-1]), points=61, step_s=step_s, **fields)


def scheme(east=60, west=40, *, lon=20.0, seed=0):
    """Voyages named east-0, west-0 and so on, in random order, up to 550 m from the middle of their lane."""
    random = np.random.default_rng(seed)
    voyages = [
        passage(
            way,
            lon=lon + random.uniform(-0.005, 0.005),
            north_deg=random.uniform(-0.005, 0.005),
            step_s=int(random.integers(160, 200)),
            id=f"{way}-{number}",
            vessel_id=f"{way}-ship-{number % 10}",
            ship_type="tanker" if number % 4 == 0 else "cargo",
        )
        for way, count in (("east", east), ("west", west))
        for number in range(count)
    ]
    return [voyages[at] for at in random.permutation(len(voyages))]


def trained(voyages):
    """A model of the voyages, whose keys are their places in the list."""
    by_key = dict(enumerate(voyages))
    saved = train(by_key)
    return Traffic(saved, history_of(saved, by_key))

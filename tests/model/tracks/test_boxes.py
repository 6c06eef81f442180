import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.distance.corpus import Corpus
from model.tracks.boxes import pass_through, sides_of
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import make_points


def passes(points, box):
    shapes = Corpus.of([to_xyz(points)]).shapes
    return any(pass_through(s, shapes.tracks, shapes.capsules, np.arange(1))[0] for s in sides_of(*box))


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((170, -1, -170, 1), True),
        ((179.99, -1, -179.99, 1), True),
        ((-170, -1, 170, 1), False),
        ((170, 1, -170, 2), False),
        ((-180, -90, 180, 90), True),
    ],
)
def test_a_crossing_of_the_antimeridian(box, expected):
    assert passes(make_points([179.9, -179.9], 0), box) == expected


@given(st.integers(0, 2**32))
def test_a_point_is_in_a_box_as_its_degrees_say(seed):
    rng = np.random.default_rng(seed)
    lon, west, east = rng.uniform(-180, 180, 3)
    lat, (south, north) = rng.uniform(-60, 60), np.sort(rng.uniform(-90, 90, 2))
    inside = (lon - west) % 360 <= (east - west) % 360 and south <= lat <= north
    assert passes(make_points([lon], lat), (west, south, east, north)) == inside


@given(st.integers(0, 2**32))
def test_a_winding_track_is_in_a_box_if_any_of_its_chords_is(seed):
    rng = np.random.default_rng(seed)
    walk = 50 + np.cumsum(rng.normal(0, 0.01, (200, 2)), axis=0)
    points = make_points(*walk.T)
    for middle, half in zip(
        rng.choice(walk, 5) + rng.normal(0, 0.01, (5, 2)), rng.uniform(0, 0.03, 5), strict=True
    ):
        box = (*(middle - half), *(middle + half))
        assert passes(points, box) == any(passes(points[i : i + 2], box) for i in range(len(points) - 1))

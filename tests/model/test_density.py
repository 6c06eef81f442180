import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from model import density as module
from model.density import Tile, density
from model.distance.corpus import Corpus
from model.tracks.geodesy import to_lon_lat, to_xyz
from tests.builders import line

PIXELS = 64


def drawn(tracks, tile):
    shapes = Corpus.of([to_xyz(track.points) for track in tracks]).shapes
    return density(shapes, np.arange(len(tracks)), tile, PIXELS)


def on_map(xyz, zoom):
    lon, lat = to_lon_lat(xyz)
    return (lon / 360 + 0.5) * 2**zoom, (0.5 - np.arcsinh(np.tan(np.radians(lat))) / (2 * np.pi)) * 2**zoom


def reference(track, tile):
    """The length in each pixel, from many short steps along the great circles."""
    xyz = to_xyz(track.points)
    fine = np.column_stack(
        [np.interp(np.linspace(0, len(xyz) - 1, 50_000), range(len(xyz)), v) for v in xyz.T]
    )
    x, y = on_map(fine, tile.zoom)
    steps = np.hypot(np.diff(np.unwrap(x, period=2**tile.zoom)), np.diff(y)) * PIXELS
    return np.histogram2d(y[1:] - tile.y, x[1:] - tile.x, PIXELS, [(0, 1), (0, 1)], weights=steps)[0]


@given(st.integers(0, 16), st.sampled_from([-74.0, 0.0, 179.999]), st.floats(-60, 60), st.integers(0, 2**32))
def test_a_tile_holds_the_length_of_track_in_each_part_of_it(zoom, lon, lat, seed):
    size_deg = min(200 / 2**zoom, 20)
    corners = np.random.default_rng(seed).uniform(-size_deg, size_deg, (4, 2)) + np.array([lon, lat])
    track = line(*corners, points=4)
    tile = Tile(zoom, *(int(value[1]) for value in on_map(to_xyz(track.points), zoom)))
    counts, expected = drawn([track], tile), reference(track, tile)
    assert counts.sum() == pytest.approx(expected.sum(), rel=0.2, abs=2)
    # A line shares its ink with the pixels beside it, so only running sums agree closely.
    assert abs((counts - expected).cumsum(0).cumsum(1)).max() <= 0.25 * expected.sum() + 2
    is_near = ndimage.binary_dilation(expected > 0, np.ones((3, 3)), iterations=2)
    assert not counts[1:-1, 1:-1][~is_near[1:-1, 1:-1]].any()


def test_a_sample_keeps_the_weight_of_a_lane_and_every_voyage_that_sails_alone(monkeypatch):
    rng, tile = np.random.default_rng(0), Tile(8, 128, 127)  # 0 to 1.4 degrees, north and east
    lane = [line((0.1, lat), (1.3, lat), points=20) for lat in rng.normal(0.3, 0.01, 2_000)]
    alone = [line((0.1, lat), (1.3, lat), points=20) for lat in (0.7, 0.9, 1.1, 1.3)]
    whole = drawn(lane + alone, tile)
    monkeypatch.setattr(module, "MAX_DRAWN", 200)
    sampled = drawn(lane + alone, tile)
    assert (sampled[:40] == whole[:40]).all()
    assert whole[:40].sum() == pytest.approx(4 * PIXELS * 1.2 / 1.406, rel=0.02)
    assert not np.allclose(sampled[40:], whole[40:])
    assert sampled[40:].sum() == pytest.approx(whole[40:].sum(), rel=2 / 200**0.5)  # two standard errors

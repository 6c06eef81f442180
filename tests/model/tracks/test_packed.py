import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from model.tracks.geodesy import to_xyz
from model.tracks.packed import pack, unpack
from model.tracks.trajectory import make_points


def worst_error_m(lon, lat):
    xyz = to_xyz(make_points(lon, lat))
    return np.linalg.norm(unpack(pack(xyz)) - xyz, axis=1).max()


@given(st.integers(0, 2**32))
def test_any_place_comes_back(seed):
    rng = np.random.default_rng(seed)
    assert worst_error_m(rng.uniform(-180, 180, 100), rng.uniform(-90, 90, 100)) < 1e-7


def test_the_octahedrons_edges_and_corners_come_back():
    nudges = np.array([-1e-13, 0, 1e-13])[:, None]
    lon, lat = np.meshgrid(np.arange(-180, 181, 45) + nudges, np.arange(-90, 91, 45) + nudges)
    assert worst_error_m(lon.ravel(), lat.ravel()) < 1e-7

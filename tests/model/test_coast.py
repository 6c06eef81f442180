import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from model.coast import coast_of, is_inland
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.trajectory import make_points


@given(st.integers(0, 1000), st.sampled_from([0, 180, -179.9]), st.sampled_from([0, -45, 70]))
def test_it_agrees_with_a_plain_polygon_anywhere_on_earth(seed, lon, lat):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = (rng.uniform(0.05, 0.3, 12) * [np.cos(angles), np.sin(angles)]).T[[*range(12), 0]]

    def placed(offsets):
        return (offsets[..., 0] + lon + 180) % 360 - 180, offsets[..., 1] + lat

    coast = coast_of([np.column_stack(placed(own)) for own in (ring[:5], ring[4:][::-1])])
    shore = to_xyz(make_points(*placed(np.linspace(ring[:-1], ring[1:], 500))))
    for offset in rng.uniform(-0.25, 0.25, (20, 2)):
        xyz, is_land = to_xyz(make_points(*placed(offset))), Path(ring).contains_point(offset)
        from_sea_m = great_circle_m(shore, xyz).min()
        assert is_inland(coast, xyz, 0.0) == is_land
        assert is_inland(coast, xyz, 0.98 * from_sea_m - 50) == is_land or from_sea_m < 60
        assert not is_inland(coast, xyz, 1.02 * from_sea_m)

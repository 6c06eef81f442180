import pytest

from app.registry.coast import load_coast
from app.settings import Settings
from model.coast import is_inland
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import make_points
from tests.builders import as_json, line
from tests.running import serving

LAND = {"Brooklyn": (-73.95, 40.65), "Chukotka": (-179, 67), "Paris": (2.35, 48.85), "South Pole": (0, -90)}
SEA = {"Upper Bay": (-74.05, 40.66), "Caspian": (51, 42), "Ross Sea": (180, -72), "North Pole": (0, 90)}


@pytest.mark.parametrize("name", LAND | SEA)
def test_the_bundled_coastline(name):
    assert is_inland(load_coast(), to_xyz(make_points(*(LAND | SEA)[name])), 0.0) == (name in LAND)


def test_the_service_of_an_untrained_store_does_not_cross_long_island(tmp_path):
    body = {"trajectory": as_json(line((-73.0, 40.5), (-73.0, 40.55), points=2, step_s=600))}
    with serving(Settings(home=tmp_path)) as client:
        near, _, far = client.post("/predict", json=body).json()["positions"]
    assert (near["basis"], far["basis"]) == ("motion", "coast")
    assert 40.6 < far["lat"] < 40.78

import numpy as np
import pytest

from model.evaluation.anomaly import detour, reverse, slow
from model.tracks.geodesy import DEGREE_M, along_m, to_xyz
from tests.model.traffic.scheme import passage


def speeds_m_s(points):
    moved_m = np.diff(along_m(to_xyz(points)))
    return moved_m[moved_m > 1] / np.diff(points["time_s"])[moved_m > 1]


def test_each_tampering_changes_one_thing():
    points = passage("east").points
    usual_m_s, swung = speeds_m_s(points).mean(), detour(points, 1, 20_000)
    assert reverse(points)["lon"].tolist() == points["lon"][::-1].tolist()
    assert speeds_m_s(reverse(points)) == pytest.approx(usual_m_s, rel=0.01)
    assert speeds_m_s(slow(points)) == pytest.approx(usual_m_s / 3, rel=0.01)
    assert speeds_m_s(swung) == pytest.approx(usual_m_s, rel=0.01)
    assert (swung["lat"].max() - 10) * DEGREE_M == pytest.approx(5000, rel=0.01)
    assert swung["lat"][[0, -1]] == pytest.approx(10)

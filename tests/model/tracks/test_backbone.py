import numpy as np
import pytest

from model.tracks.backbone import backbone
from model.tracks.geodesy import along_m, to_xyz
from tests.builders import line


@pytest.mark.parametrize("wild", [[0], [40], [99], [20, 21, 60], list(range(30, 42))])
def test_only_the_displaced_points_go(wild):
    points = line((4, 55), (4.3, 55), (4.5, 55.05), points=100).points
    points["lat"][wild] += 0.03
    assert np.array_equal(backbone(to_xyz(points)), np.delete(to_xyz(points), wild, axis=0))


@pytest.mark.parametrize(
    "points",
    [
        line((4, 55), (4.1, 55), (4, 55), (4.1, 55), points=61).points,
        np.delete(line((4, 55), (4.5, 55), points=100).points, range(20, 70)),
        line((4, 55), (4.1, 55.1), (4, 55.01), points=3).points,
        line(*[(4 + i / 100, 55 + i % 2 / 50) for i in range(20)], points=20).points,
        line((4, 55), (4, 55)).points,
    ],
    ids=["a ferry", "a gap", "a drawn corner", "a drawn zigzag", "at rest"],
)
def test_a_true_track_is_kept_whole(points):
    assert len(backbone(to_xyz(points))) == len(points)


def test_a_ferry_that_reports_seldom_keeps_every_crossing():
    out = line((4, 55), (4.1, 55), points=6).points
    back = line((4.09, 55.01), (4.01, 55.01), points=5).points
    crossings = to_xyz(np.concatenate([out, back, out]))
    assert along_m(backbone(crossings))[-1] > 0.9 * along_m(crossings)[-1]

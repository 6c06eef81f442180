"""Every figure in a finding, checked against the points of the New York sample."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.settings import Settings
from app.store import trajectories
from app.store.store import Store
from app.traffic.findings import stretch_of
from model.evaluation.anomaly import reverse
from model.tracks.geodesy import KNOT_M_S, along_m, great_circle_m, to_xyz
from model.traffic.anomaly import LEGS
from model.traffic.leg_index import ANY_TYPE
from model.traffic.legs import legs_of
from model.traffic.traffic import NO_ROUTE
from tests.model.traffic import reference
from tests.model.traffic.scheme import trained
from tests.voyaging import ingest

CHECKED = 10  # of each reason, from the top


@pytest.fixture(scope="module")
def harbour(tmp_path_factory, pytestconfig):
    with Store(Settings(home=tmp_path_factory.mktemp("harbour"))) as store:
        ingest(store, list((pytestconfig.rootpath / "app/sample").glob("*.csv.gz")))
        with store.reading() as connection:
            voyages = list(trajectories.where(connection).values())
    traffic = trained(voyages)
    return voyages, traffic, traffic.score(voyages, range(len(voyages)))


def stretches(harbour, reason=None):
    """The voyage, the stretch as users get it, and its points; most unusual first."""
    voyages, _, results = harbour
    found = [
        (voyage, stretch_of(finding, voyage.points), voyage.points[finding.first : finding.last + 1])
        for voyage, result in zip(voyages, results, strict=True)
        for finding in result.findings
        if reason in (None, finding.reason)
    ]
    assert found
    return sorted(found, key=lambda own: -own[1].score)


def metres(detail):
    return [float(number) * (1000 if kilo else 1) for number, kilo in re.findall(r"([\d.]+) (k?)m\b", detail)]


def alongside(harbour, voyage, points, count=10):
    """For the steps of other voyages that are nearest to each step and roughly in line with it: the cosine of
    the angle between them, and their speed. Both are (steps, count)."""

    def steps(own):
        xyz = to_xyz(own)
        lengths_m = np.diff(along_m(xyz))
        headings, speeds_kn = np.diff(xyz, axis=0), lengths_m / np.diff(own["time_s"]) / KNOT_M_S
        rows = np.column_stack(
            [(xyz[1:] + xyz[:-1]) / 2, headings / np.maximum(lengths_m, 1)[:, None], speeds_kn]
        )
        return rows[lengths_m > 50]

    own = steps(points)
    others = np.concatenate([steps(other.points) for other in harbour[0] if other.id != voyage.id])
    cosines = own[:, 3:6] @ others[:, 3:6].T
    gaps_m = np.where(abs(cosines) > 0.8, cdist(own[:, :3], others[:, :3]), np.inf)
    nearest = np.argpartition(gaps_m, count)[:, :count]
    return np.take_along_axis(cosines, nearest, 1), others[nearest, 6]


def test_length_and_speed_are_those_of_the_points(harbour):
    for _, stretch, points in stretches(harbour):
        xyz = to_xyz(points)
        length_m = great_circle_m(xyz[:-1], xyz[1:]).sum()
        assert stretch.length_m == pytest.approx(length_m, abs=0.51)
        assert metres(stretch.detail)[0] == pytest.approx(length_m, abs=51)
        assert stretch.speed_kn == pytest.approx(length_m / np.ptp(points["time_s"]) / KNOT_M_S, abs=0.051)


def test_an_unusual_speed_differs_from_the_usual_one(harbour):
    for _, stretch, _ in stretches(harbour, "unusual_speed"):
        assert stretch.detail.startswith(f"Makes {stretch.speed_kn} kn")
        assert stretch.detail.endswith(f" {stretch.usual_speed_kn} kn.")
        assert not 0.8 < stretch.speed_kn / stretch.usual_speed_kn < 1.25


def test_the_usual_speed_is_that_of_ships_there(harbour):
    for voyage, stretch, points in stretches(harbour, "unusual_speed")[:CHECKED]:
        cosines, speeds_kn = alongside(harbour, voyage, points)
        low_kn, high_kn = np.quantile(speeds_kn[cosines > 0], [0.1, 0.9])
        assert low_kn < stretch.usual_speed_kn < high_kn


def test_most_ships_go_the_other_way_where_a_stretch_is_against_the_flow(harbour):
    voyages, traffic, _ = harbour  # hardly any goes the wrong way, so some are turned round
    turned = [replace(voyage, points=reverse(voyage.points)) for voyage in voyages[::5]]
    results = traffic.score(turned, range(0, len(voyages), 5))
    for voyage, _, points in stretches((turned, traffic, results), "against_flow")[:CHECKED]:
        assert np.mean(alongside(harbour, voyage, points)[0] < 0) > 0.6


def test_off_route_is_the_distance_from_the_third_nearest_voyage(harbour):
    apart = [found for found in stretches(harbour, "off_route") if "other voyages" in found[1].detail]
    for voyage, stretch, points in apart[:CHECKED]:
        others = [to_xyz(other.points) for other in harbour[0] if other is not voyage]
        assert stretch.off_route_m == pytest.approx(reference.furthest_m(to_xyz(points), others, 3), abs=50)
        assert metres(stretch.detail)[1] == pytest.approx(stretch.off_route_m, abs=51)
        assert f"only two of {len(others):,} other voyages" in stretch.detail


def test_a_detour_through_busy_water_gives_the_distance_from_the_voyages_most_like_it(harbour):
    voyages, traffic, _ = harbour
    row_of = {voyage.id: row for row, voyage in enumerate(voyages)}
    detours = [found for found in stretches(harbour, "off_route") if "most like it" in found[1].detail]
    assert detours
    for voyage, stretch, points in detours:
        [legs] = legs_of([voyage.points], LEGS)
        companions = traffic.leg_index.read(legs, ANY_TYPE, row_of[voyage.id]).companions
        expected_m = reference.furthest_m(
            to_xyz(points), [to_xyz(voyages[at].points) for at in companions], 3
        )
        assert metres(stretch.detail)[-1] == pytest.approx(expected_m, abs=100)
        assert f"of the {len(companions)} voyages most like it" in stretch.detail


def test_no_stretch_is_off_route_by_a_few_metres(harbour):
    assert min(metres(stretch.detail)[-1] for _, stretch, _ in stretches(harbour, "off_route")) >= 50


def test_one_voyage_in_twenty_scores_above_095_and_the_highest_do_not_tie(harbour):
    scores = np.sort([result.score for result in harbour[2]])
    assert 0.04 < np.mean(scores > 0.95) <= 0.05
    assert len(set(scores[-100:].round(5))) == 100


def test_a_score_is_the_same_without_its_findings(harbour):
    voyages, traffic, results = harbour
    rows = [row for row, result in enumerate(results) if result.score > 0.8]
    bare = traffic.score([voyages[row] for row in rows], rows, explain=False)
    assert bare == [(results[row].score, []) for row in rows]


def test_the_most_unusual_are_neither_fragments_nor_on_a_route(harbour):
    voyages, traffic, results = harbour
    top = [voyages[at] for at in np.argsort([-result.score for result in results])[:20]]
    assert min(len(voyage.points) for voyage in top) > 22
    assert np.mean(traffic.routes_of(top) == NO_ROUTE) > 0.8

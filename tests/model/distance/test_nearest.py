import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.deadline import Deadline
from model.distance import stretch
from model.distance.corpus import Corpus
from model.distance.measures import CODES, distance
from model.distance.nearest import nearest
from model.errors import TooMuchWorkError
from model.tracks.geodesy import to_xyz
from tests.builders import line, traffic
from tests.model.distance.reference import fleets


def scored(measure, query, track):
    if measure == "stretch":
        return stretch.locate(stretch.steps_of(query), track)[0]
    return distance(measure, query, track)


@pytest.mark.parametrize("measure", CODES)
@given(fleet=fleets(60, most_points=150), k=st.sampled_from([1, 3, 100]))
def test_top_k_equals_brute_force(measure, fleet, k):
    query, *tracks = map(to_xyz, fleet)
    rows = np.arange(1, len(tracks))
    found, distances = nearest(measure, query, Corpus.of(tracks).shapes, rows, k, Deadline())
    every = np.array([scored(measure, query, track) for track in tracks])
    slack = 0 if measure in ("lcss", "edr") else 1
    assert distances == pytest.approx(np.sort(every[rows])[:k], rel=1e-3, abs=slack)
    assert distances == pytest.approx(every[found], rel=1e-3, abs=slack)
    assert len(set(found) & set(rows)) == len(distances)


@pytest.mark.parametrize("measure", CODES)
def test_a_store_large_enough_to_be_shared_out_gives_each_match_once(measure, monkeypatch):
    for name, value in {"SAMPLE_BLOCKS": 2, "PART_ROWS": 300, "MAX_PARTS": 3}.items():
        monkeypatch.setattr(f"model.distance.nearest.{name}", value)
    query, *tracks = (to_xyz(voyage.points) for voyage in traffic(1_500, points=12))
    rows = np.flatnonzero(np.random.default_rng(0).random(len(tracks)) < 0.8)
    every = np.array([scored(measure, query, tracks[row]) for row in rows])
    found, _ = nearest(measure, query, Corpus.of(tracks).shapes, rows, 50, Deadline())
    assert len(set(found)) == 50
    assert every[np.searchsorted(rows, found)].tolist() == np.sort(every)[:50].tolist()


@pytest.mark.parametrize("measure", ["route", "dtw", "frechet", "hausdorff", "lcss", "edr"])
@given(fleet=fleets(3))
def test_a_stored_copy_is_at_exactly_zero(measure, fleet):
    tracks = list(map(to_xyz, fleet))
    assert nearest(measure, tracks[1], Corpus.of(tracks).shapes, np.arange(3), 1, Deadline())[1] == [0]


def test_long_tracks_are_searched_exactly():
    query, *tracks = (to_xyz(voyage.points) for voyage in traffic(25, points=2_000))
    found, _ = nearest("dtw", query, Corpus.of(tracks).shapes, np.arange(24), 3, Deadline())
    assert found.tolist() == np.argsort([distance("dtw", query, track) for track in tracks])[:3].tolist()


@pytest.mark.parametrize("measure", CODES)
def test_a_search_stops_at_its_deadline(measure):
    track = to_xyz(line((0, 0), (1, 1)).points)
    with pytest.raises(TooMuchWorkError):
        nearest(measure, track, Corpus.of([track]).shapes, np.arange(1), 1, Deadline(-1))


def test_a_stretch_is_found_on_the_passage_that_runs_its_way():
    there_and_back = to_xyz(line((0, 0), (1, 0), (0, 0), (1, 0), points=301).points)
    distance, first, last = stretch.locate(
        stretch.steps_of(to_xyz(line((0.595, 0), (0.405, 0)).points)), there_and_back
    )
    assert (first, last) == (140, 160)
    assert distance < 5


def test_a_stretch_does_not_match_a_voyage_going_the_other_way():
    voyage = to_xyz(line((0, 0), (1, 0), points=2).points)
    assert stretch.locate(stretch.steps_of(to_xyz(line((0.6, 0), (0.4, 0)).points)), voyage)[0] > 10_000

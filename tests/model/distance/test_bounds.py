import numpy as np
import pytest
from hypothesis import given

from model.distance import separation, stretch
from model.distance.bounds.capsules import capsule_bound, capsules_of, point_blocks_of, sum_ahead
from model.distance.bounds.frames import frames_within
from model.distance.bounds.slabs import QUERY_CORNERS, query_outside_m, slabs_of, tracks_outside_m
from model.distance.corpus import Corpus
from model.distance.measures import CODES, distance
from model.tracks.geodesy import DEGREE_M, to_xyz
from tests.builders import line
from tests.model.distance.reference import fleets, haversine_m, reference_m

ROW = np.arange(1)


def shapes_of(points):
    return Corpus.of([to_xyz(points)]).shapes


def slab_bounds(a, b):
    """From a's points to b, and from b's to a."""
    xyz, shapes = to_xyz(a), shapes_of(b)
    back = tracks_outside_m(slabs_of(xyz, QUERY_CORNERS), shapes.runs, ROW)
    return query_outside_m(xyz, shapes.slabs, ROW)[0], back[0]


@pytest.mark.parametrize("measure", ["dtw", "frechet", "hausdorff"])
@given(pair=fleets(2))
def test_the_frame_never_overstates(measure, pair):
    _, [bound], _ = frames_within(CODES[measure], to_xyz(pair[0]), shapes_of(pair[1]).frames, ROW, 1e30)
    assert bound <= reference_m(measure, *pair)


def separation_bound_m(a, b):
    steps = np.ascontiguousarray(separation.steps_of(to_xyz(a)).T, np.float64)
    return frames_within(CODES["route"], steps, shapes_of(b).lines.frames, ROW, 1e30)[1][0]


@given(pair=fleets(2))
def test_the_frame_never_overstates_a_separation(pair):
    assert separation_bound_m(*pair) <= distance("route", *map(to_xyz, pair))


@pytest.mark.parametrize("order", [1, -1])
def test_the_frame_tells_a_line_from_a_part_of_it(order):
    pair = [line((0, 0), (end, 0)).points for end in (1, 0.6)][::order]
    assert separation_bound_m(*pair) == pytest.approx(distance("route", *map(to_xyz, pair)), rel=0.05)


@given(pair=fleets(2))
def test_slabs_never_overstate_either_way(pair):
    there, back = slab_bounds(*pair)
    assert there <= haversine_m(*pair).min(axis=1).sum()
    assert back <= haversine_m(*pair).min(axis=0).sum()


def test_slabs_tell_apart_two_lines_in_one_slanting_lane():
    a, b = (line((0, lat), (0.5, 0.5 + lat), points=count).points for lat, count in ((0, 100), (0.01, 300)))
    apart_m = 0.01 * DEGREE_M / np.sqrt(2)
    assert slab_bounds(a, b) == pytest.approx([100 * apart_m, 300 * apart_m], rel=0.02)


@given(pair=fleets(2, most_points=300))
def test_capsules_never_overstate_what_lies_ahead_of_a_point(pair):
    blocks, ahead_m = point_blocks_of(to_xyz(pair[0])), np.full(len(pair[0]), np.nan, np.float32)
    capsules, nearest_m = capsules_of(to_xyz(pair[1]), 16), haversine_m(*pair).min(axis=1)
    assert capsule_bound(blocks, capsules, False, 1e30) <= nearest_m.max()
    total_m = capsule_bound(blocks, capsules, True, 1e30)
    sum_ahead(blocks, ahead_m)
    assert (np.append(total_m, ahead_m) <= np.append(np.cumsum(nearest_m[::-1])[::-1], 0)).all()


def test_capsules_follow_a_bend():
    bend, inside = line((0, 0), (1, 0), (1, 1), points=201), line((0.2, 0.01), (0.8, 0.01), points=250)
    bound_m = capsule_bound(
        point_blocks_of(to_xyz(inside.points)), capsules_of(to_xyz(bend.points), 16), True, 1e30
    )
    assert bound_m == pytest.approx(250 * 0.01 * DEGREE_M, rel=0.02)


@given(pair=fleets(2))
def test_no_bound_overstates_a_stretch(pair):
    steps, shapes = stretch.steps_of(to_xyz(pair[0])), shapes_of(pair[1])
    total_m = stretch.locate(steps, to_xyz(pair[1]))[0] * len(steps)
    assert frames_within(CODES["stretch"], steps, shapes.frames, ROW, 1e30)[1] <= total_m
    assert query_outside_m(steps, shapes.slabs, ROW) <= total_m
    assert capsule_bound(point_blocks_of(steps), shapes.capsules[0], True, 1e30) <= total_m

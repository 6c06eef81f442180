import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

from model.encoder import augmentation, network, node2vec
from model.encoder.augmentation import AUGMENTATIONS, Damage
from model.encoder.batches import MAX_BATCH_POINTS, batches
from model.encoder.config import PAPER
from model.encoder.graphs import MAX_LATER_NEIGHBOURS, GraphBuilder
from model.encoder.places import OUTLINE_UNIT_CELLS, outline_code
from model.encoder.region import INVALID, Region, choose_cell_deg
from model.encoder.training import contrastive_loss, ranking_loss
from model.progress import quiet
from model.tracks.geodesy import DEGREE_M, to_xyz
from model.tracks.trajectory import make_points
from tests.builders import line

TRACK = line((0, 0), (1, 0), points=1_000).points


def damaged(step):
    return step(TRACK, Damage(), np.random.default_rng(1))


def test_there_are_eleven_augmentations():
    assert len(set(AUGMENTATIONS)) == 11


def test_errors_move_a_fifth_of_the_points():
    noise = damaged(augmentation.position_noise)["lat"]
    assert ((noise != 0).mean(), noise[noise != 0].std()) == pytest.approx((0.2, 0.02), rel=0.2)
    shifts, counts = np.unique(damaged(augmentation.segment_distortion)["lat"], return_counts=True)
    assert counts[shifts != 0].sum() <= 200
    assert 2 <= (shifts != 0).sum() <= 3  # a third where the two stretches overlap


def test_losses_keep_the_rest_in_order():
    kept = [damaged(step)["lon"] for step in augmentation.LOSSES]
    assert [len(lon) for lon in kept] == pytest.approx([800, 800, 500], rel=0.1)
    assert all((np.diff(lon) > 0).all() for lon in kept)
    assert (np.diff(kept[1]) > 0.01).sum() in (1, 2)


def test_a_cell_under_the_threshold_is_invalid():
    region = Region.of([make_points([0.5, 0.6, 1.5, 179.5, 179.5, -179.5, -179.5], 0.5)], 1, min_points=2)
    assert region.cell(region.key(np.array([-179.5, 0.5, 1.5, 179.5]), np.full(4, 0.5))).tolist() == [
        1,
        2,
        INVALID,
        3,
    ]
    assert region.neighbours()[:, 0].tolist() == [INVALID, 3, INVALID, 1]  # across the antimeridian


def test_cells_are_finer_in_a_harbour():
    harbour, sea = (choose_cell_deg([line((0, 0), (length, 0)).points]) for length in (0.1, 2))
    assert (harbour, sea) == (0.0004, 0.008)


def test_node2vec_puts_neighbouring_cells_together():
    region = Region.of([TRACK], 0.005, 1)
    vectors = node2vec.pretrain(region.neighbours(), 16, 60, np.random.default_rng(0), quiet)
    assert not vectors[INVALID].any()
    near, far = (torch.cosine_similarity(vectors[1:-gap], vectors[1 + gap :]).mean() for gap in (1, 50))
    assert near > far + 0.5


def graphs_of(tracks, cell_deg, **changes):
    builder = GraphBuilder(replace(PAPER, **changes), Region.of(tracks, cell_deg, 1), np.empty((0, 0)))
    return builder(tracks)


def test_a_graph_joins_neighbours_in_sequence_and_in_space():
    hairpin = make_points([0.5, 0.6, 1.5, 2.5, 3.5, 2.5, 1.5], [0.5, 0.5, 0.5, 0.5, 1.5, 2.5, 1.5])
    graphs = graphs_of([hairpin], 1, sequence_neighbours=1)
    assert graphs.counts[0] == 6  # the repeated first cell is one node
    sources, targets = graphs.edge_index
    assert targets[sources == 0].tolist() == [0, 1, 5]


@pytest.mark.parametrize("seed", range(5))
def test_a_batch_is_the_graph_of_each_track_by_the_papers_definition(seed):
    rng = np.random.default_rng(seed)
    walks = [np.cumsum(rng.choice([-2, -1, 1, 2], (rng.integers(1, 20), 2)), axis=0) for _ in range(4)]
    graphs = graphs_of([make_points(*(walk + 0.5).T) for walk in walks], 1)
    expected, first = [], 0
    for walk in walks:
        for (i, a), (j, b) in product(enumerate(walk), repeat=2):
            if abs(i - j) <= PAPER.sequence_neighbours or abs(a - b).max() <= 1:
                expected.append((first + i, first + j))
        first += len(walk)
    assert sorted(zip(*graphs.edge_index.tolist(), strict=True)) == expected


def test_a_graph_holds_every_cell_that_was_visited():
    assert graphs_of([TRACK], 0.0025).counts.tolist() == [401]


def test_the_edges_of_a_ship_on_a_cells_border_grow_only_as_its_fixes():
    graphs = graphs_of([make_points(np.tile([0.9, 1.1], 2_000), 0.5)], 1)
    assert graphs.counts[0] == 4_000
    assert graphs.edge_counts[0] <= 4_000 * (2 * MAX_LATER_NEIGHBOURS + 1)


def test_a_batch_in_parts_gives_the_same_vectors_and_gradients(monkeypatch):
    tracks = [TRACK[:points] for points in (30, 400, 200, 1, 170, 420)]
    graphs, config = graphs_of(tracks, 0.0025), replace(PAPER, cell_channels=8, hidden_channels=8)

    def run():
        torch.manual_seed(0)
        model = network.Network(config, torch.randn(graphs.cells.max() + 1, 8))
        model.graph.norms.eval()  # in training, each part has statistics of its own
        (vectors := model(graphs)).square().sum().backward()
        return vectors, model.in_proj.weight.grad, model.sequence.weight_hh_l0.grad

    whole = run()
    monkeypatch.setattr(network, "PART_VALUES", 8 * 200)
    monkeypatch.setattr(network, "MAX_KEPT_VALUES", 0)
    torch.testing.assert_close(run(), whole)


def test_the_loss_is_equation_3():
    vectors = torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    assert contrastive_loss(vectors, 0.5).item() == pytest.approx(-math.log(math.e**2 / (math.e**2 + 2)))


def test_the_ranking_loss_is_least_for_the_true_order_at_any_scale():
    places = torch.tensor([[0.0], [1], [3], [7]])
    separations_m = 100 * (places - places.T).double() ** 2
    right = ranking_loss(places, separations_m).item()
    assert ranking_loss(50 * places, separations_m).item() == pytest.approx(right, rel=1e-3)
    assert ranking_loss(places[[0, 2, 1, 3]], separations_m) > right + 1


@pytest.mark.parametrize("lon", [0, 179.9, -74])
def test_outlines_are_as_far_apart_as_their_tracks_anywhere(lon):
    a, b = (to_xyz(line((lon, lat), (lon + 0.3, lat)).points) for lat in (40, 40 + 2_000 / DEGREE_M))
    apart = np.linalg.norm(outline_code(a, 8, 100) - outline_code(b, 8, 100))
    assert apart == pytest.approx(2_000 / (100 * OUTLINE_UNIT_CELLS), rel=0.01)


def test_no_far_track_has_a_near_outline():
    places = np.random.default_rng(0).uniform((-125, 25), (-65, 50), (1_500, 2))
    xyz = to_xyz(make_points(*places.T))
    codes = [outline_code(own[None], 8, 100) for own in xyz]
    assert pdist(codes)[pdist(xyz) > 200_000].min() > 100_000 / (100 * OUTLINE_UNIT_CELLS)


def test_a_batch_of_long_tracks_is_cut_short():
    batch = next(batches([TRACK] * 400, PAPER, np.random.default_rng(0)))
    assert len(batch.views) == 2 * MAX_BATCH_POINTS // len(TRACK) < 2 * 400

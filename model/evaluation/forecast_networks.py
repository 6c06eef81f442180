"""The comparison of the LSTM and the RNN in Ma, Zuo and Li (2022), section 3.3."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import torch

from model.arrays import Floats
from model.evaluation.simplification import TRACKS
from model.forecast.methods import Cell, ForecasterConfig
from model.forecast.recurrent import RecurrentNetwork, next_point_errors_m, sequences_of
from model.forecast.timelines import join_voyages
from model.forecast.training import recurrent_examples, split_samplers, train_recurrent
from model.progress import Progress, quiet
from model.tracks.trajectory import Trajectory

DEPTHS, USUAL_DEPTH = (2, 3, 4, 5, 6), 4
BATCH_SIZES, USUAL_BATCH_SIZE = (2, 4, 8, 16, 32), 16


class Trial(NamedTuple):
    cell: Cell
    depth: int
    batch_size: int
    rmse_m: Floats  # of the next feature point, for each held-out track


def compare_networks(
    voyages: Sequence[Trajectory], epochs: int, seed: int = 0, progress: Progress = quiet
) -> list[Trial]:
    """Vary the depth at the usual batch size, and the batch size at the usual depth."""
    rng = np.random.default_rng(seed)
    timelines = join_voyages(voyages)
    learning, held_out = split_samplers(ForecasterConfig(), timelines, rng)
    config, region, sequences = recurrent_examples(ForecasterConfig(), learning, TRACKS, rng)
    tests = sequences_of(config, region, timelines, held_out.examples(TRACKS, rng))

    shapes = {(depth, USUAL_BATCH_SIZE) for depth in DEPTHS} | {(USUAL_DEPTH, size) for size in BATCH_SIZES}
    plan = [(cell, *shape) for cell in get_args(Cell) for shape in sorted(shapes)]
    trials = []
    for cell, depth, batch_size in plan:
        torch.manual_seed(seed)
        network = RecurrentNetwork(
            cell, replace(config, depth=depth, recurrent_batch_size=batch_size), region
        )
        train_recurrent(network, sequences, epochs)
        errors_m = next_point_errors_m(network, tests)
        errors_m = errors_m[np.isfinite(errors_m[:, 0])]
        trials.append(Trial(cell, depth, batch_size, np.sqrt(np.nanmean(errors_m**2, axis=1))))
        progress("Comparing the networks", len(trials), len(plan))
    return trials

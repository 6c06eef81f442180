"""The comparison of the LSTM and the RNN in Ma, Zuo and Li (2022), section 3.3.

As there, each whole track becomes K feature points. One network learns from the first nine tenths of every
track's points, and predicts the rest. Feature points depend on the whole track, so this is no forecast.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, get_args

import numpy as np
import torch

from model.arrays import Floats
from model.errors import TooLittleDataError
from model.forecast.methods import Cell, ForecasterConfig
from model.forecast.motion import read_motion
from model.forecast.recurrent import OUTPUTS, RecurrentNetwork, Sequences, inputs_of, next_point_errors_m
from model.forecast.recurrent_training import DEPTHS, fit_recurrent, region_of
from model.progress import Progress, quiet
from model.simplification import cluster_means
from model.tracks.geodesy import to_xyz
from model.tracks.trajectory import Points

TEST_SHARE = 0.1
MIN_K = 4  # two points make a first step, the third is learned and the fourth predicted
USUAL_DEPTH, USUAL_BATCH_SIZE = 4, 16
PLAN: list[tuple[Cell, int, int]] = [
    *product(get_args(Cell), DEPTHS, [USUAL_BATCH_SIZE]),  # Table 1
    *(("lstm", USUAL_DEPTH, batch_size) for batch_size in (2, 4, 8, 32)),  # Table 2
]


class Trial(NamedTuple):
    cell: Cell
    depth: int
    batch_size: int
    rmse_m: Floats  # (seeds, tracks) of the predicted points


class Comparison(NamedTuple):
    feature_points: int
    trials: list[Trial]
    repeated_rmse_m: Floats  # (tracks,) of a baseline that the paper lacks: the last step is taken again


def compare_networks(
    tracks: Sequence[Points], k: int, epochs: int, seeds: Sequence[int], progress: Progress = quiet
) -> Comparison:
    """A seed decides the first weights, the order of the tracks and the dropout."""
    k = max(k, MIN_K)
    if not (timed := [track for track in tracks if len(track) >= k and (np.diff(track["time_s"]) > 0).all()]):
        raise TooLittleDataError("The networks need trajectories with times. Load some with `clais ingest`.")
    start, _ = read_motion([track[:2] for track in timed])
    xyz, times_s = zip(*(cluster_means(to_xyz(track), track["time_s"], k) for track in timed), strict=True)
    region, tested = region_of(start), math.ceil(TEST_SHARE * k)
    inputs = inputs_of(region, start, np.dstack([start.to_frame(np.array(xyz)), times_s]))
    taught = Sequences(inputs[:, : -tested - 1], inputs[:, 1:-tested, -OUTPUTS:])
    tests = Sequences(inputs[:, :-1], inputs[:, -tested:, -OUTPUTS:])

    def rmse_m(steps: torch.Tensor) -> Floats:
        return np.asarray(np.sqrt(np.mean(next_point_errors_m(steps, tests.targets) ** 2, axis=1)))

    trials = []
    for cell, depth, batch_size in PLAN:
        config, each_m = replace(ForecasterConfig(), depth=depth, recurrent_batch_size=batch_size), []
        for seed in seeds:
            torch.manual_seed(seed)
            network = RecurrentNetwork(cell, config, region)
            fit_recurrent(network, taught, epochs)
            each_m.append(rmse_m(network(tests.inputs)[0]))
        trials.append(Trial(cell, depth, batch_size, np.array(each_m)))
        progress("Comparing the networks", len(trials), len(PLAN))
    return Comparison(k, trials, rmse_m(tests.inputs[..., -OUTPUTS:]))

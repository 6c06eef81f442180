"""Train the networks of Ma, Zuo and Li, with K and the depth chosen from the tracks.

The paper fixes K by the loss of the feature points alone, and then finds the depth by hand. It names choosing
both together as its next step. Here a short trial of each pair decides, by its error on held-out voyages.
"""

from dataclasses import replace
from itertools import product
from typing import get_args

import numpy as np
import torch
from torch import Tensor

from model.fitting import adam, fit
from model.forecast.methods import Cell, ForecasterConfig
from model.forecast.motion import WAKE_POINTS, Motion
from model.forecast.recurrent import (
    RecurrentNetwork,
    Region,
    Sequences,
    next_point_errors_m,
    sequences_of,
    step_errors,
)
from model.forecast.timelines import ExampleSampler
from model.progress import Progress, quiet
from model.simplification import choose_k, losses_by_k_m
from model.tracks.geodesy import to_lon_lat
from model.tracks.trajectory import make_points

DEPTHS = (2, 3, 4, 5, 6)  # those that the paper compares
K_FACTORS = (0.5, 1, 2)  # of the K that the paper's rule gives
TRIAL_BATCH_SIZE = 64  # half the usual, so that a trial's few sequences still make enough steps
K_TRACKS = 50  # on which the rule is applied, since it simplifies each of them 39 times


def train_recurrents(
    config: ForecasterConfig,
    learning: ExampleSampler,
    held_out: ExampleSampler,
    rng: np.random.Generator,
    effort: float,
    progress: Progress,
) -> list[RecurrentNetwork]:
    """The LSTM and the RNN. Both take the shape that suits the LSTM."""
    wanted = round(min(effort, 1) * min(config.max_sequences, learning.total_s / 60))
    examples = learning.examples(max(wanted, config.recurrent_batch_size), rng)
    region = region_of(examples.motion)
    errors_m = try_shapes(
        config, region, learning, held_out, round(config.trial_share * wanted), rng, progress
    )
    config = min(errors_m, key=errors_m.__getitem__)
    sequences = sequences_of(config, region, learning.timelines, examples)
    networks = [RecurrentNetwork(cell, config, region) for cell in get_args(Cell)]
    for network in networks:
        fit_recurrent(network, sequences, round(config.recurrent_epochs * max(effort, 1)), progress)
    return networks


def try_shapes(
    config: ForecasterConfig,
    region: Region,
    learning: ExampleSampler,
    held_out: ExampleSampler,
    count: int,
    rng: np.random.Generator,
    progress: Progress = quiet,
) -> dict[ForecasterConfig, float]:
    """For each K and depth, the held-out error in metres of an LSTM that learned from `count` sequences."""
    taught, tested = (own.examples(max(count, TRIAL_BATCH_SIZE), rng) for own in (learning, held_out))
    by_rule = k_by_rule(taught.motion, rng)
    ks = sorted({min(max(round(factor * by_rule), 2), WAKE_POINTS) for factor in K_FACTORS})
    sequences = {
        k: [
            sequences_of(replace(config, feature_points=k), region, learning.timelines, own)
            for own in (taught, tested)
        ]
        for k in ks
    }
    errors_m = {}
    for k, depth in product(ks, DEPTHS):
        shape = replace(config, feature_points=k, depth=depth)
        network = RecurrentNetwork("lstm", replace(shape, recurrent_batch_size=TRIAL_BATCH_SIZE), region)
        lessons, (inputs, targets) = sequences[k]
        fit_recurrent(network, lessons, config.recurrent_epochs)
        errors_m[shape] = float(np.nan_to_num(next_point_errors_m(network(inputs)[0], targets)).mean())
        progress("Choosing K and the depth", len(errors_m), len(ks) * len(DEPTHS))
    return errors_m


def k_by_rule(motion: Motion, rng: np.random.Generator) -> int:
    """The paper's rule, on the recent tracks that a network will read."""
    some = motion.take(rng.permutation(len(motion.time_s))[:K_TRACKS])
    wakes = [make_points(*to_lon_lat(wake)) for wake in some.from_frame(some.wake_m)]
    return min(choose_k(losses_by_k_m(wakes)), WAKE_POINTS)


def region_of(motion: Motion) -> Region:
    centre_xyz = motion.xyz.mean(axis=0)
    return Region(centre_xyz, np.array([(motion.xyz - centre_xyz).std() + 1000]))


def fit_recurrent(
    network: RecurrentNetwork, sequences: Sequences, epochs: int, progress: Progress = quiet
) -> None:
    def loss(inputs: Tensor, targets: Tensor) -> Tensor:
        return step_errors(network, Sequences(inputs, targets)).square().mean()

    count, batch_size = len(sequences.inputs), network.config.recurrent_batch_size
    picks = [rows for _ in range(epochs) for rows in torch.split(torch.randperm(count), batch_size)]
    batches = ([part[rows] for part in sequences] for rows in picks)
    fit(network, adam, batches, len(picks), loss, f"Training the {network.cell.upper()}", progress)

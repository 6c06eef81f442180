"""One stacked LSTM for all trajectories, and the RNN it is compared with (Ma, Zuo and Li, section 2.2.2).

The paper predicts a track's next feature point from those before. It draws them from the whole track, so each
depends on the future, and it has no time axis. Here the feature points that are read come from the past
alone, each has its mean time, and the network is rolled forward until it has passed the last lead.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from model import deadline
from model.arrays import Columns, Floats
from model.forecast.methods import Cell, ForecasterConfig
from model.forecast.motion import LEADS_S, PAST_S, WAKE_POINTS, Motion, RawForecast, reckon
from model.forecast.timelines import Examples, VesselTimelines
from model.simplification import cluster_means

FIRST_WIDTH = 80  # each further layer has half as many units, as in the paper
DROPOUT = 0.2  # the paper's
SPACING_MIN = 8  # between feature points of the future, on average
FUTURE_POINTS = int(LEADS_S[-1]) // 60 // SPACING_MIN
STEP_RANGE_S = (30.0 * SPACING_MIN, LEADS_S[-1])  # of a predicted step; the lower end bounds the roll
TYPICAL_M_S = 5.0
INPUTS, OUTPUTS = 9, 3  # place (3), heading (3) and a step; a step is its velocity (2) and its log duration


class Region(NamedTuple):
    """What brings the positions of a corpus near 0 and 1."""

    centre_xyz: Floats
    extent_m: Floats


class Sequences(NamedTuple):
    inputs: Tensor  # (n, steps, INPUTS); 0 where the future is unknown
    targets: Tensor  # (n, targets, OUTPUTS) the step after each of the last inputs; NaN where it is unknown


class RecurrentNetwork(nn.Module):
    def __init__(self, cell: Cell, config: ForecasterConfig, region: Region) -> None:
        super().__init__()
        self.cell, self.config, self.region = cell, config, region
        widths = [INPUTS, *(max(FIRST_WIDTH >> layer, 1) for layer in range(config.depth))]
        self.layers = nn.ModuleList(_layer(cell, *pair) for pair in itertools.pairwise(widths))
        self.dropout = nn.Dropout(DROPOUT)
        self.head = nn.Linear(widths[-1], OUTPUTS)

    @classmethod
    def of(
        cls, cell: Cell, config: ForecasterConfig, region: Columns, weights: Columns
    ) -> "RecurrentNetwork":
        network = cls(cell, config, Region(**region)).eval()
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network

    def forward(self, inputs: Tensor, states: list[Any] | None = None) -> tuple[Tensor, list[Any]]:
        """The step after each of the inputs, and the states from which to go on."""
        hidden, states = inputs, list(states or [None] * len(self.layers))
        for i, layer in enumerate(self.layers):
            hidden, states[i] = layer(self.dropout(hidden) if i else hidden, states[i])  # (n, steps, width)
        velocity, log_duration = self.head(hidden).split([2, 1], -1)
        return torch.cat([inputs[..., -OUTPUTS:-1] + velocity, log_duration], -1), states

    @torch.inference_mode()
    def forecast(self, motion: Motion) -> RawForecast:
        past = _past(motion, self.config.feature_points)
        steps, states = self(inputs_of(self.region, motion, past))
        point = past[:, -1:]
        path = [np.zeros_like(point)]
        while point[..., 2].min() < LEADS_S[-1]:
            deadline.current.get().check()
            step = steps[:, -1:].double().numpy()
            duration_s = np.clip(60 * SPACING_MIN * np.exp(step[..., 2:].clip(max=9)), *STEP_RANGE_S)
            following = point + duration_s * np.append(
                TYPICAL_M_S * step[..., :2], np.ones_like(duration_s), -1
            )
            steps, states = self(inputs_of(self.region, motion, np.append(point, following, 1)), states)
            path.append(point := following)
        offsets_m = [
            [np.interp(LEADS_S, own[own[:, 2] >= 0, 2], own[own[:, 2] >= 0, side]) for side in range(2)]
            for own in np.concatenate(path, 1)
        ]
        return RawForecast(
            np.transpose(offsets_m, (0, 2, 1)) * ~motion.is_moored[:, None, None], reckon(motion).spreads_m
        )


def sequences_of(
    config: ForecasterConfig, region: Region, timelines: VesselTimelines, examples: Examples
) -> Sequences:
    """Feature points of the past and of the future, found apart so that none of the past sees ahead."""
    motion, ahead_s = examples.motion, np.arange(60, LEADS_S[-1] + 1, 60)
    future = np.full((len(examples.fixes), FUTURE_POINTS, 3), np.nan)
    late_s = timelines.points["time_s"][examples.fixes] - motion.time_s
    for row, flat_m in enumerate(
        motion.to_frame(timelines.future(examples.fixes, ahead_s - late_s[:, None]))
    ):
        known = int(np.isfinite(flat_m[:, 0]).sum())
        if count := known // SPACING_MIN:
            future[row, :count] = _feature_points(flat_m[:known], ahead_s[:known], count)
    inputs = inputs_of(region, motion, np.append(_past(motion, config.feature_points), future, 1))
    return Sequences(inputs[:, :-1].nan_to_num(), inputs[:, -FUTURE_POINTS:, -OUTPUTS:])


def step_errors(network: RecurrentNetwork, sequences: Sequences) -> Tensor:
    """(n, targets, OUTPUTS), and 0 where the truth is unknown."""
    (steps, _), targets = network(sequences.inputs), sequences.targets
    errors: Tensor = steps[:, -targets.shape[1] :] - targets.nan_to_num()
    return errors * targets[..., :1].isfinite()


def next_point_errors_m(steps: Tensor, targets: Tensor) -> Floats:
    """How far the last of these steps lead from the true feature points; NaN where those are unknown."""
    predicted, true = (own[..., :2] * own[..., 2:].exp() for own in (steps[:, -targets.shape[1] :], targets))
    return np.asarray(
        (predicted - true).norm(dim=-1).detach().double().numpy() * TYPICAL_M_S * 60 * SPACING_MIN
    )


def _layer(cell: Cell, inputs: int, width: int) -> nn.Module:
    if cell == "lstm":
        return nn.LSTM(inputs, width, batch_first=True)
    return nn.RNN(inputs, width, batch_first=True, nonlinearity="relu")


def _feature_points(flat_m: Floats, times_s: Floats, count: int) -> Floats:
    """(count, 3): ahead, to starboard and time."""
    points, mean_times_s = cluster_means(np.append(flat_m, np.zeros((len(flat_m), 1)), 1), times_s, count)
    points[:, 2] = mean_times_s
    return points


def _past(motion: Motion, count: int) -> Floats:
    """A lone fix is given a minute's wake along its course, and two that are long apart the last PAST_S."""
    times_s = np.where(motion.known_s, np.minimum(motion.known_s, PAST_S), 60)[:, None] * np.linspace(
        -1, 0, WAKE_POINTS
    )
    is_seen = (motion.known_s > 0) & (motion.known_s <= PAST_S)
    wakes_m = np.where(is_seen[:, None, None], motion.wake_m, motion.velocity[:, None] * times_s[..., None])
    return np.array([_feature_points(*wake, count) for wake in zip(wakes_m, times_s, strict=True)])


def inputs_of(region: Region, motion: Motion, points: Floats) -> Tensor:
    """One for each of the (n, m, 3) feature points after the first."""
    steps = np.diff(points, axis=1)
    place = np.clip((motion.from_frame(points[:, 1:, :2]) - region.centre_xyz) / region.extent_m, -5, 5)
    heading = np.broadcast_to(motion.axes[:, :1], place.shape)
    velocity, duration = steps[..., :2] / steps[..., 2:] / TYPICAL_M_S, steps[..., 2:] / (60 * SPACING_MIN)
    return torch.from_numpy(np.concatenate([place, heading, velocity, np.log(duration)], -1)).float()

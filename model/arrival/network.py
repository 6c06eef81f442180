"""A network that weighs analogs, to say which candidate is the next stop and when a target is reached.

The time is a mixture of logistic curves over its logarithm: one for each reading of each analog that got
there, which are sharp on a ferry's run, and a few around distance over speed, which answer anywhere.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.arrays import Columns, Floats
from model.arrival.features import (
    ANALOG_SIZE,
    IS_STOP,
    MIN_TIME_S,
    OWN_SIZE,
    PAIR_SIZE,
    PRESENT,
    READINGS,
    SAME_REPORT,
    SAME_VESSEL,
    TARGET_SIZE,
    WAKE,
)
from model.networks import NEVER, NUMPY, Array, Operations, initial_layers

RECKONED_CURVES = 3
MAX_TIME_S = 200 * 86_400.0  # half way round the world at 3 knots takes less
MIN_WIDTH = 0.015  # of a curve, in the logarithm: the fixes do not time an arrival more finely


@dataclass(frozen=True, kw_only=True)
class ArrivalConfig:
    analog_channels: int = 32
    target_channels: int = 64
    heads: int = 4
    members: int = 4  # networks, whose answers are pooled; each is calibrated on the voyages kept from it

    min_steps: int = 250
    max_steps: int = 600  # what two cores do in a minute
    examples_per_voyage: int = 40  # past this, a small corpus is learned by heart
    batch_size: int = 128
    stalest: float = 0.4  # of the corpus's time span, hidden on each side of an example
    nameless_share: float = 0.2  # of examples, which are shown without their vessel's id
    unreported_share: float = 0.3  # without its reported destination, and likewise without the stop before
    unknown_water_share: float = 0.05  # with no history at all
    waypoint_share: float = 0.1  # whose target is a place on the way, and not the stop
    max_calibrating: int = 4000  # examples


class Context(NamedTuple):
    vessel: Array  # (n, channels) with what its analogs have in common
    each: Array  # (n, analogs, channels)
    attention: Array  # (n, heads, analogs)
    lost: Array  # (n, 1) the share of the first head's attention that is not on voyages that end in a stop


class Curves(NamedTuple):
    """(n, curves) each."""

    shares: Array
    centres: Array  # logarithms of seconds
    widths: Array


def initial_weights(config: ArrivalConfig, rng: np.random.Generator) -> Columns:
    channels, wide = config.analog_channels, config.target_channels
    layers = {  # outputs and inputs
        "own": (channels, OWN_SIZE),
        "analog": (channels, ANALOG_SIZE),
        "deeper": (channels, channels),
        "out_attention": (config.heads, channels),
        "out_likeness": (config.heads, ANALOG_SIZE),
        "vessel": (wide, (1 + config.heads) * channels),
        "target": (wide, TARGET_SIZE + 2 * config.heads * PAIR_SIZE),
        "target_deeper": (wide, wide),
        "out_stop": (1, wide),
        "out_elsewhere": (1, wide),
        "target_to_analogs": (channels, wide),
        "reading": (channels, channels + PAIR_SIZE + 3 * READINGS),
        "out_readings": (3 * READINGS, channels),
        "out_reckoned": (3 * RECKONED_CURVES, wide),
    }
    weights = initial_layers(layers, rng)
    weights["out_attention.weight"] += rng.normal(0, 0.2, layers["out_attention"])  # so that the heads differ
    likeness = weights["out_likeness.weight"]  # it starts as a vote, and so heeds a fact that it seldom sees
    likeness[:, SAME_VESSEL], likeness[:, SAME_REPORT], likeness[:, WAKE] = 0.5, 2.0, 0.4
    weights["out_reckoned.bias"][RECKONED_CURVES:-RECKONED_CURVES] = np.linspace(0, 1.5, RECKONED_CURVES)
    return weights


@dataclass(frozen=True)
class Network:
    """The arguments of its methods are the fields of `Analogs` and `Targets`."""

    ops: Operations
    weights: Mapping[str, Array]

    def context(self, own: Array, analogs: Array) -> Context:
        ops, is_present = self.ops, analogs[:, None, :, PRESENT]
        vessel = ops.silu(self._layer("own", own))
        each = ops.silu(self._layer("analog", analogs) + vessel[:, None])
        each = each + ops.silu(self._layer("deeper", each))
        logits = self._layer("out_attention", each) + self._layer("out_likeness", analogs)
        attention = ops.softmax(logits.mT + NEVER * (1 - is_present)) * is_present
        common = (attention @ each).reshape(len(own), -1)
        lost = 1 - (attention[:, 0] * analogs[..., IS_STOP]).sum(1)[:, None]
        return Context(self._layer("vessel", ops.concatenate([vessel, common], 1)), each, attention, lost)

    def stop_logits(self, context: Context, targets: Array, pairs: Array) -> Array:
        """(n, targets + 1). The last is for a stop anywhere else, or out of range."""
        hidden, votes = self._targets(context, targets, pairs)
        logits = self._layer("out_stop", hidden)[..., 0] + votes + NEVER * (1 - targets[..., PRESENT])
        elsewhere = self._layer("out_elsewhere", self.ops.silu(context.vessel)) + self.ops.log(
            context.lost + 0.05
        )
        return self.ops.concatenate([logits, elsewhere], 1)

    def times(
        self, context: Context, targets: Array, pairs: Array, times_s: Array, reckoned_s: Array
    ) -> Curves:
        """To the one target of each."""
        ops, hidden, n = self.ops, self._targets(context, targets, pairs)[0], len(targets)
        reckoned, is_known = ops.log(reckoned_s), (times_s[:, :, 0] > 0) * context.each[..., :1] ** 0
        slower = (ops.log(times_s[:, :, 0] + 1e-3) - reckoned[..., None]) * is_known  # (n, analogs, READINGS)
        usual = context.attention[:, :1] @ slower / (context.attention[:, :1] @ is_known + 1e-4)
        unusual = 3 * (slower - usual) * is_known
        each = ops.concatenate(
            [context.each, pairs[:, :, 0], is_known, slower, unusual / (1 + abs(unusual))], 2
        )
        each = ops.silu(self._layer("reading", each) + self._layer("target_to_analogs", hidden))
        by_analog = self._layer("out_readings", each).reshape(n, -1, 3, READINGS)
        by_speed = self._layer("out_reckoned", hidden).reshape(n, 3, RECKONED_CURVES)
        votes = (
            by_analog[:, :, 0] + ops.log(context.attention.mean(1) + 1e-6)[..., None] + NEVER * (1 - is_known)
        )
        parts = (votes, slower + 0.3 * by_analog[:, :, 1], by_analog[:, :, 2] - 1)
        logits, centres, widths = (
            ops.concatenate([part.reshape(n, -1), by_speed[:, i] - 2 * (i == 0)], 1)
            for i, part in enumerate(parts)
        )
        return Curves(ops.softmax(logits), reckoned + centres, MIN_WIDTH + ops.sigmoid(widths - 1))

    def _targets(self, context: Context, targets: Array, pairs: Array) -> tuple[Array, Array]:
        """(n, targets, channels), and the logarithm of the first head's vote for each."""
        ops, (n, analogs, count, _) = self.ops, pairs.shape
        pooled = (context.attention @ pairs.reshape(n, analogs, -1)).reshape(n, -1, count, PAIR_SIZE)
        pooled = pooled.swapaxes(1, 2).reshape(n, count, -1)
        logs = ops.log(pooled + 0.01)
        hidden = self._layer("target", ops.concatenate([targets, 2 * pooled, 0.5 * logs + 1.5], 2))
        hidden = ops.silu(hidden + context.vessel[:, None])
        return hidden + ops.silu(self._layer("target_deeper", hidden)), logs[..., 0]

    def _layer(self, name: str, inputs: Array) -> Array:
        return self.ops.layer(self.weights, name, inputs)


def share_before(ops: Operations, curves: Curves, log_times: Array) -> Array:
    """The probability of arriving before each of (n, times)."""
    rising = ops.sigmoid((log_times[..., None] - curves.centres[:, None]) / curves.widths[:, None])
    return (rising * curves.shares[:, None]).sum(-1)


def pooled(each: Sequence[Curves]) -> Curves:
    shares, centres, widths = (np.hstack(part) for part in zip(*each, strict=True))
    return Curves(shares / len(each), centres, widths)


def quantiles_s(curves: Curves, levels: Floats) -> Floats:
    """(n, levels) seconds from now, by bisection."""
    log_times, step = (
        np.full((len(curves.shares), len(levels)), np.log(MIN_TIME_S)),
        np.log(MAX_TIME_S / MIN_TIME_S),
    )
    for _ in range(14):  # to a thousandth
        step /= 2
        log_times += step * (share_before(NUMPY, curves, log_times + step) < levels)
    return np.asarray(np.exp(log_times) - MIN_TIME_S)

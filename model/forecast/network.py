"""The default method: find tracks like this one, and let a network weigh what they did next.

The network never sees a position, only motion and analogs in the vessel's own frame. The geography is in the
history, so what is learned in a busy harbour also holds in a creek that two boats have used.

`forward` is a function of named weights, in operations that numpy and torch share. Training runs it on torch.
A forecast runs it on numpy, and is spared the seconds that importing torch takes.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from model.arrays import Columns, Floats, Floats32, Ints, Mask
from model.forecast.features import (
    ANALOG_SIZE,
    FORM_COUNT,
    MOORED,
    OWN_SIZE,
    PRESENT,
    READINGS,
    gather_features,
    is_any_within,
    pace_m_s,
    to_offsets_m,
)
from model.forecast.history import History
from model.forecast.methods import ForecasterConfig
from model.forecast.motion import LEAD_COUNT, LEADS_S, Motion, RawForecast

SHIFT, TRUST, SPREAD, BLEND = slice(0, 2), slice(2, 3), 3, slice(4, 4 + FORM_COUNT)  # outputs at each lead
NEVER = -1e4  # a logit that softmax turns into 0
NEARBY_M = 3000.0  # with no analog this near, the history knows nothing of the water

Array = Any  # of numpy or of torch


class Operations(NamedTuple):
    """Those that numpy and torch spell differently. Softmax is over the last axis."""

    linear: Callable[[Array, Array, Array], Array]
    sigmoid: Callable[[Array], Array]
    silu: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    concatenate: Callable[[list[Array], int], Array]
    detach: Callable[[Array], Array]


class NetworkOutput(NamedTuple):
    deviations: Array  # (n, leads, 2) the forecast
    log_spreads: Array  # (n, leads) of the circle that holds the truth nine times in ten, as a deviation
    ways: Array  # (n, 2, leads, analogs) the best reading of each analog
    odds: Array  # (n, leads, analogs) that the vessel goes that way


class AnalogForecast(NamedTuple):
    raw: RawForecast
    found: Ints  # (n, analogs)
    has_history: Mask
    ways_m: Floats  # (n, 2, leads, analogs) where each analog would take the vessel
    odds: Floats32  # (n, leads, analogs) that it goes that way


def by_analogs(
    weights: Columns, history: History, motion: Motion, vessels: Ints, blind_s: Floats
) -> AnalogForecast:
    found = history.find(motion, vessels, blind_s)
    features = gather_features(history, motion, vessels, blind_s, found)
    output = forward(NUMPY, weights, *features)
    scale_m = pace_m_s(motion)[:, None] * LEADS_S
    reckoned_m = motion.velocity[:, :, None] * LEADS_S
    return AnalogForecast(
        raw=RawForecast(to_offsets_m(motion, output.deviations), np.exp(output.log_spreads) * scale_m),
        found=found,
        has_history=is_any_within(features, NEARBY_M),
        ways_m=output.ways * scale_m[:, None, :, None] + reckoned_m[..., None],
        odds=output.odds,
    )


def initial_weights(config: ForecasterConfig, rng: np.random.Generator) -> Columns:
    """Layers start as torch's would. Outputs start at 0: all analogs count alike, and none is corrected."""
    channels, trunk = config.analog_channels, config.trunk_channels
    layers = {  # outputs and inputs
        "own": (channels, OWN_SIZE),
        "own_to_analogs": (channels, channels),
        "analog": (channels, ANALOG_SIZE),
        "deeper": (channels, channels),
        "consensus": (channels, (1 + config.heads) * channels),
        "reconsider": (channels, channels),
        "trunk": (trunk, OWN_SIZE + 2 * channels + 3 * LEAD_COUNT),
        "trunk_deeper": (trunk, trunk),
        "out": (LEAD_COUNT * BLEND.stop, trunk),
    }
    weights: Columns = {
        "out_attention": np.zeros((config.heads, channels)),
        "out_votes": np.zeros((LEAD_COUNT * (READINGS + 1), channels)),
    }
    for name, (outputs, inputs) in layers.items():
        bound = 0 if name == "out" else inputs**-0.5
        weights[f"{name}.weight"] = rng.uniform(-bound, bound, (outputs, inputs))
        weights[f"{name}.bias"] = rng.uniform(-bound, bound, outputs)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def forward(
    ops: Operations,
    weights: Mapping[str, Array],
    own: Array,
    forms: Array,
    analogs: Array,
    paths: Array,
    known: Array,
) -> NetworkOutput:
    """The last five arguments are those of `Features`."""

    def layer(name: str, inputs: Array) -> Array:
        return ops.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])

    (n, count, _), silu = analogs.shape, ops.silu

    # Look at each analog beside the vessel, and then again in the light of all the others.
    vessel = silu(layer("own", own))  # (n, channels)
    each = silu(layer("analog", analogs) + layer("own_to_analogs", vessel)[:, None])  # (n, count, channels)
    each = silu(layer("deeper", each))
    attention = ops.softmax(weights["out_attention"] @ each.mT + NEVER * (1 - analogs[:, None, :, PRESENT]))
    consensus = layer("consensus", ops.concatenate([vessel, (attention @ each).reshape(n, -1)], 1))
    each = each + silu(layer("reconsider", each) + consensus[:, None])

    # Each lead has its own vote among the readings of the analogs that last that long.
    votes = (weights["out_votes"] @ each.mT).reshape(n, LEAD_COUNT, -1)
    unknown = NEVER * (1 - known)
    shares = ops.softmax(votes[..., :-count] + unknown)  # (n, leads, READINGS * count)
    odds = ops.softmax(votes[..., -count:] + unknown[..., :count])
    weighted = shares[:, None] * paths
    mean = weighted.sum(-1)  # (n, 2, leads)
    by_analog = shares.reshape(n, LEAD_COUNT, READINGS, count).sum(2)
    ways = ops.detach(weighted).reshape(n, 2, LEAD_COUNT, READINGS, count).sum(3)
    ways = ways / (ops.detach(by_analog)[:, None] + 1e-30)
    scatter = ops.detach((by_analog[:, None] * abs(ways - mean[..., None])).sum((1, 3)))  # (n, leads)
    chosen = (by_analog.mean(1)[:, None] @ each)[:, 0]

    # Correct what the analogs suggest, and blend in other forms of dead reckoning.
    suggested = ops.concatenate([mean.reshape(n, -1), scatter], 1)
    suggested = 2 * suggested * (abs(suggested) + 0.01) ** -0.5
    hidden = silu(layer("trunk", ops.concatenate([own, silu(consensus), chosen, suggested], 1)))
    hidden = hidden + silu(layer("trunk_deeper", hidden))
    out = layer("out", hidden).reshape(n, LEAD_COUNT, -1)
    deviations = (
        ops.sigmoid(out[..., TRUST] + 1) * mean.mT + 0.1 * out[..., BLEND] @ forms + 0.03 * out[..., SHIFT]
    )
    return NetworkOutput(deviations * (1 - own[:, MOORED, None, None]), out[..., SPREAD] - 1, ways, odds)


def _linear(inputs: Floats32, weight: Floats32, bias: Floats32) -> Array:
    return (inputs.reshape(-1, inputs.shape[-1]) @ weight.T + bias).reshape(*inputs.shape[:-1], -1)


def _sigmoid(values: Floats32) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _softmax(logits: Floats32) -> Array:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


NUMPY = Operations(
    _linear, _sigmoid, lambda values: values * _sigmoid(values), _softmax, np.concatenate, np.asarray
)

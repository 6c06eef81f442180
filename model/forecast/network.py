"""The default method: find tracks like this one, and let a network weigh what they did next.

The network never sees a position, only motion and analogs in the vessel's own frame. The geography is in the
history, so what is learned in a busy harbour also holds in a creek that two boats have used.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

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
    is_within,
    pace_m_s,
    to_offsets_m,
)
from model.forecast.history import History
from model.forecast.methods import ForecasterConfig
from model.forecast.motion import LEAD_COUNT, LEADS_S, Motion, RawForecast
from model.networks import NEVER, NUMPY, Array, Operations, initial_layers

SHIFT, TRUST, SPREAD, BLEND = slice(0, 2), slice(2, 3), 3, slice(4, 4 + FORM_COUNT)  # outputs at each lead
NEARBY_M = 3000.0  # with no analog this near, the history knows nothing of the water
MIN_LASTING = 0.1  # of the nearby analogs, by their odds; the few that outlast the rest are not typical


class NetworkOutput(NamedTuple):
    deviations: Array  # (n, leads, 2) the forecast
    log_spreads: Array  # (n, leads) of the circle that holds the truth nine times in ten, as a deviation
    ways: Array  # (n, 2, leads, analogs) the best reading of each analog
    odds: Array  # (n, leads, analogs) that the vessel goes that way


class AnalogForecast(NamedTuple):
    raw: RawForecast
    found: Ints  # (n, analogs)
    has_history: Mask
    is_supported: Mask  # (n, leads) enough of the nearby analogs last that long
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
    is_near = is_within(features, NEARBY_M)
    odds = output.odds[:, :1] * is_near[:, None]
    lasts = features.known.reshape(len(found), LEAD_COUNT, READINGS, -1).max(axis=2)
    return AnalogForecast(
        raw=RawForecast(to_offsets_m(motion, output.deviations), np.exp(output.log_spreads) * scale_m),
        found=found,
        has_history=is_near.any(axis=1) & ~motion.is_unknown,
        is_supported=(odds * lasts).sum(axis=2) > MIN_LASTING * odds.sum(axis=2),
        ways_m=output.ways * scale_m[:, None, :, None] + reckoned_m[..., None],
        odds=output.odds,
    )


def initial_weights(config: ForecasterConfig, rng: np.random.Generator) -> Columns:
    """Outputs start at 0: all analogs count alike, and none is corrected."""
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
    return initial_layers(layers, rng) | {
        "out_attention": np.zeros((config.heads, channels), np.float32),
        "out_votes": np.zeros((LEAD_COUNT * (READINGS + 1), channels), np.float32),
    }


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
    (n, count, _), silu, layer = analogs.shape, ops.silu, partial(ops.layer, weights)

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

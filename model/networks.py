"""Small networks as functions of named weights, in operations that numpy and torch share.

Training runs them on torch. An answer runs them on numpy, spared the seconds that importing torch takes.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from model.arrays import Columns, Floats32

Array = Any  # of numpy or of torch
NEVER = -1e4  # a logit that softmax turns into 0


class Operations(NamedTuple):
    """Those that numpy and torch spell differently. Softmax is over the last axis."""

    linear: Callable[[Array, Array, Array], Array]
    sigmoid: Callable[[Array], Array]
    silu: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    log: Callable[[Array], Array]
    concatenate: Callable[[list[Array], int], Array]
    detach: Callable[[Array], Array]

    def layer(self, weights: Mapping[str, Array], name: str, inputs: Array) -> Array:
        return self.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])


def initial_layers(layers: Mapping[str, tuple[int, int]], rng: np.random.Generator) -> Columns:
    """From each one's outputs and inputs. They start as torch's would, but those named "out" at 0."""
    weights: Columns = {}
    for name, (outputs, inputs) in layers.items():
        bound = 0 if name.startswith("out") else inputs**-0.5
        weights[f"{name}.weight"] = rng.uniform(-bound, bound, (outputs, inputs)).astype(np.float32)
        weights[f"{name}.bias"] = rng.uniform(-bound, bound, outputs).astype(np.float32)
    return weights


def _linear(inputs: Floats32, weight: Floats32, bias: Floats32) -> Array:
    return (inputs.reshape(-1, inputs.shape[-1]) @ weight.T + bias).reshape(*inputs.shape[:-1], -1)


def _sigmoid(values: Floats32) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _softmax(logits: Floats32) -> Array:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


NUMPY = Operations(
    _linear, _sigmoid, lambda values: values * _sigmoid(values), _softmax, np.log, np.concatenate, np.asarray
)

"""Bring an encoder that 0.1.0 saved to the present format, in which it gives the same vectors.

That encoder is today's with an outline of no points, trained without the ranking loss.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

LAYERS = {"enter": "in_proj", "leave": "out_proj", "weigh": "scale_gate"}


def convert(config: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    config = config | {"outline_points": 0, "ranking_weight": 0.0}
    config["hard_negatives"] = config.pop("rivals") - 1
    renamed: Tensors = {"outline_log_scale": np.zeros(1, np.float32)}
    for name, values in tensors.items():
        layer, dot, rest = name.partition(".")
        renamed[LAYERS.get(layer, layer) + dot + rest] = values
    for name in renamed.keys() & {"graph.attention.att_src", "graph.attention.att_dst"}:
        renamed[name] = renamed[name][0]  # the dense layer's had an axis for the batch
    return config, renamed

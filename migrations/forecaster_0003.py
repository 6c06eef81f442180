"""Turn a forecaster that 0.1.0 saved into weights alone. Its copy of the voyages and their ids is dropped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


def convert(config: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """The settings that are left out had the values that are still the defaults."""
    recurrent = config["recurrents"][0]  # the LSTM and the RNN differed only in their cell
    kept = {name: array for name, array in tensors.items() if not name.startswith("states/")}
    kept["region/centre_xyz"] = np.array(recurrent["centre_xyz"])
    kept["region/extent_m"] = np.array([recurrent["extent_m"]])
    return {
        "feature_points": recurrent["feature_points"],
        "depth": recurrent["depth"],
        "quality": "Trained by clais 0.1.0, which did not record its error.",
    }, kept

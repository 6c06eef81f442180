"""Turn a forecaster that 0.1.0 saved into weights alone. Its copy of the voyages and their ids is dropped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

FACTS, NEW_FACTS = 11, 3  # about an analog; the network gives no weight to those that it never saw
MIN_VOYAGES = 167  # 0.1.0 held out 15%, and a radius now counts as measured if 25 were


def convert(config: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """The settings that are left out had the values that are still the defaults."""
    recurrent = config["recurrents"][0]  # the LSTM and the RNN differed only in their cell
    kept = {name: array for name, array in tensors.items() if not name.startswith("states/")}
    kept["region/centre_xyz"] = np.array(recurrent["centre_xyz"])
    kept["region/extent_m"] = np.array([recurrent["extent_m"]])
    kept["analogs/analog.weight"] = np.insert(kept["analogs/analog.weight"], [FACTS] * NEW_FACTS, 0, axis=1)
    is_small = len(config["voyage_ids"]) < MIN_VOYAGES
    kept |= {name: _measured(array, is_small) for name, array in kept.items() if name.startswith("factors/")}
    return {
        "feature_points": recurrent["feature_points"],
        "depth": recurrent["depth"],
        "quality": "Trained by clais 0.1.0, which did not record its error.",
    }, kept


def _measured(factors: NDArray[np.float64], is_small: bool) -> NDArray[np.float64]:
    """With NaN for each that was copied: from the lead before, or from the row of vessels under way."""
    is_copied = factors == factors[0]
    is_copied[0] = np.diff(factors[0], prepend=np.nan) == 0
    return np.where(is_copied | is_small, np.nan, factors)

"""Move whole records at once. NumPy would move them field by field, several times slower, holding the GIL."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model.arrays import Ints

Records = NDArray[np.void]


def take(records: Records, indices: Ints) -> Records:
    return _opaque(records).take(indices).view(records.dtype)


def concatenate(parts: Sequence[Records]) -> Records:
    return (
        parts[0]
        if len(parts) == 1
        else np.concatenate([_opaque(part) for part in parts]).view(parts[0].dtype)
    )


def _opaque(records: Records) -> Records:
    return records.view(f"V{records.itemsize}")

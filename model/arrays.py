"""Names for the array types in use."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

Columns = dict[str, NDArray[Any]]


class SavedModel(NamedTuple):
    """A trained model as it is stored: settings that JSON can hold, and named arrays of weights."""

    config: dict[str, Any]
    tensors: Columns


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view like that of a mapped file. numba would compile a kernel once for each of the two kinds."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view

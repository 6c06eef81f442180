"""The ways in which this project compiles a function with numba.

Kernels are serial and release the GIL, so any number of threads may call them. They are cached on disk;
numba refreshes a cached kernel only when its own file changes, so run `make clean` after editing a
function that another file's kernel calls.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile with IEEE arithmetic, so that NaN keeps its meaning."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vectorised(function: F) -> F:
    """Compile for SIMD: sums may be reordered, and no value may be NaN or infinite."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function))


def inlined(function: F) -> F:
    """Compile into each caller, under the caller's rules: for the body of a hot loop."""
    return cast(F, numba.njit(inline="always")(function))

"""The ways in which this project compiles a function with numba.

Kernels are serial and release the GIL, so any number of threads may call them. They are cached on disk;
numba refreshes a cached kernel only when its own file changes, so run `make clean` after editing a
function that another file's kernel calls.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

CACHE_LINE_BYTES, PREFETCH_BYTES = 64, 2048  # beyond that, the processor sees the pattern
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


@inlined
def prefetch(array: NDArray[Any]) -> None:
    """Start to fetch a contiguous array from memory. A loop over scattered rows would wait for each."""
    for offset in range(0, min(array.nbytes, PREFETCH_BYTES), CACHE_LINE_BYTES):
        _prefetch(numba.intp(array.ctypes.data) + offset)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: object, address: Any) -> Any:
    def generate(_context: object, builder: Any, _signature: object, arguments: Any) -> None:
        options = [cgutils.int32_t(n) for n in (0, 3, 1)]  # for reading, into every level of cache, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(option.type for option in options)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *options])

    return numba.void(address), generate

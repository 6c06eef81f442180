"""The ways in which this project compiles a function with numba.

Kernels are serial and release the GIL, so any number of threads may call them. They are cached on disk.
numba itself would refresh one only when its own file changed, though it holds the code of all that it calls
and the constants that it reads. So the cache is stamped with all of this package's source.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import caching, cgutils, config
from numba.extending import intrinsic
from numpy.typing import NDArray

CACHE_LINE_BYTES, PREFETCH_BYTES = 64, 2048  # beyond that, the processor sees the pattern
F = TypeVar("F", bound=Callable[..., object])

SOURCE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).digest()


class _Stamped:
    def get_source_stamp(self) -> object:
        return super().get_source_stamp(), SOURCE  # type: ignore[misc]


# numba's own places for the cache, in its order: NUMBA_CACHE_DIR, beside the source, the user's cache folder.
Named, Beside, Users = (
    type(locator.__name__, (_Stamped, locator), {})
    for locator in (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
    )
)
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.Named,{__name__}.Beside,{__name__}.Users"
config.reload_config()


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

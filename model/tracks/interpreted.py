"""Run a kernel as the plain Python that it is, when that is over before numba would have started."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., object])

FEW_FIXES = 2000  # numba takes about 0.3 s to load its first kernel, and Python about 0.1 ms a fix


def quickest(kernel: F, fix_count: int) -> F:
    return cast(F, _interpreted(kernel)) if fix_count <= FEW_FIXES else kernel


@cache
def _interpreted(kernel: Any) -> Any:
    """The kernel's own function, calling the own functions of the kernels that it calls."""
    if not hasattr(kernel, "py_func"):
        return kernel
    code, names = kernel.py_func.__code__, kernel.py_func.__globals__
    called = {name: _interpreted(names[name]) for name in code.co_names if callable(names.get(name))}
    return FunctionType(code, names | called)

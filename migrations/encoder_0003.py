"""Bring an encoder that 0.1.0 saved to the present format."""

from typing import Any

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


def convert(config: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    return config, tensors

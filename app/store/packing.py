"""Points as bytes. The first byte names the layout, so that another can be added beside it."""

import numpy as np

from model.tracks.trajectory import POINT, Points

RECORDS = b"\x01"  # POINT records, one after another


def pack(points: Points) -> bytes:
    return RECORDS + points.tobytes()


def unpack(packed: bytes) -> Points:
    if packed[:1] != RECORDS:
        raise ValueError(f"unknown layout of points: {packed[0]}")
    return np.frombuffer(packed[1:], POINT)

"""Points as bytes. The first byte names the layout, so that another can be added beside it."""

import numpy as np
import pyarrow as pa

from model.tracks.trajectory import POINT, Points

RECORDS = b"\x01"  # POINT records, one after another
ZSTD = b"\x02"  # their count in 4 bytes, little-endian, then the records as one zstd frame


def pack(points: Points) -> bytes:
    return RECORDS + points.tobytes()


def pack_small(points: Points) -> bytes:
    """For fixes at rest, which are most of all fixes, repeat themselves and are seldom read."""
    frame: bytes = pa.Codec("zstd", 1).compress(points.tobytes(), asbytes=True)
    return ZSTD + len(points).to_bytes(4, "little") + frame


def unpack(packed: bytes) -> Points:
    if packed[:1] == RECORDS:
        return np.frombuffer(packed[1:], POINT)
    if packed[:1] == ZSTD:
        size = int.from_bytes(packed[1:5], "little") * POINT.itemsize
        return np.frombuffer(pa.decompress(packed[5:], size, "zstd", asbytes=True), POINT)
    raise ValueError(f"unknown layout of points: {packed[0]}")

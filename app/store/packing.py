"""Points and fixes as bytes. The first byte names the layout, so that another can be added beside it."""

from collections.abc import Sequence

import numpy as np

from model.arrays import Floats, Ints
from model.tracks.compression import compress, decompress
from model.tracks.fixes import Fixes
from model.tracks.trajectory import POINT, Points

RECORDS = b"\x01"  # POINT records, one after another: quick to read, for trajectories
DIFFERENCES = b"\x03"  # as `compress` writes them: small, for the fixes behind the trajectories


def pack(points: Points) -> bytes:
    return RECORDS + points.tobytes()


def unpack(packed: bytes) -> Points:
    return np.frombuffer(packed[1:], POINT)


def pack_fixes(fixes: Fixes, bounds: Ints) -> list[bytes]:
    return [DIFFERENCES + run for run in compress(fixes, bounds)]


def unpack_fixes(packed: Sequence[bytes], sizes: list[int]) -> Fixes:
    return decompress([run[1:] for run in packed], sizes)


def unpack_times(packed: Sequence[bytes], sizes: list[int]) -> Floats:
    return decompress([run[1:] for run in packed], sizes, fields=1)["time_s"]

"""Fixes in about eight bytes each, without loss.

Each field of a run of fixes is written as the differences between neighbours, seven bits to a byte. A field
whose values are all short decimals, as AIS's are, is differenced as whole numbers; any other, as its bits.
General compressors take twice the room and several times as long, since such decimals look random in binary.
"""

import math

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints
from model.compiled import inlined, kernel
from model.tracks.fixes import FIX, Fixes

Bytes = NDArray[np.uint8]

FIELDS = ("time_s", "lon", "lat", "sog_kn", "cog_deg", "heading_deg", "nav_status")  # in the order written
MAX_VALUE_BYTES = 10

# A field starts with one byte: its decimal places, or BITS plus the low bits that are all zero, or UNKNOWN.
MAX_PLACES, BITS, UNKNOWN = 9, 64, 255


def compress(fixes: Fixes, bounds: Ints) -> list[bytes]:
    """Each run `fixes[bounds[i] : bounds[i + 1]]`."""
    data = np.empty(len(FIELDS) * (MAX_VALUE_BYTES * len(fixes) + len(bounds)), np.uint8)
    slots = len(FIELDS) * (MAX_VALUE_BYTES * bounds[:-1] + np.arange(len(bounds) - 1))
    ends = slots.copy()
    for name in FIELDS:
        _write(fixes[name].astype(np.float64), FIX[name].itemsize == 4, bounds, data, ends)
    view = data.data
    return [bytes(view[start:end]) for start, end in zip(slots.tolist(), ends.tolist(), strict=True)]


def decompress(runs: list[bytes], sizes: list[int], fields: int = len(FIELDS)) -> Fixes:
    """The runs' fixes, one after another. Only the first so many FIELDS are filled in."""
    data = np.frombuffer(b"".join(runs), np.uint8)
    starts, bounds = np.cumsum([0, *map(len, runs)]), np.cumsum([0, *sizes])
    fixes, values = np.empty(bounds[-1], FIX), np.empty(bounds[-1])
    for name in FIELDS[:fields]:
        _read(data, starts, bounds, values)
        fixes[name] = values
    return fixes


@kernel
def _write(values: Floats, is_single: bool, bounds: Ints, data: Bytes, ends: Ints) -> None:
    """Add one field to each run, and move its end on. In a decimal field, the code 0 is NaN."""
    for run in range(len(ends)):
        own, at, before = values[bounds[run] : bounds[run + 1]], ends[run] + 1, 0
        data[at - 1] = form = _form(own, is_single)
        if form <= MAX_PLACES:
            scale = 10.0**form
            for value in own:
                if math.isnan(value):
                    at = _put(data, at, 0)
                else:
                    whole = int(np.rint(value * scale))
                    at, before = _put(data, at, _zigzag(whole - before) + 1), whole
        elif form != UNKNOWN:
            for bits in own.view(np.int64):
                whole = bits >> (form - BITS)
                at, before = _put(data, at, _zigzag(whole - before)), whole
        ends[run] = at


@kernel
def _read(data: Bytes, starts: Ints, bounds: Ints, values: Floats) -> None:
    """Take one field from each run, and move its start on."""
    for run in range(len(bounds) - 1):
        own, at, whole = values[bounds[run] : bounds[run + 1]], starts[run] + 1, 0
        form = int(data[at - 1])
        if form <= MAX_PLACES:
            scale = 10.0**form
            for i in range(len(own)):
                at, code = _take(data, at)
                whole += _unzigzag(code - 1) if code else 0
                own[i] = whole / scale if code else np.nan
        elif form != UNKNOWN:
            bits = own.view(np.int64)
            for i in range(len(own)):
                at, code = _take(data, at)
                whole += _unzigzag(code)
                bits[i] = whole << (form - BITS)
        else:
            own[:] = np.nan
        starts[run] = at


@kernel
def _form(values: Floats, is_single: bool) -> int:
    places, scale, largest = 0, 1.0, -1.0
    for value in values:
        if not math.isnan(value):
            largest = max(largest, abs(value))
            while places <= MAX_PLACES and not _is_decimal(value, scale, is_single):
                places, scale = places + 1, scale * 10
    if largest < 0:
        return UNKNOWN
    if places <= MAX_PLACES and largest * scale < (2.0**22 if is_single else 2.0**51):
        return places  # with fewer digits than the type holds, the values met earlier are exact here too
    used, zeros = 1 << 62, 0
    for bits in values.view(np.int64):
        used |= bits
    while not used >> zeros & 1:
        zeros += 1
    return BITS + zeros


@inlined
def _is_decimal(value: float, scale: float, is_single: bool) -> bool:
    back = np.rint(value * scale) / scale
    return bool(np.float32(back) == value if is_single else back == value)


@inlined
def _zigzag(number: int) -> int:
    return (number << 1) ^ (number >> 63)


@inlined
def _unzigzag(code: int) -> int:
    return ((code >> 1) & (2**63 - 1)) ^ -(code & 1)


@inlined
def _put(data: Bytes, at: int, code: int) -> int:
    while code >> 7:
        data[at] = code & 127 | 128
        at, code = at + 1, (code >> 7) & (2**57 - 1)
    data[at] = code
    return at + 1


@inlined
def _take(data: Bytes, at: int) -> tuple[int, int]:
    code, shift = int(data[at] & 127), 7
    while data[at] & 128:
        at += 1
        code, shift = code | int(data[at] & 127) << shift, shift + 7
    return at + 1, code

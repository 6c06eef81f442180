"""Each stretch of time for which two vessels are near each other.

A vessel's segments are gathered into blocks, each with a box. Blocks are sorted by slice of time and then
along one axis, so that those near a block are one short range (sweep and prune). Two near blocks are walked
together: from one end of a segment to the next, their distance is the root of a quadratic in time.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from model import deadline
from model.areas.segments import (
    PLACED,
    RESTING,
    SAME_TIME_S,
    Segments,
    Vector,
    Window,
    approach,
    between,
    chord_of,
    minus,
    no_faster,
)
from model.areas.shapes import Area
from model.areas.stitching import check_count, stitched
from model.arrays import Ints, Mask
from model.compiled import inlined, kernel
from model.tracks import records
from model.tracks.geodesy import EARTH_RADIUS_M, arc_m
from model.tracks.records import Records
from model.tracks.whereabouts import ranges

# These change only the time taken. A block is about as wide as the distances that are usually asked about.
SLICE_S, BLOCK_M, BLOCK_SEGMENTS = 900.0, 1000.0, 32
BATCH_PAIRS = 200_000  # of blocks, between two looks at the deadline
MAX_PIECES = 1_000_000  # held before they are joined

ENCOUNTER = np.dtype(
    [
        *[("start_s", "f8"), ("end_s", "f8"), ("nearest_m", "f8"), ("nearest_s", "f8")],
        *[("xyz", "f8", 3), ("vessel", "i4"), ("other", "i4")],
    ]
)
"""`xyz` is midway between the two when they are nearest."""

BLOCK = np.dtype(
    [
        *[("low", "f8", 3), ("high", "f8", 3), ("start_s", "f8"), ("end_s", "f8")],
        *[("first", "i4"), ("count", "i4"), ("vessel", "i4"), ("rest", "i1"), ("seeks", "?")],
    ],
    align=True,
)
"""Segments that follow each other. Of two blocks that meet, at least one `seeks`."""


class Conditions(NamedTuple):
    within_m: float
    min_duration_s: float = 0
    max_speed_kn: float | None = None  # of both
    area: Area | None = None  # that both are in
    vessel: int | None = None  # one of the two
    one_of: Ints | None = None  # vessels, of which at least one takes part


def find_encounters(windows: Iterable[Window], conditions: Conditions) -> Records:
    """`vessel` is less than `other`.

    Two that are at rest do not meet if either is at a place. Most others would be neighbours in a harbour,
    of which one lies just outside the place.
    """

    def extend(going_on: Records, segments: Segments) -> Records:
        segments = conditions.area.clip(segments) if conditions.area else segments
        segments = (
            segments if conditions.max_speed_kn is None else no_faster(segments, conditions.max_speed_kn)
        )
        found, count = [going_on], 0
        for pieces in _meetings(segments, conditions):
            found.append(pieces)
            if (count := count + len(pieces)) > MAX_PIECES:
                found, count = [_whole(found)], 0
        return _whole(found)

    def is_wanted(found: Records) -> Mask:
        wanted: Mask = found["end_s"] - found["start_s"] >= conditions.min_duration_s - SAME_TIME_S / 2
        if conditions.one_of is not None:
            wanted &= np.isin(found["vessel"], conditions.one_of) | np.isin(found["other"], conditions.one_of)
        return wanted

    return stitched(windows, ENCOUNTER, extend, is_wanted)


def _whole(found: list[Records]) -> Records:
    pieces = records.concatenate(found)
    pair = pieces["vessel"].astype(np.int64) << 32 | pieces["other"]
    whole = _joined(pieces, np.lexsort((pieces["start_s"], pair)))
    check_count(len(whole))
    return whole


def _meetings(segments: Segments, conditions: Conditions) -> Iterator[Records]:
    """Pieces of encounters, which may overlap."""
    if not len(segments):
        return
    blocks, reach_m = _blocks(segments), chord_of(conditions.within_m)
    vessel = conditions.vessel
    blocks["seeks"] = blocks["rest"] != PLACED if vessel is None else blocks["vessel"] == vessel

    # A block has an entry in each slice that it touches. The slices lie end to end along the widest axis.
    first, last = (np.floor(blocks[end] / SLICE_S).astype(np.int64) for end in ("start_s", "end_s"))
    block = np.repeat(np.arange(len(blocks)), last - first + 1)
    slice_ = ranges(first, last - first + 1)
    axis = np.ptp(blocks["low"], axis=0).argmax()
    low, high = (
        blocks[side][block, axis] + (slice_ - first.min()) * 4 * EARTH_RADIUS_M for side in ("low", "high")
    )
    order = np.argsort(low)
    seekers = np.flatnonzero(blocks["seeks"][block])
    margin_m = reach_m + 0.01  # for the rounding of the sums above
    starts = np.searchsorted(low[order], low[seekers] - margin_m - (high - low).max())
    ends = np.searchsorted(low[order], high[seekers] + margin_m)
    entries = records.take(blocks, block[order])

    batch = np.cumsum(ends - starts) // BATCH_PAIRS
    for at in np.split(np.arange(len(seekers)), np.flatnonzero(np.diff(batch)) + 1):
        deadline.current.get().check()
        own = records.take(blocks, block[seekers[at]])
        pairs = _near(own, slice_[seekers[at]], entries, starts[at], ends[at], reach_m)
        yield _walked(segments, own, entries, pairs, reach_m)


@kernel
def _blocks(segments: Segments) -> Records:
    blocks, count = np.empty(len(segments), BLOCK), 0
    for i in range(len(segments)):
        segment, block = segments[i], blocks[max(count - 1, 0)]
        if count == 0 or not _fits(segment, block):
            block = blocks[count]
            count += 1
            block["first"], block["count"], block["start_s"] = i, 0, segment["start_s"]
            block["vessel"], block["rest"] = segment["vessel"], segment["rest"]
            for axis in range(3):
                block["low"][axis], block["high"][axis] = np.inf, -np.inf
        block["count"] += 1
        block["end_s"] = segment["end_s"]
        for axis in range(3):
            start, end = segment["start_xyz"][axis], segment["end_xyz"][axis]
            block["low"][axis] = min(block["low"][axis], start, end)
            block["high"][axis] = max(block["high"][axis], start, end)
    return blocks[:count]


@inlined
def _fits(segment: Any, block: Any) -> bool:
    width_m = 0.0
    for axis in range(3):
        end = segment["end_xyz"][axis]
        width_m = max(width_m, end - block["low"][axis], block["high"][axis] - end)
    return bool(
        segment["vessel"] == block["vessel"]
        and segment["rest"] == block["rest"]
        and segment["start_s"] == block["end_s"]
        and np.floor(segment["start_s"] / SLICE_S) == np.floor(block["start_s"] / SLICE_S)
        and block["count"] < BLOCK_SEGMENTS
        and width_m <= BLOCK_M
    )


@kernel
def _near(seekers: Records, slices: Ints, entries: Records, starts: Ints, ends: Ints, reach_m: float) -> Ints:
    """Each seeker and entry whose boxes are within reach at one time, in the slice where that begins."""
    pairs, count = np.empty(((ends - starts).sum(), 2), np.int64), 0
    for i in range(len(seekers)):
        a = seekers[i]
        for j in range(starts[i], ends[i]):
            b, squared = entries[j], 0.0
            for axis in range(3):
                squared += max(a["low"][axis] - b["high"][axis], b["low"][axis] - a["high"][axis], 0.0) ** 2
            if squared > reach_m**2 or a["rest"] + b["rest"] >= RESTING + PLACED:
                continue
            start_s = max(a["start_s"], b["start_s"])
            if (
                (b["vessel"] > a["vessel"] or not b["seeks"])
                and b["vessel"] != a["vessel"]
                and start_s <= min(a["end_s"], b["end_s"])
                and np.floor(start_s / SLICE_S) == slices[i]
            ):
                pairs[count, 0], pairs[count, 1] = i, j
                count += 1
    return pairs[:count]


@kernel
def _walked(segments: Segments, seekers: Records, entries: Records, pairs: Ints, reach_m: float) -> Records:
    """When each pair of blocks is within reach."""
    room = 0
    for k in range(len(pairs)):
        room += seekers[pairs[k, 0]]["count"] + entries[pairs[k, 1]]["count"]
    found, count = np.empty(room, ENCOUNTER), 0
    for k in range(len(pairs)):
        own, other = seekers[pairs[k, 0]], entries[pairs[k, 1]]
        i, j, pairs_first = own["first"], other["first"], count
        while i < own["first"] + own["count"] and j < other["first"] + other["count"]:
            a, b = segments[i], segments[j]
            start_s, end_s = max(a["start_s"], b["start_s"]), min(a["end_s"], b["end_s"])
            if a["end_s"] <= b["end_s"]:
                i += 1
            else:
                j += 1
            if start_s > end_s:
                continue
            start, end = minus(_at(a, start_s), _at(b, start_s)), minus(_at(a, end_s), _at(b, end_s))
            first, last, nearest, chord_m = approach(start, end, reach_m)
            if chord_m > reach_m:
                continue
            first_s, duration_s = start_s + (end_s - start_s) * first, end_s - start_s
            if count == pairs_first or first_s > found[count - 1]["end_s"] + SAME_TIME_S:
                new = found[count]
                new["vessel"], new["other"] = min(a["vessel"], b["vessel"]), max(a["vessel"], b["vessel"])
                new["start_s"], new["nearest_m"] = first_s, np.inf
                count += 1
            piece = found[count - 1]
            piece["end_s"] = start_s + duration_s * last
            if chord_m < piece["nearest_m"]:
                piece["nearest_m"], piece["nearest_s"] = chord_m, start_s + duration_s * nearest
                middle = between(_at(a, piece["nearest_s"]), _at(b, piece["nearest_s"]), 0.5)
                for axis in range(3):
                    piece["xyz"][axis] = middle[axis]
    for k in range(count):
        found[k]["nearest_m"] = arc_m(found[k]["nearest_m"])
    return found[:count].copy()


@inlined
def _at(segment: Any, time_s: float) -> Vector:
    duration_s = segment["end_s"] - segment["start_s"]
    return between(
        segment["start_xyz"],
        segment["end_xyz"],
        (time_s - segment["start_s"]) / duration_s if duration_s else 0.0,
    )


@kernel
def _joined(pieces: Records, order: Ints) -> Records:
    """Make one encounter of the pieces that touch. They are in order of pair and then of time."""
    whole, count = np.empty(len(pieces), ENCOUNTER), 0
    for i in order:
        piece, last = pieces[i], whole[max(count - 1, 0)]
        if (
            count
            and (piece["vessel"], piece["other"]) == (last["vessel"], last["other"])
            and piece["start_s"] <= last["end_s"] + SAME_TIME_S
        ):
            start_s, end_s = last["start_s"], max(last["end_s"], piece["end_s"])
            if piece["nearest_m"] < last["nearest_m"]:
                whole[count - 1] = piece
            last["start_s"], last["end_s"] = start_s, end_s
        else:
            whole[count] = piece
            count += 1
    return whole[:count]

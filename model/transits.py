"""A search for the states of stored tracks that are nearest a key, one from each transit of a place.

A library's k-d tree would give thirty minutes of the same transit, and could not hide a vessel's own future
from it in training. Here a tree is a range of rows: its two halves are trees in turn, split by a plane that
is noted in the middle row.
"""

import heapq
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from model.arrays import Columns, Floats, Floats32, Ints, Mask, read_only
from model.compiled import kernel, vectorised

G = TypeVar("G", bound=NamedTuple)

KEY_SIZE = 16  # fixed, so that a key is one cache line and one vector register
LEAF_ROWS = 32
MAX_LEAVES = 24  # bounds the work of a search, which is therefore approximate
TRANSIT_STATES = 15  # states closer together than this belong to one transit


class Trees(NamedTuple):
    keys: Floats32  # (rows, KEY_SIZE)
    states: NDArray[np.int32]  # for each row
    runs: NDArray[np.int32]  # for each row
    times_s: Floats  # for each row
    split_axes: NDArray[np.int8]  # set in the middle row of each range that is not a leaf
    split_values: Floats32  # likewise
    bounds: Ints  # tree t is rows bounds[t]:bounds[t + 1]


def columns_of(*groups: NamedTuple) -> Columns:
    """A history's arrays by name, as they are cached."""
    return {
        f"{type(group).__name__.lower()}_{name}": array
        for group in groups
        for name, array in group._asdict().items()
    }


def group_in(columns: Columns, kind: type[G]) -> G:
    """One of the groups that `columns_of` was given. Nothing is copied."""
    return kind._make(read_only(columns[f"{kind.__name__.lower()}_{name}"]) for name in kind._fields)


def build_trees(keys: Floats32, states: Ints, runs: Ints, times_s: Floats, bounds: Ints) -> Trees:
    """`keys` is reordered in place."""
    order, axes, values = np.arange(len(keys)), np.zeros(len(keys), np.int8), np.zeros(len(keys), np.float32)
    _build(keys, order, axes, values, bounds)
    return Trees(
        keys,
        states[order].astype(np.int32),
        runs[order].astype(np.int32),
        times_s[order],
        axes,
        values,
        bounds,
    )


@kernel
def _build(keys: Floats32, order: Ints, axes: NDArray[np.int8], values: Floats32, bounds: Ints) -> None:
    pending = [(bounds[tree], bounds[tree + 1]) for tree in range(len(bounds) - 1)]
    while pending:
        low, high = pending.pop()
        if high - low > LEAF_ROWS:
            middle, axis = (low + high) // 2, _widest_axis(keys, low, high)
            _select(keys, order, axis, low, high - 1, middle)
            axes[middle], values[middle] = axis, keys[middle, axis]
            pending.append((low, middle))
            pending.append((middle, high))


@kernel
def _widest_axis(keys: Floats32, low: int, high: int) -> int:
    widest, most = 0, -1.0
    for axis in range(keys.shape[1]):
        spread = keys[low : high : 1 + (high - low) // 128, axis].var()
        if spread > most:
            widest, most = axis, spread
    return widest


@kernel
def _select(keys: Floats32, order: Ints, axis: int, first: int, last: int, middle: int) -> None:
    """Hoare's selection: leave no larger key before the middle row, and no smaller one after it."""
    while first < last:
        pivot, i, j = keys[middle, axis], first, last
        while i <= j:
            while keys[i, axis] < pivot:
                i += 1
            while keys[j, axis] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for column in range(keys.shape[1]):
                    keys[i, column], keys[j, column] = keys[j, column], keys[i, column]
                i, j = i + 1, j - 1
        first, last = (i if j < middle else first), (j if middle < i else last)


@vectorised
def nearest_transits(
    trees: Trees, tree: int, key: Floats32, reach: float, blind_s: Floats, is_hidden: Mask, found: Ints
) -> int:
    """Fill `found` with states within `reach` of the key, in no order, and return how many; the rest is -1.

    States whose time is between the two of `blind_s`, or whose run `is_hidden`, are passed over.
    """
    keys, limit = trees.keys, reach**2
    squares = np.full(len(found), limit)
    found[:] = -1
    pending, leaves = [(0.0, trees.bounds[tree], trees.bounds[tree + 1])], 0
    while pending and leaves < MAX_LEAVES:
        least, low, high = heapq.heappop(pending)
        if least >= limit:
            break
        while high - low > LEAF_ROWS:
            middle = (low + high) // 2
            beyond = key[trees.split_axes[middle]] - trees.split_values[middle]
            far = (middle, high) if beyond < 0 else (low, middle)
            heapq.heappush(pending, (least + beyond**2, *far))
            low, high = (low, middle) if beyond < 0 else (middle, high)
        leaves += 1
        for row in range(low, high):
            square = np.float32(0)
            for axis in range(KEY_SIZE):
                square += (keys[row, axis] - key[axis]) ** 2
            if (
                square < limit
                and not blind_s[0] < trees.times_s[row] < blind_s[1]
                and not is_hidden[trees.runs[row]]
            ):
                limit = _admit(trees.states[row], float(square), found, squares)
    return int((found >= 0).sum())


@vectorised
def _admit(state: int, square: float, found: Ints, squares: Floats) -> float:
    """Keep a state in place of a worse one of its transit, or else of the worst. Return the new worst."""
    place = 0
    for k in range(len(found)):
        if found[k] >= 0 and abs(found[k] - state) < TRANSIT_STATES:
            place = k
            break
        if squares[k] > squares[place]:
            place = k
    if square < squares[place]:
        found[place], squares[place] = state, square
    return float(squares.max())

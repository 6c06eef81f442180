"""Fixes laid out for cleaning and splitting. A *tracklet* is the fixes of one ship, in time order.

A `Table` has a row for each fix, and holds tracklets end to end. Its first three columns are `xyz`. A *step*
leads from a fix to the next of its tracklet. The last fix has a step of NaN, which fails every comparison, so
a walk along the steps ends there; and since `table[-1]` is a last fix, a walk backwards ends too.
"""

import math

import numpy as np

from model.arrays import Floats, Ints, Mask
from model.compiled import kernel
from model.tracks.geodesy import EARTH_RADIUS_M, arc_m, chord_m
from model.tracks.rules import MAX_SILENCE_S
from model.tracks.trajectory import Points

Table = Floats
TIME_S, STEP_M, INDEX = 3, 4, 5  # INDEX is the fix's place in the points that the table was made from
CELLS_PER_DEG = 16


def table_of(points: Points, vessel: Ints) -> Table:
    """A tracklet for each vessel, and another after each silence that nothing can span."""
    lon, lat, time_s = (points[name].copy() for name in ("lon", "lat", "time_s"))
    return _table_of(lon, lat, time_s, vessel.astype(np.int64))


@kernel
def _table_of(lon: Floats, lat: Floats, time_s: Floats, vessel: Ints) -> Table:
    table = np.empty((len(lon), 6))
    lon_cell = lat_cell = (np.nan, 0.0, 0.0)
    for i in range(len(lon)):
        sin_lon, cos_lon, lon_cell = _sin_cos(lon[i], lon_cell)
        sin_lat, cos_lat, lat_cell = _sin_cos(lat[i], lat_cell)
        from_axis_m = EARTH_RADIUS_M * cos_lat
        table[i, 0], table[i, 1], table[i, 2] = (
            from_axis_m * cos_lon,
            from_axis_m * sin_lon,
            EARTH_RADIUS_M * sin_lat,
        )
        table[i, TIME_S], table[i, STEP_M], table[i, INDEX] = time_s[i], np.nan, i
        if i > 0 and vessel[i] == vessel[i - 1] and time_s[i] - time_s[i - 1] <= MAX_SILENCE_S:
            table[i - 1, STEP_M] = chord_m(table, i - 1, table, i)
    return table


@kernel
def _sin_cos(deg: float, cell: tuple[float, float, float]) -> tuple[float, float, tuple[float, float, float]]:
    """By adding a small angle to that of a cell, whose sine and cosine serve while a ship stays in it.

    A sine and a cosine for every fix would take a third of all the time spent on cleaning and splitting.
    """
    corner_deg = np.floor(deg * CELLS_PER_DEG) / CELLS_PER_DEG
    if corner_deg != cell[0]:
        cell = corner_deg, math.sin(math.radians(corner_deg)), math.cos(math.radians(corner_deg))
    small = math.radians(deg - corner_deg)
    sin, cos = small - small**3 * (1 / 6), 1 - small**2 / 2 + small**4 * (1 / 24)
    return cell[1] * cos + cell[2] * sin, cell[2] * cos - cell[1] * sin, cell


def indices(table: Table) -> Ints:
    return table[:, INDEX].astype(np.int64)


def without(table: Table, unwanted: Mask) -> Table:
    """The other rows. The table is overwritten."""
    return table[: _close_up(table, unwanted)] if unwanted.any() else table


@kernel
def _close_up(table: Table, unwanted: Mask) -> int:
    size = 0
    for i in range(len(table)):
        if not unwanted[i]:
            for column in range(6):
                table[size, column] = table[i, column]
            size += 1
        elif size > 0 and goes_on(table, size - 1):
            table[size - 1, STEP_M] = chord_m(table, size - 1, table, i + 1) if goes_on(table, i) else np.nan
    return size


@kernel
def goes_on(table: Table, i: int) -> bool:
    """Whether fixes `i` and `i + 1` are of one tracklet."""
    return not math.isnan(table[i, STEP_M])


@kernel
def elapsed_s(table: Table, i: int, j: int) -> float:
    return float(abs(table[j, TIME_S] - table[i, TIME_S]))


@kernel
def speed_m_s(table: Table, i: int, j: int) -> float:
    """The speed made good between two fixes."""
    return arc_m(chord_m(table, i, table, j)) / elapsed_s(table, i, j)


@kernel
def beyond_reach_m(table: Table, i: int, j: int, speed_m_s: float) -> float:
    """How much farther apart two fixes are than a ship could have sailed at that speed."""
    return chord_m(table, i, table, j) - speed_m_s * elapsed_s(table, i, j)


@kernel
def ahead_m(table: Table, i: int, j: int, start: int, end: int) -> float:
    """How far fix `j` is ahead of fix `i`, in the direction from fix `start` to fix `end`."""
    product = 0.0
    for axis in range(3):
        product += (table[j, axis] - table[i, axis]) * (table[end, axis] - table[start, axis])
    return product / chord_m(table, start, table, end)

"""Voyages as simplified lines, and how far places are from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints
from model.compiled import inlined, kernel, vectorised
from model.tracks.geodesy import EARTH_RADIUS_M, along_m, to_xyz
from model.tracks.polyline import douglas_peucker, onto_segment
from model.tracks.thresholds import FIX_ERROR_M
from model.tracks.trajectory import Trajectory

MAX_CORNERS = 128  # bounds the history's size; a day of ferry crossings then keeps within about 100 m
MAX_CHORD_M = math.sqrt(8 * EARTH_RADIUS_M * FIX_ERROR_M)  # a longer one runs deeper than a fix's error
MAX_PLACES = 256  # of a longer track, this many points are measured, evenly along it


class Lines(NamedTuple):
    """Voyage v has the corners `corners[starts[v] : starts[v + 1]]`, two or more."""

    corners: Floats32
    starts: Ints
    boxes: Floats32  # (voyages, 2, 3): the least and the greatest x, y and z


def lines_of(voyages: Sequence[Trajectory]) -> Lines:
    lines = [_line_of(to_xyz(voyage.points)) for voyage in voyages]
    corners, starts = np.concatenate([np.empty((0, 3), np.float32), *lines]), np.cumsum([0, *map(len, lines)])
    boxes = np.stack([bound.reduceat(corners, starts[:-1]) for bound in (np.minimum, np.maximum)], axis=1)
    return Lines(corners, starts, boxes)


@inlined
def line_at(lines: Lines, voyage: int) -> Floats32:
    return lines.corners[lines.starts[voyage] : lines.starts[voyage + 1]]


@kernel
def _line_of(xyz: Floats) -> Floats32:
    """The sharpest corners, with more put along the great circle wherever those are far apart."""
    corners = xyz[douglas_peucker(xyz, MAX_CORNERS, FIX_ERROR_M)]
    along = along_m(corners)
    between_m = np.arange(0, along[-1], max(MAX_CHORD_M, along[-1] / MAX_CORNERS))[1:]
    at_m = np.sort(np.concatenate((np.zeros(1), along[1:-1], between_m, along[-1:])))
    line = np.empty((len(at_m), 3))
    for axis in range(3):
        line[:, axis] = np.interp(at_m, along, corners[:, axis])
    lift = EARTH_RADIUS_M / np.maximum(np.sqrt((line**2).sum(axis=1)), 1)
    line *= lift.reshape(-1, 1)
    return line.astype(np.float32)


@vectorised
def from_line_m(places: Floats32, line: Floats32) -> Floats32:
    """How far each of some places, given as (3, places), is from a line of (corners, 3)."""
    least = np.full(places.shape[1], 1e18, np.float32)
    x, y, z, zero, one = places[0], places[1], places[2], np.float32(0), np.float32(1)
    for j in range(len(line) - 1):
        x0, y0, z0 = line[j, 0], line[j, 1], line[j, 2]
        u, v, w = line[j + 1, 0] - x0, line[j + 1, 1] - y0, line[j + 1, 2] - z0
        scale = one / max(u * u + v * v + w * w, one)
        for i in range(len(least)):
            a, b, c = x[i] - x0, y[i] - y0, z[i] - z0
            share = min(max((a * u + b * v + c * w) * scale, zero), one)
            a, b, c = a - share * u, b - share * v, c - share * w
            least[i] = min(least[i], a * a + b * b + c * c)
    return np.sqrt(least)


@kernel
def furthest_m(xyz: Floats, lines: Lines, voyages: Ints, rank: int) -> float:
    """The greatest distance from a point of a track to the `rank`th nearest of some voyages, or the last.

    Only the point that is furthest so far searches on, and a line that it finds is measured from every point.
    So the search is quickest if near voyages come first.
    """
    if len(xyz) > MAX_PLACES:
        along = along_m(xyz)
        xyz = xyz[np.searchsorted(along, np.linspace(0, 1, MAX_PLACES) * along[-1])]
    places = np.ascontiguousarray(xyz.T).astype(np.float32)
    nearest_m = np.full((min(rank, len(voyages)), len(xyz)), np.inf, np.float32)
    searched, is_measured, i = np.zeros(len(xyz), np.int64), np.zeros(len(voyages), np.bool_), 0
    corners, starts, boxes = lines
    while searched[i] < len(voyages):
        at, within_m = searched[i], nearest_m[-1, i]
        voyage, outside_m, least_m2 = voyages[at], 0.0, np.inf
        searched[i] += 1
        for axis, place_m in enumerate((xyz[i, 0], xyz[i, 1], xyz[i, 2])):
            outside_m = max(outside_m, boxes[voyage, 0, axis] - place_m, place_m - boxes[voyage, 1, axis])
        if is_measured[at] or outside_m >= within_m:
            continue
        for j in range(starts[voyage], starts[voyage + 1] - 1):
            squared, _ = onto_segment(xyz, i, corners, j, j + 1)  # type: ignore[arg-type]
            least_m2 = min(least_m2, squared)
        if least_m2 < within_m**2:
            is_measured[at] = True
            for j, gap_m in enumerate(from_line_m(places, line_at(lines, voyage))):
                for k in range(len(nearest_m)):
                    nearest_m[k, j], gap_m = min(nearest_m[k, j], gap_m), max(nearest_m[k, j], gap_m)
            i = int(nearest_m[-1].argmax())
    return float(nearest_m[-1, i])

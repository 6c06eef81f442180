"""Trajectory graphs (CLAIS, section 3.3), padded to one size so that a batch is a few dense arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import kernel
from model.encoder.config import EncoderConfig
from model.encoder.places import outline_code, place_codes
from model.encoder.region import INVALID, Region
from model.tracks.backbone import backbone
from model.tracks.geodesy import DEGREE_M, along_m, chord_m, to_lon_lat, to_xyz
from model.tracks.polyline import even_steps
from model.tracks.trajectory import Points

STEPS_A_NODE = 16
SHAPE_CHANNELS = 9


class Graphs(NamedTuple):
    counts: Ints  # (tracks,) nodes that are not padding
    cells: Ints  # (tracks, nodes)
    adjacency: Mask  # (tracks, nodes, nodes)
    shapes: Floats32  # (tracks, nodes, SHAPE_CHANNELS), zero when nodes are cells
    places: Floats32  # (tracks, nodes, scales, code_channels)
    outlines: Floats32  # (tracks, 6 * outline_points), zero when nodes are cells


@dataclass(frozen=True)
class GraphBuilder:
    config: EncoderConfig
    region: Region
    codebook: Floats32

    def __call__(self, tracks: Sequence[Points]) -> Graphs:
        size = (len(tracks), self.config.max_nodes)
        counts, keys = np.full(len(tracks), size[1]), np.full(size, -1)
        shapes = np.zeros((*size, SHAPE_CHANNELS), np.float32)
        places = np.zeros((*size, len(self.config.place_scales), self.config.code_channels), np.float32)
        outlines = np.zeros((len(tracks), 6 * self.config.outline_points), np.float32)
        if self.config.nodes == "cells":
            for i, track in enumerate(tracks):
                visited = self._visited(track)
                counts[i], keys[i, : len(visited)] = len(visited), visited
        else:
            cell_m = self.region.cell_deg * DEGREE_M
            spacings_m = cell_m * np.array(self.config.place_scales)
            middles = np.empty((*size, 3))
            for i, track in enumerate(tracks):
                xyz = to_xyz(track)
                outlines[i] = outline_code(xyz, self.config.outline_points, cell_m)
                line = backbone(xyz)
                steps = even_steps(line, size[1] * STEPS_A_NODE + 1)
                middles[i] = steps[STEPS_A_NODE // 2 :: STEPS_A_NODE]
                _describe_stretches(line, steps[::STEPS_A_NODE].copy(), cell_m, shapes[i])
                place_codes(steps, shapes[i, :, :3], spacings_m, self.codebook, places[i])
            keys = self.region.key(*to_lon_lat(middles))
        cells = self.region.cell(keys)
        adjacency = _join(counts, cells, keys, self.region.columns, self.config.sequence_neighbours)
        return Graphs(counts, cells, adjacency, shapes, places, outlines)

    def _visited(self, track: Points) -> Ints:
        """The keys of the cells in order, without repeats in a row, and thinned evenly if too many."""
        keys = self.region.key(track["lon"], track["lat"])
        keys = keys[np.diff(self.region.cell(keys), prepend=-1) != 0]
        chosen = np.linspace(0, len(keys) - 1, min(len(keys), self.config.max_nodes)).round().astype(int)
        return np.asarray(keys[chosen], np.int64)


@kernel
def _join(counts: Ints, cells: Ints, keys: Ints, columns: int, sequence_neighbours: int) -> Mask:
    """Edges between nodes that are near in the sequence or on touching cells, and a loop on every node."""
    nodes = cells.shape[1]
    adjacency = np.zeros((len(cells), nodes, nodes), np.bool_)
    for track, count in enumerate(counts):
        row, column = keys[track] // columns, keys[track] % columns
        for i in range(nodes):
            adjacency[track, i, i] = True
            for j in range(i + 1, count):
                valid = cells[track, i] != INVALID and cells[track, j] != INVALID
                across = abs(column[i] - column[j])
                touch = valid and abs(row[i] - row[j]) <= 1 and min(across, columns - across) <= 1
                adjacency[track, i, j] = adjacency[track, j, i] = touch or j - i <= sequence_neighbours
    return adjacency


@kernel
def _describe_stretches(line: Floats, ends: Floats, cell_m: float, shapes: Floats32) -> None:
    """Each stretch's heading, and what tells how far to trust it: its bends, and how near a real fix is."""
    along, nodes = along_m(line), len(shapes)
    stretch_m = along[-1] / nodes
    for node in range(nodes):
        shapes[node, :3] = (ends[node + 1] - ends[node]) / (stretch_m + 1)
        middle_m = (node + 0.5) * stretch_m
        after = min(np.searchsorted(along, middle_m), len(along) - 1)
        gaps_m = abs(along[after] - middle_m), middle_m - along[max(after - 1, 0)]
        first, last = max(node - 1, 0), min(node + 2, nodes)
        detour_m = max((last - first) * stretch_m - chord_m(ends, first, ends, last), 0.0)
        lengths_m = (stretch_m, min(gaps_m), max(gaps_m), 30 * detour_m)
        for channel, length_m in enumerate(lengths_m):
            shapes[node, 3 + channel] = math.log1p(length_m / cell_m) / 2 - 1
        shapes[node, 7] = math.log(len(line)) / 2 - 2
        shapes[node, 8] = 2 * node / nodes - 1

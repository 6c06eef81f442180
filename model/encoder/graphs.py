"""Trajectory graphs (CLAIS, section 3.3). A batch is one sparse graph, with each track's nodes in turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Floats32, Ints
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
MAX_LATER_NEIGHBOURS = 64  # of a node; a ship that lingers on a cell's border would join thousands


class Graphs(NamedTuple):
    counts: Ints  # (tracks,) of nodes
    edge_counts: Ints  # (tracks,)
    edge_index: Ints  # (2, edges)
    cells: Ints  # (nodes,)
    shapes: Floats32  # (nodes, SHAPE_CHANNELS), zero when nodes are cells
    places: Floats32  # (nodes, scales, code_channels)
    outlines: Floats32  # (tracks, 6 * outline_points)


@dataclass(frozen=True)
class GraphBuilder:
    config: EncoderConfig
    region: Region
    codebook: Floats32

    def __call__(self, tracks: Sequence[Points]) -> Graphs:
        config, is_by_cell = self.config, self.config.nodes == "cells"
        visited = [self._visited(track) for track in tracks] if is_by_cell else []
        counts = np.array([len(own) for own in visited] or [config.max_nodes] * len(tracks))
        shapes = np.zeros((counts.sum(), SHAPE_CHANNELS), np.float32)
        places = np.zeros((counts.sum(), len(config.place_scales), config.code_channels), np.float32)
        outlines = np.zeros((len(tracks), 6 * config.outline_points), np.float32)
        keys = np.concatenate(visited) if is_by_cell else self._stretches(tracks, shapes, places, outlines)
        cells = self.region.cell(keys)
        edges = _join(counts, cells, keys, self.region.columns, config.sequence_neighbours)
        return Graphs(counts, *edges, cells, shapes, places, outlines)

    def _visited(self, track: Points) -> Ints:
        """The keys of the cells in order, without repeats in a row, and thinned evenly if too many."""
        keys = self.region.key(track["lon"], track["lat"])
        keys = keys[np.diff(self.region.cell(keys), prepend=-1) != 0]
        chosen = np.linspace(0, len(keys) - 1, min(len(keys), self.config.max_nodes)).round().astype(int)
        return np.asarray(keys[chosen], np.int64)

    def _stretches(
        self, tracks: Sequence[Points], shapes: Floats32, places: Floats32, outlines: Floats32
    ) -> Ints:
        """Fill the three arrays, and return the key of the cell at the middle of each stretch."""
        nodes, cell_m = self.config.max_nodes, self.region.cell_deg * DEGREE_M
        spacings_m = cell_m * np.array(self.config.place_scales)
        middles = np.empty((len(shapes), 3))
        for i, track in enumerate(tracks):
            xyz, own = to_xyz(track), slice(i * nodes, (i + 1) * nodes)
            outlines[i] = outline_code(xyz, self.config.outline_points, cell_m)
            line = backbone(xyz)
            steps = even_steps(line, nodes * STEPS_A_NODE + 1)
            middles[own] = steps[STEPS_A_NODE // 2 :: STEPS_A_NODE]
            _describe_stretches(line, steps[::STEPS_A_NODE].copy(), cell_m, shapes[own])
            place_codes(steps, shapes[own, :3], spacings_m, self.codebook, places[own])
        return self.region.key(*to_lon_lat(middles))


@kernel
def _join(counts: Ints, cells: Ints, keys: Ints, columns: int, sequence_neighbours: int) -> tuple[Ints, Ints]:
    """Edges both ways between nodes near in the sequence or on touching cells, and a loop on every node."""
    row, column = keys // columns, keys % columns
    sources, targets = [0][:0], [0][:0]  # empty, and known to numba as lists of integers
    edge_counts = np.empty_like(counts)
    for track, end in enumerate(np.cumsum(counts)):
        before = len(sources)
        for i in range(end - counts[track], end):
            sources.append(i)
            targets.append(i)
            joined = 0
            for j in range(i + 1, end):
                valid = cells[i] != INVALID and cells[j] != INVALID
                across = abs(column[i] - column[j])
                touch = valid and abs(row[i] - row[j]) <= 1 and min(across, columns - across) <= 1
                if touch or j - i <= sequence_neighbours:
                    sources.extend((i, j))
                    targets.extend((j, i))
                    joined += 1
                    if joined == MAX_LATER_NEIGHBOURS:
                        break
        edge_counts[track] = len(sources) - before
    return edge_counts, np.stack((np.array(sources), np.array(targets)))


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

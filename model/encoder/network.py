"""The CLAIS network (section 3.3): two GCN layers, a GAT layer and a two-layer bidirectional GRU.

The paper's vector is the mean of the GRU's states. With place codes, the states also decide how much each
node's code at each scale counts, and the weighted codes are added: that carries position to the vector at a
finer grain than the hidden layers could, and anywhere on Earth. The track's outline is appended, at a
learned scale.

The paper's batch has a quarter of a million nodes, whose activations would not fit in 4 GB. So a large batch
goes through each stage in parts, and the backward pass computes each part again.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, normalize, pad, softplus
from torch.utils.checkpoint import checkpoint
from torch_geometric.nn import GATConv, GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from model.arrays import Ints
from model.encoder.config import EncoderConfig
from model.encoder.graphs import SHAPE_CHANNELS, Graphs

MIN_WEIGHT = 0.1  # no scale is ever switched off, so that far and very far stay apart
PART_VALUES = 2**22  # in one activation: 16 MB, which the allocator reuses and does not map anew
MAX_KEPT_VALUES = 2**23  # in the input of a stage that keeps its activations; a larger one is computed twice
PAD_TO = 64  # nodes; padding depends on the track alone, so it may pass as zeros, and packing is far slower


class Network(nn.Module):
    cell_vectors: Tensor

    def __init__(self, config: EncoderConfig, cell_vectors: Tensor) -> None:
        super().__init__()
        hidden, scales = config.hidden_channels, len(config.place_scales)
        self.max_nodes, self.part_rows = config.max_nodes, PART_VALUES // hidden
        self.register_buffer("cell_vectors", cell_vectors)
        self.in_proj = nn.Linear(config.cell_channels + SHAPE_CHANNELS, hidden)
        self.graph = GraphLayers(hidden, config.heads) if config.network == "graph" else None
        recurrent = nn.GRU if config.network == "graph" else nn.LSTM
        self.sequence = recurrent(hidden, hidden // 2, num_layers=2, bidirectional=True, batch_first=True)
        self.out_proj = nn.Linear(hidden, config.code_channels)
        self.scale_gate = nn.Linear(hidden, scales) if scales else None
        self.outline_log_scale = nn.Parameter(torch.zeros(1))
        if config.orthogonal:
            gates = [w for name, w in self.sequence.named_parameters() if name.startswith("weight_ih")]
            for weight in (self.in_proj.weight, self.out_proj.weight, *gates):
                nn.init.orthogonal_(weight)

    def forward(self, graphs: Graphs) -> Tensor:
        """(tracks, out_channels)"""
        counts, _, _, cells, shapes, places, outlines = map(self._tensor, graphs)
        x = self.in_proj(torch.cat([self.cell_vectors[cells], shapes], dim=1))  # (nodes, hidden)
        if self.graph:
            sizes, edge_indices = _subgraphs(graphs, self.part_rows)
            x = self._in_parts(self.graph, x.split(sizes), map(self._tensor, edge_indices))
        x = self._in_order(x, graphs.counts)
        vectors = self.out_proj(torch.segment_reduce(x, "mean", lengths=counts))  # (tracks, code_channels)
        if self.scale_gate:  # then every track has as many nodes
            weights = softplus(self.scale_gate(x)) + MIN_WEIGHT  # (nodes, scales)
            pooled = weights.view(len(counts), 1, -1) @ places.view(len(counts), -1, places.shape[-1])
            vectors = normalize(normalize(pooled[:, 0]) + vectors / vectors.shape[1] ** 0.5)
        return torch.cat([vectors, outlines * self.outline_log_scale.exp()], dim=1)

    def _in_order(self, x: Tensor, counts: Ints) -> Tensor:
        """The GRU's state at each node. Tracks that are padded to one width go through it together."""
        widths = np.minimum(counts + -counts % PAD_TO, self.max_nodes)
        starts, tables = np.cumsum(counts) - counts, []
        for width in np.unique(widths):
            tracks, steps = np.flatnonzero(widths == width)[:, None], np.arange(width)
            rows = np.where(steps < counts[tracks], starts[tracks] + steps, len(x))  # the last row is padding
            tables += np.array_split(rows, math.ceil(rows.size / self.part_rows))
        every = np.concatenate([rows.ravel() for rows in tables])
        padded = pad(x, (0, 0, 0, 1)).index_select(0, self._tensor(every))
        flat = torch.split(padded, [rows.size for rows in tables])
        parts = [own.view(*rows.shape, -1) for own, rows in zip(flat, tables, strict=True)]
        states = self._in_parts(lambda own: self.sequence(own)[0].flatten(0, 1), parts)
        return states.index_select(0, self._tensor(np.argsort(every)[: len(x)]))

    def _in_parts(
        self, stage: Callable[..., Tensor], xs: Sequence[Tensor], *more: Iterable[Tensor]
    ) -> Tensor:
        if self.training and sum(x.numel() for x in xs) > MAX_KEPT_VALUES:
            stage = partial(checkpoint, stage, use_reentrant=True)  # the other kind is far slower on a GRU
        return torch.cat(list(map(stage, xs, *more)))

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.cell_vectors.device)


class GraphLayers(nn.Module):
    """Each layer adds to its input, so that a node is not lost in the mean of its neighbours."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(GCNConv(channels, channels, normalize=False) for _ in range(2))
        self.norms = nn.ModuleList(nn.BatchNorm1d(channels) for _ in range(2))
        self.attention = GATConv(channels, channels // heads, heads=heads, add_self_loops=False)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        _, edge_weight = gcn_norm(edge_index, num_nodes=len(x), add_self_loops=False)  # equation 4
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            x = x + norm(convolution(x, edge_index, edge_weight)).relu()
        return x + elu(self.attention(x, edge_index))


def _subgraphs(graphs: Graphs, edges_each: int) -> tuple[list[int], list[Ints]]:
    """Runs of whole tracks with about so many edges: the number of nodes in each, and its `edge_index`."""
    nodes, edges = (np.append(0, np.cumsum(own)) for own in (graphs.counts, graphs.edge_counts))
    cuts = np.unique(np.searchsorted(edges, np.linspace(0, edges[-1], math.ceil(edges[-1] / edges_each) + 1)))
    edge_indices = [graphs.edge_index[:, edges[a] : edges[b]] - nodes[a] for a, b in pairwise(cuts)]
    return np.diff(nodes[cuts]).tolist(), edge_indices

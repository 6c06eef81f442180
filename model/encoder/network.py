"""The CLAIS network (section 3.3): two GCN layers, a GAT layer and a two-layer bidirectional GRU.

The paper's vector is the mean of the GRU's states. With place codes, the states also decide how much each
node's code at each scale counts, and the weighted codes are added: that carries position to the vector at a
finer grain than the hidden layers could, and anywhere on Earth. The track's outline is appended, at a
learned scale.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, normalize, softplus
from torch_geometric.nn import DenseGATConv, DenseGCNConv

from model.encoder.config import EncoderConfig
from model.encoder.graphs import SHAPE_CHANNELS, Graphs

MIN_WEIGHT = 0.1  # no scale is ever switched off, so that far and very far stay apart


class Network(nn.Module):
    cell_vectors: Tensor

    def __init__(self, config: EncoderConfig, cell_vectors: Tensor) -> None:
        super().__init__()
        hidden, scales = config.hidden_channels, len(config.place_scales)
        self.register_buffer("cell_vectors", cell_vectors)
        self.in_proj = nn.Linear(config.cell_channels + SHAPE_CHANNELS, hidden)
        self.graph = GraphLayers(hidden, config.heads) if config.network == "graph" else None
        recurrent = nn.GRU if config.network == "graph" else nn.LSTM
        self.sequence = recurrent(hidden, hidden // 2, num_layers=2, bidirectional=True, batch_first=True)
        self.out_proj = nn.Linear(hidden, config.code_channels)
        self.scale_gate = nn.Linear(hidden, scales) if scales else None
        self.outline_log_scale = nn.Parameter(torch.zeros(1))

    def forward(self, graphs: Graphs) -> Tensor:
        """(tracks, out_channels)"""
        device = self.cell_vectors.device
        counts, cells, adjacency, shapes, places, outlines = (
            torch.from_numpy(own).to(device) for own in graphs
        )
        real = torch.arange(cells.shape[1], device=device) < counts[:, None]  # (tracks, nodes)
        x = self.in_proj(torch.cat([self.cell_vectors[cells], shapes], dim=-1))  # (tracks, nodes, hidden)
        if self.graph:
            x = self.graph(x, adjacency.float(), real)
        # Padding depends on the track alone, so it may pass through as zeros; packing it away is far slower.
        x = self.sequence(x * real[..., None])[0] * real[..., None]
        vectors = self.out_proj(x.sum(dim=1) / counts[:, None])  # (tracks, code_channels)
        if self.scale_gate:
            weights = softplus(self.scale_gate(x)) + MIN_WEIGHT  # (tracks, nodes, scales)
            pooled = (weights.flatten(1)[:, None] @ places.flatten(1, 2))[:, 0]  # (tracks, code_channels)
            vectors = normalize(normalize(pooled) + vectors / vectors.shape[1] ** 0.5)
        return torch.cat([vectors, outlines * self.outline_log_scale.exp()], dim=1)


class GraphLayers(nn.Module):
    """Each layer adds to its input, so that a node is not lost in the mean of its neighbours."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(DenseGCNConv(channels, channels) for _ in range(2))
        self.norms = nn.ModuleList(nn.BatchNorm1d(channels) for _ in range(2))
        self.attention = DenseGATConv(channels, channels // heads, heads=heads)

    def forward(self, x: Tensor, adjacency: Tensor, real: Tensor) -> Tensor:
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            mixed = convolution(x, adjacency, add_loop=False)[real]  # padding stays out of the statistics
            x = x.index_put((real,), x[real] + norm(mixed).relu())
        return x + elu(self.attention(x, adjacency, add_loop=False))

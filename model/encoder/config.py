"""Every choice in an encoder. The defaults measured best; `PAPER` is the CLAIS paper's Table 3."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    # The region
    cell_deg: float | None = None  # None picks it from the size of the training tracks
    min_cell_points: int = 3  # the paper's threshold: a cell with fewer fixes is invalid
    max_cells: int = 100_000  # the busiest are kept, which bounds the time and size of a model
    cell_channels: int = 16  # width of a cell's node2vec vector
    pretrain_epochs: int = 2

    # The trajectory graph
    nodes: Literal["stretches", "cells"] = "stretches"  # even parts of the backbone, or the cells visited
    max_nodes: int = 24  # the GRU takes them one at a time, and that is most of a query's cost
    sequence_neighbours: int = 2
    place_scales: tuple[int, ...] = (1, 3, 9, 36, 1000)  # lattice spacings of the place codes, in cells

    # The network
    network: Literal["graph", "lstm"] = "graph"  # the LSTM is the paper's baseline
    hidden_channels: int = 48
    heads: int = 2
    orthogonal: bool = False  # start so; random layers in a row flatten the cell vectors to a few directions
    out_channels: int = 256
    outline_points: int = 8  # even steps that take six of those channels each

    # Training
    max_tracks: int = 20_000
    epochs: int = 40
    max_steps: int = 350  # bounds the time, whatever the corpus
    batch_size: int = 96
    hard_negatives: int = 11  # look-alikes that join each track drawn for a batch
    ranking_weight: float = 3.0  # of the loss that orders those by separation, beside the contrastive loss
    projection: bool = False  # take the loss after a projection head, not on the vector that is searched
    temperature: float = 0.05
    learning_rate: float = 4e-3

    @property
    def code_channels(self) -> int:
        """The channels of a vector that the outline leaves."""
        return self.out_channels - 6 * self.outline_points

    def scaled(self, effort: float) -> Self:
        """The same with so many times the training."""
        return replace(
            self, epochs=math.ceil(self.epochs * effort), max_steps=math.ceil(self.max_steps * effort)
        )


# Table 3 gives 0.01° cells, but the paper's headline result is the 0.0025° row of its Table 5. It states no
# threshold, temperature or learning rate; the last two here are those usual for SimCLR with Adam.
PAPER_CELL_DEG = 0.0025
PAPER = EncoderConfig(
    cell_deg=PAPER_CELL_DEG,
    min_cell_points=2,
    cell_channels=128,
    pretrain_epochs=10,
    nodes="cells",
    max_nodes=4_000,  # the longest track of Table 2
    place_scales=(),
    hidden_channels=128,
    orthogonal=True,
    out_channels=128,
    outline_points=0,
    max_tracks=1_000,
    epochs=200,
    max_steps=200,
    batch_size=1024,
    hard_negatives=0,
    ranking_weight=0,
    projection=True,
    temperature=0.1,
    learning_rate=2e-3,
)

Preset = Literal["default", "paper"]
PRESETS: dict[Preset, EncoderConfig] = {"default": EncoderConfig(), "paper": PAPER}

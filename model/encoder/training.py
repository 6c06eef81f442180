"""Contrastive training (CLAIS, section 3.2)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from model.encoder import node2vec
from model.encoder.batches import view_pairs
from model.encoder.config import EncoderConfig
from model.encoder.encoder import Encoder
from model.encoder.graphs import GraphBuilder
from model.encoder.network import Network
from model.encoder.places import make_codebook
from model.encoder.region import Region, choose_cell_deg
from model.errors import TooLittleDataError
from model.progress import Progress, quiet
from model.tracks.trajectory import Points

MIN_TRACKS = 8
MIN_POINTS = 4
MAX_POINTS = 1_000  # longer tracks are thinned for training, which bounds the cost of a step


def train(
    tracks: Sequence[Points], config: EncoderConfig, seed: int = 0, progress: Progress = quiet
) -> Encoder:
    """The region comes from all the tracks; the network learns from the first `config.max_tracks`."""
    examples = [t[:: math.ceil(len(t) / MAX_POINTS)] for t in tracks if len(t) >= MIN_POINTS][
        : config.max_tracks
    ]
    if len(examples) < MIN_TRACKS:
        raise TooLittleDataError(
            f"Training the encoder needs {MIN_TRACKS} trajectories of {MIN_POINTS} or more points, and "
            f"there are {len(examples)}. Load more with `clais ingest`."
        )
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    region = Region.of(tracks, config.cell_deg or choose_cell_deg(examples), config.min_cell_points)
    cells = node2vec.pretrain(
        region.neighbours(), config.cell_channels, config.pretrain_epochs, rng, progress
    )
    graphs = GraphBuilder(config, region, make_codebook(config.out_channels, rng))
    network = Network(config, cells)
    head = _projection_head(config.out_channels) if config.projection else nn.Identity()
    model = nn.Sequential(network, head).to("cuda" if torch.cuda.is_available() else "cpu")

    steps = min(config.epochs * math.ceil(len(examples) / config.batch_size), config.max_steps)
    optimiser = torch.optim.Adam(model.parameters(), config.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step, views in zip(range(steps), view_pairs(examples, config, rng), strict=False):
        loss = contrastive_loss(model(graphs(views)), config.temperature)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        progress("Training the encoder", step + 1, steps)
    return Encoder(graphs, network.cpu().eval())


def contrastive_loss(vectors: Tensor, temperature: float) -> Tensor:
    """Equation 3: by cosine, each view must pick out its partner among all the others."""
    unit = nn.functional.normalize(vectors)
    similarity = (unit @ unit.T / temperature).fill_diagonal_(-math.inf)
    return nn.functional.cross_entropy(similarity, torch.arange(len(unit), device=unit.device) ^ 1)


def _projection_head(channels: int) -> nn.Module:
    return nn.Sequential(nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, channels))

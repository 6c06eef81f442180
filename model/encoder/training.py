"""Training for two jobs: to know a damaged track again (CLAIS, section 3.2), and to rank its neighbours."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from model.encoder import node2vec
from model.encoder.batches import batches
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
SHARPNESS = 4.0  # a neighbour half as far off should be picked 2**4 times as often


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
    cell_deg = config.cell_deg or choose_cell_deg(examples)
    region = Region.of(tracks, cell_deg, config.min_cell_points, config.max_cells)
    cells = node2vec.pretrain(
        region.neighbours(), config.cell_channels, config.pretrain_epochs, rng, progress
    )
    graphs = GraphBuilder(config, region, make_codebook(config.code_channels, rng))
    network = Network(config, cells)
    head = ProjectionHead(config.out_channels) if config.projection else nn.Identity()
    model = nn.Sequential(network, head).to("cuda" if torch.cuda.is_available() else "cpu")

    steps = min(config.epochs * math.ceil(len(examples) / config.batch_size), config.max_steps)
    optimiser = torch.optim.Adam(model.parameters(), config.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step, batch in zip(range(steps), batches(examples, config, rng), strict=False):
        views, ranked = model(graphs(batch.views + batch.ranked)).tensor_split([len(batch.views)])
        loss = contrastive_loss(views, config.temperature)
        if batch.ranked and config.ranking_weight:
            loss += config.ranking_weight * ranking_loss(ranked, ranked.new_tensor(batch.separations_m))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        progress("Training the encoder", step + 1, steps)
    return Encoder(graphs, network.cpu().eval())


def contrastive_loss(vectors: Tensor, temperature: float) -> Tensor:
    """Equation 3: each view must pick out its partner. For unit vectors, the cosine is 1 - squared / 2."""
    logits = (-_squared_distances(vectors) / (2 * temperature)).fill_diagonal_(-math.inf)
    return cross_entropy(logits, torch.arange(len(logits), device=logits.device) ^ 1)


def ranking_loss(vectors: Tensor, separations_m: Tensor) -> Tensor:
    """ListNet: by squared distance, each track must pick among those of its group as their separations would.

    Both choices go by ratios, so the loss is the same in a harbour as at sea.
    """

    def logits(apart: Tensor) -> Tensor:
        return (-SHARPNESS * (apart + 1e-6).log()).masked_fill(separations_m == 0, -1e9)

    return cross_entropy(logits(_squared_distances(vectors)), logits(separations_m).softmax(dim=1))


def _squared_distances(vectors: Tensor) -> Tensor:
    return torch.cdist(vectors.double(), vectors.double()) ** 2  # an outline is large beside its differences


class ProjectionHead(nn.Module):
    """SimCLR's. Without its batch norms all views start alike, and training keeps only coarse position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        first, second = ((nn.Linear(channels, channels), nn.BatchNorm1d(channels)) for _ in range(2))
        self.layers = nn.Sequential(*first, nn.ReLU(), *second)

    def forward(self, vectors: Tensor) -> Tensor:
        return normalize(self.layers(vectors))

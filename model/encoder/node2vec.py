"""node2vec (Grover and Leskovec, 2016) on the region graph, with unbiased walks (p = q = 1)."""

import math

import numpy as np
import torch
from torch.nn.functional import logsigmoid

from model.arrays import Ints
from model.encoder.region import INVALID
from model.progress import Progress

WALK_LENGTH = 12
WINDOW = 4
NEGATIVES = 64  # drawn once for a whole batch
MAX_WALKS_A_STEP = 512


def pretrain(
    neighbours: Ints, channels: int, epochs: int, rng: np.random.Generator, progress: Progress
) -> torch.Tensor:
    """(cells + 1, channels) vectors, near each other for cells that are; zero for the invalid cell."""
    cells = len(neighbours) - 1
    if not cells:
        return torch.zeros(1, channels)
    vectors = torch.nn.Embedding(cells + 1, channels, sparse=True)
    torch.nn.init.normal_(vectors.weight, std=channels**-0.5)
    optimiser: torch.optim.Optimizer = torch.optim.SparseAdam(vectors.parameters(), lr=0.03)
    apart = (torch.arange(WALK_LENGTH)[:, None] - torch.arange(WALK_LENGTH)).abs()
    in_window = (apart > 0) & (apart <= WINDOW)
    for epoch in range(epochs):
        progress("Learning the region", epoch, epochs)
        for starts in np.array_split(rng.permutation(cells) + 1, math.ceil(cells / MAX_WALKS_A_STEP)):
            walked = vectors(torch.from_numpy(walks(neighbours, starts, rng)))  # (walks, length, channels)
            strangers = vectors(torch.from_numpy(rng.integers(1, cells + 1, NEGATIVES)))
            together = (walked @ walked.mT)[:, in_window]
            loss = -logsigmoid(together).mean() - 5 * logsigmoid(-walked @ strangers.T).mean()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
    progress("Learning the region", epochs, epochs)
    learnt: torch.Tensor = torch.nn.functional.normalize(vectors.weight.detach()) * channels**0.5
    learnt[INVALID] = 0
    return learnt


def walks(neighbours: Ints, starts: Ints, rng: np.random.Generator) -> Ints:
    """(starts, WALK_LENGTH) cells. A walk stays put on a cell with no neighbours."""
    steps = [starts]
    for _ in range(WALK_LENGTH - 1):
        options = neighbours[steps[-1]]
        degree = (options != INVALID).sum(axis=1)
        chosen = options[np.arange(len(starts)), rng.integers(np.maximum(degree, 1))]
        steps.append(np.where(degree > 0, chosen, steps[-1]))
    return np.stack(steps, axis=1)

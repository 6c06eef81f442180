"""Train the arrival model on moments of stored voyages, each hidden along with its neighbours in time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from model.arrays import Columns, Ints, SavedModel, read_only
from model.arrival.features import MIN_TIME_S, analogs_of, candidates_of, targets_of
from model.arrival.history import ArrivalHistory, Labels, Queries, history_of
from model.arrival.network import ArrivalConfig, Curves, Network, initial_weights, share_before
from model.errors import TooLittleDataError
from model.fitting import TORCH, Soap, fit, made_ahead
from model.forecast.calibration import COVERAGE
from model.forecast.timelines import blind_spans_s, covered_s
from model.progress import Progress, quiet
from model.tracks.thresholds import ANCHORAGE_M
from model.tracks.trajectory import Trajectory

MIN_VOYAGES = 20
POWERS = np.linspace(0.3, 1.2, 19)  # to which the odds may be raised


class Batch(NamedTuple):
    """Tensors, a row for each example."""

    fold: Tensor  # the member that does not learn from it
    own: Tensor
    analogs: Tensor
    candidates: Tensor
    candidate_pairs: Tensor
    is_right: Tensor  # (n, candidates + 1) the nearest to the true stop, or the last; none if that is unknown
    target: Tensor
    target_pairs: Tensor
    times_s: Tensor
    reckoned_s: Tensor
    log_time: Tensor  # that it really took to the target


def train(
    voyages: Mapping[int, Trajectory], *, seed: int = 0, effort: float = 1.0, progress: Progress = quiet
) -> SavedModel:
    """`effort` scales the number of steps. The result holds weights alone, and nothing of any voyage."""
    config, rng, history = (
        ArrivalConfig(),
        np.random.default_rng(seed),
        ArrivalHistory.open(history_of(voyages)),
    )
    count = len(history.stored.ends.key)
    if count < MIN_VOYAGES:
        raise TooLittleDataError(
            f"An arrival model needs {MIN_VOYAGES} voyages with times; there are {count}. "
            "Load more with `clais ingest`."
        )
    folds, span_s = rng.permutation(count) % config.members, covered_s(history.stored.tracks.time_s)
    members = [
        Network(
            TORCH,
            {name: nn.Parameter(torch.from_numpy(a)) for name, a in initial_weights(config, rng).items()},
        )
        for _ in range(config.members)
    ]

    def loss(*parts: Tensor) -> Tensor:
        batch = Batch(*parts)
        own = (Batch(*(part[batch.fold != fold] for part in batch)) for fold in range(config.members))
        return torch.stack([_loss(member, rows) for member, rows in zip(members, own, strict=True)]).mean()

    steps_needed = config.examples_per_voyage * count / config.batch_size
    steps = math.ceil(effort * np.clip(steps_needed, config.min_steps, config.max_steps))
    calibrating = math.ceil(min(effort, 1) * min(config.max_calibrating / config.batch_size, steps_needed))
    with made_ahead(lambda: _batch(config, history, folds, span_s, rng), steps + calibrating) as batches:
        weights = nn.ParameterList(weight for member in members for weight in member.weights.values())
        fit(weights, Soap, islice(batches, steps), steps, loss, "Training the arrival model", progress)
        calibration, quality = _calibrate(members, list(batches))
    tensors = {
        name: np.stack([member.weights[name].detach().numpy() for member in members])
        for name in members[0].weights
    }
    return SavedModel(asdict(config) | {"quality": quality}, tensors | calibration)


def _batch(
    config: ArrivalConfig, history: ArrivalHistory, folds: Ints, span_s: float, rng: np.random.Generator
) -> Batch:
    """Every voyage is as likely as another, and every moment of it."""
    (tracks, labels, ends, _), n = history.stored, config.batch_size
    voyages = rng.integers(len(folds), size=n)
    first, end = tracks.bounds[voyages], tracks.bounds[voyages + 1] - 1
    moments_s = rng.uniform(tracks.time_s[first], tracks.time_s[end])
    last = np.array(
        [a + tracks.time_s[a + 1 : b].searchsorted(t) for a, b, t in zip(first, end, moments_s, strict=True)]
    )
    shown = Labels(
        np.where(rng.random(n) < config.nameless_share, 0, labels.vessel[voyages]),
        np.where(rng.random(n) < config.unreported_share, 0, labels.reported[voyages]),
        np.where(rng.random(n) < config.unreported_share, -1, labels.ship_type[voyages]),
        np.where(rng.random((n, 1)) < config.unreported_share, np.nan, labels.before_xyz[voyages]),
    )
    blind_s = blind_spans_s(tracks.time_s[last], config.stalest * span_s * rng.random(n) ** 2)
    blind_s[rng.random(n) < config.unknown_water_share] = -np.inf, np.inf
    queries = Queries(tracks, first, last, Labels(*map(read_only, shown)), blind_s)
    analogs = analogs_of(history, queries)

    xyz, is_stop = candidates_of(history, queries, analogs), np.isfinite(ends.stop_s[voyages])
    misses_m = np.linalg.norm(xyz - tracks.places[end, None, :3], axis=2)
    misses_m = np.where(is_stop[:, None] & np.isfinite(misses_m), misses_m, np.inf)
    nearest = np.column_stack([misses_m, np.full(n, ANCHORAGE_M)]).argmin(axis=1)
    is_right = (nearest[:, None] == np.arange(xyz.shape[1] + 1)) & ~ends.is_unfinished[voyages, None]

    is_waypoint = ~is_stop | (rng.random(n) < config.waypoint_share)
    reached = np.where(is_waypoint, rng.integers(last + 1, end + 1), end)
    taken_s = np.where(is_waypoint, tracks.time_s[reached], ends.arrived_s[voyages]) - tracks.time_s[last]
    parts = (
        folds[voyages],
        analogs.own,
        analogs.facts,
        *targets_of(history, queries, analogs, xyz)[:2],
        is_right,
        *targets_of(history, queries, analogs, tracks.places[reached, None, :3].astype(np.float64)),
        np.log(taken_s.clip(0) + MIN_TIME_S).astype(np.float32)[:, None],
    )
    return Batch(*map(torch.from_numpy, parts))


def _outputs(network: Network, batch: Batch) -> tuple[Tensor, Curves]:
    context = network.context(batch.own, batch.analogs)
    return (
        network.stop_logits(context, batch.candidates, batch.candidate_pairs),
        network.times(context, batch.target, batch.target_pairs, batch.times_s, batch.reckoned_s),
    )


def _loss(network: Network, batch: Batch) -> Tensor:
    """Minus the log likelihood of the stop and of the time."""
    logits, curves = _outputs(network, batch)
    rising = ((batch.log_time - curves.centres) / curves.widths).sigmoid()
    density = (curves.shares * rising * (1 - rising) / curves.widths).sum(1)
    total: Tensor = -(logits.log_softmax(1) * batch.is_right).sum() - (density + 1e-5).log().sum()
    return total / max(len(logits), 1)


@torch.inference_mode()
def _calibrate(members: Sequence[Network], batches: Sequence[Batch]) -> tuple[Columns, str]:
    """The power for the odds, the levels of the three times, the furthest target, and a sentence on quality.

    Each example is answered by the one member that never learned from its voyage.
    """
    answers = []
    for batch, (fold, member) in product(batches, enumerate(members)):
        if (is_own := batch.fold == fold).any():
            own = Batch(*(part[is_own] for part in batch))
            logits, curves = _outputs(member, own)
            answers.append((logits, own.is_right, share_before(TORCH, curves, own.log_time)))
    logits, is_right, before = (torch.cat(part) for part in zip(*answers, strict=True))
    likelihoods = [((power * logits).log_softmax(1) * is_right).sum() for power in POWERS.tolist()]
    tail = (1 - COVERAGE) / 2
    earliest, latest = np.quantile(before.numpy(), [tail, 1 - tail]).clip([1e-3, 0.75], [0.25, 1 - 1e-3])
    is_known = is_right.any(1)
    hits = is_right.gather(1, logits.argmax(1, keepdim=True)).sum()
    return {
        "power": POWERS[[np.argmax(likelihoods)]],
        "levels": np.array([earliest, 0.5, latest]),
        "furthest_s": np.quantile(torch.cat([batch.reckoned_s for batch in batches]).numpy(), [0.99]),
    }, f"On held-out voyages its first answer is right {hits / is_known.sum().clamp(1):.0%} of the time."

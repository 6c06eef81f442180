"""Train every method on some voyages, and calibrate it on others that it never learned from."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn

from model.arrays import Columns, Floats, Ints, SavedModel
from model.errors import TooLittleDataError
from model.fitting import TORCH, Soap, fit, made_ahead
from model.forecast.calibration import COVERAGE, calibrate, likeliest_powers, log_likelihoods
from model.forecast.features import gather_features, pace_m_s, to_deviations
from model.forecast.forecaster import CHUNK
from model.forecast.history import History, index_history
from model.forecast.methods import ForecasterConfig, Method
from model.forecast.motion import LEADS_MIN, RawForecast, reckon
from model.forecast.network import NetworkOutput, by_analogs, forward, initial_weights
from model.forecast.paths import follow_tracks, straight_paths
from model.forecast.recurrent import RecurrentNetwork
from model.forecast.recurrent_training import train_recurrents
from model.forecast.timelines import (
    Examples,
    ExampleSampler,
    VesselTimelines,
    blind_spans_s,
    join_voyages,
    sampler_of,
)
from model.progress import Progress, quiet
from model.tracks.trajectory import Trajectory

MIN_VOYAGES = 10
MIN_MOVING_S = 5 * 3600
SIDE_LOSS = 0.01  # weight of the spread and the odds: they must not bend the forecast
QUALITY_MIN = 30  # the lead at which training reports its error


def train(
    voyages: Sequence[Trajectory], *, seed: int = 0, effort: float = 1.0, progress: Progress = quiet
) -> SavedModel:
    """`effort` scales the number of steps. The result holds weights alone, and nothing of any voyage."""
    config, rng = ForecasterConfig(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    timelines = join_voyages(voyages)
    learning, held_out = split_samplers(config, timelines, rng)
    history = History.open(index_history(timelines, np.arange(len(voyages))))
    weights = _train_analogs(config, history, learning, rng, effort, progress)

    recurrents = train_recurrents(config, learning, held_out, rng, effort, progress)
    config, region = recurrents[0].config, recurrents[0].region

    groups, quality = _calibrate(config, weights, history, recurrents, held_out, rng, progress)
    groups |= {"analogs": weights, "region": region._asdict()}
    groups |= {net.cell: {name: a.numpy() for name, a in net.state_dict().items()} for net in recurrents}
    tensors = {f"{group}/{name}": array for group, own in groups.items() for name, array in own.items()}
    quality += f" The LSTM and the RNN have {config.depth} layers, and K = {config.feature_points}."
    return SavedModel(asdict(config) | {"quality": quality}, tensors)


def split_samplers(
    config: ForecasterConfig, timelines: VesselTimelines, rng: np.random.Generator
) -> tuple[ExampleSampler, ExampleSampler]:
    """One to learn from, and one of the voyages that are held out."""
    moving = sampler_of(timelines, np.ones(len(timelines.points), np.bool_), rest_weight=0)
    voyages = np.unique(timelines.voyage[moving.fixes])
    if len(voyages) < MIN_VOYAGES or moving.total_s < MIN_MOVING_S:
        raise TooLittleDataError(
            f"A forecaster needs {MIN_VOYAGES} voyages with times, and {MIN_MOVING_S // 3600} hours "
            f"on the move; there are {len(voyages)} with {moving.total_s / 3600:.1f} hours. "
            "Load more with `clais ingest`."
        )
    count = max(round(config.held_out_share * len(voyages)), min(config.min_held_out, len(voyages) // 4))
    is_held_out = np.isin(
        timelines.voyage, rng.choice(voyages, min(count, config.max_held_out), replace=False)
    )
    return sampler_of(timelines, ~is_held_out), sampler_of(timelines, is_held_out)


def _train_analogs(
    config: ForecasterConfig,
    history: History,
    sampler: ExampleSampler,
    rng: np.random.Generator,
    effort: float,
    progress: Progress,
) -> Columns:
    def make_batch() -> list[Tensor]:
        examples = sampler.examples(config.batch_size, rng, short_share=config.short_share)
        motion, (vessels, blind_s) = examples.motion, _circumstances(config, sampler, examples, rng)
        vessels[rng.random(config.batch_size) < config.nameless_share] = -1
        features = gather_features(history, motion, vessels, blind_s, history.find(motion, vessels, blind_s))
        truth = to_deviations(motion, examples.offsets_m).astype(np.float32)
        importance = np.isfinite(truth[..., 0]) * pace_m_s(motion)[:, None]  # errors count in metres
        return [*map(torch.from_numpy, (*features, np.nan_to_num(truth), importance.astype(np.float32)))]

    def loss(*batch: Tensor) -> Tensor:
        *features, truth, importance = batch
        return _analog_loss(forward(TORCH, weights, *features), truth, importance)

    weights = {name: nn.Parameter(torch.from_numpy(a)) for name, a in initial_weights(config, rng).items()}
    steps_needed = config.max_passes * sampler.total_s / 60 / config.batch_size
    steps = math.ceil(effort * np.clip(steps_needed, config.min_steps, config.max_steps))
    with made_ahead(make_batch, steps) as batches:
        fit(
            nn.ParameterList(weights.values()),
            Soap,
            batches,
            steps,
            loss,
            "Training the forecaster",
            progress,
        )
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _analog_loss(output: NetworkOutput, truth: Tensor, importance: Tensor) -> Tensor:
    """`truth` is (n, leads, 2) deviations, and `importance` is (n, leads), 0 where the truth is unknown.

    The forecast minimises distance, not its square, so at a fork it leans to the likelier branch rather than
    the middle. The spread is a quantile, and the odds are a mixture's weights.
    """
    error = ((output.deviations - truth).square().sum(-1) + 1e-6).sqrt()
    beyond = (error.detach() + 0.003).log() - output.log_spreads
    pinball = torch.maximum(COVERAGE * beyond, (COVERAGE - 1) * beyond)
    misses = (output.ways - truth.mT[..., None]).abs().sum(1)  # (n, leads, analogs)
    likelihood = ((output.odds * (-misses / 0.1).exp()).sum(-1) + 1e-3).log()
    total: Tensor = (importance * (error + SIDE_LOSS * (5 * pinball - likelihood))).sum()
    return total / importance.sum()


def _circumstances(
    config: ForecasterConfig, sampler: ExampleSampler, examples: Examples, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Each example's vessel, and the time that is hidden from it, as if the history were somewhat stale."""
    timelines = sampler.timelines
    stale_s = config.stalest * timelines.span_s * rng.random(len(examples.fixes))
    return timelines.vessel[timelines.run_of(examples.fixes)], blind_spans_s(examples.motion.time_s, stale_s)


def _calibrate(
    config: ForecasterConfig,
    weights: Columns,
    history: History,
    recurrents: Sequence[RecurrentNetwork],
    sampler: ExampleSampler,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[str, Columns], str]:
    """Each method's factors for its radii and the powers for the odds at forks, and a sentence on quality."""
    count = min(config.max_calibrating, math.ceil(sampler.total_s / 60))
    examples = sampler.examples(count, rng)
    vessels, blind_s = _circumstances(config, sampler, examples, rng)
    pieces, forks = [], []
    for start in range(0, count, CHUNK):
        rows = slice(start, start + CHUNK)
        motion = examples.motion.take(rows)
        analogs = by_analogs(weights, history, motion, vessels[rows], blind_s[rows])
        sailing = analogs.has_history & ~motion.is_moored
        paths = straight_paths(motion, analogs.raw.offsets_m[:, :, None], LEADS_MIN[-1])
        follow_tracks(
            history.states,
            analogs.found,
            blind_s[rows],
            motion,
            analogs.raw.spreads_m,
            sailing[:, None],
            paths,
        )
        is_supported = (
            analogs.is_supported & analogs.has_history[:, None]
        )  # no other radius is a measured one
        pieces.append(
            (motion.to_frame(paths[:, 0, LEADS_MIN]), np.where(is_supported, analogs.raw.spreads_m, np.nan))
        )
        forks.append(
            log_likelihoods(analogs.ways_m[sailing], analogs.odds[sailing], examples.offsets_m[rows][sailing])
        )
    raw: dict[Method, RawForecast] = {
        "analogs": RawForecast(*map(np.concatenate, zip(*pieces, strict=True))),
        "dead_reckoning": reckon(examples.motion),
    }
    for done, network in enumerate(recurrents, 1):
        raw[network.cell] = network.forecast(examples.motion)
        progress("Calibrating the forecaster", done, len(recurrents))
    factors: Columns = {method: calibrate(own, examples) for method, own in raw.items()}
    every = sampler_of(sampler.timelines, np.ones(len(sampler.timelines.points), np.bool_))
    unlearned = every.examples(min(config.max_calibrating, math.ceil(every.total_s / 60)), rng)
    factors["dead_reckoning"] = calibrate(reckon(unlearned.motion), unlearned)  # it learns from no voyage
    return {"factors": factors, "forks": {"powers": likeliest_powers(np.sum(forks, axis=0))}}, _quality(
        raw, examples
    )


def _quality(raw: dict[Method, RawForecast], examples: Examples) -> str:
    """At QUALITY_MIN, or at the longest lead short of it that a held-out voyage lasts for."""
    is_known = np.isfinite(examples.offsets_m[..., 0])
    lead = np.flatnonzero(is_known.any(axis=0) & (LEADS_MIN <= QUALITY_MIN)).max(initial=0)
    learned_m, reckoned_m = (
        np.linalg.norm((own.offsets_m - examples.offsets_m)[is_known[:, lead], lead], axis=-1).mean()
        for own in (raw["analogs"], raw["dead_reckoning"])
    )
    return (
        f"On held-out voyages the mean error at {LEADS_MIN[lead]} minutes is {learned_m:,.0f} m; "
        f"dead reckoning's is {reckoned_m:,.0f} m."
    )

"""Train every method on some voyages, and calibrate it on others that it never learned from."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar, get_args

import numpy as np
import torch
from torch import Tensor, nn

from model.arrays import Floats, Ints
from model.errors import TooLittleDataError
from model.forecast import recurrent
from model.forecast.analogs import Analogs
from model.forecast.calibration import calibrate
from model.forecast.dead_reckoning import reckon
from model.forecast.evidence import gather_evidence, pace_m_s, to_deviations
from model.forecast.examples import Examples, Moments, blind_spans_s, moments_of
from model.forecast.forecaster import CHUNK, Forecaster
from model.forecast.fork_calibration import likeliest_powers, log_likelihoods
from model.forecast.history import History, index_history, states_of
from model.forecast.leads import Sketch
from model.forecast.logbook import Logbook, write_logbook
from model.forecast.methods import Cell, Method
from model.forecast.motion import WAKE_POINTS
from model.forecast.network import AnalogNetwork, loss_of
from model.forecast.recurrent import RecurrentConfig, RecurrentNetwork, Sequences
from model.progress import Progress, quiet
from model.simplification import choose_k, losses_by_k_m
from model.tracks.geodesy import to_lon_lat
from model.tracks.trajectory import Trajectory, make_points

T = TypeVar("T")

MIN_VOYAGES = 10
MIN_UNDER_WAY_S = 5 * 3600
HELD_OUT, MAX_HELD_OUT = 0.15, 1000  # of the voyages; a thousand pin the coverage to about 1%
MAX_CALIBRATING = 10_000  # examples; at most one for each minute held out

MIN_STEPS = 300  # with fewer, the network has not learned even to follow an analog
MAX_STEPS, BATCH_SIZE = 7000, 256  # what two cores do in under four minutes
MAX_PASSES = 5  # over each minute under way; past this, a small corpus is learned by heart
STALEST = 0.25  # of the corpus's time span: a model is used for a while after it is trained
NAMELESS_SHARE = 0.2  # of examples, which are shown without their vessel's id
SHORT_SHARE = 0.08  # and whose track is cut short, down to two fixes
MAX_SEQUENCES, RECURRENT_EPOCHS, RECURRENT_BATCH_SIZE = 12_800, 4, 128


def train(
    voyages: Sequence[Trajectory], *, seed: int = 0, effort: float = 1.0, progress: Progress = quiet
) -> Forecaster:
    """`effort` scales the number of steps."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    logbook = write_logbook(voyages)
    learning, held_out = split_moments(logbook, rng)
    history = index_history(states_of(logbook))
    analogs = Analogs(history, _train_analogs(history, learning, rng, effort, progress))

    recurrents: dict[Method, RecurrentNetwork] = {}
    count = round(min(effort, 1) * min(MAX_SEQUENCES, learning.total_s / 60))
    config, sequences = recurrent_examples(learning, max(count, RECURRENT_BATCH_SIZE), rng)
    for cell in get_args(Cell):
        recurrents[cell] = RecurrentNetwork(replace(config, cell=cell))
        train_recurrent(
            recurrents[cell], sequences, round(RECURRENT_EPOCHS * max(effort, 1)), progress=progress
        )

    factors, fork_powers = _calibrate(analogs, recurrents, held_out, rng, progress)
    return Forecaster(analogs, recurrents, factors, fork_powers, logbook.voyage_ids, logbook.vessel_ids)


def split_moments(logbook: Logbook, rng: np.random.Generator) -> tuple[Moments, Moments]:
    """Those to learn from, and those of the voyages that are held out."""
    moving = moments_of(logbook, np.ones(len(logbook.points), np.bool_), rest_weight=0)
    voyages, under_way_s = np.unique(logbook.voyage[moving.fixes]), moving.total_s
    if len(voyages) < MIN_VOYAGES or under_way_s < MIN_UNDER_WAY_S:
        raise TooLittleDataError(
            f"A forecaster needs {MIN_VOYAGES} voyages with times, and {MIN_UNDER_WAY_S // 3600} hours "
            f"under way; there are {len(voyages)} with {under_way_s / 3600:.1f} hours. "
            "Load more with `clais ingest`."
        )
    is_held_out = np.zeros(len(logbook.voyage_ids), np.bool_)
    is_held_out[rng.choice(voyages, min(round(HELD_OUT * len(voyages)), MAX_HELD_OUT), replace=False)] = True
    return moments_of(logbook, ~is_held_out[logbook.voyage]), moments_of(logbook, is_held_out[logbook.voyage])


def _train_analogs(
    history: History, moments: Moments, rng: np.random.Generator, effort: float, progress: Progress
) -> AnalogNetwork:
    def make_batch() -> list[Tensor]:
        examples = moments.examples(BATCH_SIZE, rng, short_share=SHORT_SHARE)
        motion, (vessels, blind_s) = examples.motion, _circumstances(moments, examples, rng)
        vessels[rng.random(BATCH_SIZE) < NAMELESS_SHARE] = -1
        evidence = gather_evidence(history, motion, vessels, blind_s, history.find(motion, vessels, blind_s))
        truth = to_deviations(motion, examples.offsets_m).astype(np.float32)
        importance = np.isfinite(truth[..., 0]) * pace_m_s(motion)[:, None]  # errors count in metres
        return [*map(torch.from_numpy, (*evidence, np.nan_to_num(truth), importance.astype(np.float32)))]

    def loss(*batch: Tensor) -> Tensor:
        *evidence, truth, importance = batch
        return loss_of(network(*evidence), truth, importance)

    network = AnalogNetwork()
    steps_needed = MAX_PASSES * moments.total_s / 60 / BATCH_SIZE
    steps = math.ceil(effort * np.clip(steps_needed, MIN_STEPS, MAX_STEPS))
    with _made_ahead(make_batch, steps) as batches:
        fit(network, batches, steps, loss, "analogs", progress)
    return network


def _circumstances(moments: Moments, examples: Examples, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each example's vessel, and the time that is hidden from it, as if the history were somewhat stale."""
    book = moments.logbook
    stale_s = STALEST * book.span_s * rng.random(len(examples.fixes))
    return book.vessel[book.run_of(examples.fixes)], blind_spans_s(examples.motion.time_s, stale_s)


def recurrent_examples(
    moments: Moments, count: int, rng: np.random.Generator
) -> tuple[RecurrentConfig, Sequences]:
    """K is chosen as in the paper, on the recent tracks that the network will read."""
    examples = moments.examples(count, rng)
    some = examples.motion.take(rng.permutation(count)[:50])
    k = choose_k(losses_by_k_m([make_points(*to_lon_lat(wake)) for wake in some.from_frame(some.wake_m)]))
    centre_xyz = examples.motion.xyz.mean(axis=0)
    extent_m = float((examples.motion.xyz - centre_xyz).std()) + 1000
    config = RecurrentConfig("lstm", min(k, WAKE_POINTS), centre_xyz.tolist(), extent_m)
    return config, recurrent.sequences_of(config, moments.logbook, examples)


def train_recurrent(
    network: RecurrentNetwork,
    sequences: Sequences,
    epochs: int,
    batch_size: int = RECURRENT_BATCH_SIZE,
    progress: Progress = quiet,
) -> None:
    def loss(inputs: Tensor, targets: Tensor) -> Tensor:
        errors = recurrent.step_errors(network, Sequences(inputs, targets))
        return errors.square().mean()

    count = len(sequences.inputs)
    picks = [rows for _ in range(epochs) for rows in torch.split(torch.randperm(count), batch_size)]
    batches = ([part[rows] for part in sequences] for rows in picks)
    fit(network, batches, len(picks), loss, network.config.cell.upper(), progress)


def fit(
    network: nn.Module,
    batches: Iterable[Sequence[Tensor]],
    steps: int,
    loss: Callable[..., Tensor],
    name: str,
    progress: Progress,
) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network.to(device).train()
    optimiser = torch.optim.AdamW(network.parameters(), 4e-3, (0.9, 0.98), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(  # warm up, hold, and fall to nothing
        optimiser, lambda step: min((step + 1) / (0.04 * steps), 1, (steps - step) / (0.7 * steps))
    )
    for step, batch in enumerate(batches):
        optimiser.zero_grad()
        torch.autograd.backward(loss(*(part.to(device) for part in batch)))
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        progress(f"Training the forecaster ({name})", step + 1, steps)
    network.cpu().eval()


@contextlib.contextmanager
def _made_ahead(make: Callable[[], T], count: int) -> Iterator[Iterator[T]]:
    """One core makes the next batch while another learns from this one."""

    def batches() -> Iterator[T]:
        waiting = deque(maker.submit(make) for _ in range(min(count, 4)))
        for left in range(count, 0, -1):
            if left > len(waiting):
                waiting.append(maker.submit(make))
            yield waiting.popleft().result()

    threads = torch.get_num_threads()
    torch.set_num_threads(min(max(threads - 1, 1), 4))
    torch.set_flush_denormal(True)  # softmax makes many, and some processors are very slow with them
    try:
        with ThreadPoolExecutor(1) as maker:
            yield batches()
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


def _calibrate(
    analogs: Analogs,
    recurrents: dict[Method, RecurrentNetwork],
    moments: Moments,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[Method, Floats], Floats]:
    """Each method's factors for its radii, and the powers for the odds at forks."""
    count = min(MAX_CALIBRATING, math.ceil(moments.total_s / 60))
    examples = moments.examples(count, rng)
    vessels, blind_s = _circumstances(moments, examples, rng)
    pieces, forks = [], []
    for start in range(0, count, CHUNK):
        rows = slice(start, start + CHUNK)
        motion = examples.motion.take(rows)
        advice = analogs.advise(motion, vessels[rows], blind_s[rows])
        sailing = advice.has_history & ~motion.is_moored
        pieces.append(advice.sketch)
        forks.append(
            log_likelihoods(advice.ways_m[sailing], advice.odds[sailing], examples.offsets_m[rows][sailing])
        )
    sketches: dict[Method, Sketch] = {
        "analogs": Sketch(*map(np.concatenate, zip(*pieces, strict=True))),
        "dead_reckoning": reckon(examples.motion),
    }
    for done, (cell, network) in enumerate(recurrents.items(), 1):
        sketches[cell] = network.sketch(examples.motion)
        progress("Calibrating the forecaster", done, len(recurrents))
    factors = {method: calibrate(sketch, examples) for method, sketch in sketches.items()}
    return factors, likeliest_powers(np.sum(forks, axis=0))

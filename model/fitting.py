"""The training loop of the networks that weigh analogs, and of the paper's recurrent ones."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu
from torch.optim import Optimizer

from model.networks import Operations
from model.progress import Progress

T = TypeVar("T")

TORCH = Operations(
    linear, torch.sigmoid, silu, lambda logits: logits.softmax(-1), torch.log, torch.cat, torch.detach
)


DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MOMENTUM, MEMORY, WEIGHT_DECAY = 0.9, 0.98, 0.05


def adam(weights: Iterable[Tensor]) -> Optimizer:
    return torch.optim.AdamW(weights, 4e-3, (MOMENTUM, MEMORY), weight_decay=WEIGHT_DECAY, fused=True)


class Soap(Optimizer):
    """Adam along the principal axes of each layer's gradients, which is known as SOAP.

    The features of analogs are strongly correlated, and plain Adam is slow to tell them apart.
    """

    TURN_STEPS = 20  # between updates of the axes, which cost as much as several steps

    def __init__(self, weights: Iterable[Tensor]) -> None:
        super().__init__(weights, {"lr": 5e-3})
        self._steps = 0

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        self._steps += 1
        [group] = self.param_groups
        for weight in group["params"]:
            direction = self._direction(self.state[weight], weight.grad.reshape(len(weight), -1))
            weight.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(direction.view_as(weight), alpha=group["lr"])

    def _direction(self, state: dict[str, Any], gradient: Tensor) -> Tensor:
        if not state:
            state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
            state["axes"] = [torch.eye(size, device=gradient.device) for size in gradient.shape]
            state["moments"] = [torch.zeros_like(axes) for axes in state["axes"]]
        left, right = state["axes"]
        mean = state["mean"].lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM**self._steps)
        square = state["square"].lerp_((left.T @ gradient @ right).square(), 1 - MEMORY)
        turned = left.T @ mean @ right / ((square / (1 - MEMORY**self._steps)).sqrt() + 1e-8)

        is_layer = gradient.shape[1] > 1  # a bias keeps the axes that it has
        for side, own in enumerate((gradient, gradient.T) if is_layer and self._steps % 2 == 0 else ()):
            moments, old = state["moments"][side].addmm_(own, own.T, beta=0.95), state["axes"][side]
            if self._steps % self.TURN_STEPS == 4:  # one step of power iteration
                new = state["axes"][side] = torch.linalg.qr(
                    moments @ old / (moments.trace() + 1e-30) + 1e-7 * old
                ).Q
                overlap = (new.T @ old).square()
                state["square"] = state["square"] @ overlap.T if side else overlap @ state["square"]
        direction: Tensor = left @ turned @ right.T
        return direction


def fit(
    network: nn.Module,
    kind: Callable[[Iterable[Tensor]], Optimizer],
    batches: Iterable[Sequence[Tensor]],
    steps: int,
    loss: Callable[..., Tensor],
    stage: str,
    progress: Progress,
) -> None:
    optimiser = kind(network.to(DEVICE).train().parameters())
    schedule = torch.optim.lr_scheduler.LambdaLR(  # warm up, hold, and fall to nothing
        optimiser, lambda step: min((step + 1) / (0.04 * steps), 1, (steps - step) / (0.7 * steps))
    )
    for step, batch in enumerate(batches):
        optimiser.zero_grad()
        torch.autograd.backward(loss(*(part.to(DEVICE) for part in batch)))
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        progress(stage, step + 1, steps)
    network.cpu().eval()


@contextlib.contextmanager
def made_ahead(make: Callable[[], T], count: int) -> Iterator[Iterator[T]]:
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

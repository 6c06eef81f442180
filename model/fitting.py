"""The training loop of the networks that weigh analogs, and of the paper's recurrent ones."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu

from model.networks import Operations
from model.progress import Progress

T = TypeVar("T")

TORCH = Operations(
    linear, torch.sigmoid, silu, lambda logits: logits.softmax(-1), torch.log, torch.cat, torch.detach
)


def fit(
    network: nn.Module,
    batches: Iterable[Sequence[Tensor]],
    steps: int,
    loss: Callable[..., Tensor],
    stage: str,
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

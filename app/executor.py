"""Run pure functions side by side without running ahead of memory: on threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from model.errors import UserError

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 4)  # more would wait for the one thread that reads or writes
MAX_UNDER_WAY = 16  # on a cluster; each task and its result are held here


def results(tasks: Iterable[tuple[T, Callable[[], R]]], cluster: str | None = None) -> Iterator[tuple[T, R]]:
    """Each task's label, which stays in this process, with what its function returned. In order."""
    pending: deque[tuple[T, Future[R]]] = deque()
    with _executor(cluster) as (executor, ahead):
        for label, function in tasks:
            pending.append((label, executor.submit(function)))
            if len(pending) > ahead:
                label, future = pending.popleft()
                yield label, future.result()
        for label, future in pending:
            yield label, future.result()


@contextmanager
def _executor(cluster: str | None) -> Iterator[tuple[Executor, int]]:
    if not cluster:
        with ThreadPoolExecutor(THREADS) as threads:
            yield threads, THREADS
        return
    try:
        from distributed import Client
    except ImportError:
        raise UserError("CLAIS_CLUSTER needs Dask. Install clais with its `cluster` extra.") from None
    try:
        client = Client(cluster, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"CLAIS_CLUSTER names no Dask scheduler that answers: {error}") from None
    with client:
        slots = sum(client.nthreads().values())
        if not slots:
            raise UserError(
                "The Dask scheduler at CLAIS_CLUSTER has no workers. Start some with `dask worker`."
            )
        yield client.get_executor(pure=False), min(2 * slots, MAX_UNDER_WAY)

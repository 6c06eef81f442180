"""Run pure functions side by side without running ahead of memory: on threads, or on a Dask cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from model.cores import CORES
from model.errors import UserError

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(CORES, 4)  # more would wait for the one thread that reads or writes
MAX_UNDER_WAY = 16  # on a cluster; each task and its result are held here
WORKER_WAIT_S = 30  # for a lost worker to be restarted
NO_WORKERS = "The Dask scheduler at CLAIS_CLUSTER has no workers. Start some with `dask worker`."


def results(tasks: Iterable[tuple[T, Callable[[], R]]], cluster: str | None = None) -> Iterator[tuple[T, R]]:
    """Each task's label, which stays in this process, with what its function returned. In order."""
    pending: deque[tuple[T, Future[R]]] = deque()
    with _executor(cluster) as (executor, ahead, slots):
        for label, function in tasks:
            pending.append((label, executor.submit(function)))
            if len(pending) > ahead:
                label, future = pending.popleft()
                yield label, _result(future, slots)
        for label, future in pending:
            yield label, _result(future, slots)


def _result(future: Future[R], slots: Callable[[], int]) -> R:
    """Dask itself would wait for a new worker for ever."""
    seen_s = time.monotonic()
    while wait([future], timeout=1).not_done:
        if slots():
            seen_s = time.monotonic()
        elif time.monotonic() - seen_s > WORKER_WAIT_S:
            raise UserError(NO_WORKERS)
    return future.result()


@contextmanager
def _executor(cluster: str | None) -> Iterator[tuple[Executor, int, Callable[[], int]]]:
    """An executor, how many tasks to keep under way, and a way to ask how many it can run now."""
    if not cluster:
        with ThreadPoolExecutor(THREADS) as threads:
            yield threads, THREADS, lambda: THREADS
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

        def slots() -> int:
            return sum(client.nthreads().values())

        if not slots():
            raise UserError(NO_WORKERS)
        yield client.get_executor(pure=False), min(2 * slots(), MAX_UNDER_WAY), slots

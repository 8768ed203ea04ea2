"""Map a function over inputs in worker processes, and survive a worker that terminates."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from threadpoolctl import threadpool_limits

from sejxl.core import progress

T = TypeVar("T")
R = TypeVar("R")

_QUEUE_LENGTH_PER_PROCESS = 6
_MAX_PROCESSES = 61  # on Windows


def map_in_processes(
    function: Callable[[T], R], inputs: Sequence[T], jobs: int | None, on_crash: Callable[[T], R]
) -> Iterator[R]:
    """Yield results in order; `on_crash` gives that of an input that terminates its process."""
    process_count = min(jobs or os.cpu_count() or 1, len(inputs), _MAX_PROCESSES)
    if process_count <= 1:
        yield from map(function, inputs)
        return
    pending = deque(inputs)
    while pending:
        yield from _run_process_pool(function, pending, process_count)
        if pending:
            # Retrying the next input in isolation shows whether it caused the crash.
            retried = deque([pending.popleft()])
            yield from _run_process_pool(function, retried, 1)
            yield from map(on_crash, retried)


def _run_process_pool(
    function: Callable[[T], R], pending: deque[T], process_count: int
) -> Iterator[R]:
    """Pop each completed input, until a worker crashes. A short queue bounds the memory."""
    other_processes = set(multiprocessing.active_children())
    futures: deque[Future[R]] = deque()
    pool = ProcessPoolExecutor(process_count, initializer=_initialise_worker)
    try:
        while pending:
            while len(futures) < min(len(pending), process_count * _QUEUE_LENGTH_PER_PROCESS):
                futures.append(pool.submit(function, pending[len(futures)]))
            result = futures.popleft().result()
            pending.popleft()
            yield result
    except BrokenProcessPool:
        return
    finally:
        # Workers write no files, so killing them loses nothing.
        for process in set(multiprocessing.active_children()) - other_processes if pending else ():
            process.kill()
        pool.shutdown()


def _initialise_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    progress.clear_listener()
    threadpool_limits(1)
    threading.Thread(target=_terminate_with_parent, daemon=True).start()


def _terminate_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

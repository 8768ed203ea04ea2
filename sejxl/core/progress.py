"""Report the progress of long calculations to an optional listener."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_progress(task: str, completed_count: int, total_count: int) -> None:
    if listener := _listener.get():
        listener(task, completed_count, total_count)


def clear_listener() -> None:
    """Call in a forked process, whose copy of a progress bar may hold a lock indefinitely."""
    _listener.set(None)


@contextmanager
def attach_listener(listener: Listener) -> Iterator[None]:
    """Call `listener(task, completed_count, total_count)` during the block's calculations."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

"""Messages and progress, which go to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sejxl.core import progress


def print_message(message: str) -> None:
    print(strip_control_characters(message), file=sys.stderr)


def strip_control_characters(message: str) -> str:
    """Remove control characters, so that a cell's text cannot act as an escape sequence."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in message)


@contextmanager
def show_progress(is_enabled: bool = True) -> Iterator[None]:
    """Show a progress bar for each unfinished task that reports during the block."""
    if not is_enabled or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    task_ids: dict[str, TaskID] = {}
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:

        def update_bar(task: str, completed: int, total: int) -> None:
            if task not in task_ids:
                task_ids[task] = bars.add_task(task)
            bars.update(task_ids[task], completed=completed, total=total, visible=completed < total)

        with progress.attach_listener(update_bar):
            yield

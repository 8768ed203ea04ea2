"""What a ribbon command asks the VBA to do, and the temporary files involved."""

import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import Literal, NamedTuple

from sejxl.core.errors import Problem
from sejxl.core.formatting import format_count, format_list
from sejxl.io.atomic import write_atomically
from sejxl.io.grid import parse_address
from sejxl.output.book import Book

# A message box holds about 1,000 characters.
_MAX_MESSAGE_LENGTH, _MAX_PROBLEMS, _MAX_PROBLEM_LENGTH = 1000, 4, 210


class Action(NamedTuple):
    """`new` opens an unsaved copy, `import` adds sheets, and `show` leaves the path to Windows."""

    verb: Literal["new", "open", "import", "show", "goto"]
    target: Path | str


class Reply(NamedTuple):
    message: str = ""
    actions: Sequence[Action] = ()


@cache
def _get_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="sejxl-")


def get_temporary_path(name: str) -> Path:
    # Windows may delete temporary directories while Excel stays open.
    Path(_get_temporary_directory().name).mkdir(exist_ok=True)
    return Path(_get_temporary_directory().name, name)


def write_temporary_file(name: str, content: bytes) -> Path:
    write_atomically(path := get_temporary_path(name), content)
    return path


def delete_temporary_files() -> None:
    _get_temporary_directory().cleanup()
    _get_temporary_directory.cache_clear()


def open_page(title: str, heading: str, sections: Iterable[tuple[str, list[str]]]) -> Action:
    book = Book(name := f"sejxl {title.lower()}")
    book.write_page(title, heading, sections)
    return Action("new", write_temporary_file(f"{name}.xlsx", book.to_bytes()))


def report_problems(problems: Iterable[Problem], reply: Reply, *, go_to_cell: bool) -> Reply:
    """Add the first problems to `reply`, errors first, and a workbook if the message omits any."""
    by_level: dict[str, list[Problem]] = {}
    for problem in sorted(problems, key=lambda problem: problem.level):
        by_level.setdefault(problem.level, []).append(problem)
    if not by_level:
        return reply
    texts = {level: [_format_problem(x) for x in group] for level, group in by_level.items()}
    lines = [line for group in texts.values() for line in group]
    counts = format_list(format_count(len(group), level) for level, group in texts.items())
    message = "\n\n".join(filter(None, [reply.message, f"{counts}:", *lines]))
    actions = list(reply.actions)
    addresses = (parse_address(problem.where) for problem in next(iter(by_level.values())))
    if go_to_cell and (address := next(filter(None, addresses), None)):
        actions.append(Action("goto", "!".join(address)))
    if len(message) > _MAX_MESSAGE_LENGTH:
        sections = [(f"{level.capitalize()}s", group) for level, group in texts.items()]
        actions.append(open_page("Problems", counts, sections))
        shown = [shorten(x, _MAX_PROBLEM_LENGTH, placeholder="...") for x in lines[:_MAX_PROBLEMS]]
        heading = f"{counts}, listed in the workbook that has opened:"
        message = "\n\n".join(filter(None, [reply.message, heading, *shown]))
        message = message[:_MAX_MESSAGE_LENGTH]
    return Reply(message, actions)


def _format_problem(problem: Problem) -> str:
    text = str(problem)
    return text if problem.where else text[:1].upper() + text[1:]

"""Input problems, and the exceptions that carry them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from sejxl.core.formatting import format_list


@dataclass(frozen=True)
class Problem:
    """One diagnostic about an input.

    Attributes
    ----------
    level : {"error", "warning"}
        An error stops the analysis; a warning does not.
    where : str
        The source location, such as "Answers!C4"; empty for the study as a whole.
    text : str
        The rule and the value that violates it.
    """

    level: Literal["error", "warning"]
    where: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text}" if self.where else self.text

    @property
    def sentence(self) -> str:
        """The text, capitalised for use without its location."""
        return self.text[:1].upper() + self.text[1:]


@dataclass(frozen=True)
class _MergedProblem(Problem):
    members: tuple[Problem, ...] = ()


class SejError(Exception):
    """The base class of every exception that sejxl raises."""

    @property
    def problems(self) -> tuple[Problem, ...]:
        return (Problem("error", "", str(self)),)


class InputError(SejError, ValueError):
    """An input violates one or more rules; `problems` lists them all, warnings included."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self._problems = tuple(problems)
        super().__init__(self._problems)

    @classmethod
    def from_location(cls, where: str, text: str) -> "InputError":
        return cls([Problem("error", where, text)])

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._problems

    def __str__(self) -> str:
        return "\n".join(str(problem) for problem in self._problems if problem.level == "error")


class LimitError(SejError):
    """A request exceeds a documented limit."""


class FileError(SejError):
    """A file cannot be read or written."""


class Problems(list[Problem]):
    """Accumulates problems, so that one pass reports all of them."""

    def add_error(self, where: str, text: str) -> None:
        self.append(Problem("error", where, text))

    def add_warning(self, where: str, text: str) -> None:
        self.append(Problem("warning", where, text))

    @property
    def has_errors(self) -> bool:
        return any(problem.level == "error" for problem in self)

    def raise_errors(self) -> None:
        if self.has_errors:
            raise InputError(merge_repeats(self))


def merge_repeats(problems: Iterable[Problem]) -> list[Problem]:
    """Report an error that recurs at many locations once, with a count."""
    groups: dict[object, list[Problem]] = {}
    members = (x.members if isinstance(x, _MergedProblem) else (x,) for x in problems)
    for problem in dict.fromkeys(chain.from_iterable(members)):
        groups.setdefault(problem.text if problem.level == "error" else problem, []).append(problem)
    merged = []
    for first, *others in groups.values():
        if len(others) < 2:
            merged += [first, *others]
        else:
            locations = format_list((problem.where.partition(" (")[0] for problem in others), 4)
            suffix = f" The same error occurs {len(others):,} more times: {locations}."
            merged.append(
                _MergedProblem("error", first.where, first.text + suffix, (first, *others))
            )
    return merged

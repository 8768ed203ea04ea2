"""Declare a function once, for cells, for Python, for the add-ins' help and for the manual."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from inspect import getdoc
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sejxl.core import limits
from sejxl.core.errors import InputError
from sejxl.io.cells import describe_cell_error
from sejxl.io.grid import Grid

_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)

Implementation = TypeVar("Implementation", bound=Callable[..., object])


@dataclass(frozen=True)
class Argument:
    """One argument of a cell function, which reaches the Python function in one of three ways.

    With `table` it becomes that table of the study. With `setting` it overrides that setting.
    With both, a single cell is the setting and a larger range the table. With `read` it is passed
    by keyword, as `read` converts it.
    """

    name: str
    help: str
    required: bool = False
    table: str | None = None
    setting: str | None = None
    read: Callable[[Grid], object] | None = None

    def as_optional(self) -> "Argument":
        return replace(self, required=False)


@dataclass(frozen=True)
class CellFunction:
    """A declared function. `category` is also the name of the template that shows it.

    `example` has values for the arguments that the example template's tables do not supply.
    """

    name: str
    category: str
    arguments: tuple[Argument, ...]
    python: Callable[..., object]
    example: Mapping[str, object] = field(default_factory=dict)

    @property
    def help(self) -> str:
        """The first paragraph of the docstring; Excel takes 255 characters."""
        return " ".join((getdoc(self.python) or "").split("\n\n")[0].split())

    @property
    def details(self) -> str:
        """The paragraphs between the first one and the first section."""
        return split_docstring(self.python)[0].partition("\n\n")[2]

    @property
    def sections(self) -> dict[str, str]:
        """The docstring's numpydoc sections, such as Parameters and Returns, by title."""
        return split_docstring(self.python)[1]

    @property
    def takes_study(self) -> bool:
        return any(argument.table for argument in self.arguments)

    @property
    def signature(self) -> str:
        names = (
            argument.name if argument.required else f"[{argument.name}]"
            for argument in self.arguments
        )
        return f"{self.name}({', '.join(names)})"


def split_docstring(function: Callable[..., object]) -> tuple[str, dict[str, str]]:
    """Return a numpydoc docstring's description, and its sections by title."""
    description, *parts = map(str.strip, _SECTION.split(getdoc(function) or ""))
    return description, dict(zip(parts[::2], parts[1::2], strict=True))


def declare_function(
    name: str, category: str, *arguments: Argument, example: Mapping[str, Any] | None = None
) -> Callable[[Implementation], Implementation]:
    """Declare `function(study, *, plain arguments, **settings)` as a cell function.

    A function without table arguments gets no study. It returns a DataFrame, whose index is not
    shown, a two-dimensional array, or a single value.
    """

    def attach_declaration(function: Implementation) -> Implementation:
        vars(function)["declaration"] = CellFunction(
            name, category, arguments, function, example or {}
        )
        return function

    return attach_declaration


def collect_functions(*modules: ModuleType) -> tuple[CellFunction, ...]:
    """Return the cell functions that the modules define, in source order."""
    return tuple(
        value.declaration
        for module in modules
        for value in vars(module).values()
        if hasattr(value, "declaration") and value.__module__ == module.__name__
    )


def to_grid(value: object, label: str) -> Grid:
    """Convert a range, a row, a DataFrame or a single value to a grid."""
    if isinstance(value, Grid):
        return value if value.sheet else replace(value, label=label)
    if isinstance(value, pd.DataFrame):
        cells = value.astype(object).where(value.notna(), None)
        value = [list(value.columns), *cells.to_numpy().tolist()]
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return Grid([[value]], label=label)
    if not value or not isinstance(value[0], list | tuple):
        return Grid([value], label=label)
    limits.check_limit(limits.SHEET_CELLS, len(value) * len(value[0]), f"cells in {label}")
    return Grid(value, label=label)


def read_single_value(grid: Grid) -> object:
    """Return the value of an argument that must be one cell."""
    cells = grid.find_filled_cells()
    if len(cells) != 1:
        raise InputError.from_location(grid.name, f"one value is needed here, not {len(cells):,}.")
    value = grid.get_value(*cells[0])
    if error_message := describe_cell_error(value):
        raise InputError.from_location(grid.locate_cell(*cells[0]), error_message)
    return value


SETTINGS = Argument("settings", "The Settings table: names and their values.", table="Settings")

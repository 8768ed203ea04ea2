"""Match the cells of a header row with a table's canonical columns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Literal

from sejxl.core.errors import InputError, Problem
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.mapping import IGNORE, describe_mapping

MAX_TITLE_ROWS = 100
SAMPLE_SIZE = 200
_BRACKETED_SUFFIX = re.compile(r"\s*[(\[].*[)\]]\s*$")
# Match priorities, best first.
_MAPPED, _PREFERRED, _CANONICAL, _ALIAS, _FALLBACK = range(5)


@dataclass(frozen=True, eq=False)
class ColumnSpec:
    """The headers that stand for a canonical column, besides its own name.

    `preferred` headers beat the canonical name, which beats `aliases`, which beat `fallbacks`.
    Two headers of equal priority are an error in a "value" column, and in an "id" column unless
    they correspond one to one. In a "text" column the first is taken.
    """

    holds: Literal["id", "value", "text"]
    aliases: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()


ColumnSpecs = Mapping[str, ColumnSpec]


@dataclass(frozen=True)
class Header:
    """A header row. `labels` are its cells after mapping, with None for an ignored column."""

    grid: Grid
    row: int
    labels: Sequence[object]
    specs: ColumnSpecs
    columns: Mapping[str, tuple[int, ...]]  # several indices only where the user joined them
    rivals: Mapping[str, tuple[int, ...]]  # equally good matches; `reject_rivals` raises on them

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def free_indices(self) -> list[int]:
        """The columns with a label that no canonical column has taken."""
        taken = {
            index for each in (*self.columns.values(), *self.rivals.values()) for index in each
        }
        return [i for i, label in enumerate(self.labels) if i not in taken and not is_blank(label)]

    @property
    def id_indices(self) -> list[int]:
        names = (name for name, spec in self.specs.items() if spec.holds == "id")
        return [index for name in names for index in self.columns.get(name, ())]

    def get_text(self, index: int) -> object:
        """Return a header cell as the user typed it."""
        return self.grid.get_value(self.row, index)

    def locate_column(self, index: int = 0) -> str:
        return self.grid.locate_cell(self.row, index)

    def sample_column(self, index: int) -> list[object]:
        """Return the first non-blank cells under a header cell."""
        rows = range(self.row + 1, min(self.row + 1 + SAMPLE_SIZE, len(self.grid.rows)))
        return [cell for row in rows if not is_blank(cell := self.grid.get_value(row, index))]

    def with_columns(self, columns: Mapping[str, int], drop: Collection[str] = ()) -> "Header":
        """Add the columns that a layout identified itself, and release those in `drop`."""
        kept = {name: indices for name, indices in self.columns.items() if name not in drop}
        return replace(
            self,
            columns=kept | {name: (index,) for name, index in columns.items()},
            rivals={x: y for x, y in self.rivals.items() if x not in drop and x not in columns},
        )

    def reject_rivals(self) -> None:
        problems = [
            describe_rivals(self, name, indices)
            for name, indices in self.rivals.items()
            if self.specs[name].holds == "value" or not _are_one_to_one(self, indices)
        ]
        if problems:
            raise InputError(problems)


def describe_rivals(header: Header, name: str, indices: Sequence[int]) -> Problem:
    """Return the error for several columns that could each be the column `name`."""
    texts = [header.get_text(index) for index in indices]
    if len(set(texts)) < len(texts):
        message = f"a second column is headed {format_cell(texts[-1])}. Rename or remove one."
    else:
        lines = format_list((describe_mapping({text: name}) for text in texts), 20, "or")
        message = (
            f"the columns {format_list(map(format_cell, texts), 20)} could each be the {name}. "
            f"Choose one with {lines}."
        )
    return Problem("error", header.locate_column(indices[-1]), message)


def iter_headers(grid: Grid, specs: ColumnSpecs, context: ReadContext) -> Iterator[Header]:
    """Match each candidate header row: the first hundred that are not blank."""
    rows = (index for index, row in enumerate(grid.rows) if not all(map(is_blank, row)))
    return (match_header(grid, row, specs, context) for row in islice(rows, MAX_TITLE_ROWS))


def find_header(
    grid: Grid, specs: ColumnSpecs, required: Collection[str], context: ReadContext
) -> Header | None:
    """Return the first row that names all `required` columns."""
    headers = iter_headers(grid, specs, context)
    for first in headers:
        if first.columns.keys() >= set(required):
            # A lone "Experts" can be a title above the header.
            below = islice(headers, 5 if len(first.columns) == 1 else 0)
            complete = [each for each in below if each.columns.keys() >= set(required)]
            return max([first, *complete], key=lambda each: (len(each.columns), each.row))
    return None


def match_header(grid: Grid, row: int, specs: ColumnSpecs, context: ReadContext) -> Header:
    labels = list(grid.rows[row])
    lookup = _index_headers(tuple(specs.items()))
    candidates: list[tuple[int, bool, int, int, str]] = []
    for index, cell in enumerate(labels):
        meaning = None if is_blank(cell) else context.get_meaning(cell)
        if meaning:
            labels[index] = None if meaning == IGNORE else meaning
            if meaning in specs:
                candidates.append((_MAPPED, False, 0, index, meaning))
        elif isinstance(cell, str):
            matches, is_inexact = lookup.get(normalise_word(cell), ()), False
            if not matches and cell.rstrip().endswith((")", "]")):
                stem = _BRACKETED_SUFFIX.sub("", cell[:200])
                matches, is_inexact = lookup.get(normalise_word(stem), ()), True
            candidates += [(x, is_inexact, order, index, name) for x, order, name in matches]

    columns: dict[str, tuple[int, ...]] = {}
    rivals: dict[str, tuple[int, ...]] = {}
    best: dict[str, tuple[int, bool]] = {}
    taken: set[int] = set()
    for priority, is_inexact, _, index, name in sorted(
        _drop_side_tables(candidates, specs, grid.rows[row])
    ):
        if index in taken or best.setdefault(name, (priority, is_inexact)) != (
            priority,
            is_inexact,
        ):
            continue
        if name not in columns or (priority == _MAPPED and specs[name].holds != "value"):
            columns[name] = (*columns.get(name, ()), index)
            taken.add(index)
        elif specs[name].holds != "text":
            rivals[name] = (*rivals.get(name, columns[name]), index)
    return Header(grid, row, labels, specs, columns, rivals)


@lru_cache
def _index_headers(
    specs: tuple[tuple[str, ColumnSpec], ...],
) -> dict[str, list[tuple[int, int, str]]]:
    """Map each normalised header to its (priority, order of declaration, column) matches."""
    lookup: dict[str, list[tuple[int, int, str]]] = {}
    for name, spec in specs:
        groups = (spec.preferred, (name,), spec.aliases, spec.fallbacks)
        for priority, headers in enumerate(groups, _PREFERRED):
            for order, header in enumerate(headers):
                lookup.setdefault(normalise_word(header), []).append((priority, order, name))
    return lookup


def _drop_side_tables(
    candidates: list[tuple[int, bool, int, int, str]], specs: ColumnSpecs, cells: Sequence[object]
) -> list[tuple[int, bool, int, int, str]]:
    """Drop the matches beyond a blank header cell where they repeat an id column on its left."""
    if not any(map(is_blank, cells)):
        return candidates
    id_indices: dict[str, list[int]] = {}
    for priority, *_, index, name in candidates:
        if specs[name].holds == "id" and _MAPPED < priority < _FALLBACK:
            id_indices.setdefault(name, []).append(index)
    gaps = (
        gap
        for indices in id_indices.values()
        for gap in range(max(indices), min(indices), -1)
        if is_blank(cells[gap])
    )
    end = min(gaps, default=len(cells))
    return [candidate for candidate in candidates if candidate[3] < end]


def _are_one_to_one(header: Header, indices: Sequence[int]) -> bool:
    rows = range(header.row + 1, len(header.grid.rows))
    combinations = {tuple(header.grid.get_value(row, index) for index in indices) for row in rows}
    return all(len(set(column)) == len(combinations) for column in zip(*combinations, strict=True))

"""Collect and validate what Items, and columns beside the answers, say about each item."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from sejxl.classical.tables.columns import CHOICES
from sejxl.classical.tables.rosters import read_inclusion
from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table
from sejxl.tables.numbers import Numbers

NUMBER_COLUMNS = ("realisation", "min", "max", "total")
TEXT_COLUMNS = ("question", "unit", "label", "background", "section", "branch_of")
Branch = tuple[str, float]


@dataclass(frozen=True)
class Item:
    id: str
    question: str
    unit: str
    is_seed: bool  # its realisation may still be NaN before the answers are in
    realisation: float
    is_log: bool
    lower: float
    upper: float
    label: str
    background: str
    section: str
    branch: Branch | None


@dataclass
class ItemFacts:
    """By column and item index: each value given, and the cell that gave it."""

    names: Sequence[str]
    problems: Problems
    included: Bools = field(init=False)
    values: dict[str, dict[int, Any]] = field(default_factory=dict)
    percent_cells: set[tuple[str, int]] = field(default_factory=set)  # typed with a percent sign
    _sources: dict[tuple[str, int], tuple[Table, int]] = field(default_factory=dict)
    _unreadable: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.included = np.ones(len(self.names), bool)

    def add_roster(self, table: Table, items: Ints) -> None:
        self.included[items[~read_inclusion(table, self.problems) & (items >= 0)]] = False
        columns = [name for name in NUMBER_COLUMNS if name in table] or ["realisation"]
        self.add_table(table, items, table.parse_numbers(columns), columns)

    def add_table(
        self, table: Table, items: Ints, numbers: Numbers, columns: Sequence[str]
    ) -> None:
        """Add a table whose rows are about `items`. `numbers` starts with `columns`."""
        for row, index, message in numbers.faults:
            if index < len(columns) and (item := int(items[row])) >= 0 and self.included[item]:
                self._unreadable.add(item)
                self.problems.add_error(
                    self._describe_location(table, row, columns[index], item), message
                )
        for index, name in enumerate(columns):
            values = numbers.values[:, index]
            self._add_column(table, name, items, values.tolist(), ~np.isnan(values))
            self.percent_cells |= {(name, x) for x in items[numbers.percent[:, index]].tolist()}
        for name in filter(table.__contains__, ("scale", "type", *TEXT_COLUMNS)):
            choices = CHOICES.get(name)
            texts = (
                table.read_choices(name, choices, self.problems)
                if choices
                else table.read_texts(name)
            )
            self._add_column(table, name, items, texts, np.array(list(map(bool, texts)), bool))

    def get_numbers(self, column: str, default: float = np.nan) -> Floats:
        values = self.values.get(column, {})
        numbers = np.full(len(self.names), default)
        if values:
            numbers[list(values)] = list(values.values())
        return numbers

    def get_texts(self, column: str) -> tuple[str, ...]:
        values = self.values.get(column, {})
        return tuple(map(values.get, range(len(self.names)), repeat("")))

    @cached_property
    def arrays(self) -> tuple[Floats, Bools, Floats, Floats]:
        """The realisations (NaN for a target), log flags and bounds, once all tables are added."""
        realisations, is_log = self.get_numbers("realisation"), np.zeros(len(self.names), bool)
        realisations[[x for x, kind in self.values.get("type", {}).items() if kind == "target"]] = (
            np.nan
        )
        is_log[[x for x, scale in self.values.get("scale", {}).items() if scale == "log"]] = True
        return (
            realisations,
            is_log,
            self.get_numbers("min", -np.inf),
            self.get_numbers("max", np.inf),
        )

    def locate_cell(self, column: str, item: int) -> str:
        """Locate the cell that gave the value, or else that column in a row about the item."""
        sources = (
            self._sources.get((name, item)) for name in (column, "type", "branch_of", "total")
        )
        source = next(filter(None, sources), None)
        return self._describe_location(*source, column, item) if source else ""

    def validate_values(self, *, require_realisations: bool) -> None:
        realisations, log, lower, upper = self.arrays
        for item, kind in self.values.get("type", {}).items():
            is_known = item in self.values.get("realisation", {}) or item in self._unreadable
            if kind == "seed" and require_realisations and not is_known and self.included[item]:
                message = "this seed has no realisation. Enter it, or make the item a target."
                self.problems.add_error(self.locate_cell("realisation", item), message)
            elif kind == "target" and is_known:
                message = "the item is a target, so its realisation is not used."
                self.problems.add_warning(self.locate_cell("realisation", item), message)
        for column, is_invalid, rule in (
            ("max", lower >= upper, "max must be above min"),
            ("realisation", realisations < lower, "the realisation must not be below min"),
            ("realisation", realisations > upper, "the realisation must not be above max"),
            ("realisation", log & (realisations <= 0), "a log item's realisation must be above 0"),
            ("total", self.get_numbers("total") <= 0, "a total must be above 0"),
        ):
            for item in (is_invalid & self.included).nonzero()[0].tolist():
                value = format_cell(self.values[column][item])
                self.problems.add_error(
                    self.locate_cell(column, item), f"{rule}, but it is {value}."
                )

    def read_branches(self) -> list[Branch | None]:
        """Return each item's `branch_of` and total, which one item of the set may give for all."""
        branches: list[Branch | None] = [None] * len(self.names)
        if "branch_of" not in self.values:
            return branches
        names = {x: normalise_id(name) for x, name in self.values.get("branch_of", {}).items()}
        totals, types = self.values.get("total", {}), self.get_texts("type")
        is_seed = ~np.isnan(self.arrays[0])
        sets: dict[str, list[int]] = {}
        for item in sorted(names):
            sets.setdefault(names[item].casefold(), []).append(item)
        errors = [
            ("branch_of", x, "this item has a total, but no branch_of.")
            for x in totals.keys() - names
            if self.included[x]
        ]
        for items in (each for each in sets.values() if self.included[each].any()):
            name, given = names[items[0]], {totals[x]: x for x in items if x in totals}
            subject = f"the branches of {name}"
            if not given and not self._unreadable & set(items):
                errors.append(
                    ("total", items[0], f"{subject} have no total. Enter it, such as 100 or 1.")
                )
            elif len(given) > 1:
                listed = format_list(map(format_cell, given))
                errors.append(
                    ("total", max(given.values()), f"{subject} have the totals {listed}.")
                )
            if len(items) == 1:
                errors.append(("branch_of", items[0], f"this is the only branch of {name}."))
            for item in items:
                if is_seed[item] or types[item] == "seed":
                    errors.append(("branch_of", item, "a branch must be a target, not a seed."))
                elif not self.included[item]:
                    errors.append(
                        (
                            "include",
                            item,
                            f"{subject} cannot reach their total without this item. Switch all of "
                            "them off, or clear their branch_of.",
                        )
                    )
                branches[item] = name, next(iter(given), np.nan)
        for column, item, message in errors:
            self.problems.add_error(self.locate_cell(column, item), message)
        return branches

    def list_items(self) -> list[Item]:
        realisations, log, lower, upper = (each.tolist() for each in self.arrays)
        types, branches = self.get_texts("type"), self.read_branches()
        texts = {x: self.get_texts(x) for x in TEXT_COLUMNS if x != "branch_of"}
        return [
            Item(
                id=name,
                is_seed=types[index] == "seed" or not np.isnan(realisations[index]),
                realisation=realisations[index],
                is_log=log[index],
                lower=lower[index],
                upper=upper[index],
                branch=branches[index],
                **{column: each[index] for column, each in texts.items()},
            )
            for index, name in enumerate(self.names)
        ]

    def _describe_location(self, table: Table, row: int, column: str, item: int) -> str:
        return table.describe_location(row, column, f"item {self.names[item]}")

    def _add_column(
        self, table: Table, column: str, items: Ints, cells: list[Any], mask: Bools
    ) -> None:
        known = self.values.setdefault(column, {})
        rows = np.flatnonzero(mask & (items >= 0))
        for row, item in zip(rows.tolist(), items[rows].tolist(), strict=True):
            if item not in known:
                known[item] = cells[row]
                self._sources[column, item] = table, row
            elif known[item] != cells[row] and column not in TEXT_COLUMNS:
                first, first_row = self._sources[column, item]
                self.problems.add_error(
                    self._describe_location(table, row, column, item),
                    f"the {column} is {format_cell(cells[row])} here, but "
                    f"{format_cell(known[item])} in {first.locate_cell(first_row, column)}.",
                )

"""Validate the Experts table against the experts who answered."""

import re
from dataclasses import dataclass

import numpy as np

from sejxl.classical.tables.rosters import read_inclusion
from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import suggest_name
from sejxl.study.model import Study
from sejxl.tables.ids import Ids, get_natural_sort_key, normalise_id
from sejxl.tables.roster import read_roster


@dataclass(frozen=True)
class Experts:
    """What the Experts table says about each expert who answered."""

    ids: tuple[str, ...]
    included: Bools
    weights: Floats
    groups: tuple[tuple[str, ...], ...] = ()  # empty if nobody has a group


def read_experts(study: Study, answering: Ids, problems: Problems) -> Experts:
    count = len(answering.names)
    roster = read_roster(study.get_table("Experts", problems), "expert", problems)
    if roster is None:
        return Experts(answering.names, np.ones(count, bool), np.full(count, np.nan))
    table, ids = roster.table, roster.ids
    included = read_inclusion(table, problems)
    weights = table.read_numbers(["weight"], problems, lambda row: f"expert {ids.get_name(row)}")[
        :, 0
    ]
    for row in np.flatnonzero(weights < 0).tolist():
        location = table.describe_location(row, "weight", f"expert {ids.get_name(row)}")
        problems.add_error(location, f"a weight must not be negative, but it is {weights[row]:g}.")

    indices = answering.find_indices(ids.names)
    pairs = list(zip(answering.names, indices.tolist(), strict=True))
    unlisted = [name for name, index in pairs if index < 0]
    if 0 < len(unlisted) < count and len(ids.names) > (~included).sum():
        problems.add_warning(
            table.source, f"{format_list(unlisted)}: not listed here, and so included."
        )
    for index in np.flatnonzero(ids.find_indices(answering.names) < 0).tolist():
        row, name = int(roster.rows[index]), ids.names[index]
        # A misspelt id would otherwise leave an expert switched on, or without their weight.
        if unlisted and (not included[row] or weights[row] > 0):
            message = f"nobody in the answers is called {name}.{suggest_name(name, unlisted)}"
            problems.add_error(table.locate_cell(row, "expert"), message)
        elif included[row] and count:
            problems.add_warning(table.locate_cell(row, "expert"), f"expert {name} has no answers.")
    is_listed, rows = indices >= 0, roster.rows[indices]
    cells = table["group"]
    return Experts(
        tuple(ids.names[index] if index >= 0 else name for name, index in pairs),
        included[rows] | ~is_listed,
        np.where(is_listed, weights[rows], np.nan),
        parse_groups([cells[roster.rows[index]] if index >= 0 else None for _, index in pairs]),
    )


def read_invited_experts(study: Study) -> dict[str, str]:
    """Return the name of each listed expert who is switched on, by id, in the listed order."""
    problems = Problems()
    roster = read_roster(study.get_table("Experts", problems), "expert", problems)
    rows = np.flatnonzero(read_inclusion(roster.table, problems)).tolist() if roster else []
    problems.raise_errors()
    return {
        roster.ids.get_name(row): normalise_id(roster.table["name"][row]) for row in rows if roster
    }


def parse_groups(cells: list[object]) -> tuple[tuple[str, ...], ...]:
    """Split each expert's cell at semicolons; names that differ only in case are one group."""
    lists = [list(filter(None, re.split(r" ?; ?", normalise_id(cell)))) for cell in cells]
    spellings = {x.casefold(): x for x in sorted((x for each in lists for x in each), reverse=True)}
    groups = ({spellings[name.casefold()] for name in each} for each in lists)
    return tuple(tuple(sorted(x, key=get_natural_sort_key)) for x in groups) if spellings else ()

"""Validate what Proposals, or columns beside the marks, say about each proposal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import (
    describe_cell_error,
    format_cell,
    normalise_word,
    parse_boolean,
    split_words,
    to_text,
)
from sejxl.io.grid import is_blank
from sejxl.ranking.numerics.review import Names
from sejxl.ranking.tables.headers import EXCLUSION_WORDS, STATUSES
from sejxl.study.model import Study
from sejxl.tables.ids import read_ids
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table
from sejxl.tables.roster import Roster

_STATUS_WORDS = {normalise_word(x): key for key, others in STATUSES.items() for x in (key, *others)}
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_MAX_REPORTED = 1_000


class Source(NamedTuple):
    table: Table
    indices: Ints  # of each row's id, or -1


@dataclass(frozen=True)
class Proposals:
    names: Names
    title: Names | None
    cost: Floats | None
    panel: Names | None
    is_ineligible: Bools
    is_withdrawn: Bools


def read_inclusion(table: Table, problems: Problems) -> Bools:
    """Return which rows the columns include and exclude keep."""
    is_included = np.ones(len(table), bool)
    if "include" in table:
        is_included &= table.read_booleans("include", problems, default=True)
    if "exclude" in table:
        is_included &= ~_read_flags(table, "exclude", problems, {"exclude", "excluded"})
    if "status" in table and table.context.mapping:
        is_included &= [table.context.get_meaning(cell) != "exclude" for cell in table["status"]]
    return is_included


def _read_flags(table: Table, name: str, problems: Problems, own_words: set[str]) -> Bools:
    """Read yes and no, where a date, or a word such as "excluded", means yes."""
    meanings = {
        x: normalise_word(x) in own_words or bool(_DATE.match(to_text(x))) or x
        for x in set(table[name])
    }
    cells = [meanings[cell] for cell in table[name]]
    return table.with_columns({name: cells}).read_booleans(name, problems, default=False)


def read_statuses(table: Table, problems: Problems) -> tuple[Bools, Bools]:
    """Return which rows are ineligible, and which are withdrawn."""
    is_ineligible, is_withdrawn = np.zeros((2, len(table)), bool)
    for name in "status", "eligible":
        meanings = {}
        for cell in dict.fromkeys(table[name]) if name in table else ():
            word = {True: "yes", False: "no", None: cell}[parse_boolean(cell)]
            word = table.context.get_meaning(cell) or word
            meanings[cell] = (
                ""
                if is_blank(cell) or word == "exclude"
                else _STATUS_WORDS.get(normalise_word(word))
            )
            if meanings[cell] is None:
                lines = format_list(
                    (describe_mapping({cell: x}) for x in (*STATUSES, "exclude")), 4, "or"
                )
                problems.add_error(
                    table.locate_cell(table[name].index(cell), name),
                    describe_cell_error(cell)
                    or f"{name} has the unknown value {format_cell(cell)}. Add {lines}.",
                )
        if meanings:
            statuses = np.array([meanings[cell] for cell in table[name]], object)
            is_ineligible |= statuses == "ineligible"
            is_withdrawn |= statuses == "withdrawn"
    for name, mask in ("ineligible", is_ineligible), ("withdrawn", is_withdrawn):
        if name in table:
            mask |= _read_flags(table, name, problems, {name})
    return is_ineligible, is_withdrawn


def check_unused_exclusions(study: Study, problems: Problems) -> None:
    """Reject unused columns whose headers say that they keep something out."""
    for table in filter(None, (study.get_table(x, Problems()) for x in ("Proposals", "Reviewers"))):
        for header, cells in table.extras.items():
            words, quoted = split_words(header), format_cell(header)
            if table.context.is_ignored(header) or words & {
                "note",
                "notes",
                "comment",
                "comments",
                "reason",
            }:
                continue
            for name in [x for x, own in EXCLUSION_WORDS.items() if words & own and x not in table][
                :1
            ]:
                problems.add_error(
                    table.source,
                    f"the column {quoted} is not read. If it is the column {name}, add "
                    f"{describe_mapping({header: name})}; otherwise add "
                    f"{describe_mapping({header: IGNORE})}.",
                )
            if words & {"decision", "override"}:
                problems.add_warning(
                    table.source,
                    f"the column {quoted} is not used. The panel's decisions belong in a Decisions "
                    "table.",
                )
            elif set(map(to_text, cells)) - {""} == {"0", "1"}:
                problems.add_warning(
                    table.source,
                    f"the column {quoted} holds 0 and 1, but is not used. If it selects rows, map "
                    "it to include or exclude.",
                )


def read_availability(table: Table, problems: Problems) -> tuple[Bools, Bools]:
    """Return whose marks count, and who takes further proposals, for each row of Reviewers."""
    is_ineligible, is_withdrawn = read_statuses(table, problems)
    is_included = read_inclusion(table, problems) & ~is_ineligible
    return is_included, table.read_booleans("available", problems, default=True) & ~is_withdrawn


def read_proposals(
    names: Sequence[str], roster: Source | None, marks: Source | None, problems: Problems
) -> Proposals:
    sources = [source for source in (roster, marks) if source]
    is_ineligible, is_withdrawn = np.zeros((2, len(names) + 1), bool)
    for table, proposals in sources:
        ineligible, withdrawn = read_statuses(table, problems)
        is_ineligible[proposals[ineligible]] = is_withdrawn[proposals[withdrawn]] = True
        # Beside the marks, one reviewer's "no" or "withdrawn" may be about that review alone.
        for label, mask in ("ineligible", ineligible), ("withdrawn", withdrawn):
            stated = [
                table[x]
                for x in ("eligible", "ineligible", "status")
                if x in table and label == "ineligible"
            ]
            differing = np.flatnonzero(
                ~mask & np.isin(proposals, proposals[mask & (proposals >= 0)])
            )
            for row in differing[:_MAX_REPORTED].tolist():
                if not stated or not all(is_blank(cells[row]) for cells in stated):
                    problems.add_error(
                        table.describe_location(row, "proposal"),
                        f"proposal {names[proposals[row]]} is {label} in another row, but not in "
                        "this one. "
                        "Make its rows agree; to leave out a single review, use a column exclude.",
                    )
    if roster:
        is_ineligible[roster.indices[~read_inclusion(roster.table, problems)]] = True
    title, cost, panel = (
        _read_attribute(x, sources, names, problems) for x in ("title", "cost", "panel")
    )
    return Proposals(
        np.array(names, object), title, cost, panel, is_ineligible[:-1], is_withdrawn[:-1]
    )


def _read_attribute(
    column: str, sources: Sequence[Source], names: Sequence[str], problems: Problems
) -> Any:
    """Return each proposal's title, cost or panel from the first table that has any, or None."""
    for table, proposals in (source for source in sources if column in source.table):
        ids = None
        if column == "cost":
            numbers = table.parse_numbers([column], is_money=True)
            values = numbers.values[:, 0]
            for row, _, message in numbers.faults:
                if proposals[row] >= 0:
                    problems.add_error(table.locate_cell(row, column), message)
            for row in np.flatnonzero(values < 0)[:_MAX_REPORTED].tolist():
                problems.add_error(table.locate_cell(row, column), "a cost must not be negative.")
        else:
            ids = table.read_ids(column, problems, forward_fill=column == "panel")
            values = np.where(ids.codes < 0, np.nan, ids.codes)
        values[proposals < 0] = np.nan
        smallest = np.full(len(names), np.nan)
        np.fmin.at(smallest, proposals, values)
        if np.isnan(smallest).all():
            continue
        differing = np.flatnonzero((values > smallest[proposals]) & (column != "title"))
        for row in differing[:_MAX_REPORTED].tolist():
            problems.add_error(
                table.describe_location(row, column, f"proposal {names[proposals[row]]}"),
                f"the {column} is {format_cell(table[column][row])} here, and another elsewhere.",
            )
        for index in np.flatnonzero(np.isnan(smallest) & (column == "panel"))[:_MAX_REPORTED]:
            rows = np.flatnonzero(proposals == index)
            location = table.locate_cell(rows[0], column) if len(rows) else table.source
            problems.add_error(
                location, f"proposal {names[index]} has no panel, while others have."
            )
        if ids is None:
            return smallest
        return np.array([*ids.names, ""], object)[np.nan_to_num(smallest, nan=-1).astype(np.int64)]
    return None


def read_budgets(
    roster: Roster | None, panels: Names | None, problems: Problems
) -> dict[str, float]:
    if roster is None:
        return {}
    table = roster.table
    if "budget" not in table and table.extras:
        line = describe_mapping({next(iter(table.extras)): "budget"})
        problems.add_error(
            table.source, f'the header lacks "budget". If that column holds it, add {line}.'
        )
    amounts = table.read_numbers(["budget"], problems, is_money=True)[:, 0]
    if np.isnan(amounts).all():
        return {}
    if panels is None:
        problems.add_error(
            table.source,
            f"there are budgets for {format_count(len(amounts), 'panel')}, but no proposal has a "
            "panel. Give each its panel in the Proposals table.",
        )
        return {}
    used, budgets = read_ids(sorted(set(panels))), {}
    for name, position in zip(used.names, used.find_indices(roster.ids.names), strict=True):
        budgets[name] = float(amounts[row := roster.rows[position]])
        if position < 0:
            problems.add_error(table.source, f"there is no budget for panel {name}.")
        elif not budgets[name] >= 0:
            problems.add_error(
                table.locate_cell(row, "budget"), f"panel {name} needs a budget of 0 or more."
            )
    for index in np.flatnonzero(roster.ids.find_indices(used.names) < 0):
        location = table.locate_cell(roster.rows[index], "panel")
        problems.add_warning(location, f"panel {roster.ids.names[index]} has no proposals.")
    return budgets

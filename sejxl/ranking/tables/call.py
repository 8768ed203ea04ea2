"""Validate the tables that organise a call: pairs of proposal and reviewer, and decisions."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sejxl.core.arrays import Ints
from sejxl.core.errors import Problems
from sejxl.io.cells import format_cell, normalise_word, split_words, suggest_name, to_text
from sejxl.io.grid import is_blank
from sejxl.ranking.numerics.review import PanelDecision
from sejxl.ranking.tables.headers import CONFLICT_MARKS, DECISIONS
from sejxl.study.model import Study
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table, stack_tables
from sejxl.tables.roster import read_roster

_MAX_SUGGESTIONS = 20


def split_list(cell: object, known: Collection[str] = ()) -> list[str]:
    """Split a cell at semicolons and line breaks, and at commas unless a `known` name has them."""
    parts = [normalise_id(part) for part in re.split(r"[;\n|]", to_text(cell))]
    items = (y for x in parts for y in ([x] if x.casefold() in known else x.split(",")))
    return [item.strip() for item in items if normalise_word(item) not in ("", "no", "none", "na")]


def resolve_ids(
    table: Table, axis: str, names: Sequence[str], problems: Problems, effect: str = ""
) -> Ints:
    """Return the index in `names` of each row's id.

    An unknown id is an error. Given the `effect` of skipping it, it is a warning, unless it
    resembles a known id.
    """
    ids = table.read_ids(axis, problems, forward_fill=True)
    positions = ids.find_indices(names)
    for row in np.flatnonzero(ids.codes < 0)[:_MAX_SUGGESTIONS].tolist():
        problems.add_error(table.locate_cell(row, axis), f"this row has no {axis}.")
    first_rows = np.unique(ids.codes, return_index=True)[1][int((ids.codes < 0).any()) :]
    for count, code in enumerate(np.flatnonzero(positions < 0).tolist()):
        name, location = ids.names[code], table.locate_cell(first_rows[code], axis)
        candidates = names if count < _MAX_SUGGESTIONS else ()
        similar = [
            x
            for x in candidates
            if normalise_word(x) == normalise_word(name) or split_words(name) <= split_words(x)
        ]
        hint = f' Did you mean "{similar[0]}"?' if similar else suggest_name(name, candidates)
        message = f"there is no {axis} {format_cell(name)} in this call"
        if effect and not similar:
            problems.add_warning(location, f"{message}, so {effect}.{hint}")
        else:
            problems.add_error(location, f"{message}.{hint}")
    return np.append(positions, -1)[ids.codes]


def select_pairs(table: Table, value_name: str, problems: Problems) -> Table:
    """Keep the rows that name both ids and, if there is a column `value_name`, say yes in it."""
    if value_name not in table:
        return table
    cells = [normalise_word(x) in CONFLICT_MARKS or x for x in table[value_name]]
    is_yes = table.with_columns({value_name: cells}).read_booleans(
        value_name, problems, default=False
    )
    if not any(entry.rule.endswith("a grid") for entry in table.context.log):
        is_yes |= [is_blank(cell) for cell in cells]
    return table.select_rows(np.flatnonzero(is_yes).tolist())


def collect_conflicts(
    study: Study, names: Mapping[str, Sequence[str]], problems: Problems
) -> Table | None:
    """Stack the Conflicts table and the columns of conflicts in other tables."""
    table = study.get_table("Conflicts", problems)
    tables = [] if table is None else [select_pairs(table, "conflict", problems)]
    for name in "Proposals", "Marks", "Reviewers":
        table = study.get_table(name, Problems())
        if table is not None and "conflicts" in table:
            other = "proposal" if name == "Reviewers" else "reviewer"
            known = {x.casefold() for x in names[other]}
            items = [
                (row, x)
                for row, cell in enumerate(table["conflicts"])
                for x in split_list(cell, known)
            ]
            tables.append(
                table.select_rows([row for row, _ in items]).with_columns(
                    {other: [x for _, x in items]}
                )
            )
    return stack_tables(tables, "Conflicts") if any(map(len, tables)) else None


def read_conflicts(study: Study, names: Mapping[str, Sequence[str]], problems: Problems) -> Ints:
    """Return the pairs (n, 2) of proposal and reviewer that have a declared conflict."""
    table = collect_conflicts(study, names, problems)
    if table is None:
        return np.zeros((0, 2), np.int64)
    # Without a list of them, an unknown id can be somebody who has no marks.
    pairs = np.column_stack(
        [
            resolve_ids(
                table,
                axis,
                names[axis],
                problems,
                "" if roster in study.tables else "this conflict has no effect",
            )
            for axis, roster in (("proposal", "Proposals"), ("reviewer", "Reviewers"))
        ]
    )
    return np.asarray(pairs[(pairs >= 0).all(axis=1)])


def read_decisions(
    table: Table | None, proposals: Sequence[str], problems: Problems
) -> tuple[PanelDecision, ...]:
    if table is None:
        return ()
    # A list of all proposals may have a decision for only a few.
    filled = (
        row
        for row in range(len(table))
        if not all(is_blank(table[x][row]) for x in ("decision", "reason", "amount"))
    )
    table = table.select_rows(list(filled))
    if not read_roster(table, "proposal", problems):
        return ()
    indices = resolve_ids(table, "proposal", proposals, problems).tolist()
    choices, reasons = (
        table.read_choices("decision", DECISIONS, problems),
        table.read_texts("reason"),
    )
    amounts = table.read_numbers(["amount"], problems, is_money=True)[:, 0].tolist()
    decisions = []
    for row, (choice, reason, amount) in enumerate(zip(choices, reasons, amounts, strict=True)):
        for column, is_invalid, message in (
            (
                "decision",
                is_blank(table["decision"][row]),
                "decision must be fund, reject or withdrawn.",
            ),
            (
                "reason",
                choice in ("fund", "reject") and not reason,
                f"the decision {choice} needs a reason.",
            ),
            ("amount", amount < 0, f"amount must not be negative, but is {amount:g}."),
            (
                "amount",
                amount > 0 and choice not in ("fund", ""),
                f"amount applies to fund, not to {choice}.",
            ),
        ):
            if is_invalid:
                problems.add_error(table.locate_cell(row, column), message)
        stated = amount if amount >= 0 and choice == "fund" else None
        decisions.append(
            PanelDecision(indices[row], choice, reason, stated, table.locate_cell(row, "proposal"))
        )
    return tuple(sorted(decisions, key=lambda decision: decision.proposal))

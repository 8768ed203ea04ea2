"""A row for each arc."""

from collections.abc import Sequence
from dataclasses import replace

from sejxl.core.errors import InputError
from sejxl.core.limits import check_limit
from sejxl.dependence import limits
from sejxl.dependence.numerics.network import Arc
from sejxl.dependence.tables.columns import ARC_COLUMNS, METHODS
from sejxl.dependence.tables.layouts.owners import (
    add_question_keys,
    fill_column,
    select_data_rows,
)
from sejxl.io.cells import normalise_word
from sejxl.io.grid import Grid, is_blank
from sejxl.study.sheet_roles import OWN_SHEET_RULE
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import MAX_TITLE_ROWS, Header, match_header
from sejxl.tables.ids import describe_similar_id
from sejxl.tables.layout import describe_missing_columns, suggest_columns
from sejxl.tables.model import Table

# Every header has one of these, so other rows are skipped unmatched.
_HEADER_WORDS = {
    normalise_word(x) for name in Arc._fields for x in (name, *ARC_COLUMNS[name].aliases)
}
# SEJ_QUESTIONS stands beside the template's arcs.
QUESTION_COLUMNS = ("lower", "upper", "status", "question")


def match_arcs(grid: Grid, context: ReadContext) -> Header | None:
    """Accept a header that lacks one column, so that the error can name it."""
    for row, cells in enumerate(grid.rows[:MAX_TITLE_ROWS]):
        if context.mapping or not _HEADER_WORDS.isdisjoint(
            normalise_word(x.partition("(")[0]) for x in cells if isinstance(x, str)
        ):
            header = match_header(grid, row, ARC_COLUMNS, context)
            if sum(name in header for name in Arc._fields) > 2:
                return header
    return None


def read_arc_list(
    header: Header, context: ReadContext, required: Sequence[str] = Arc._fields
) -> Table:
    """Return the columns with blanks filled in, and model and method as their keywords."""
    if missing := [name for name in required if name not in header]:
        suggestions = suggest_columns(header, missing)
        raise InputError([describe_missing_columns(header, "Arcs", missing, suggestions)])
    table = extract_table(header, context, summary_columns=["expert"])
    check_limit(limits.ARCS, len(table), "rows of arcs")
    if set(QUESTION_COLUMNS) <= set(header.labels):
        subjects = {f"column {name}" for name in QUESTION_COLUMNS}
        context.log[:] = [
            x._replace(rule=OWN_SHEET_RULE) if x.subject in subjects else x for x in context.log
        ]
        extras = {x: cells for x, cells in table.extras.items() if x not in QUESTION_COLUMNS}
        table = replace(table, extras=extras)
    blanks = set(filter(is_blank, set(table["parent"])))
    is_arc = [
        x not in blanks or not is_blank(y)
        for x, y in zip(table["parent"], table["answer"], strict=True)
    ]
    table = select_data_rows(table, header, is_arc, "child")
    table = table.with_columns(_read_variable_names(table))
    columns = {
        "child": list(map(str, table["child"])),
        "method": table.read_choices("method", METHODS, context.problems),
        **({"group": table.read_texts("group")} if "group" in table else {}),
    }
    context.problems.raise_errors()
    owners = list(zip(table["expert"], table["model"], strict=True))
    table = table.with_columns({x: fill_column(table, x, y, owners) for x, y in columns.items()})
    return add_question_keys(table, ["child", "parent"])


def _read_variable_names(table: Table) -> dict[str, list[str]]:
    """Give each variable one spelling in both columns."""
    count = len(table)
    both = Table(
        table.source,
        {"name": [*table["child"], *table["parent"]]},
        lambda row, _: table.locate_cell(row % count, "child" if row < count else "parent"),
        table.context,
    )
    ids = both.read_ids("name", table.context.problems)
    for row, name in ids.find_similar_ids().items():
        table.context.problems.add_error(
            both.locate_cell(row, ""), describe_similar_id("variable", name)
        )
    names = list(map([*ids.names, ""].__getitem__, ids.codes.tolist()))
    return {"child": names[:count], "parent": names[count:]}

"""A row for each observation, and a column for each variable."""

from dataclasses import replace
from itertools import islice

from sejxl.dependence.tables.layouts.arc_list import match_arcs
from sejxl.dependence.tables.layouts.matrix import (
    iter_filled_rows,
    match_bare_matrix,
    match_labelled_matrix,
)
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import MAX_TITLE_ROWS, ColumnSpec, Header, match_header
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table
from sejxl.tables.numbers import is_number
from sejxl.tables.summaries import is_summary_label

COLUMN_PREFIX = "column "
_LABEL_COLUMNS = {"label": ColumnSpec("id")}


def match_observations(grid: Grid, context: ReadContext) -> Header:
    """The header is the row that names most columns of the first row with several numbers."""
    rows = list(islice(iter_filled_rows(grid), MAX_TITLE_ROWS))
    first = next((x for x in rows if sum(map(is_number, grid.rows[x])) > 1), rows[0])
    columns = [index for index, cell in enumerate(grid.rows[first]) if is_number(cell)]

    def count_names(row: int) -> int:
        return sum(not is_blank(x := grid.get_value(row, i)) and not is_number(x) for i in columns)

    row = max(rows[: rows.index(first) + 1], key=count_names)
    return match_header(grid, row if count_names(row) > 1 else first, {}, context)


def match_reference_observations(grid: Grid, context: ReadContext) -> Header | None:
    others = (match_arcs, match_labelled_matrix, match_bare_matrix)
    return (
        None if any(match(grid, context) for match in others) else match_observations(grid, context)
    )


def read_observations(header: Header, context: ReadContext) -> Table:
    """Return every column with a header as `column NAME`; the validator selects the variables."""
    columns: dict[str, int] = {}
    for index in header.free_indices:
        name = COLUMN_PREFIX + normalise_id(header.get_text(index))
        columns[name if name not in columns else f"{name}{' ' * index}"] = index
    # Only the first column can label a row as a total or a mean.
    body = header.grid.rows[header.row + 1 :]
    first = next(
        (
            x
            for x in range(len(header.labels))
            if not all(is_blank(row[x]) for row in body if x < len(row))
        ),
        0,
    )
    texts = {row[first] for row in body if first < len(row) and isinstance(row[first], str)}
    if context.mapping or any(map(is_summary_label, texts)):
        columns["label"] = first
    return extract_table(replace(header, specs=_LABEL_COLUMNS).with_columns(columns), context)

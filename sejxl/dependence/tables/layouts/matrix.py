"""Matrices: labelled on both axes and possibly stacked, or a bare square.

The canonical table has a row for each matrix row: `expert`, `model`, `variable`, the `names` of
the header above it, and its cells in the columns `value 0`, `value 1` and so on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sejxl.core.limits import check_limit
from sejxl.dependence import limits
from sejxl.dependence.tables.columns import MATRIX_COLUMNS
from sejxl.dependence.tables.layouts.arc_list import match_arcs
from sejxl.dependence.tables.layouts.owners import add_question_keys, select_data_rows
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import MAX_TITLE_ROWS, Header, match_header
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table
from sejxl.tables.numbers import is_number, read_numbers
from sejxl.tables.summaries import is_summary_label


def iter_filled_rows(grid: Grid, start: int = 0) -> Iterator[int]:
    return (row for row in range(start, len(grid.rows)) if not all(map(is_blank, grid.rows[row])))


def match_labelled_matrix(grid: Grid, context: ReadContext) -> Header | None:
    """Find the first row whose names recur in a column below it."""
    rows = [] if match_arcs(grid, context) else list(islice(iter_filled_rows(grid), MAX_TITLE_ROWS))
    for index, row in enumerate(rows):
        cells, scores = grid.rows[row], {}
        first = next(column for column, cell in enumerate(cells) if not is_blank(cell))
        for side in range(max(first - 1, 0), min(first + 5, len(cells))):
            if is_number(cells[side]):
                break
            labels = [_to_key(grid.get_value(below, side)) for below in rows[index + 1 : index + 4]]
            names = set(map(_to_key, cells[side + 1 :])).intersection(labels) - {""}
            # One number that recurs can be a coincidence among observations.
            scores[side] = sum(0.5 if is_number(x) and len(labels) > 1 else 1 for x in names)
        if max(scores.values(), default=0) >= 1:
            side = max(scores, key=scores.__getitem__)
            header = match_header(grid, row, MATRIX_COLUMNS, context)
            keys = _list_row_keys(grid, row, side)
            variables = [
                name
                for name, (column, *_) in header.columns.items()
                if column == side or (column > side and _to_key(cells[column]) in keys)
            ]
            return header.with_columns({"variable": side}, drop=variables)
    return None


def has_correlations(header: Header) -> bool:
    """Whether a sheet of any name is certainly a matrix, and not a grid of marks."""
    if "variable" not in header:
        rows = header.grid.rows[header.row + 1 :]
        values = read_numbers([[cell for row in rows for cell in row]]).values
        return bool(
            (values == 1).sum() > 1 and (values % 1 > 0).any() and not (abs(values) > 1).any()
        )
    grid, side = header.grid, header.columns["variable"][0]
    keys = _list_row_keys(grid, header.row, side)
    columns = [x for x in header.free_indices if x == side + 1 or _to_key(header.labels[x]) in keys]
    # A row of totals has no variable's name, and can exceed 1.
    names = set(map(_to_key, header.labels[side + 1 :]))
    indices = [
        x
        for x in islice(iter_filled_rows(grid, header.row + 1), 50)
        if _to_key(grid.get_value(x, side)) in names
    ]
    cells = [grid.get_value(row, column) for column in columns[:20] for row in indices]
    magnitudes = abs(read_numbers([cells], grid.separator).values)
    return bool((magnitudes <= 1).any() and not (magnitudes > 1).any())


def read_labelled_matrix(header: Header, context: ReadContext) -> Table:
    """A header row may be repeated above any matrix, with other variables."""
    grid, side = header.grid, header.columns["variable"][0]
    keys, titles = _list_row_keys(grid, header.row, side), grid.rows[header.row]
    rows, header_rows = list(grid.rows), [titles]
    header_indices = []
    for index, row in enumerate(rows[header.row + 1 :], header.row + 1):
        cells = row[side + 1 :]
        is_corner = _to_key(grid.get_value(index, side)) in ("", _to_key(titles[side]))
        if (is_corner or not any(map(is_number, cells))) and keys & set(map(_to_key, cells)):
            header_rows.append(row)
            # An expert or a model can stand beside a header.
            rows[index] = [
                x if x != title else None for x, title in zip(row[:side], titles, strict=False)
            ]
        header_indices.append(len(header_rows) - 1)

    width, body = max(map(len, grid.rows)), rows[header.row + 1 :]
    names = [[*map(normalise_id, row), *[""] * (width - len(row))] for row in header_rows]
    taken = {index for indices in header.columns.values() for index in indices}
    columns = [
        index
        for index in range(side + 1, width)
        if index not in taken
        and _is_value_column({x[index] for x in names} - {""}, index, body, keys, context)
    ]
    check_limit(2 * limits.VARIABLES, len(columns), f"columns of matrices in {grid.name}")
    header = replace(
        header.with_columns({f"value {number}": x for number, x in enumerate(columns)}),
        grid=replace(grid, rows=rows),
        labels=[*header.labels, *[None] * (width - len(titles))],
    )
    is_total_variable = any(is_summary_label(name) for row in names for name in row)
    table = extract_table(header, context, ["expert"] + ["variable"] * (not is_total_variable))
    name_tuples = [tuple(row[index] for index in columns) for row in names]
    row_names = [name_tuples[header_indices[offset]] for offset in table.row_offsets]
    is_data = [
        any(is_number(row[x]) for x in columns if x < len(row))
        or (not is_blank(cell) and normalise_id(cell) in own_names)
        for row, cell, own_names in zip(
            map(body.__getitem__, table.row_offsets), table["variable"], row_names, strict=True
        )
    ]
    table = select_data_rows(table.with_columns({"names": row_names}), header, is_data, "variable")
    return add_question_keys(table, ["variable"])


def match_bare_matrix(grid: Grid, context: ReadContext) -> Header | None:
    """Match a square with a unit diagonal, with or without names on top; or no data at all."""
    rows = list(islice(iter_filled_rows(grid), limits.VARIABLES + 2))
    top = rows[0]
    if len(rows) > 1:
        left = next(x for x, cell in enumerate(grid.rows[rows[0]]) if not is_blank(cell))
        if not is_number(grid.get_value(rows[0], left)):
            rows.pop(0)
            if sum(not is_blank(cell) for cell in grid.rows[top]) != len(rows):
                return None
        diagonal = read_numbers(
            [[grid.get_value(row, left + x) for x, row in enumerate(rows)]]
        ).values
        if (diagonal != 1).any() or any(
            is_number(grid.get_value(x, left + len(rows))) for x in rows
        ):
            return None
    is_other = match_arcs(grid, context) or match_labelled_matrix(grid, context)
    return None if is_other else match_header(grid, top, {}, context)


def read_bare_matrix(header: Header, context: ReadContext) -> Table:
    """Without names, the variables are numbered from 1."""
    grid, rows = header.grid, list(iter_filled_rows(header.grid))
    left = next(x for x, cell in enumerate(grid.rows[rows[0]]) if not is_blank(cell))
    names = tuple(str(number + 1) for number in range(len(rows)))
    if len(rows) == 1 or not is_number(grid.get_value(rows[0], left)):
        top = rows.pop(0)
        names = tuple(normalise_id(grid.get_value(top, left + x)) for x in range(len(rows)))
    columns = {f"value {x}": left + x for x in range(len(rows))}
    cells = {
        "model": ["seed"] * len(rows),
        "variable": names,
        "names": [names] * len(rows),
        **{name: [grid.get_value(row, index) for row in rows] for name, index in columns.items()},
    }
    return Table(
        grid.name,
        cells,
        lambda row, name: grid.locate_cell(rows[row], columns.get(name, left)),
        context,
        separator=grid.separator,
    )


def _is_value_column(
    names: set[str],
    index: int,
    body: Sequence[Sequence[object]],
    keys: set[str],
    context: ReadContext,
) -> bool:
    """Exclude ignored columns, notes, and unnamed columns without a possible correlation."""
    if names and all(map(context.is_ignored, names)):
        return False
    if keys & set(map(str.casefold, names)):
        return True
    cells = [row[index] for row in body if index < len(row) and not is_blank(row[index])]
    if names:
        return not cells or any(map(is_number, cells))
    return bool((abs(read_numbers([cells]).values) <= 1).any())


def _list_row_keys(grid: Grid, header_row: int, side: int) -> set[str]:
    cells = {row[side] for row in grid.rows[header_row + 1 :] if len(row) > side}
    return set(map(_to_key, cells)) - {""}


def _to_key(cell: object) -> str:
    return normalise_id(cell).casefold()

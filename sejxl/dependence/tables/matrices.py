"""Validate the canonical table of matrices. Each can be whole or a triangle."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import cast

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.core.limits import check_limit
from sejxl.dependence import limits
from sejxl.dependence.numerics.matrix import Correlations, describe_invalidity
from sejxl.dependence.tables.estimates import Estimate, describe_owner, group_by_owner
from sejxl.io.cells import describe_cell_error
from sejxl.tables.ids import normalise_id
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table

# Two cells this close are one number, up to the rounding error of whatever calculated them.
_EQUALITY_TOLERANCE = 1e-9


def validate_matrices(table: Table, problems: Problems) -> list[Estimate]:
    columns = [name for name in table.cells if name.startswith("value ")]
    if not columns:
        return []
    numbers = table.parse_numbers(columns)
    parse_errors: dict[int, dict[int, str]] = {}
    for row, column, message in numbers.faults:
        parse_errors.setdefault(row, {})[column] = message
    estimates = []
    for (expert, model), rows in group_by_owner(table, problems).items():
        subject = describe_owner(expert, model)
        location = table.describe_location(rows[0], "variable", subject)
        try:
            matrix = _assemble_matrix(table, rows, subject, numbers.values[rows], parse_errors)
            estimates.append(Estimate(expert, model, location, matrix, ()))
        except InputError as error:
            estimates.append(Estimate(expert, model, location, None, error.problems))
    return estimates


def _assemble_matrix(
    table: Table,
    rows: Sequence[int],
    subject: str,
    values: Floats,
    parse_errors: Mapping[int, Mapping[int, str]],
) -> Correlations | None:
    """Return None for a matrix without any correlation."""
    errors = Problems()

    def add_error(row: int, column: str, message: str) -> None:
        errors.add_error(table.describe_location(row, column, subject), message)

    header = cast(tuple[str, ...], table["names"][rows[0]])
    row_by_key: dict[str, int] = {}
    for row in rows:
        name = normalise_id(table["variable"][row])
        if message := describe_cell_error(name) if name else "this row has no variable's name.":
            add_error(row, "variable", message)
        elif (first := row_by_key.setdefault(name.casefold(), row)) != row:
            add_error(
                row,
                "variable",
                f"{name} already has the row at {table.locate_cell(first, 'variable')}. "
                "Distinguish stacked matrices by the columns expert and model.",
            )
        elif table["names"][row] != header:
            add_error(row, "variable", "this matrix continues under another header.")
    errors.raise_errors()

    # Under a shared header, an empty column belongs to another matrix.
    is_shared, is_filled = (
        len(rows) < len(table) or "expert" in table,
        np.isfinite(values).sum(0) > 0,
    )
    column_by_key: dict[str, int] = {}
    for column, name in enumerate(header):
        if not (is_filled[column] or name.casefold() in row_by_key or (name and not is_shared)):
            continue
        row = rows[int(np.isnan(values[:, column]).argmin())]
        if not name:
            add_error(row, f"value {column}", "this number has no variable's name above it.")
        elif column_by_key.setdefault(name.casefold(), column) != column:
            add_error(
                row,
                f"value {column}",
                f"a second column is headed {name}. Put several matrices under each other, with "
                "a first column expert.",
            )
            break
    for row in rows:
        for column, message in parse_errors.get(row, {}).items():
            if column in column_by_key.values():
                add_error(row, f"value {column}", message)
    errors.raise_errors()

    keys = list(column_by_key | row_by_key)
    check_limit(limits.VARIABLES, len(keys), "variables in a matrix")
    variables = tuple(
        header[column_by_key[x]]
        if x in column_by_key
        else normalise_id(table["variable"][row_by_key[x]])
        for x in keys
    )
    index_by_key = {key: index for index, key in enumerate(keys)}
    cells = np.full((len(keys), len(keys)), np.nan)
    cells[[index_by_key[x] for x in row_by_key], : len(column_by_key)] = values[
        :, list(column_by_key.values())
    ]
    rank = np.fmin(cells, cells.T)
    pairs = rank[~np.eye(len(keys), dtype=bool)]
    if np.isnan(pairs).all():
        return None

    def locate_entry(row: int, column: int) -> tuple[int, str]:
        is_present = keys[row] in row_by_key and keys[column] in column_by_key
        name = f"value {column_by_key[keys[column]]}" if is_present else "variable"
        return row_by_key.get(keys[row], rows[0]), name

    unpaired = [
        x
        for x, key in zip(variables, keys, strict=True)
        if (key in column_by_key) != (key in row_by_key)
    ]
    # Only a complete triangle without its diagonal can omit a row or a column.
    if unpaired and (np.isnan(pairs).any() or not np.isnan(rank.diagonal()).all()):
        line = describe_mapping(dict.fromkeys(unpaired, IGNORE))
        remedy = f" If that is no variable, add {line}." if len(unpaired) == 1 else ""
        message = f"the names across the top and down the side differ in {format_list(unpaired)}."
        add_error(rows[0], "variable", message + remedy)
    else:
        for row, column, message in _find_invalid_entries(
            variables, cells, lambda *entry: table.locate_cell(*locate_entry(*entry))
        ):
            add_error(*locate_entry(row, column), message)
    np.fill_diagonal(rank, 1)
    if not errors and (message := describe_invalidity(variables, rank)):
        add_error(rows[0], "variable", message)
    errors.raise_errors()
    return Correlations(variables, rank)


def _find_invalid_entries(
    variables: Sequence[str], cells: Floats, locate_entry: Callable[[int, int], str]
) -> Iterator[tuple[int, int, str]]:
    """Yield the row, column and message of the first entry that violates each rule."""
    diagonal, blank = np.eye(len(cells), dtype=bool), np.isnan(cells)
    upper = np.triu(~diagonal)
    # Report a missing value in the triangle that is in use.
    triangle = upper if blank[upper].sum() < blank[upper.T].sum() else upper.T
    asymmetry = upper.T & (np.abs(cells - cells.T) > _EQUALITY_TOLERANCE)
    rules = {
        "a variable's correlation with itself is 1, not {value}.": diagonal
        & (np.abs(cells - 1) > _EQUALITY_TOLERANCE),
        "the correlation of {pair} must lie between -1 and 1, not {value}.": ~diagonal
        & (np.abs(cells) > 1),
        "the matrix is not symmetric: {pair} have {value} here and {mirror} at {other}. "
        "One triangle is enough.": asymmetry,
        "the correlation of {pair} is missing. Type 0 if they are independent.": triangle
        & blank
        & blank.T,
    }
    for template, mask in rules.items():
        if count := int(mask.sum()):
            row, column = np.argwhere(mask)[0].tolist()
            message = template.format(
                pair=f"{variables[row]} and {variables[column]}",
                value=f"{cells[row, column]:.10g}",
                mirror=f"{cells[column, row]:.10g}",
                other=locate_entry(column, row),
            )
            suffix = f" The same applies to {format_count(count - 1, 'more cell')}."
            yield row, column, message + suffix * (count > 1)

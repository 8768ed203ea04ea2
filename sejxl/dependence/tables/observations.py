"""Validate the canonical table of observations, and compute its Spearman matrix."""

import numpy as np

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.dependence.numerics.matrix import (
    Correlations,
    compute_spearman_matrix,
    describe_invalidity,
)
from sejxl.dependence.tables.layouts.observations import COLUMN_PREFIX
from sejxl.io.cells import suggest_name
from sejxl.tables.model import Table


def index_columns(table: Table) -> dict[str, list[str]]:
    """Return the table's column names by the case-folded header."""
    columns: dict[str, list[str]] = {}
    for name in (name for name in table.cells if name != "label"):
        columns.setdefault(name.removeprefix(COLUMN_PREFIX).strip().casefold(), []).append(name)
    return columns


def validate_observations(
    table: Table, variables: tuple[str, ...], problems: Problems
) -> tuple[Correlations, int]:
    """Return the matrix of the columns named after `variables`, and the complete rows' count."""
    columns_by_key = index_columns(table)
    if missing := [name for name in variables if name.casefold() not in columns_by_key]:
        unused = sorted(columns_by_key.keys() - set(map(str.casefold, variables)))
        raise InputError.from_location(
            table.source,
            "the variables do not match those of the seed model: no column is headed "
            f"{format_list(missing)}.{suggest_name(missing[0], unused)}",
        )
    columns = [columns_by_key[name.casefold()][0] for name in variables]
    for name in variables:
        for column in columns_by_key[name.casefold()][1:]:
            problems.add_error(table.locate_cell(0, column), f"a second column is headed {name}.")
    table.context.log[:] = [
        entry._replace(is_used=False, rule="it is not a variable of the seed model")
        if entry.is_used
        and entry.subject.startswith(COLUMN_PREFIX)
        and entry.subject not in columns
        else entry
        for entry in table.context.log
    ]
    values = table.read_numbers(columns, problems)
    problems.raise_errors()
    is_incomplete = np.isnan(values).any(axis=1)
    if is_incomplete.any():
        row = int(is_incomplete.argmax())
        problems.add_warning(
            table.locate_cell(row, columns[np.isnan(values[row]).argmax()]),
            f"rows with a missing value are left out: {is_incomplete.sum():,} of {len(values):,}.",
        )
    values = values[~is_incomplete]
    if len(values) <= len(variables):
        raise InputError.from_location(
            table.source,
            f"as observations, {format_count(len(values), 'complete row')} cannot determine the "
            f"dependence of {len(variables)} variables. A matrix needs their names down the side.",
        )
    for index in np.flatnonzero(np.ptp(values, axis=0) == 0).tolist():
        problems.add_error(table.locate_cell(0, columns[index]), f"{variables[index]} is constant.")
    problems.raise_errors()
    rank = compute_spearman_matrix(values)
    if message := describe_invalidity(variables, rank):
        raise InputError.from_location(table.source, message)
    return Correlations(variables, rank), len(values)

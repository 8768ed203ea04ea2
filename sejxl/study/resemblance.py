"""Decide whether a sheet that matches no layout nevertheless holds a study's data."""

from collections.abc import Sequence
from itertools import zip_longest

from sejxl.io.cells import normalise_word
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.headers import SAMPLE_SIZE, Header
from sejxl.tables.ids import normalise_id
from sejxl.tables.numbers import is_number, read_numbers

_MIN_NUMBERS_WITHOUT_IDS = 3  # per row

Rows = Sequence[Sequence[object]]


def is_similar_table(grid: Grid, header: Header) -> bool:
    """Whether a sheet has numbers and most of the table's headers, or rows like the table's."""
    rows, table_rows = _sample_rows(grid, 0), _sample_rows(header.grid, header.row + 1)
    id_indices = set(header.id_indices)
    table_values = [[x for i, x in enumerate(row) if i not in id_indices] for row in table_rows]
    number_count = max((sum(map(is_number, row)) for row in table_values[:20]), default=1)
    min_count = min(max(number_count, 1), _MIN_NUMBERS_WITHOUT_IDS)
    numeric_rows = [row for row in rows if sum(map(is_number, row)) >= min_count]
    if not numeric_rows:
        return False

    expected = set(map(normalise_word, header.grid.rows[header.row])) - {""}
    leading_rows = rows[: rows.index(numeric_rows[0]) + 1]
    overlap = max(len(expected & set(map(normalise_word, row))) for row in leading_rows)
    if overlap >= max(2, 0.6 * len(expected)):
        return True
    width = max(map(_count_cells, numeric_rows))
    if len(numeric_rows) < 2 or abs(width - len(expected)) > 1 or width <= len(id_indices):
        return False
    has_header = any(2 * _count_cells(row) > width for row in leading_rows[:-1])
    if not has_header and min_count == _MIN_NUMBERS_WITHOUT_IDS:
        return True
    return _has_shared_ids(numeric_rows, header) and _has_shared_range(numeric_rows, table_values)


def find_known_id(grid: Grid, headers: Sequence[Header]) -> str:
    """Return the first cell that is an id in one of the tables, or ""."""
    ids = set().union(*map(_collect_ids, headers))
    cells = (normalise_id(cell) for row in grid.rows for cell in row)
    return next((cell for cell in cells if cell.casefold() in ids), "")


def _sample_rows(grid: Grid, start: int) -> Rows:
    return [row for row in grid.rows[start : start + SAMPLE_SIZE] if _count_cells(row)]


def _count_cells(row: Sequence[object]) -> int:
    return sum(not is_blank(cell) for cell in row)


def _collect_ids(header: Header) -> set[str]:
    rows = range(header.row + 1, len(header.grid.rows))
    cells = {header.grid.get_value(row, index) for index in header.id_indices for row in rows}
    return {normalise_id(cell).casefold() for cell in cells} - {""}


def _has_shared_ids(rows: Rows, header: Header) -> bool:
    ids = _collect_ids(header)
    columns = list(zip_longest(*rows))[: len(header.id_indices) + 1]
    return any(2 * sum(normalise_id(x).casefold() in ids for x in xs) > len(rows) for xs in columns)


def _has_shared_range(rows: Rows, table_rows: Rows) -> bool:
    """Whether most numbers lie in the table's range, widened by half on each side."""
    values, reference = (
        read_numbers([[x for row in each for x in row if is_number(x)] or [0]]).values[:, 0]
        for each in (rows, table_rows)
    )
    low, high = min(reference), max(reference)
    margin = (high - low) / 2
    return 2 * sum((values >= low - margin) & (values <= high + margin)) >= len(values)

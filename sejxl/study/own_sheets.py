"""Recognise what sejxl itself wrote or calculated in a workbook, which is not input."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sejxl.io.cells import to_text
from sejxl.io.grid import CellRange, Grid
from sejxl.study.kind import StudyKind
from sejxl.study.registry import get_kinds

# The start of the names of the sheets that the ribbon adds to a user's workbook.
OWN_SHEET_PREFIX = "SEJ "
_RESULTS_SIGNATURE = "Calculated with sejxl "
_LIVE_RESULT_ROW = 2


def is_own_sheet(grid: Grid, workbook: Sequence[Grid]) -> bool:
    if grid.name.startswith(OWN_SHEET_PREFIX):
        return True
    title = to_text(grid.get_value(0, 0))
    if grid.name == "Read me" or any(
        x[:2] == (_LIVE_RESULT_ROW, 0) for x in grid.calculated_ranges
    ):
        return grid.name == "Read me" or (bool(title) and not to_text(grid.get_value(0, 1)))
    if title == grid.name or grid.name in ("Findings", "Chart data"):
        findings = (row for other in workbook if other.name == "Findings" for row in other.rows)
        if any(row and to_text(row[0]).startswith(_RESULTS_SIGNATURE) for row in findings):
            return True
    # The .xls format and pasted values do not show their formulas.
    has_read_me = any(other.name == "Read me" for other in workbook)
    return (
        has_read_me
        and not to_text(grid.get_value(0, 1))
        and (grid.name, title) in _list_live_sheets(get_kinds())
    )


def clear_ranges(grid: Grid, ranges: Sequence[CellRange]) -> Grid:
    rows = list(grid.rows)
    for top, left, bottom, right in ranges:
        for index in range(top, min(bottom + 1, len(rows))):
            rows[index] = [None if left <= i <= right else x for i, x in enumerate(rows[index])]
    return replace(grid, rows=rows) if ranges else grid


@cache
def _list_live_sheets(kinds: tuple[StudyKind, ...]) -> set[tuple[str, str]]:
    sheets = (sheet for kind in kinds for sheet in kind.build_template(False).results)
    return {(sheet.name, sheet.bands[0][0].title) for sheet in sheets}

"""Rows of plain cell values with their source addresses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xlsxwriter.utility import xl_rowcol_to_cell

Rows = Sequence[Sequence[object]]
# (top, left, bottom, right), zero-based and inclusive.
CellRange = tuple[int, int, int, int]

_ADDRESS = re.compile(r"(.+?)!([A-Z]{1,3}[0-9]+)\b")


@dataclass(frozen=True, eq=False)
class Grid:
    """A sheet, a range or a CSV file. Rows may differ in length, and `None` is a blank.

    `sheet` is set where cells have addresses, with `top` and `left` as the zero-based position of
    the first cell. Otherwise messages count rows and columns within the range called `label`.
    A grid that was rearranged from others has `origin`, which returns a cell's source location.
    """

    rows: Rows
    sheet: str = ""
    top: int = 0
    left: int = 0
    label: str = "The range"
    separator: str = ""  # of a CSV file
    origin: Callable[[int, int], str] | None = None
    is_hidden: bool = False
    calculated_ranges: Sequence[CellRange] = ()  # filled by formulas that call SEJ_ functions

    @property
    def name(self) -> str:
        return self.sheet or self.label

    def locate_cell(self, row: int, column: int) -> str:
        """The source location of the cell at a zero-based position, for messages."""
        if self.origin:
            return self.origin(row, column)
        if self.sheet:
            return f"{self.sheet}!{xl_rowcol_to_cell(self.top + row, self.left + column)}"
        if len(self.rows) == 1 and len(self.rows[0]) == 1:
            return self.label
        return f"{self.label}, row {row + 1}, column {column + 1}"

    def get_value(self, row: int, column: int) -> object:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else None

    def find_filled_cells(self) -> list[tuple[int, int]]:
        """The positions of the cells that are not blank, row by row."""
        return [
            (row, column)
            for row, cells in enumerate(self.rows)
            for column, value in enumerate(cells)
            if not is_blank(value)
        ]

    @property
    def is_empty(self) -> bool:
        return all(is_blank(value) for cells in self.rows for value in cells)


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value != value


def parse_address(location: str) -> tuple[str, str] | None:
    """The sheet and the cell that a problem's location starts with, if it names one."""
    match = _ADDRESS.match(location)
    return (match[1], match[2]) if match else None

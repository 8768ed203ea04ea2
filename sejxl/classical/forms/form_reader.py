"""Read a returned form, whatever rows, columns and sheets were added to it."""

import re
import warnings
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sejxl.classical.forms.form_writer import EARLIER, GROUP, KEY, QUESTION, REASONING, UNIT
from sejxl.classical.forms.instructions import describe_column
from sejxl.core.errors import FileError
from sejxl.core.formatting import format_list
from sejxl.io.cells import is_percent_unit, to_text
from sejxl.io.grid import Grid, is_blank
from sejxl.study.forms import ReturnedForm, translate_metadata_errors
from sejxl.tables.context import ReadContext
from sejxl.tables.ids import normalise_id
from sejxl.tables.levels import format_level
from sejxl.tables.model import Table


class IssuedQuestion(NamedTuple):
    key: str
    wording: str
    unit: str


@dataclass(frozen=True)
class IssuedForm:
    columns: list[str]  # the value columns of Answers
    questions: list[IssuedQuestion]
    round_number: int | None  # None for a later round in format 1, which has no numbers


def parse_metadata(form: ReturnedForm) -> IssuedForm:
    metadata = form.metadata
    with translate_metadata_errors():
        rows = metadata["question"]
        questions = [IssuedQuestion(normalise_id(x[0]), x[1], "".join(x[2:3])) for x in rows]
        if "levels" in metadata:  # format 1
            columns = [format_level(float(level)) for level in metadata["levels"][0]]
            return IssuedForm(columns, questions, 1 if metadata["round"][0][0] == "first" else None)
        return IssuedForm(metadata["columns"][0], questions, int(metadata["round"][0][0]))


def read_answer_table(form: ReturnedForm, issued: IssuedForm) -> Table:
    """Return the value columns by their names in Answers, and the others by their headers."""
    headers = {KEY: KEY} | {name: describe_column(name)[0] for name in issued.columns}
    matches = [(grid, *x) for grid in form.sheets.values() if (x := _find_cells(grid, headers))]
    if not matches:
        expected = ", ".join(headers.values())
        raise FileError(
            f"the table of answers is missing, or lacks one of its headers ({expected})."
        )
    filled = [
        (grid, rows, columns)
        for grid, rows, columns in matches
        if any(not is_blank(grid.get_value(x, columns[y])) for x in rows for y in issued.columns)
    ]
    if len(filled) > 1:
        names = format_list(f'"{grid.sheet}"' for grid, _, _ in filled)
        raise FileError(f"there are answers on the sheets {names}. Keep one of them.")
    grid, rows, columns = (filled or matches)[0]
    cells = {name: [grid.get_value(row, index) for row in rows] for name, index in columns.items()}
    table = Table(
        grid.name,
        cells,
        lambda row, name: grid.locate_cell(rows[row], columns[name]),
        ReadContext(),
    )
    if not any(is_percent_unit(question.unit) for question in issued.questions):
        return table
    # A spreadsheet stores a typed 40% as 0.4; only the number format shows the sign.
    if form.path.suffix.lower() not in (".xlsx", ".xlsm"):
        _reject_possible_percentages(table, issued, form.path.suffix)
        return table
    percent_cells = _find_percent_cells(form.path, grid.sheet)
    return table.with_columns(
        {
            name: [
                f"{value * 100:.14e}%"
                if (row, columns[name]) in percent_cells and isinstance(value, int | float)
                else value
                for row, value in zip(rows, cells[name], strict=True)
            ]
            for name in issued.columns
        }
    )


def _find_cells(grid: Grid, headers: dict[str, str]) -> tuple[list[int], dict[str, int]] | None:
    """Return the indices of the rows to read and of the columns, if the grid has the headers."""
    for header_row, cells in enumerate(grid.rows):
        texts = [to_text(cell) for cell in cells]
        if {*headers.values()} <= {*texts}:
            columns = {name: texts.index(header) for name, header in headers.items()}
            columns |= {x: texts.index(x) for x in (QUESTION, UNIT, REASONING) if x in texts}
            rows = range(header_row + 1, len(grid.rows))
            return [row for row in rows if not {EARLIER, GROUP} & {*grid.rows[row]}], columns
    return None


def _reject_possible_percentages(table: Table, issued: IssuedForm, suffix: str) -> None:
    names = [name for name in issued.columns if name != "confidence"]
    for row, unit in enumerate(table.read_texts(UNIT)):
        numbers = [x for name in names if isinstance(x := table[name][row], float)]
        if is_percent_unit(unit) and numbers and max(map(abs, numbers)) <= 1:
            raise FileError(
                f"{table.locate_cell(row, names[0])}: in a {suffix} file, sejxl cannot see "
                "whether these numbers have a percent sign. Save the form as .xlsx."
            )


def _find_percent_cells(path: Path, sheet: str) -> set[tuple[int, int]]:
    import openpyxl

    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as book,
    ):
        book[sheet].reset_dimensions()
        return {
            (row, column)
            for row, cells in enumerate(book[sheet].iter_rows(min_row=1, min_col=1))
            for column, cell in enumerate(cells)
            # A quoted sign is only shown, and scales nothing.
            if cell.value is not None and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)
        }

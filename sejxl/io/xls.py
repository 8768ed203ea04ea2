"""Reading the .xls workbooks of Excel 97 to 2003."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import xlrd

from sejxl.core import limits
from sejxl.core.errors import FileError
from sejxl.io.archive import PASSWORD_MESSAGE, Sheets, collect_rows
from sejxl.io.grid import Grid


@contextmanager
def open_xls(path: Path) -> Iterator[Sheets]:
    limits.check_limit(limits.UNPACKED_BYTES, path.stat().st_size, "bytes")
    try:
        book = xlrd.open_workbook(
            file_contents=path.read_bytes(), on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise FileError(PASSWORD_MESSAGE) from error
        raise
    with book:
        yield Sheets({name: partial(_load_sheet, book, name) for name in book.sheet_names()})


def _load_sheet(book: Any, name: str) -> Grid:
    sheet = book.sheet_by_name(name)
    rows = ([_parse_cell(book, cell) for cell in row] for row in sheet.get_rows())
    return Grid(collect_rows(rows), sheet=name, is_hidden=bool(sheet.visibility))


def _parse_cell(book: Any, cell: Any) -> object:
    match cell.ctype:
        case xlrd.XL_CELL_EMPTY | xlrd.XL_CELL_BLANK:
            return None
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#VALUE!")
        case xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
    return cell.value

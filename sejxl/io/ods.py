"""Reading LibreOffice's .ods workbooks."""

import datetime
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from sejxl.core import limits
from sejxl.core.errors import FileError
from sejxl.io.archive import PASSWORD_MESSAGE, Sheets, check_archive, collect_rows, has_sej_function
from sejxl.io.cells import UNCALCULATED, describe_cell_error
from sejxl.io.grid import CellRange, Grid

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}"
    for part in ("office", "style", "table", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"

# Run-length encoding: each row with its repeat count.
RowRuns = list[tuple[Sequence[object], int]]


@contextmanager
def open_ods(path: Path) -> Iterator[Sheets]:
    check_archive(path)
    loaders: dict[str, Callable[[], Grid]] = {}
    hidden_styles: set[str | None] = set()
    runs: RowRuns = []
    ranges: list[CellRange] = []
    cell_count = row_index = 0
    with ZipFile(path) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise FileError(PASSWORD_MESSAGE)
        with archive.open("content.xml") as content:
            for _, element in iterparse(content):
                if element.tag == f"{_TABLE}table-row":
                    row, count = _parse_row(element), _get_repeat_count(element, "rows")
                    runs.append((row, count))
                    ranges += _find_calculated_ranges(element, row_index)
                    cell_count, row_index = cell_count + len(row), row_index + count
                    limits.check_limit(limits.SHEET_CELLS, cell_count, "cells")
                    element.clear()
                elif element.tag == f"{_STYLE}style":
                    if any(x.get(f"{_TABLE}display") == "false" for x in element):
                        hidden_styles.add(element.get(f"{_STYLE}name"))
                elif element.tag == f"{_TABLE}table":
                    name = element.get(f"{_TABLE}name", "")
                    is_hidden = element.get(f"{_TABLE}style-name") in hidden_styles
                    loaders[name] = partial(_build_grid, name, runs, is_hidden, ranges)
                    runs, ranges, row_index = [], [], 0
    yield Sheets(loaders)


def _build_grid(name: str, runs: RowRuns, is_hidden: bool, ranges: list[CellRange]) -> Grid:
    run_count = max((index + 1 for index, (row, _) in enumerate(runs) if row), default=0)
    rows = collect_rows(row for run in runs[:run_count] for row in repeat(*run))
    return Grid(rows, sheet=name, is_hidden=is_hidden, calculated_ranges=ranges)


def _find_calculated_ranges(row: Element, top: int) -> Iterator[CellRange]:
    left = 0
    for cell in row:
        count = _get_repeat_count(cell, "columns")
        if has_sej_function(cell.get(f"{_TABLE}formula", "")):
            height = int(cell.get(f"{_TABLE}number-matrix-rows-spanned", 1))
            width = int(cell.get(f"{_TABLE}number-matrix-columns-spanned", count))
            yield top, left, top + height - 1, left + width - 1
        left += count


def _get_repeat_count(element: Element, axis: str) -> int:
    return int(element.get(f"{_TABLE}number-{axis}-repeated", 1))


def _parse_row(element: Element) -> list[object]:
    row: list[object] = []
    width = 0
    for cell in element:
        value, count = _parse_cell(cell), _get_repeat_count(cell, "columns")
        if value is not None:
            limits.check_limit(limits.SHEET_CELLS, width + count, "cells in one row")
            row += [None] * (width - len(row)) + [value] * count
        width += count
    return row


def _parse_cell(cell: Element) -> object:
    value_type = cell.get(f"{_OFFICE}value-type")
    paragraphs = cell.findall(f"{_TEXT}p")
    text = "\n".join(map(_extract_text, paragraphs))
    if cell.get(_CALC_TYPE) == "error" or describe_cell_error(text):
        # The text is in the language of the program that saved it.
        return text if describe_cell_error(text) else "#VALUE!"
    if value_type in ("float", "percentage", "currency"):
        return float(cell.attrib[f"{_OFFICE}value"])
    if value_type == "boolean":
        return cell.get(f"{_OFFICE}boolean-value") == "true"
    if value_type == "date":
        return datetime.datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"])
    if value_type == "time":
        hours, minutes = re.findall(r"\d+", cell.attrib[f"{_OFFICE}time-value"])[:2]
        return datetime.timedelta(hours=int(hours), minutes=int(minutes))
    if value_type is None and not paragraphs and cell.get(f"{_TABLE}formula"):
        return UNCALCULATED
    return text or None


def _extract_text(element: Element) -> str:
    leading_text = " " if element.tag in (f"{_TEXT}s", f"{_TEXT}tab") else element.text or ""
    return leading_text + "".join(_extract_text(child) + (child.tail or "") for child in element)

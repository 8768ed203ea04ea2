"""Read and write CSV files, with separator detection."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sejxl.core import limits
from sejxl.core.errors import FileError
from sejxl.io.cells import to_text
from sejxl.io.grid import Grid, Rows
from sejxl.io.text import read_text

# A spreadsheet would evaluate such text as a formula, so it is escaped with an apostrophe.
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)


def read_csv(path: Path) -> Grid:
    content = read_text(path)
    declaration = _SEPARATOR_LINE.match(content)
    content = content[declaration.end() :] if declaration else content
    try:
        separator = (
            declaration[1]
            if declaration
            else max("\t;|,", key=lambda candidate: _score_separator(content, candidate))
        )
        cell_count = content.count(separator) + content.count("\n")
        limits.check_limit(limits.SHEET_CELLS, cell_count, "cells")
        # Repeated ids and marks then share one string each, and the garbage collector
        # stops tracking tuples of strings.
        interned: dict[str, str] = {}
        rows = [tuple(map(interned.setdefault, row, row)) for row in _iter_rows(content, separator)]
    except csv.Error as error:
        raise FileError(f"the file is not valid CSV ({error}). Is a quote left open?") from error
    if escaped := {
        cell: cell[1:] for cell in interned if cell[:1] == "'" and _FORMULA_PREFIX.match(cell)
    }:
        rows = [tuple(map(escaped.get, row, row)) for row in rows]
    return Grid(rows, sheet=path.name, separator=separator)


def encode_csv(rows: Rows, separator: str = ",") -> bytes:
    """Rows as CSV, with the byte-order mark that tells Excel that it is UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(map(_encode_value, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def _encode_value(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA_PREFIX.match(value) else value
    if isinstance(value, float) and value == value and not value.is_integer():
        return repr(float(value))
    return to_text(value)


def _iter_rows(content: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(content, newline=""), delimiter=separator, skipinitialspace=True)


def _score_separator(content: str, separator: str) -> tuple[bool, int]:
    """Score a separator by the number of rows that it splits, and their equal length.

    Decimal commas also split rows evenly, but not the header. csv.Sniffer fails on title rows.
    """
    rows = [row for row in islice(_iter_rows(content[:100_000], separator), 200) if len(row) > 1]
    lengths = Counter(map(len, rows))
    return len(rows) > 1, len(rows) + max(lengths.values(), default=0)

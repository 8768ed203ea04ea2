"""Parse numbers in any common notation."""

import datetime
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import inf, isfinite, nan
from numbers import Real
from typing import NamedTuple

import numpy as np

from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import InputError
from sejxl.io.cells import describe_cell_error, format_cell
from sejxl.io.grid import Grid
from sejxl.tables.context import ReadContext
from sejxl.tables.mapping import describe_setting

# Beyond this, spans and their squares overflow.
MAX_MAGNITUDE = 1e150

_MISSING_CODES = (-999.5, -999.6, -999.9, -999.99, -9999.9, *(1 - 10**n for n in range(3, 10)))
_AMBIGUOUS = "ambiguous"
_POSITIVE_CODES = (999, 9999, 99999)
_ALL_CODES = np.sort([*_MISSING_CODES, -99, *_POSITIVE_CODES])
_NO_VALUE = {"", "-", "--", "---", ".", "?", "na", "n/a", "n.a.", "nan", "none", "null"}
_PLAIN = re.compile(r"-?(?:\d+|(?:0|\d{4,})\.\d+|\d+\.(?:\d\d?|\d{4,}))(?:[eE][-+]?\d+)?")
_CURRENCY = "[$€£¥₹]?"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?{_CURRENCY} ?(?P<inner_sign>-?)(?P<digits>[.,]?\d[\d.,' ]*?)"
    rf"(?P<power>[eE][-+]?\d+)? ?{_CURRENCY}(?P<percent>%?)"
)
_DASHES = str.maketrans({"−": "-", "–": "-", "—": "-", "’": "'", "٫": ".", "٬": "'"})
# Digits without grouping, in groups of three, or grouped the Indian way; then the decimals.
_DIGITS_BY_MARK = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}](\d*))?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_NUMERIC_TYPES = {float, int, type(None), np.float64}


class Spelling(NamedTuple):
    """What a text comes to with a decimal point and with a decimal comma; None if impossible."""

    point: float | None
    comma: float | None
    percent: bool = False


class Fault(NamedTuple):
    row: int
    column: int
    text: str


@dataclass(frozen=True)
class Numbers:
    """Columns read as numbers: NaN where there is no value, or a fault."""

    values: Floats  # (rows, columns)
    percent: Bools  # which were text with a percent sign, and so were divided by 100
    faults: list[Fault]


def parse_number_text(text: str) -> Spelling:
    if _PLAIN.fullmatch(text):
        value = float(text)
        return Spelling(value, None if "." in text else value)
    normalised = unicodedata.normalize("NFKC", text).translate(_DASHES).strip().lstrip("'")
    if normalised.casefold() in _NO_VALUE:
        return Spelling(nan, nan)
    # NFKC would make 10² read as 102.
    if any(unicodedata.category(character) == "No" for character in text):
        return Spelling(None, None)
    if normalised.startswith("(") and normalised.endswith(")"):
        normalised = f"-{normalised[1:-1]}"
    parts = _NUMBER.fullmatch(normalised) if len(normalised) < 400 else None
    if not parts or (parts["sign"] and parts["inner_sign"]):
        return Spelling(None, None)

    def parse_with_mark(mark: str) -> float | None:
        digits = _DIGITS_BY_MARK[mark].fullmatch(parts["digits"])
        if not digits:
            return None
        whole = re.sub(r"\D", "", digits[1]) or "0"
        power = int((parts["power"] or "e0")[1:]) - 2 * bool(parts["percent"])
        return float(f"{parts['sign'] or parts['inner_sign']}{whole}.{digits[2] or 0}e{power}")

    return Spelling(parse_with_mark("."), parse_with_mark(","), bool(parts["percent"]))


def is_number(cell: object) -> bool:
    """Whether a cell is a number, or text that spells one with either decimal mark."""
    if isinstance(cell, str):
        return len(cell) < 40 and any(x is not None and x == x for x in parse_number_text(cell)[:2])
    return isinstance(cell, Real) and not isinstance(cell, bool) and cell == cell


def read_numbers(
    columns: Sequence[Sequence[object]],
    separator: str = "",
    *,
    money: bool = False,
    context: ReadContext | None = None,
) -> Numbers:
    """Read equally long columns together, so that "2,5" in one settles what "1,234" means."""
    shape = (len(columns[0]), len(columns))
    values, percent = np.full(shape, nan, order="F"), np.zeros(shape, bool, order="F")
    faults: list[Fault] = []
    text_columns = []
    for index, column in enumerate(columns):
        if set(map(type, column)) <= _NUMERIC_TYPES and _copy_numbers(column, values[:, index]):
            continue
        text_columns.append(index)
    if not text_columns:
        return Numbers(values, percent, _mask_missing_values(values, context))

    texts = {value for index in text_columns for value in columns[index] if isinstance(value, str)}
    spellings = {text: parse_number_text(text) for text in texts}
    mark = _infer_decimal_mark(spellings, separator, context)
    meanings = {
        text: _resolve_text(text, spelling, _infer_money_mark(text, mark) if money else mark)
        for text, spelling in spellings.items()
    }
    if ambiguous := {text for text, meaning in meanings.items() if meaning is _AMBIGUOUS}:
        # One message for all of them, since one setting resolves them all.
        first = next(x for row in zip(*columns, strict=True) for x in row if x in ambiguous)
        prefix = "a number such as " * (len(ambiguous) > 1)
        message = prefix + _describe_ambiguity(str(first), spellings[str(first)])
        meanings |= dict.fromkeys(ambiguous, message)
    for index in text_columns:
        column = columns[index]
        parsed = [
            meanings[cell] if isinstance(cell, str) else _convert_value(cell) for cell in column
        ]
        if str in set(map(type, parsed)):
            faults += [Fault(row, index, x) for row, x in enumerate(parsed) if isinstance(x, str)]
            parsed = [nan if isinstance(x, str) else x for x in parsed]
        values[:, index] = parsed
    if percent_texts := {text for text, spelling in spellings.items() if spelling.percent}:
        for index in text_columns:
            percent[:, index] = [isinstance(x, str) and x in percent_texts for x in columns[index]]
    faults += _mask_missing_values(values, context)
    return Numbers(values, percent, sorted(faults))


def read_grid_numbers(grid: Grid) -> Floats:
    """A whole range as numbers, in its own shape, with NaN for blanks."""
    width = max(map(len, grid.rows), default=0)
    cells = [
        grid.get_value(row, column) for row in range(len(grid.rows)) for column in range(width)
    ]
    numbers = read_numbers([cells], grid.separator)
    for fault in numbers.faults:
        raise InputError.from_location(grid.locate_cell(*divmod(fault.row, width)), fault.text)
    return numbers.values.reshape(len(grid.rows), width)


def _copy_numbers(column: Sequence[object], out: Floats) -> bool:
    try:
        out[:] = np.array(column, dtype=float)
    except OverflowError:
        return False
    return not (np.abs(out) > MAX_MAGNITUDE).any()


def _mask_missing_values(values: Floats, context: ReadContext | None) -> list[Fault]:
    """Set declared missing values to NaN. While none is declared, reject the usual codes."""
    if context is None or context.missing_values == "none":
        return []
    if context.missing_values:
        values[np.isin(values, context.missing_values)] = nan
        return []
    if not (_ALL_CODES[np.searchsorted(_ALL_CODES[:-1], values)] == values).any():
        return []
    magnitudes = np.abs(values)
    is_code = np.isin(values, _MISSING_CODES)
    # These are codes only where the other numbers leave no room for them.
    if (is_doubtful := values == -99).any() and not (values[~is_doubtful & ~is_code] < 0).any():
        is_code |= is_doubtful
    if (is_doubtful := np.isin(values, _POSITIVE_CODES)).any():
        others = magnitudes[~is_doubtful & ~is_code]
        is_code |= (
            is_doubtful & (values > 5 * np.fmax.reduce(others, initial=0)) & (others > 0).any()
        )
    codes = " ".join(f"{code:.10g}" for code in np.unique(values[is_code]))
    faults = [
        Fault(
            row,
            column,
            f"{values[row, column]:.10g} looks like a code for a missing value. If it is one, add "
            f"{describe_setting('missing_values', codes)}. If it is a number, add "
            f"{describe_setting('missing_values', 'none')}.",
        )
        for row, column in np.argwhere(is_code).tolist()
    ]
    values[is_code] = nan
    return faults


def _infer_decimal_mark(
    spellings: Mapping[str, Spelling], separator: str, context: ReadContext | None
) -> str:
    """Return the mark that the evidence agrees on: ".", ",", "both" or, lacking any, ""."""
    if context and context.decimal:
        return "." if context.decimal == "point" else ","
    point_count = sum(x.comma is None and x.point is not None for x in spellings.values())
    if any(x.point is None and x.comma is not None for x in spellings.values()):
        return "both" if point_count else ","
    ambiguous = [text for text, spelling in spellings.items() if _is_ambiguous(spelling)]
    if separator == ";":
        # Semicolons point to a decimal comma, unless the file plainly uses points throughout.
        uses_points = point_count > len(ambiguous) and not any("," in x for x in ambiguous)
        return "." if uses_points else "both"
    if point_count:
        return "."
    return "both" if ambiguous and context and context.has_decimal_comma else ""


def _infer_money_mark(text: str, mark: str) -> str:
    """In €110.000 and 110,000 the mark groups thousands. A bare 110.000 may count millions."""
    if mark in (".", ","):
        return mark
    if re.search(_CURRENCY[:-1], text) or ("," in text and not mark):
        return "." if "," in text else ","
    return "both"


def _is_ambiguous(spelling: Spelling) -> bool:
    return (
        None not in spelling[:2]
        and spelling.point != spelling.comma
        and spelling.point == spelling.point
    )


def _resolve_text(text: str, spelling: Spelling, mark: str) -> float | str:
    """The number that a text stands for, or what is wrong with it."""
    point, comma = spelling.point, spelling.comma
    if point is None or comma is None:
        value = comma if point is None else point
        if value is None:
            return describe_cell_error(text) or f"{format_cell(text)} is not a number."
        return _check_magnitude(value)
    if not _is_ambiguous(spelling) or mark == "." or (mark == "" and "." in text):
        return _check_magnitude(point)
    if mark == ",":
        return _check_magnitude(comma)
    return _AMBIGUOUS


def _describe_ambiguity(text: str, spelling: Spelling) -> str:
    return (
        f"{format_cell(text)} is ambiguous. For {spelling.point:.15g}, add "
        f"{describe_setting('decimal', 'point')}. For {spelling.comma:.15g}, add "
        f"{describe_setting('decimal', 'comma')}."
    )


def _convert_value(value: object) -> float | str:
    if value is None:
        return nan
    if isinstance(value, bool | np.bool_):
        return f"{str(value).upper()} is not a number."
    if isinstance(value, Real | Decimal):
        return _check_magnitude(
            inf if isinstance(value, int) and abs(value) > MAX_MAGNITUDE else float(value)
        )
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        timestamp = str(value).removesuffix(" 00:00:00")
        return (
            f"the cell holds a date or time ({timestamp}), not a number. "
            "Excel turns entries such as 1.5 or 3-4 into dates: format the cell as General and "
            "type the number again."
        )
    return f"{format_cell(value)} is not a number."


def _check_magnitude(value: float) -> float | str:
    if value != value or (isfinite(value) and abs(value) <= MAX_MAGNITUDE):
        return value
    return f"the number is too large to calculate with; the limit is {MAX_MAGNITUDE:g}."

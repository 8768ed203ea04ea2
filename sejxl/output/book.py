"""An XlsxWriter workbook with the shared styles."""

import datetime
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

import xlsxwriter

from sejxl.core.version import VERSION
from sejxl.output.raw_xml import RawSheet, encode_text_cell, get_cell_prefix

# XlsxWriter has no type annotations.
Sheet = Any
Format = Any

# Distinguishable with colour-vision deficiency, and in greyscale.
COLOURS = {"main": "#1F4E79", "accent": "#D55E00", "second": "#56B4E9", "muted": "#8C8C8C"}
TINTS = {"main": "#DDE7F1", "accent": "#FCE4D6", "second": "#E3F3FC", "muted": "#F2F2F2"}
PALE, RULE, GREY = "#DDE7F1", "#D9D9D9", "#595959"
WARNING = {"bg_color": "#FCE4D6", "font_color": "#9C3A00"}

TITLE = {"bold": True, "font_size": 15, "font_color": COLOURS["main"]}
HEADING = {"bold": True, "font_size": 12, "font_color": COLOURS["main"]}
HEADER = {"bold": True, "bg_color": COLOURS["main"], "font_color": "#FFFFFF"}
NOTE = {"font_color": GREY, "text_wrap": True, "valign": "top"}
PROSE = {"text_wrap": True, "valign": "top"}
HEAT_MAP = {
    "type": "3_color_scale",
    **{"min_type": "num", "min_value": -1, "min_color": "#E8995E"},
    **{"mid_type": "num", "mid_value": 0, "mid_color": "#FFFFFF"},
    **{"max_type": "num", "max_value": 1, "max_color": "#6BA6D6"},
}

LINE_HEIGHT = 15
MAX_COLUMN_WIDTH = 60
SHEET_COLUMN_COUNT = 16_384
_DATE_FORMAT = "yyyy-mm-dd"
_EPOCH = datetime.date(1899, 12, 30)
_MEASURED_TEXTS = 200  # the longest of a column
_A4 = 9
_PAGE_WIDTH = 88


class Book:
    """Call `to_bytes()` when all sheets are written.

    A `large` book is assembled in temporary files.
    """

    def __init__(self, title: str, *, category: str = "", large: bool = False) -> None:
        self._bytes = io.BytesIO()
        self._formats: dict[tuple[tuple[str, object], ...], Format] = {}
        self.workbook = xlsxwriter.Workbook(
            self._bytes,
            {
                "in_memory": not large,
                "strings_to_formulas": False,
                "strings_to_urls": False,
                "remove_timezone": True,
                "use_zip64": True,
            },
        )
        self.workbook.set_properties(
            {"title": title, "category": category, "comments": f"Written by sejxl {VERSION}"}
        )
        self._date_prefix = get_cell_prefix(self.get_format(num_format=_DATE_FORMAT))

    def get_format(self, *styles: Mapping[str, object], **overrides: object) -> Format:
        properties = {
            name: value for style in (*styles, overrides) for name, value in style.items()
        }
        key = tuple(properties.items())
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format(properties)
        return self._formats[key]

    def add_sheet(self, name: str, *, landscape: bool = True, gridlines: bool = False) -> Sheet:
        """A sheet that prints on A4, one page wide."""
        sheet = self.workbook.add_worksheet(name, RawSheet)
        sheet.set_paper(_A4)
        sheet.fit_to_pages(1, 0)
        sheet.set_margins(0.5, 0.5, 0.6, 0.7)
        sheet.set_footer("&L&A&RPage &P of &N")
        if landscape:
            sheet.set_landscape()
        if not gridlines:
            sheet.hide_gridlines(2)
        return sheet

    def write_cell(
        self, sheet: Sheet, row: int, column: int, value: object, style: Format = None
    ) -> None:
        """Write a value by its type: text never becomes a formula or a link."""
        if isinstance(value, str):
            if value:
                sheet.write_string(row, column, escape_markup(value), style)
                return
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, style)
            return
        elif isinstance(value, int | float):
            if isfinite(value):
                sheet.write_number(row, column, value, style)
                return
        elif isinstance(value, datetime.date):
            sheet.write_datetime(row, column, value, self.get_format(num_format=_DATE_FORMAT))
            return
        elif value is not None:
            sheet.write_string(row, column, str(value), style)
            return
        sheet.write_blank(row, column, None, style)

    def write_rows(
        self,
        sheet: Sheet,
        top: int,
        rows: Sequence[Sequence[object]],
        formats: Sequence[Format],
        wrapped_widths: Mapping[int, float],
    ) -> None:
        """Write the last rows of a sheet from column A, many times faster than `write_cell`.

        `formats` is by column. For `wrapped_widths`, see `compute_wrapped_height`.
        """
        column_count = max(map(len, rows), default=0)
        prefixes = [*map(get_cell_prefix, formats), *["<c"] * (column_count - len(formats))]
        encoded = (
            (
                compute_wrapped_height(row, wrapped_widths) if wrapped_widths else 0,
                self.encode_row(row, prefixes),
            )
            for row in rows
        )
        if rows:
            sheet.set_raw_rows(top, (len(rows), column_count), encoded)

    def encode_row(self, values: Sequence[object], prefixes: Sequence[str]) -> str:
        """The XML of a row's cells; `prefixes` are from `get_cell_prefix`."""
        return "".join([
            prefix + encode_text_cell(x) if type(x) is str
            else f"{prefix}><v>{x!r}</v></c>" if type(x) in (float, int) and x - x == 0  # type: ignore[operator]
            else self._encode_other_cell(x, prefix)
            for x, prefix in zip(values, prefixes, strict=False)
        ])  # fmt: skip

    def _encode_other_cell(self, value: object, prefix: str) -> str:
        if isinstance(value, bool):
            return f'{prefix} t="b"><v>{value:d}</v></c>'
        if isinstance(value, int | float):
            return f"{prefix}><v>{float(value)!r}</v></c>" if isfinite(value) else f"{prefix}/>"
        if isinstance(value, datetime.date):
            days = value.toordinal() - _EPOCH.toordinal()
            if isinstance(value, datetime.datetime):
                days += (value.hour * 3600 + value.minute * 60 + value.second) / 86400  # type: ignore[assignment]
            return f"{self._date_prefix}><v>{days}</v></c>"
        return prefix + encode_text_cell("" if value is None else str(value))

    def write_paragraph(
        self, sheet: Sheet, row: int, columns: range, width: float, text: str, style: Format
    ) -> None:
        """Wrapped text across several columns, which are `width` characters wide together."""
        if len(columns) > 1:
            sheet.merge_range(row, columns[0], row, columns[-1], "", style)
        sheet.set_row(row, compute_row_height(text, width))
        self.write_cell(sheet, row, columns[0], text, style)

    def write_page(
        self, name: str, title: str, parts: Iterable[tuple[str, Sequence[str]]]
    ) -> Sheet:
        """A sheet of prose: a title, then headings with their paragraphs."""
        sheet, width = self.add_sheet(name, landscape=False), _PAGE_WIDTH
        sheet.set_column(0, 0, width)
        self.write_cell(sheet, 0, 0, title, self.get_format(TITLE, PROSE))
        title_height = compute_row_height(title, width * 0.65) * 1.4
        sheet.set_row(0, title_height)
        row, used_height, breaks = 1, title_height, []
        for heading, paragraphs in parts:
            for index, text in enumerate(paragraphs):
                # A heading moves to the next page with its first paragraph.
                has_heading = bool(heading) and index == 0
                height = compute_row_height(text, width) + has_heading * 2.1 * LINE_HEIGHT
                used_height += height
                if used_height > compute_page_height(0, False):
                    breaks.append(row)
                    used_height = height
                if has_heading:
                    self.write_cell(sheet, row + 1, 0, heading, self.get_format(HEADING))
                    row += 2
                self.write_paragraph(sheet, row, range(1), width, text, self.get_format(PROSE))
                row += 1
        sheet.set_h_pagebreaks(breaks)
        # LibreOffice clips a single column that is too wide, but scales two to fit the page.
        sheet.set_column(1, 1, 1)
        sheet.print_area(0, 0, row, 1)
        return sheet

    def to_bytes(self) -> bytes:
        self.workbook.close()
        return self._bytes.getvalue()


def escape_markup(text: str) -> str:
    # XlsxWriter would take <r>...</r> for markup of its own; a zero-width space prevents that.
    return f"\u200b{text}" if text.startswith("<r>") else text


def get_alignment(is_numeric: bool, column: int) -> dict[str, object]:
    # The indent keeps text off the numbers on its left.
    return {"align": "right"} if is_numeric else {"align": "left", "indent": min(column, 1)}


@lru_cache(maxsize=4096)
def compute_row_height(text: str, width: float) -> float:
    """The height of a row that shows wrapped text whole. Merged cells do not grow by themselves."""
    lines = sum(len(textwrap.wrap(line, int(width * 1.1))) or 1 for line in text.split("\n"))
    return min(max(lines, 1) * LINE_HEIGHT + 5, 409)


def compute_wrapped_height(values: Sequence[object], wrapped_widths: Mapping[int, float]) -> float:
    """The height of a row whose text wraps, or 0. LibreOffice may not autofit it.

    `wrapped_widths` has the widths of the wrapping columns, by index into `values`.
    """
    heights = [
        compute_row_height(text, width - 1)
        for index, width in wrapped_widths.items()
        if index < len(values)
        and isinstance(text := values[index], str)
        and len(text) > width * 0.9
    ]
    return max((height - 3 for height in heights if height > 2 * LINE_HEIGHT), default=0)


def fit_row(
    sheet: Sheet, row: int, values: Sequence[object], wrapped_widths: Mapping[int, float]
) -> None:
    if height := compute_wrapped_height(values, wrapped_widths):
        sheet.set_row(row, height)


def compute_page_height(print_width: float, is_landscape: bool) -> float:
    """The points of rows that fit on a page, when `print_width` pixels are scaled to its width."""
    width, height = (770, 501) if is_landscape else (523, 748)
    return 0.96 * height * max(1, 0.75 * print_width / width)


def compute_column_width(values: Iterable[object], minimum: float = 11) -> float:
    """The width of a column that shows its texts whole, up to MAX_COLUMN_WIDTH."""
    texts = {value for value in values if isinstance(value, str)}
    if len(texts) > _MEASURED_TEXTS:
        texts = set(sorted(sorted(texts), key=len)[-_MEASURED_TEXTS:])
    # Capitals, digits and other scripts are wider than the average letter.
    widths = (len(text) + sum(map(_get_extra_width, text[:MAX_COLUMN_WIDTH])) + 2 for text in texts)
    return min(max([minimum, *widths]), MAX_COLUMN_WIDTH)


def _get_extra_width(character: str) -> float:
    return 1 if character > "\u2e7f" else 0.3 if character.isupper() or character in "mw%" else 0

"""Write a report's section as a sheet: title, explanation, table and charts."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from statistics import median_high

from sejxl.core import limits
from sejxl.output import charts
from sejxl.output.book import (
    HEADER,
    HEAT_MAP,
    LINE_HEIGHT,
    MAX_COLUMN_WIDTH,
    NOTE,
    RULE,
    SHEET_COLUMN_COUNT,
    TINTS,
    TITLE,
    Book,
    Sheet,
    compute_column_width,
    compute_page_height,
    compute_row_height,
    compute_wrapped_height,
    get_alignment,
)
from sejxl.output.display import DisplayRow, DisplayTable, build_display_table
from sejxl.output.numbers import format_number
from sejxl.output.raw_xml import get_cell_prefix
from sejxl.output.report import Chart, Section

HEADER_ROW = 3
# Widths are in characters.
_DEFAULT_WIDTH = 8.43
_NOTE_WIDTH = 85
_MAX_PORTRAIT_WIDTH = 115
_MAX_LANDSCAPE_WIDTH = 175  # beyond it, text columns are narrowed and wrap
_MIN_WRAPPED_WIDTH = 28
_MAX_PAGE_WIDTH = 400  # beyond it, print scaled to one page would be illegible
_PIXELS_PER_CHARACTER = 7
_CHART_GAP = 10
_LONG_TABLE_ROWS = 25


def write_section(book: Book, section: Section, drawer: charts.ChartDrawer) -> None:
    table = build_display_table(section, section.sheet_columns)
    if not table.header and not section.charts and section.diagrams:
        return
    limits.check_limit(
        SHEET_COLUMN_COUNT, len(table.header), f"columns on the sheet {section.title}"
    )
    widths, wrapped_widths = _compute_widths(table)
    is_landscape = sum(widths) > _MAX_PORTRAIT_WIDTH
    sheet = book.add_sheet(section.title, landscape=is_landscape)
    for index, width in enumerate(widths):
        sheet.set_column(index, index, width)
    if sum(widths) > _MAX_PAGE_WIDTH:
        sheet.fit_to_pages(0, 0)
        sheet.set_print_scale(60)
        sheet.repeat_columns(0)

    book.write_cell(sheet, 0, 0, section.title, book.get_format(TITLE))
    offsets = list(accumulate([*widths, *[_DEFAULT_WIDTH] * 20]))
    span = next(index for index, x in enumerate(offsets, 1) if x >= _NOTE_WIDTH)
    note_width = offsets[span - 1]
    book.write_paragraph(sheet, 1, range(span), note_width, section.meaning, book.get_format(NOTE))
    row, height = HEADER_ROW, compute_row_height(section.meaning, note_width) + 3 * LINE_HEIGHT
    if table.header:
        row, table_height = _write_table(book, sheet, table, widths, wrapped_widths)
        height += table_height
    if section.heat_map and table.rows:
        last_cell = HEADER_ROW + len(table.rows), len(widths) - 1
        sheet.conditional_format(HEADER_ROW + 1, 1, *last_cell, dict(HEAT_MAP))
    is_narrow = {charts.compute_width(x) for x in section.charts} == {charts.WIDTH}
    is_long = len(table.rows) > _LONG_TABLE_ROWS
    if is_long and is_narrow and len(section.charts) <= 2 and not (is_landscape or wrapped_widths):
        # Below a long table, nobody would see them.
        row = HEADER_ROW + 1
        for chart in section.charts:
            drawer.draw_chart(sheet, chart, row, len(widths), 2 * _CHART_GAP)
            row += charts.count_rows(chart)
    elif section.charts:
        print_width = max(sum(widths), note_width) * _PIXELS_PER_CHARACTER
        _draw_charts(sheet, section.charts, drawer, row, height, print_width, is_landscape)


def _compute_widths(table: DisplayTable) -> tuple[list[float], dict[int, float]]:
    """The width of each column, and by index those of the columns that wrap."""
    has_filters = len(table.rows) > _LONG_TABLE_ROWS
    minimums, widths, narrowed = [], [], []
    rows = [*table.rows, *table.totals]
    for index, heading in enumerate(table.header):
        column = [row.values[index] for row in rows]
        # The label of a total runs on into the empty cells beside it.
        texts = [x for x in column[: len(table.rows)] if isinstance(x, str)]
        numbers = [x for x in column if not isinstance(x, str)]
        # The text of a number is longest at an extreme, unless the rows' formats differ.
        samples = [
            (rows[0], x(filter(None, numbers), key=abs, default=0)) for x in (min, max) if numbers
        ]
        if numbers and rows[0].number_format:
            samples = [
                (row, x) for row, x in zip(rows, column, strict=True) if not isinstance(x, str)
            ]
        lengths = (
            len(format_number(-abs(x), table.get_number_format(row, index, x))) + 1.5
            for row, x in samples
        )
        # A heading takes up to about three lines, and a filter button covers two characters.
        minimum = max([len(heading) / 3 + 4, 6, *lengths])
        minimums.append(max(minimum, compute_column_width(heading.split(), 0) + 1 + has_filters))
        widths.append(compute_column_width(texts, minimums[-1]))
        # Narrowed, a typical text still fits on two lines.
        two_line_width = median_high([0, *map(len, texts)]) / 2 + 8
        narrowed.append(min(widths[-1], max(two_line_width, _MIN_WRAPPED_WIDTH, minimums[-1])))
    chosen = narrowed if sum(widths) > _MAX_LANDSCAPE_WIDTH else widths
    return chosen, {n: x for n, x in enumerate(chosen) if x < widths[n] or x >= MAX_COLUMN_WIDTH}


def _write_table(
    book: Book,
    sheet: Sheet,
    table: DisplayTable,
    widths: Sequence[float],
    wrapped_widths: dict[int, float],
) -> tuple[int, float]:
    """Return the first free row below the table, and the table's height in points."""
    alignments = [get_alignment(is_numeric, x) for x, is_numeric in enumerate(table.is_numeric)]
    header_widths = {index: width - 1 for index, width in enumerate(widths)}
    header_height = compute_wrapped_height(table.header, header_widths) or LINE_HEIGHT
    sheet.set_row(HEADER_ROW, header_height)
    for index, heading in enumerate(table.header):
        style = book.get_format(HEADER, alignments[index], text_wrap=True, valign="top")
        book.write_cell(sheet, HEADER_ROW, index, heading, style)

    @cache
    def get_prefix(index: int, code: str, colour: str | None, is_total: bool) -> str:
        cell_format = book.get_format(
            {"bottom": 1, "bottom_color": RULE, "valign": "top", "bold": is_total},
            {"bg_color": TINTS[colour]} if colour else {},
            {} if is_total and code == "General" else alignments[index],
            text_wrap=index in wrapped_widths and not is_total,
            num_format=code,
        )
        return get_cell_prefix(cell_format)

    def encode_row(row: DisplayRow, is_total: bool) -> str:
        codes = tuple([
            "General" if isinstance(x, str) else code or table.get_number_format(row, index, x)
            for index, (x, code) in enumerate(zip(row.values, table.number_formats, strict=True))
        ])  # fmt: skip
        return book.encode_row(row.values, list_prefixes(codes, row.colour, is_total))

    @cache
    def list_prefixes(codes: tuple[str, ...], colour: str | None, is_total: bool) -> list[str]:
        return [get_prefix(index, code, colour, is_total) for index, code in enumerate(codes)]

    rows = [
        (
            compute_wrapped_height(x.values, wrapped_widths) if wrapped_widths else 0,
            encode_row(x, False),
        )
        for x in table.rows
    ]
    if table.totals:
        # A blank row keeps the totals out of the range that filters sort.
        rows += [(0, ""), *((0, encode_row(row, True)) for row in table.totals)]
    if rows:
        sheet.set_raw_rows(HEADER_ROW + 1, (len(rows), len(widths)), rows)
    is_long = len(table.rows) > _LONG_TABLE_ROWS
    if is_long or table.totals:
        sheet.freeze_panes(HEADER_ROW + 1, 0)
        sheet.autofilter(HEADER_ROW, 0, HEADER_ROW + len(table.rows), len(widths) - 1)
    if is_long:
        sheet.repeat_rows(HEADER_ROW)
    height = header_height + sum(x or LINE_HEIGHT for x, _ in rows) + LINE_HEIGHT
    return HEADER_ROW + len(rows) + 2, height


def _draw_charts(
    sheet: Sheet,
    section_charts: Sequence[Chart],
    drawer: charts.ChartDrawer,
    row: int,
    used_height: float,
    print_width: float,
    is_landscape: bool,
) -> None:
    """Lay charts out from `row` down, with page breaks between them rather than through them.

    `used_height` is in points and `print_width` in pixels; both describe what stands above.
    """
    bands: list[list[tuple[Chart, int]]] = []
    right = max_width = 2 * (charts.WIDTH + _CHART_GAP)
    for chart in section_charts:
        width = charts.compute_width(chart) + _CHART_GAP
        if right + width > max_width:
            bands.append([])
            right = 0
        bands[-1].append((chart, right))
        right += width
        print_width = max(print_width, right)
    page_height = compute_page_height(print_width, is_landscape)
    breaks = []
    for band in bands:
        row_count = max(charts.count_rows(chart) for chart, _ in band)
        used_height += row_count * LINE_HEIGHT
        if used_height > page_height and row > HEADER_ROW:
            breaks.append(row)
            used_height = (row_count + 3) * LINE_HEIGHT  # the header row may be repeated
        for chart, x_offset in band:
            drawer.draw_chart(sheet, chart, row, 0, x_offset)
        row += row_count
    sheet.set_h_pagebreaks(breaks)

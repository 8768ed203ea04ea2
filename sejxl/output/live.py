"""Writing live formulas, with their real values stored for readers who lack the add-in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from xlsxwriter.utility import xl_rowcol_to_cell

from sejxl.io.xlsx import NAME_PREFIX
from sejxl.output.book import (
    HEADER,
    HEADING,
    HEAT_MAP,
    MAX_COLUMN_WIDTH,
    NOTE,
    WARNING,
    Book,
    Sheet,
    compute_column_width,
    compute_row_height,
    fit_row,
    get_alignment,
)
from sejxl.output.numbers import NUMBER_FORMATS
from sejxl.output.template import Block, LiveSheet, TableReference
from sejxl.output.values import ERROR_MARK, Result, Value

# A number format allows two conditions; conditional formats refine it by size.
_DEFAULT_NUMBER_FORMAT = "[>=0.001]0.000;[<=-0.001]-0.000;0.00E+00"
_SPARE_ROWS = 20
_NOTE_WIDTH = 100
_PRINTED_COLUMNS = 16
_PRINTED_ROWS = 25
PRINT_AREA_NOTE = "To print all of it, clear the print area."
_NO_ADDIN_NOTE = "This result needs the sejxl add-in. The command sejxl run gives it without."


# Returns the arguments of a block's formula, and its result.
BlockEvaluator = Callable[[Block], tuple[Sequence[object], Result]]


@dataclass(frozen=True)
class EvaluatedBlock:
    """A block with its formula, its stored result and its reserved size."""

    block: Block
    formula: str
    values: list[list[Value]]
    rows: int
    widths: list[float]

    @property
    def has_sentences(self) -> bool:
        return max(self.widths) > MAX_COLUMN_WIDTH

    @property
    def error(self) -> str:
        first = self.values[0][0]
        return first if isinstance(first, str) and first.startswith(ERROR_MARK) else ""


def evaluate_block(evaluate: BlockEvaluator, block: Block) -> EvaluatedBlock:
    arguments, result = evaluate(block)
    values = result if isinstance(result, list) else [[result]]
    table_rows = values if isinstance(result, list) else []
    minimum = chain(block.widths, repeat(8 if block.heat_map else 13))
    widths = [
        max(width, compute_column_width((row[index] for row in table_rows if index < len(row)), 0))
        for index, width in zip(range(max(block.columns, len(values[0]))), minimum, strict=False)
    ]
    rows = block.rows if len(values) <= block.rows else len(values) + _SPARE_ROWS
    formula = f"{block.function}({','.join(map(_format_literal, arguments))})"
    return EvaluatedBlock(block, formula, values, rows, widths)


def write_live_sheet(book: Book, evaluate: BlockEvaluator, live: LiveSheet) -> None:
    sheet = book.add_sheet(live.name)
    placements: list[tuple[EvaluatedBlock, int, int]] = []
    widths: dict[int, float] = {}
    top = 0
    for band in live.bands:
        left, height = 0, 0
        for result in (evaluate_block(evaluate, block) for block in band):
            placements.append((result, top, left))
            for index, width in enumerate([*result.widths, 3], left):
                widths[index] = max(widths.get(index, 0), width)
            left, height = left + len(result.widths) + 1, max(height, result.rows)
        top += height + 3
    for index, width in widths.items():
        sheet.set_column(index, index, width)
    print_corner = bottom, right = _find_print_corner(placements)
    heights: dict[int, float] = {}
    for result, top, left in placements:
        book.write_cell(sheet, top, left, result.block.title, book.get_format(HEADING))
        # The note of the rightmost block may extend beyond the block.
        is_rightmost = not any(row == top and column > left for _, row, column in placements)
        span = [widths[left]]
        while sum(span) < _NOTE_WIDTH and (is_rightmost or len(span) < len(result.widths)):
            span.append(widths.get(left + len(span), 8.43))
        note_height = _write_note(
            book, sheet, evaluate, result, (top + 1, left), span, print_corner
        )
        right = max(right, left + len(span) - 1)
        heights[top + 1] = max(heights.get(top + 1, 0), note_height)
        anchor = xl_rowcol_to_cell(top + 2, left)
        error_style = WARNING | {"num_format": ';;;"See above"'}
        add_conditional_format(
            book, sheet, (top + 2, left, top + 2, left), _build_error_test(anchor), error_style
        )
        write_block(book, sheet, result, top + 2, left)
    for row, note_height in heights.items():
        sheet.set_row(row, note_height)
    sheet.print_area(0, 0, bottom, right)


def _find_print_corner(placements: Sequence[tuple[EvaluatedBlock, int, int]]) -> tuple[int, int]:
    """The last cell to print: near the end of the stored result, to avoid many blank pages.

    An empty template has no result to go by, and prints its whole reserved range.
    """
    corners = []
    for result, top, left in placements:
        row_count, column_count = result.rows, len(result.widths)
        if not result.error:
            minimum = _PRINTED_ROWS // (1 + result.has_sentences) - top
            row_count = min(row_count, max(len(result.values) + 2, minimum))
            column_count = min(column_count, max(len(result.values[0]), _PRINTED_COLUMNS))
        corners.append((top + 1 + row_count, left - 1 + column_count))
    return max(row for row, _ in corners), max(column for _, column in corners)


def write_block(book: Book, sheet: Sheet, result: EvaluatedBlock, top: int, left: int) -> None:
    """The formula over its reserved range, with the stored values and the formats."""
    columns, heat_map = len(result.widths), result.block.heat_map
    bottom, right = top + result.rows - 1, left + columns - 1
    header, first_row = result.values[0], result.values[min(1, len(result.values) - 1)]
    numeric = [index > 0 for index in range(columns)]
    if not result.error:
        numeric[: len(header)] = [
            any(not isinstance(row[index], str) for row in result.values[1:])
            or (index > 0 and first_row[index] == "" and result.widths[index] < 20)
            for index in range(len(header))
        ]
    else:
        numeric = [index > 0 and width < 20 for index, width in enumerate(result.widths)]
    styles = [
        {
            **get_alignment(right_aligned, index),
            "valign": "top",
            "text_wrap": width >= MAX_COLUMN_WIDTH,
        }
        for index, (right_aligned, width) in enumerate(zip(numeric, result.widths, strict=True))
    ]
    body_formats = [
        book.get_format(style, num_format="0.00" if heat_map else _DEFAULT_NUMBER_FORMAT)
        for style in styles
    ]
    header_formats = [book.get_format(style, bold=True) for style in styles]
    formula = f"=SEJ_FIT({result.formula},{result.rows},{columns})"
    sheet.write_dynamic_array_formula(
        top, left, bottom, right, formula, header_formats[0], header[0]
    )
    wrapped_widths = {
        index: width for index, width in enumerate(result.widths) if width >= MAX_COLUMN_WIDTH
    }
    for row in range(result.rows):
        values = result.values[row] if row < len(result.values) else ()
        if row and result.has_sentences:
            # Such a column is for sentences, and no program makes a row taller when they come.
            sheet.set_row(top + row, compute_row_height("two\nlines", MAX_COLUMN_WIDTH))
        if row:
            fit_row(sheet, top + row, values, wrapped_widths)
        for index in range(0 if row else 1, columns):
            value = values[index] if index < len(values) else None
            book.write_cell(
                sheet,
                top + row,
                left + index,
                value,
                body_formats[index] if row else header_formats[index],
            )

    anchor, first = xl_rowcol_to_cell(top, left), xl_rowcol_to_cell(top + 1, left)
    # Without the add-in, every reserved cell is #NAME?; the block's note explains it once.
    whole_range = top, left, bottom, right
    add_conditional_format(
        book, sheet, whole_range, f"ISERROR({anchor})", {"font_color": "#FFFFFF"}
    )
    add_conditional_format(book, sheet, (top, left, top, left), _build_error_test(anchor), WARNING)
    add_conditional_format(book, sheet, (top, left, top, right), f'{anchor}<>""', HEADER)
    if result.rows == 1:
        return
    if heat_map:
        sheet.conditional_format(top + 1, left, bottom, right, dict(HEAT_MAP))
        return
    for index, name in enumerate(header):
        if name in result.block.boolean_columns:
            cell = xl_rowcol_to_cell(top + 1, left + index)
            column = top + 1, left + index, bottom, left + index
            add_conditional_format(
                book, sheet, column, f'{cell}<>""', {"num_format": '"yes";;"no"'}
            )
    rules = [
        (f"ABS({first})>={minimum:g}", number_format)
        for minimum, number_format in NUMBER_FORMATS[:-1]
    ]
    rules.insert(2, (f"{first}=INT({first})", "0"))
    for rule, number_format in rules:
        condition = f"IF(ISNUMBER({first}),{rule.upper()},FALSE)"
        add_conditional_format(
            book, sheet, (top + 1, left, bottom, right), condition, {"num_format": number_format}
        )


def _write_note(
    book: Book,
    sheet: Sheet,
    evaluate: BlockEvaluator,
    result: EvaluatedBlock,
    position: tuple[int, int],
    widths: Sequence[float],
    print_corner: tuple[int, int],
) -> float:
    """Write the line under a block's title, and return the height that it needs."""
    (row, left), style, block = position, book.get_format(NOTE), result.block
    if len(widths) > 1:
        sheet.merge_range(row, left, row, left + len(widths) - 1, "", style)
    note_text, note = block.note, _format_literal(block.note)
    if block.meaning:
        meaning = evaluate_block(evaluate, block.meaning)
        note_text, note = str(meaning.values[0][0]), meaning.formula
    # The result's own cell is too narrow to show an error message whole.
    anchor = xl_rowcol_to_cell(row + 1, left)
    bottom, right = print_corner
    unprinted = [xl_rowcol_to_cell(bottom + 1, left)] * (row + result.rows > bottom)
    unprinted += [xl_rowcol_to_cell(row + 1, right + 1)] * (left + len(result.widths) - 1 > right)
    if unprinted:
        note += f'&IF({"&".join(unprinted)}="",""," {PRINT_AREA_NOTE}")'
    formula = f"IF({_build_error_test(anchor)},{anchor},{note})"
    formula = f'=IF(ISERROR({anchor}),"{_NO_ADDIN_NOTE}",{formula})'
    sheet.write_formula(row, left, formula, style, result.error or note_text or " ")
    # LibreOffice keeps a note's stored text, although it discards those of array formulas.
    no_addin_style = WARNING | {"num_format": f';;;"{_NO_ADDIN_NOTE}"'}
    add_conditional_format(
        book, sheet, (row, left, row, left), f"ISERROR({anchor})", no_addin_style
    )
    add_conditional_format(book, sheet, (row, left, row, left), _build_error_test(anchor), WARNING)
    return max(
        compute_row_height(text, sum(widths)) for text in (f"{note_text} and more", "word " * 36)
    )


def _build_error_test(cell: str) -> str:
    return f'LEFT({cell},{len(ERROR_MARK)})="{ERROR_MARK}"'


def add_conditional_format(
    book: Book,
    sheet: Sheet,
    area: tuple[int, int, int, int],
    formula: str,
    style: Mapping[str, object],
) -> None:
    rule = {"type": "formula", "criteria": f"={formula}", "stop_if_true": True}
    sheet.conditional_format(*area, rule | {"format": book.get_format(style)})


def _format_literal(value: object) -> str:
    if isinstance(value, TableReference):
        return f"{NAME_PREFIX}{value.name}"
    if isinstance(value, str):
        # A text in a formula holds at most 255 characters.
        parts = (
            value[index : index + 200].replace('"', '""')
            for index in range(0, len(value) or 1, 200)
        )
        return "&".join(f'"{part}"' for part in parts)
    return "" if value is None else str(value)

"""Write a template workbook."""

from xlsxwriter.utility import xl_col_to_name

from sejxl.core.options import describe_rule, get_option_rules
from sejxl.io.xlsx import NAME_PREFIX
from sejxl.output.book import (
    COLOURS,
    HEADER,
    MAX_COLUMN_WIDTH,
    WARNING,
    Book,
    Sheet,
    compute_column_width,
    fit_row,
)
from sejxl.output.live import (
    PRINT_AREA_NOTE,
    BlockEvaluator,
    add_conditional_format,
    evaluate_block,
    write_block,
    write_live_sheet,
)
from sejxl.output.template import Column, InputSheet, Template

_LAST_ROW = 1_048_575


def write_template(template: Template, evaluate: BlockEvaluator) -> bytes:
    book = Book(template.title)
    # Marked as calculated by a current Excel, the workbook opens with its stored values.
    book.workbook.set_calc_mode("auto", calc_id=191029)
    book.workbook.calc_on_load = False
    book.write_page("Read me", template.title, template.read_me)
    for table in template.inputs:
        _write_input(book, evaluate, table)
    # Excel's file format allows a drop-down a calculated range on another sheet only by a name.
    for source in sorted({c.ids_from for table in template.inputs for c in table.columns} - {""}):
        last = f"INDEX({source}!$A:$A,MAX(2,COUNTA({source}!$A:$A)))"
        book.workbook.define_name(f"Ids_{source}", f"={source}!$A$2:{last}")
    settings = template.settings_sheet
    sheet = _write_input(book, evaluate, settings)
    for row, (name, *_) in enumerate(settings.rows, 1):
        if not (rule := get_option_rules(template.options_type).get(str(name))):
            continue
        validation = {"validate": "any", "input_message": describe_rule(rule).capitalize()}
        if rule.holds == "choice":
            validation = {"validate": "list", "source": list(rule.choices)}  # type: ignore[dict-item]
        sheet.data_validation(row, 1, row, 1, validation)
    for live in template.results:
        write_live_sheet(book, evaluate, live)
    return book.to_bytes()


def _write_input(book: Book, evaluate: BlockEvaluator, table: InputSheet) -> Sheet:
    wide = bool(table.beside) or sum(column.width for column in table.columns) > 100
    sheet = book.add_sheet(table.table, landscape=wide, gridlines=True)
    sheet.set_tab_color(COLOURS["second"])
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    wrapped_widths = {}
    for index, column in enumerate(table.columns):
        values = [row[index] if index < len(row) else None for row in table.rows]
        width = (
            column.width
            if column.wrap
            else compute_column_width([column.name, *values], column.width)
        )
        if column.wrap or width >= MAX_COLUMN_WIDTH:
            wrapped_widths[index] = width
        alignment = {
            "align": "right" if column.number else "left",
            "indent": int(index > 0 and table.columns[index - 1].number and not column.number),
            "valign": "top",
        }
        style = book.get_format(
            alignment,
            text_wrap=index in wrapped_widths,
            num_format="@" if column.text else "General",
        )
        sheet.set_column(index, index, width, style)
        book.write_cell(
            sheet, 0, index, column.name, book.get_format(HEADER, alignment, num_format="@")
        )
        for row, value in enumerate(values, 1):
            if value is not None:
                book.write_cell(sheet, row, index, value, style)
        _add_validation(sheet, index, column)
    for row, cells in enumerate(table.rows if wrapped_widths else (), 1):
        fit_row(sheet, row, cells, wrapped_widths)
    positions = {column.name: index for index, column in enumerate(table.columns)}
    for name, formula in table.highlights:
        rule = {"type": "formula", "criteria": formula, "format": book.get_format(WARNING)}
        sheet.conditional_format(1, positions[name], _LAST_ROW, positions[name], rule)
    if table.beside:
        result, left = evaluate_block(evaluate, table.beside), len(table.columns) + 1
        for index, width in enumerate([3, *result.widths], left - 1):
            sheet.set_column(index, index, width)
        if table.rows:
            # The block's reserved rows would print as blank pages.
            bottom, right = len(table.rows) + 2, left + len(result.widths) - 1
            sheet.print_area(0, 0, bottom, right)
            style = HEADER | {"num_format": f';;;@". {PRINT_AREA_NOTE}"'}
            condition = f"COUNTA($A${bottom + 2}:$A${_LAST_ROW})>0"
            add_conditional_format(book, sheet, (0, right, 0, right), condition, style)
        write_block(book, sheet, result, 0, left)
    book.workbook.define_name(f"{NAME_PREFIX}{table.table}", _build_dynamic_range(table))
    return sheet


def _add_validation(sheet: Sheet, index: int, column: Column) -> None:
    if column.help:
        sheet.data_validation(0, index, 0, index, {"validate": "any", "input_message": column.help})
    validation: dict[str, object]
    if column.choices:
        validation = {"validate": "list", "source": list(column.choices)}
    elif column.ids_from:
        validation = {"validate": "list", "source": f"=Ids_{column.ids_from}", "show_error": False}
    elif column.number:
        validation = {
            **{"validate": "decimal", "criteria": "between", "minimum": -1e99, "maximum": 1e99},
            "error_type": "warning",
            "error_message": "This is not a number. Leave the cell blank if there is none.",
        }
    else:
        return
    sheet.data_validation(1, index, _LAST_ROW, index, validation)


def _build_dynamic_range(table: InputSheet) -> str:
    """The smallest of a series of ever larger ranges that holds every filled cell.

    Whole columns would be slow to pass on. A range built with OFFSET or INDEX would make Excel
    recalculate on opening, and so lose the stored values of a reader who has no add-in.
    """
    count = len(table.columns)
    spare = 0 if table.beside else table.spare_columns
    narrow, wide = (xl_col_to_name(count + extra - 1) for extra in (min(spare, 2), spare))
    whole_columns = f"{table.table}!$A:${wide}"
    sizes = [(narrow, 2**power) for power in (5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18)]
    sizes += [(wide, 2**power) for power in range(6, 20, 2) if wide != narrow]
    formula = whole_columns
    for column, rows in reversed(sizes):
        cells = f"{table.table}!$A$1:${column}${rows}"
        formula = f"IF(COUNTA({cells})=COUNTA({whole_columns}),{cells},{formula})"
    return f"={formula}"

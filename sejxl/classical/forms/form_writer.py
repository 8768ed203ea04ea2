"""Write one expert's form. Nothing that the expert must not see is written to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, isnan

from xlsxwriter.utility import xl_rowcol_to_cell

from sejxl.classical.forms.instructions import (
    ANSWER_SHEET,
    GROUP_SHEET,
    describe_column,
    list_instructions,
)
from sejxl.classical.forms.questions import Question
from sejxl.classical.tables.items import Item
from sejxl.output.book import (
    GREY,
    HEADER,
    HEADING,
    NOTE,
    PALE,
    PROSE,
    TITLE,
    WARNING,
    Book,
    Sheet,
    compute_row_height,
)
from sejxl.output.charts import ChartDrawer, count_rows
from sejxl.output.report import Chart, Series
from sejxl.study.forms import ENTRY_STYLE, TEXT_STYLE, write_instructions
from sejxl.study.model import Study

KEY, QUESTION, UNIT, CHECK, REASONING = "No.", "Question", "Unit", "Check", "Reasoning (optional)"
# In the column CHECK, these mark the read-only rows of a later round.
EARLIER, GROUP = "Your earlier answer", "The group's answer"

_HEADER_ROW, _FIRST_ENTRY_COLUMN = 3, 3
_ROW_HEIGHT = 17
_INDENTED = (UNIT, CHECK)
_NOT_NUMERIC, _OUT_OF_RANGE = "Numbers only, please", "Out of range"
_NOT_INCREASING, _NOT_BETWEEN = "Must rise to the right", "Best must lie between"


@dataclass(frozen=True)
class Entry:
    """A question on one form. In a later round, `earlier` and `group` have a value per column."""

    question: Question
    links: str = ""
    earlier: Sequence[object] = ()
    group: Sequence[object] = ()
    own_range: Sequence[float] = ()
    other_ranges: Sequence[Sequence[float]] = ()
    reasoning: Sequence[str] = ()


@dataclass(frozen=True)
class FormContent:
    recipient_name: str
    columns: Sequence[str]  # the value columns of Answers
    entries: Sequence[Entry]
    round_number: int
    ask: str


def write_form_sheets(study: Study, form: FormContent, book: Book) -> None:
    is_later_round = form.round_number > 1
    is_scored = not is_later_round and form.ask != "targets"
    parts = list_instructions(form.columns, is_later_round=is_later_round, is_scored=is_scored)
    write_instructions(book, study, form.recipient_name, parts)
    _write_answer_sheet(book, form)
    if is_later_round:
        _write_group_sheet(book, form)


def list_metadata(form: FormContent) -> list[Sequence[object]]:
    questions = [entry.question for entry in form.entries]
    return [
        ["round", form.round_number],
        ["columns", *form.columns],
        *(["question", x.key, x.wording, x.item.unit] for x in questions),
    ]


def _write_answer_sheet(book: Book, form: FormContent) -> None:
    sheet, is_later_round = book.add_sheet(ANSWER_SHEET), form.round_number > 1
    hints = {header: hint for header, hint, _ in map(describe_column, form.columns)}
    key_width = min(max(6, *(len(entry.question.key) + 3 for entry in form.entries)), 24)
    widths = {
        KEY: key_width,
        QUESTION: 58,
        UNIT: 16,
        **dict.fromkeys(hints, 13),
        CHECK: 21,
        REASONING: 36,
    }
    title = f"Answers of {form.recipient_name}" + f", round {form.round_number}" * is_later_round
    book.write_cell(sheet, 0, 0, title, book.get_format(TITLE))
    note = "Fill in the yellow cells." + " A blank one keeps your earlier number." * is_later_round
    book.write_cell(sheet, 1, 0, note, book.get_format(font_color=GREY))
    sheet.set_row(_HEADER_ROW - 1, 27)
    hint_style = book.get_format(NOTE, font_size=9, align="right", valign="bottom")
    for column, (header, width) in enumerate(widths.items()):
        sheet.set_column(column, column, width)
        alignment = {
            "align": "right" if header in hints else "left",
            "indent": int(header in _INDENTED),
        }
        book.write_cell(sheet, _HEADER_ROW, column, header, book.get_format(HEADER, alignment))
        book.write_cell(sheet, _HEADER_ROW - 1, column, hints.get(header), hint_style)

    top = row = _HEADER_ROW + 1

    def write_note(text: str, style: Mapping[str, object], start: int = 1) -> None:
        nonlocal row
        if text:
            width = sum(list(widths.values())[start:]) * 0.85
            book.write_paragraph(
                sheet, row, range(start, len(widths)), width, text, book.get_format(style)
            )
            row += 1

    section = ""
    for entry in form.entries:
        item = entry.question.item
        if item.section.casefold() != section.casefold():
            section = item.section
            write_note(section or "Other questions", {**HEADING, **PROSE, "bg_color": PALE}, 0)
        write_note(
            item.label * (item.label != entry.question.wording),
            {**PROSE, "bold": True, "valign": "bottom"},
        )
        rows = range(row, row + (3 if is_later_round else 1))
        _write_entry(book, sheet, rows, widths, entry)
        _write_validation(sheet, row, form.columns, item)
        formula = _build_check_formula(rows, form.columns, item)
        check_style = book.get_format(TEXT_STYLE, indent=1, font_color=GREY)
        sheet.write_formula(row, len(widths) - 2, formula, check_style, "")
        row = rows.stop
        write_note("\n".join(filter(None, [item.background, entry.links])), {**TEXT_STYLE, **NOTE})
    check = xl_rowcol_to_cell(top, len(widths) - 2, col_abs=True)
    failures = ",".join(
        f'{check}="{x}"' for x in (_NOT_NUMERIC, _OUT_OF_RANGE, _NOT_INCREASING, _NOT_BETWEEN)
    )
    rule = {"type": "formula", "criteria": f"=OR({failures})", "format": book.get_format(WARNING)}
    sheet.conditional_format(top, _FIRST_ENTRY_COLUMN, row - 1, len(widths) - 2, rule)
    sheet.freeze_panes(top, 0)
    sheet.repeat_rows(_HEADER_ROW - 1, _HEADER_ROW)
    sheet.set_selection(top, _FIRST_ENTRY_COLUMN, top, _FIRST_ENTRY_COLUMN)
    sheet.protect(options={"format_rows": True, "format_columns": True})


def _write_entry(
    book: Book, sheet: Sheet, rows: range, widths: Mapping[str, int], entry: Entry
) -> None:
    """Write the row to fill in and, in a later round, the two read-only rows under it."""
    question = entry.question
    unit = "\n".join(filter(None, [question.item.unit, _describe_bounds(question.item)]))
    texts = {KEY: question.key, QUESTION: question.wording, UNIT: unit, REASONING: ""}
    height = max(compute_row_height(text, widths[header] - 1) for header, text in texts.items())
    sheet.set_row(rows[0], max(height - _ROW_HEIGHT * len(rows[1:]), _ROW_HEIGHT + 3))
    for column, header in enumerate(widths):
        if header in texts:
            entry_style = ENTRY_STYLE | {"num_format": "@"} if header == REASONING else {}
            style = book.get_format(TEXT_STYLE, entry_style, indent=int(header in _INDENTED))
            if len(rows) > 1:
                sheet.merge_range(rows[0], column, rows[-1], column, "", style)
            book.write_cell(sheet, rows[0], column, texts[header], style)
        elif header != CHECK:
            book.write_cell(
                sheet, rows[0], column, None, book.get_format(ENTRY_STYLE, valign="top")
            )
    for row, label, values in zip(
        rows[1:], (EARLIER, GROUP), (entry.earlier, entry.group), strict=False
    ):
        fill = {"bg_color": PALE} if label == GROUP else {}
        sheet.set_row(row, _ROW_HEIGHT)
        for column, value in enumerate(values or [None] * len(entry.earlier), _FIRST_ENTRY_COLUMN):
            book.write_cell(
                sheet, row, column, value, book.get_format(TEXT_STYLE, fill, align="right")
            )
        book.write_cell(
            sheet, row, len(widths) - 2, label, book.get_format(TEXT_STYLE, fill, indent=1)
        )


def _describe_bounds(item: Item) -> str:
    lower, upper, has_upper = f"{item.lower:.15g}", f"{item.upper:.15g}", item.upper < inf
    if item.is_log and item.lower <= 0:
        return f"(above 0, to {upper})" if has_upper else "(above 0)"
    if item.lower > -inf:
        return f"({lower} to {upper})" if has_upper else f"({lower} or more)"
    return f"({upper} or less)" if has_upper else ""


def _list_bound_tests(item: Item, minimum: str, maximum: str) -> list[str]:
    return [
        *[f"{minimum}>0"] * item.is_log,
        *[f"{minimum}>={item.lower:.15G}"] * (item.lower > -inf),
        *[f"{maximum}<={item.upper:.15G}"] * (item.upper < inf),
    ]


def _write_validation(sheet: Sheet, row: int, columns: Sequence[str], item: Item) -> None:
    """Prompt when an invalid number is typed. The order is left to the Check column, since an
    expert who shifts a whole range must pass through a wrong order."""
    first, is_four_step = _FIRST_ENTRY_COLUMN, "confidence" in columns
    last, cell = first + len(columns) - 1 - is_four_step, xl_rowcol_to_cell(row, first)
    tests = ",".join([f"ISNUMBER({cell})", *_list_bound_tests(item, cell, cell)])
    message = f"Type a number {_describe_bounds(item)}".rstrip() + ", without its unit."
    rule = {"validate": "custom", "value": f"=AND({tests})", "error_message": message}
    prompt = {"error_type": "warning", "error_title": "Please check this number"}
    sheet.data_validation(row, first, row, last, rule | prompt)
    if is_four_step:
        limits = {"validate": "decimal", "criteria": "between", "minimum": 0.5, "maximum": 100}
        message = "Type a percentage from 50 to 100."
        sheet.data_validation(
            row, last + 1, row, last + 1, {**limits, **prompt, "error_message": message}
        )


def _build_check_formula(rows: range, columns: Sequence[str], item: Item) -> str:
    """In a later round, the earlier number in the next row stands in for a blank."""
    typed, earlier = (
        {
            name: xl_rowcol_to_cell(row, index)
            for index, name in enumerate(columns, _FIRST_ENTRY_COLUMN)
        }
        for row in (rows[0], rows[0] + (len(rows) > 1))
    )
    values = {x: f'IF({y}="",{earlier[x]},{y})' if len(rows) > 1 else y for x, y in typed.items()}
    ordered = ["lowest", "best", "highest"] if "confidence" in columns else columns
    order = [f"{values[x]}<{'=' * ('limit' in x + y)}{values[y]}" for x, y in pairwise(ordered)]
    whole_row = f"{typed[columns[0]]}:{typed[columns[-1]]}"
    numbers = ",".join(typed[name] for name in ordered)
    bound_tests = _list_bound_tests(item, f"MIN({numbers})", f"MAX({numbers})")
    if confidence := values.get("confidence"):  # a typed 80% is stored as 0.8
        bound_tests.append(f"OR(ABS({confidence}-75)<=25,ABS({confidence}-0.75)<=0.25)")
    counts = ",".join(f"COUNT({typed[name]}:{earlier[name]})" for name in columns)
    verdicts = [
        (f"COUNTA({whole_row})=0", ""),
        (f"COUNT({whole_row})<COUNTA({whole_row})", _NOT_NUMERIC),
        (f"MIN({counts})=0", "Not complete"),
        (f"AND(COUNT({numbers})>0,NOT(AND({','.join(bound_tests) or 'TRUE'})))", _OUT_OF_RANGE),
        (f"NOT(AND({','.join(order) or 'TRUE'}))", _NOT_BETWEEN if confidence else _NOT_INCREASING),
    ]
    branches = "".join(f'IF({test},"{verdict}",' for test, verdict in verdicts)
    return f'={branches}"OK"{")" * len(verdicts)}'


def _write_group_sheet(book: Book, form: FormContent) -> None:
    sheet, drawer, width = book.add_sheet(GROUP_SHEET, landscape=False), ChartDrawer(book), 82
    sheet.set_column(0, 0, width)
    book.write_cell(sheet, 0, 0, GROUP_SHEET, book.get_format(TITLE))
    note = (
        "Each line is one expert's range, rounded, with its middle marked. The others are sorted "
        "afresh for each question. A question with fewer than three answers is not shown."
    )
    book.write_paragraph(sheet, 1, range(1), width, note, book.get_format(NOTE))
    row, page_starts = 3, []
    for entry in (entry for entry in form.entries if entry.other_ranges):
        page_starts.append(row)
        texts = [
            f"{entry.question.key}. {entry.question.wording}",
            *(f"“{x}”" for x in entry.reasoning),
        ]
        for index, text in enumerate(texts):
            style = book.get_format(PROSE, bold=index == 0)
            book.write_paragraph(sheet, row + index, range(1), width * 0.9, text, style)
        drawer.draw_chart(sheet, chart := _build_range_chart(entry), row + len(texts), 0)
        row += len(texts) + count_rows(chart) + 1
    sheet.set_print_scale(85)  # fitting to the page would override the page breaks
    sheet.set_h_pagebreaks(page_starts[2::2])
    sheet.protect()
    drawer.write_chart_data()


def _build_range_chart(entry: Entry) -> Chart:
    def build_series(name: str, ranges: Sequence[Sequence[float]], is_own: bool) -> Series:
        given = ([x for x in values if not isnan(x)] or [float("nan")] for values in ranges)
        low, middle, high = zip(*((x[0], x[len(x) // 2], x[-1]) for x in given), strict=True)
        return Series(name, middle, colour="accent" if is_own else "main", low=low, high=high)

    item, count = entry.question.item, len(entry.other_ranges)
    series = [build_series("Others", [(), *entry.other_ranges], False)]
    series += [build_series("You", [entry.own_range, *[()] * count], True)] * bool(entry.own_range)
    categories = ["You", *map(str, range(1, count + 1))]
    return Chart(
        item.label or f"Question {entry.question.key}",
        "Expert",
        item.unit,
        series,
        categories,
        log_y=item.is_log,
    )

"""The results workbook of a study, and the summary of a run."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from sejxl.core.errors import Problem
from sejxl.core.formatting import format_count
from sejxl.core.version import VERSION
from sejxl.io.grid import Grid
from sejxl.output.book import (
    COLOURS,
    HEADER,
    MAX_COLUMN_WIDTH,
    PROSE,
    Book,
    compute_column_width,
    fit_row,
    get_alignment,
)
from sejxl.output.charts import ChartDrawer
from sejxl.output.report import Report, Section
from sejxl.output.sections import write_section
from sejxl.study.check import tabulate_problems
from sejxl.study.forms import get_title
from sejxl.study.model import Study
from sejxl.study.provenance import RESULTS_CATEGORY, SUMMARY_CATEGORY, add_checksum
from sejxl.study.read_log import get_portable_mapping
from sejxl.study.registry import get_rules
from sejxl.tables.setting_values import format_setting
from sejxl.workflow.command import list_setting_names
from sejxl.workflow.record import InputRecord, record_input

_MAX_FINDINGS_WARNINGS = 6
_STREAMING_CELL_COUNT = 300_000
_SAMPLED_ROWS = 300
_OMITTED_SETTINGS = ("contact", "deadline", "decimal")  # of the forms and the source file


def build_results_workbook(
    study: Study,
    report: Report,
    *,
    inputs: bool = True,
    record: InputRecord | None = None,
    source_key: str = "",
) -> bytes:
    """Build the findings, results and problems; with `inputs`, also all that a rerun needs."""
    record, title = record or record_input(study), get_title(study)
    cell_count = sum(len(x.rows) * len(x.rows[0]) for x in record.tables.values())
    category = f"{RESULTS_CATEGORY} {source_key}"
    book = Book(title, category=category, large=cell_count > _STREAMING_CELL_COUNT)
    meaning = "What was noticed in the input. A warning does not stop the analysis."
    problems = Section(
        "problems",
        "Problems",
        meaning if report.problems else "No problems were found in the input.",
        tabulate_problems(report.problems) if report.problems else None,
    )
    report = replace(report, methods=[record.read_summary, *report.methods])
    drawer = _write_report(book, title, report, [*report.sections, problems, *record.sections])
    if inputs:
        for name, table in record.tables.items():
            _write_input(book, name, table)
        _write_settings(book, study)
    drawer.write_chart_data()
    return add_checksum(book.to_bytes(), source_key)


def build_summary_workbook(report: Report) -> bytes:
    book = Book("Summary", category=SUMMARY_CATEGORY)
    # The table of studies comes first, since it is what a summary is opened for.
    drawer = ChartDrawer(book)
    write_section(book, report.sections[0], drawer)
    _write_report(
        book, "Summary of the studies", report, report.sections[1:], drawer
    ).write_chart_data()
    return book.to_bytes()


def _write_report(
    book: Book,
    title: str,
    report: Report,
    sections: Sequence[Section],
    drawer: ChartDrawer | None = None,
) -> ChartDrawer:
    version_note = f"Calculated with sejxl {VERSION} on {date.today():%Y-%m-%d}."
    parts = [
        ("Findings", report.findings),
        ("Warnings", _select_warnings(report.problems)),
        ("Methods", [*report.methods, version_note]),
    ]
    book.write_page("Findings", title, parts)
    drawer = drawer or ChartDrawer(book)
    for section in sections:
        write_section(book, section, drawer)
    return drawer


def _select_warnings(problems: Sequence[Problem]) -> list[str]:
    """List one warning of each type first, so that repeats do not hide the others."""
    first_by_type: dict[str, Problem] = {}
    for problem in problems:
        first_by_type.setdefault(" ".join(filter(str.isalpha, problem.text.split()))[:25], problem)
    selected = list(dict.fromkeys([*first_by_type.values(), *problems]))[:_MAX_FINDINGS_WARNINGS]
    lines = [text[0].upper() + text[1:] for text in map(str, selected)]
    if omitted_count := len(problems) - len(selected):
        lines.append(f"The Problems sheet lists {format_count(omitted_count, 'more warning')}.")
    return lines


def _write_input(book: Book, name: str, table: Grid) -> None:
    columns = list(zip(*table.rows[:_SAMPLED_ROWS], strict=True))
    widths = [compute_column_width(column, 13) for column in columns]
    sheet = book.add_sheet(name, landscape=sum(widths) > 110, gridlines=True)
    sheet.set_tab_color(COLOURS["muted"])
    styles = []
    for index, (column, width) in enumerate(zip(columns, widths, strict=True)):
        is_numeric = any(isinstance(value, int | float) for value in column[1:])
        alignment = {"valign": "top", **get_alignment(is_numeric, index)}
        styles.append(book.get_format(alignment, text_wrap=width >= MAX_COLUMN_WIDTH))
        sheet.set_column(index, index, width)
        book.write_cell(sheet, 0, index, column[0], book.get_format(HEADER, alignment))
    wrapped = {index: width for index, width in enumerate(widths) if width >= MAX_COLUMN_WIDTH}
    book.write_rows(sheet, 1, table.rows[1:], styles, wrapped)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)


def _write_settings(book: Book, study: Study) -> None:
    sheet = book.add_sheet("Settings", gridlines=True)
    sheet.set_tab_color(COLOURS["muted"])
    for index, (name, width) in enumerate((("name", 24), ("value", 22), ("meaning", 90))):
        sheet.set_column(index, index, width)
        book.write_cell(sheet, 0, index, name, book.get_format(HEADER))
    rows = [
        (name, format_setting(getattr(study.settings, name)), get_rules()[name].help)
        for name in list_setting_names(study)
        if name not in _OMITTED_SETTINGS
    ]
    rows += [(f"map {name}", x, "") for name, x in get_portable_mapping(study).items()]
    for row, cells in enumerate(rows, 1):
        fit_row(sheet, row, cells, {1: 22, 2: 90})
        for index, cell in enumerate(cells):
            book.write_cell(sheet, row, index, cell, book.get_format(PROSE, align="left"))

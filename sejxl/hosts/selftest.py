"""A workbook that calls every function, and compares each result with that of `call`."""

from functools import cache

from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from sejxl.hosts.cells import MISSING_TABLES_MESSAGE
from sejxl.hosts.limits import MAX_RESULT_ROWS
from sejxl.hosts.probe import PROBE
from sejxl.io.grid import Grid
from sejxl.io.xlsx import NAME_PREFIX
from sejxl.output.book import HEADER, HEADING, NOTE, PROSE, TITLE, WARNING, Book
from sejxl.output.template import TableReference, Template
from sejxl.output.values import ERROR_MARK, Result
from sejxl.study.declaration import CellFunction
from sejxl.study.dispatch import call, get_functions
from sejxl.study.registry import get_kind, get_kinds
from sejxl.workflow.templates import list_arguments

SHEET = "Self-test"
NOT_RUN = "not run"
_FIRST_ROW = 4
_LONG_TEXT_LENGTH = 1000
_PASS_STYLE = {"bg_color": "#E2EFDA", "font_color": "#1E5C1E"}


@cache
def _build_example(kind: str) -> Template:
    return get_kind(kind).build_template(True)


def get_example_arguments(function: CellFunction) -> list[object]:
    """A call that works, on the example of the function's template. Ranges are lists of rows."""
    template = _build_example(function.category)
    tables = template.tables
    return [
        [list(row) for row in tables[value.name].rows]
        if isinstance(value, TableReference)
        else value
        for value in list_arguments(template, function.name, function.example)
    ]


@cache
def build_selftest_workbook(wizard_error: str | None = None) -> bytes:
    """`wizard_error` is Excel's error on registering the help, "" if none, or None if unknown."""
    test = _SelfTest()
    # One function is also called without arguments, on defined names.
    implicit_function = get_kinds()[0].functions[0]
    for function in get_functions().values():
        arguments = [test.write_argument(value) for value in get_example_arguments(function)]
        expected = call(function.name, *arguments)
        test.add_case(
            function.name,
            f"{function.name}({','.join(map(_format_argument, arguments))})",
            expected,
        )
        if function is implicit_function:
            for argument, value in zip(function.arguments, arguments, strict=False):
                if isinstance(value, Grid):
                    test.book.workbook.define_name(
                        f"{NAME_PREFIX}{argument.table}", _format_argument(value)
                    )
            test.add_case(f"{function.name}()", f"{function.name}()", expected)
    test.add_case("A long text", f"{PROBE.name}(1,{_LONG_TEXT_LENGTH})", "x" * _LONG_TEXT_LENGTH)
    row_sum = MAX_RESULT_ROWS * (MAX_RESULT_ROWS + 1) // 2
    test.add_case("The tallest result", f"SUM({PROBE.name}({MAX_RESULT_ROWS},0))", row_sum)
    if wizard_error is not None:
        test.add_outcome("Help in the function wizard", wizard_error)
    return test.to_bytes()


class _SelfTest:
    def __init__(self) -> None:
        self.book = Book("sejxl self-test")
        self._verdicts = self.book.add_sheet(SHEET, landscape=False)
        self._calculated, self._expected, self._inputs = (
            self.book.add_sheet(name, gridlines=True)
            for name in ("Calculated", "Expected", "Inputs")
        )
        self.book.write_cell(self._inputs, 0, 0, "Invented examples", self.book.get_format(HEADING))
        self._ranges: dict[str, Grid] = {}
        self._input_row, self._result_row, self._row = 2, 0, _FIRST_ROW

    def write_argument(self, value: object) -> object:
        """An argument as the formula has it: a table is written to the Inputs sheet, once."""
        if not isinstance(value, list | tuple):
            return value
        rows = value if isinstance(value[0], list | tuple) else [value]
        if repr(rows) not in self._ranges:
            self._ranges[repr(rows)] = Grid(rows, sheet="Inputs", top=self._input_row)
            for row, cells in enumerate(rows, self._input_row):
                for column, cell in enumerate(cells):
                    self.book.write_cell(self._inputs, row, column, cell)
            self._input_row += len(rows) + 1
        return self._ranges[repr(rows)]

    def add_case(self, label: str, formula: str, result: Result) -> None:
        rows = result if isinstance(result, list) else [[result]]
        top, height, width = self._result_row + 1, len(rows), len(rows[0])
        block = (top, 0, top + height - 1, width - 1)
        for sheet in (self._calculated, self._expected):
            self.book.write_cell(sheet, top - 1, 0, label, self.book.get_format(HEADING))
        fitted = f"=SEJ_FIT({formula},{height},{width})"
        self._calculated.write_dynamic_array_formula(*block, fitted, None, NOT_RUN)
        for row, cells in enumerate(rows, top):
            for column, cell in enumerate(cells):
                self.book.write_cell(self._expected, row, column, cell)
        self._result_row += height + 2

        actual, expected = (
            f"{sheet}!{xl_range_abs(*block)}" for sheet in ("Calculated", "Expected")
        )
        first = f"Calculated!{xl_rowcol_to_cell(top, 0)}"
        close = f"ABS({actual}-{expected})<=1E-9*ABS({expected})"
        matches = f"IF(ISNUMBER({expected}),{close},LEFT({actual},250)=LEFT({expected},250))"
        passes = f'AND(SUM(--{matches})={height * width},LEFT({first},4)<>"{ERROR_MARK}")'
        verdict = f'IF({passes},"pass","FAIL")'
        if formula.endswith("()"):
            needs_tables = f'LEFT({first},{len(MISSING_TABLES_MESSAGE)})="{MISSING_TABLES_MESSAGE}"'
            verdict = f'IF({needs_tables},"Excel only",{verdict})'
        not_loaded = "The add-in is not loaded: run the doctor ('sejxl addin doctor')."
        differs = "The sheets Calculated and Expected differ."
        reason = f'IF(ISERROR({first}),"{not_loaded}",IF(LEFT({first},1)="#",{first},"{differs}"))'
        sheet, row, style = self._verdicts, self._row, self.book.get_format(PROSE)
        self.book.write_cell(sheet, row, 0, label, style)
        sheet.write_array_formula(row, 1, row, 1, f'{{=IFERROR({verdict},"FAIL")}}', style, NOT_RUN)
        sheet.write_array_formula(row, 2, row, 2, f'=IF(B{row + 1}="FAIL",{reason},"")', style, " ")
        self._row += 1

    def add_outcome(self, label: str, error: str) -> None:
        style = self.book.get_format(PROSE)
        for column, text in enumerate((label, "FAIL" if error else "pass", error)):
            self.book.write_cell(self._verdicts, self._row, column, text, style)
        self._row += 1

    def to_bytes(self) -> bytes:
        book, sheet = self.book, self._verdicts
        verdicts = xl_range_abs(_FIRST_ROW, 1, self._row - 1, 1)
        failure_count = f'COUNTIF({verdicts},"FAIL")'
        book.write_cell(sheet, 0, 0, "sejxl self-test", book.get_format(TITLE))
        overall = f'=IF({failure_count}=0,"Every function works.",{failure_count}&" failed.")'
        # LibreOffice calculates only array formulas when it opens a workbook.
        sheet.write_array_formula(1, 0, 1, 0, overall, book.get_format(HEADING), "Not run yet.")
        advice = "If this says 'not run', enable editing, then press Ctrl+Alt+F9 in Excel or "
        book.write_paragraph(
            sheet, 2, range(3), 100, f"{advice}Ctrl+Shift+F9 in LibreOffice.", book.get_format(NOTE)
        )
        for column, (name, width) in enumerate((("function", 28), ("result", 12), ("why", 60))):
            sheet.set_column(column, column, width)
            book.write_cell(sheet, _FIRST_ROW - 1, column, name, book.get_format(HEADER))
        for verdict, style in (("pass", _PASS_STYLE), ("FAIL", WARNING)):
            rule = {"type": "cell", "criteria": "==", "value": f'"{verdict}"'}
            sheet.conditional_format(verdicts, rule | {"format": book.get_format(style)})
        return book.to_bytes()


def _format_argument(value: object) -> str:
    if isinstance(value, Grid):
        bottom, right = value.top + len(value.rows) - 1, max(map(len, value.rows)) - 1
        return f"{value.sheet}!{xl_range_abs(value.top, 0, bottom, right)}"
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else str(value)

"""Formulas in a real, headless LibreOffice."""

import openpyxl
import pytest

import sejxl
from benchmarks.libreoffice import trim_blank_cells
from sejxl.core.kinds import KIND_MODULES
from sejxl.hosts import selftest
from sejxl.study.dispatch import get_functions
from sejxl.study.registry import get_kind
from sejxl.study.sources import find_sources
from sejxl.workflow import batch
from sejxl.workflow.templates import build_template_workbook
from tests.hosts.cases import ANSWERS, assert_cells_equal

RANGE = "$Data.B3:G15"


@pytest.fixture
def book(libreoffice):
    with libreoffice.open() as book:
        book.set("Data!B3", ANSWERS)
        yield book


def evaluate_formula(book, formula):
    book.enter("Out!A1:H20", f"=SEJ_FIT({formula};20;8)")
    return book.get("Out")


def assert_equals_batch(book, path):
    """Compare the template's live results with a batch run of the workbook as it now stands."""
    ((analysis,),) = batch.run_batch(find_sources([book.save_as(path)]), None, tables=True)
    assert not analysis.outcome.failed
    for key in ("weights", "compare", "quantiles"):
        header, *rows = book.result(f"SEJ_{key}")
        assert_cells_equal(rows, [[row[name] for name in header] for row in analysis.tables[key]])
    return [book.result("SEJ_WEIGHTS"), book.result("SEJ_QUANTILES")]


def test_the_template_equals_a_batch_run_after_every_kind_of_edit(
    libreoffice, elicitation, tmp_path
):
    with libreoffice.open(elicitation) as book:
        states = [assert_equals_batch(book, tmp_path / "opened.xlsx")]

        def assert_changed(name):
            states.append(assert_equals_batch(book, tmp_path / f"{name}.xlsx"))
            assert states[-1] != states[-2]
            return ({row[0]: row for row in table} for table in states[-1])

        def append_rows(sheet, rows):
            book.set(f"{sheet}!A{len(book.get(sheet)) + 1}", rows)

        answers = book.get("Answers")
        book.set("Answers!E2", answers[1][4] * 3)
        assert_changed("answer")

        append_rows("Experts", [["New", None, "yes"]])
        append_rows("Answers", [["New", row[1], *row[2:5]] for row in answers if row[0] == "C"])
        assert "New" in next(assert_changed("expert"))

        append_rows("Items", [["T9", "One more question", None, "target"]])
        experts = [row[0] for row in book.get("Experts")[1:]]
        append_rows("Answers", [[name, "T9", 1 + n, 20, 30 + n] for n, name in enumerate(experts)])
        assert "T9" in list(assert_changed("item"))[1]

        book.set("Experts!C2", "no")
        assert not next(assert_changed("switched off")).get(experts[0], [0])[-1]

        names = [row[0] for row in book.get("Settings")]
        book.set(f"Settings!B{names.index('overshoot') + 1}", 0.25)
        assert_changed("overshoot")
        book.set(f"Settings!B{names.index('method') + 1}", "item")
        assert "T9" in next(assert_changed("method"))["expert"]


@pytest.mark.parametrize("kind", KIND_MODULES)
def test_every_example_calculates_to_its_stored_values(libreoffice, tmp_path, kind):
    path = tmp_path / "example.xlsx"
    path.write_bytes(build_template_workbook(get_kind(kind).build_template(True)))
    stored = openpyxl.load_workbook(path, data_only=True)
    with libreoffice.open(path) as book:
        book.recalculate()
        blocks = [address for address, formula in book.formulas().items() if "SEJ_FIT" in formula]
        assert blocks
        for address in blocks:
            sheet, cells = address.split("!")
            expected = trim_blank_cells(
                [[cell.value for cell in row] for row in stored[sheet][cells]]
            )
            assert_cells_equal(book.get(address), expected)


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_formulas_stay_live_after_saving(libreoffice, elicitation, tmp_path, suffix):
    with libreoffice.open(libreoffice.convert(elicitation, tmp_path / f"saved.{suffix}")) as book:
        before = book.result("SEJ_WEIGHTS")
        book.set("Experts!C2", "no")
        assert assert_equals_batch(book, tmp_path / "edited.xlsx")[0] != before


def test_the_self_test_passes_on_opening(libreoffice, tmp_path):
    (path := tmp_path / "selftest.xlsx").write_bytes(selftest.build_selftest_workbook())
    with libreoffice.open(path) as book:
        rows = book.get(selftest.SHEET)
        verdicts = {row[0]: row[1] for row in rows[4:]}
        assert verdicts == dict.fromkeys(
            [*get_functions(), "A long text", "The tallest result"], "pass"
        ) | {"SEJ_SCORES()": "Excel only"}
        assert rows[1][0] == "Every function works."
        # It can fail: one expected number is now off by a millionth.
        row = [cells[0] for cells in book.get("Expected")].index("SEJ_SCORES") + 3
        book.set(f"Expected!C{row}", book.get(f"Expected!C{row}")[0][0] * 1.000001)
        rows = book.get(selftest.SHEET)
        assert [row[0] for row in rows if row[1] == "FAIL"] == ["SEJ_SCORES"]
        assert rows[1][0] == "1 failed."


@pytest.mark.parametrize(
    ("arguments", "python_arguments"),
    [
        (RANGE, []),
        (f'{RANGE};;"equal"', [None, "equal"]),
        (f"{RANGE};$Data.Z1;$Data.Z2;$Data.Y1:Z9", []),
        (f"{RANGE};", []),
        ("$Data.A:Z", []),
        (f'{RANGE};;;{{"overshoot";0.3}}', [None, None, [["overshoot", 0.3]]]),
        (f"TRANSPOSE(TRANSPOSE({RANGE}))", []),
    ],
)
def test_ways_of_giving_arguments(book, arguments, python_arguments):
    expected = sejxl.call("SEJ_WEIGHTS", ANSWERS, *python_arguments)
    assert_cells_equal(evaluate_formula(book, f"SEJ_WEIGHTS({arguments})"), expected)


def test_a_last_zero_is_a_zero_and_no_gap(book):
    assert_cells_equal(
        evaluate_formula(book, f"SEJ_REH({RANGE};;0)"), sejxl.call("SEJ_REH", ANSWERS, None, 0)
    )


def test_a_blank_is_no_zero(book):
    book.set("Data!D4", [[None] * 3])
    blanked = [ANSWERS[0], ["A", "S0", None, None, None, 4.25], *ANSWERS[2:]]
    assert_cells_equal(
        evaluate_formula(book, f"SEJ_SCORES({RANGE})"), sejxl.call("SEJ_SCORES", blanked)
    )


@pytest.mark.parametrize(
    ("typed", "expected_text"),
    [("=1/0", "#DIV/0!"), ("=NA()", "#N/A"), ("=nonsense", "#NAME?"), ("2020-01-02", "date")],
)
def test_errors_and_dates_are_reported_at_their_cell(book, typed, expected_text):
    book.type("Data!G5", typed)
    ((message,),) = evaluate_formula(book, f"SEJ_WEIGHTS({RANGE})")
    assert message.startswith("#SEJ Data!G5")
    assert expected_text in message


def test_a_formula_on_another_formulas_result_follows_edits(book):
    # The outer formula comes first in the order of calculation, and must wait for the inner one.
    book.enter("Outer!A1:C4", "=SEJ_REH_TEST($Data.J1:J2)")
    book.enter("Data!J1:J2", f'=SEJ_CDF({RANGE};;"S1";{{4|9}};"equal")')
    for median in (5.5, 7.0):
        book.set("Data!E5", median)
        book.recalculate()
        inner = sejxl.call("SEJ_CDF", book.get("Data!B3:G15"), None, "S1", [[4], [9]], "equal")
        assert_cells_equal(book.get("Outer"), sejxl.call("SEJ_REH_TEST", inner))


def test_without_tables_it_says_which_to_pass(book):
    ((message,),) = evaluate_formula(book, "SEJ_WEIGHTS()")
    assert message.endswith("=SEJ_WEIGHTS(SEJ.Answers,SEJ.Items,,SEJ.Settings,SEJ.Experts)")


def test_a_result_that_does_not_fit_says_so(book):
    book.enter("Out!A1:E2", f"=SEJ_FIT(SEJ_WEIGHTS({RANGE});2;5)")
    ((message,),) = book.get("Out")
    assert message.startswith("#SEJ This result needs 3 rows by 5 columns and has room for 2 by 5.")


@pytest.mark.parametrize(
    ("literal", "expected"), [("5", 5), ("{1;2}", [[1, 2]]), ("{1|2}", [[1], [2]])]
)
def test_anything_can_be_fitted(book, literal, expected):
    assert_cells_equal(evaluate_formula(book, literal), expected)


def test_the_size_of_the_block_may_come_from_cells(book):
    book.set("Data!K1", [[2, 3]])
    book.enter("Out!A1:C2", "=SEJ_FIT(5;$Data.K1;$Data.L1)")
    assert book.get("Out") == [[5]]


@pytest.mark.parametrize(("literal", "values"), [("{5;7}", [[5, 7]]), ("{5|7}", [[5], [7]])])
def test_a_row_and_a_column_keep_their_shape(book, literal, values):
    expected = sejxl.call("SEJ_CDF", ANSWERS, None, "S1", values)
    assert_cells_equal(evaluate_formula(book, f'SEJ_CDF({RANGE};;"S1";{literal})'), expected)

"""The add-in's cell functions: its VBA, interpreted, into xlwings' real CallUDF and converters."""

import re
import signal
import sys
import time
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from pyopenvba.exceptions import VBARuntimeError
from pyopenvba.interpreter._values import VBAErrorValue

import sejxl
from sejxl.hosts import cells
from sejxl.hosts.selftest import get_example_arguments
from sejxl.io.grid import Grid
from sejxl.study.dispatch import get_functions
from tests.hosts.cases import ANSWERS, assert_cells_equal
from tests.hosts.simulated_excel import SimulatedExcel, patches_server


@pytest.fixture
def excel(addin):
    return SimulatedExcel(addin)


@pytest.fixture
def answers(excel):
    return excel.write_rows("B3", ANSWERS)


@pytest.mark.slow
@pytest.mark.parametrize("name", get_functions())
def test_every_function_equals_the_direct_call(excel, name):
    arguments = get_example_arguments(get_functions()[name])
    grids = (
        Grid(value, sheet="Sheet1", top=5000 * index) if isinstance(value, list) else value
        for index, value in enumerate(arguments)
    )
    expected = sejxl.call(name, *grids)
    assert not str(expected).startswith("#SEJ")
    cell_arguments = [
        excel.write_rows(f"A{1 + 5000 * index}", value) if isinstance(value, list) else value
        for index, value in enumerate(arguments)
    ]
    if isinstance(expected, list):
        short = [[f"{x[:252]}..." if len(str(x)) > 255 else x for x in row] for row in expected]
        expected = short
    assert_cells_equal(excel.call_function(name, *cell_arguments), expected)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        *[(2000, "#NULL!"), (2007, "#DIV/0!"), (2015, "#VALUE!"), (2023, "#REF!")],
        *[(2029, "#NAME?"), (2036, "#NUM!"), (2042, "#N/A"), (2043, "#GETTING_DATA")],
        *[(2045, "#SPILL!"), (2050, "#CALC!"), (2099, "#ERROR!")],
    ],
)
def test_every_kind_of_error_is_reported(excel, number, text):
    rows = [list(row) for row in ANSWERS]
    rows[2][5] = VBAErrorValue(number)
    assert text in excel.call_function("SEJ_WEIGHTS", rows)
    assert text in excel.call_function("SEJ_WEIGHTS", ANSWERS, None, VBAErrorValue(number))


@pytest.mark.parametrize(
    ("value", "expected_text"), [(VBAErrorValue(2042), "#N/A"), (datetime(2020, 1, 2), "date")]
)
def test_a_bad_cell_is_named_by_its_address(excel, answers, value, expected_text):
    excel.write_rows("G5", [[value]])
    message = excel.call_function("SEJ_WEIGHTS", answers)
    assert message.startswith("#SEJ Sheet1!G5")
    assert expected_text in message


def test_money_keeps_all_its_decimals(excel, answers):
    excel.write_rows("D4", [[0.123456789]]).vba_set("NumberFormat", "$#,##0.00")
    assert excel.evaluate('Range("D4").Value') != 0.123456789
    exact = [ANSWERS[0], ["A", "S0", 0.123456789, *ANSWERS[1][3:]], *ANSWERS[2:]]
    assert_cells_equal(excel.call_function("SEJ_SCORES", answers), sejxl.call("SEJ_SCORES", exact))


@pytest.mark.parametrize(
    "values", [[[5.0]], [[5.0], [7.0]], [[5.0, 7.0]], [[1.0, 2.0], [5.0, 7.0]]]
)
def test_a_cell_a_column_and_a_row_keep_their_shape(excel, answers, values):
    result = excel.call_function("SEJ_CDF", answers, None, "S1", excel.write_rows("K1", values))
    assert_cells_equal(result, sejxl.call("SEJ_CDF", ANSWERS, None, "S1", values))


def test_optional_arguments_on_blank_cells_take_their_defaults(excel, answers):
    blanks = [excel.get_range(address) for address in ("K1", "K2", "K1:L9", "K:L")]
    assert_cells_equal(
        excel.call_function("SEJ_WEIGHTS", answers, *blanks), sejxl.call("SEJ_WEIGHTS", ANSWERS)
    )


def test_whole_columns(excel, answers):
    assert_cells_equal(
        excel.call_function("SEJ_SCORES", excel.get_range("B:G")), sejxl.call("SEJ_SCORES", ANSWERS)
    )


def test_a_range_with_several_areas_is_refused(excel, answers):
    assert "several areas" in excel.call_function("SEJ_SCORES", excel.get_range("B3:G8,B10:G15"))


@patches_server
def test_non_native_values_reach_excel(excel, answers, monkeypatch):
    frame = pd.DataFrame({"a": [np.True_, np.inf, np.nan], "b": [np.int64(2), "x" * 300, None]})
    declared = replace(get_functions()["SEJ_SCORES"], python=lambda study: frame)
    monkeypatch.setitem(get_functions(), "SEJ_SCORES", declared)
    monkeypatch.setattr(cells, "_result_cache", type(cells._result_cache)())
    expected = [["a", "b"], [True, 2], ["infinite", "x" * 252 + "..."], ["", ""]]
    assert excel.call_function("SEJ_SCORES", answers) == expected


@pytest.fixture
def template(addin, inputs_only):
    return SimulatedExcel(addin, inputs_only)


def test_no_arguments_mean_the_templates_tables_and_follow_edits(template, inputs_only):
    study = sejxl.read(inputs_only)
    tables = {name: [list(row) for row in grid.rows] for name, (grid,) in study.tables.items()}

    def compute_weights(method=None):
        cell_arguments = (
            tables["Answers"],
            tables["Items"],
            method,
            tables["Settings"],
            tables["Experts"],
        )
        return sejxl.call("SEJ_WEIGHTS", *cell_arguments)

    before = compute_weights()
    assert_cells_equal(template.call_function("SEJ_WEIGHTS"), before)
    assert template.volatile

    tables["Answers"][1][4] *= 3
    template.write_rows("Answers!E2", [[tables["Answers"][1][4]]])
    assert compute_weights() != before
    assert_cells_equal(template.call_function("SEJ_WEIGHTS"), compute_weights())

    added = [["New", *row[1:5]] for row in tables["Answers"] if row[0] == "C"]
    for table, rows in (("Answers", added), ("Experts", [["New"]])):
        template.write_rows(f"{table}!A{len(tables[table]) + 1}", rows)
        tables[table] += rows
    assert_cells_equal(
        template.call_function("SEJ_WEIGHTS", None, None, "item"), compute_weights("item")
    )


def test_given_tables_are_not_mixed_with_named_ones(template):
    assert_cells_equal(
        template.call_function("SEJ_WEIGHTS", ANSWERS), sejxl.call("SEJ_WEIGHTS", ANSWERS)
    )
    assert not template.volatile


def test_no_arguments_are_refused_where_the_result_could_be_stale(template):
    template.get_range("Answers!E2").vba_set("Formula", "=D2*2")
    assert "=SEJ_WEIGHTS(SEJ.Answers,SEJ.Items,," in template.call_function("SEJ_WEIGHTS")


def test_no_arguments_outside_a_template(excel):
    assert excel.call_function("SEJ_WEIGHTS").startswith(cells.MISSING_TABLES_MESSAGE)


def test_a_broken_name_is_not_ignored(template):
    template.evaluate('ActiveWorkbook.Names.Add("SEJ.Experts", "=#REF!").Name')
    assert "SEJ.Experts no longer refers to cells" in template.call_function("SEJ_WEIGHTS")


@pytest.mark.parametrize("result", ["#SEJ no", [1.0, 2.0], [["a", "b"], [1.0, 2.0], [3.0, 4.0]]])
def test_fit_lets_a_result_spill(excel, result):
    assert excel.call_function("SEJ_FIT", result, 2, 2) == result


def test_fit_fills_an_old_style_array_formula(excel):
    excel.caller = excel.get_range("A1:C2")
    excel.caller.vba_set("FormulaArray", "=1")
    assert excel.call_function("SEJ_FIT", [1.0, 2.0], 9, 9) == [[1, 2, ""], ["", "", ""]]
    assert "needs 3 rows by 1 col" in excel.call_function("SEJ_FIT", [[1], [2], [3]], 9, 9)[0][0]


def test_a_missing_dll_says_to_reinstall(excel, answers):
    excel.dll["dllfound"].set(0.0)
    assert "'sejxl addin install'" in excel.call_function("SEJ_SCORES", answers)


def test_a_failed_start_is_tried_again_only_after_a_pause(excel, answers):
    excel.freeze_clock(datetime(2030, 1, 1, 12, 0))
    excel.dll["starterror"].set("Could not activate Python COM server")
    for _ in range(3):
        message = excel.call_function("SEJ_SCORES", answers)
        assert "sejxl addin doctor" in message
        assert "Could not activate" in message
    assert excel.dll["starts"].get() == 1
    excel.dll["starterror"].set("")
    excel.freeze_clock(datetime(2030, 1, 1, 12, 1))
    assert_cells_equal(
        excel.call_function("SEJ_SCORES", answers), sejxl.call("SEJ_SCORES", ANSWERS)
    )


def test_a_workbook_cannot_configure_how_python_starts(excel, answers):
    excel.call_function("SEJ_SCORES", answers)
    command_line = excel.dll["commandline"].get()
    for name in ("xlwings.conf", "sejxl.conf", "myaddin.conf", "sejxl.py"):
        excel.book.vba_get("Worksheets").vba_get("Add").vba_set("Name", name)
        excel.write_rows(f"{name}!A1", [["INTERPRETER_WIN", "other.exe"], ["PYTHONPATH", "here"]])
    assert_cells_equal(
        excel.call_function("SEJ_SCORES", answers), sejxl.call("SEJ_SCORES", ANSWERS)
    )
    assert excel.dll["commandline"].get() == command_line
    assert re.search(r""" (-E -P|-I) -c "[^"]+start_server\('\$\(CLSID\)'\)"$""", command_line)


def test_a_formula_cannot_press_a_button(excel, tmp_path):
    with pytest.raises(VBARuntimeError, match="Not for cells"):
        excel.call_function("SejCallPython", "run_command", ["execute", "run", str(tmp_path)])


def test_text_in_any_script_arrives_unchanged(excel):
    names = {"A": "Δημήτρης 李", "Zoë": "Łucja مريم"}
    rows = [[names.get(row[0], row[0]), *row[1:]] for row in ANSWERS]
    result = excel.call_function("SEJ_SCORES", excel.write_rows("A1", rows))
    assert {row[0] for row in result} >= {*names.values()}
    assert_cells_equal(result, sejxl.call("SEJ_SCORES", rows))


@pytest.mark.slow
def test_the_tallest_result_arrives_whole_and_a_taller_one_is_refused(excel):
    arguments = [
        ANSWERS[0],
        *([*row[:5], None if row[1] > "S3" else row[5]] for row in ANSWERS[1:]),
    ]
    expected = sejxl.call("SEJ_SAMPLE", arguments, None, 65_534)
    assert len(expected) == 65_535
    assert excel.call_function("SEJ_SAMPLE", arguments, None, 65_534) == expected
    assert "can return 65,535" in excel.call_function("SEJ_SAMPLE", arguments, None, 65_535)


def test_a_long_message_passes_through_fit_in_255_characters(excel):
    assert excel.call_function("SEJ_SELFTEST", 1, 1000) == "x" * 1000
    excel.caller.vba_set("Formula2", "=IF(TRUE,1,SEJ_FIT(SEJ_SELFTEST(1,1000),1,1))")
    truncated = excel.call_function("SEJ_SELFTEST", 1, 1000)
    assert len(truncated) == 255
    assert excel.call_function("SEJ_FIT", truncated, 1, 1) == "x" * 1000


@patches_server
def test_a_slow_formula_is_stopped_and_the_next_one_calculates(excel, monkeypatch):
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a process started in the background

    def calculate_forever(*_):
        while True:
            time.sleep(0.01)

    excel.call_function("SEJ_SELFTEST", 1, 1)
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["sejxl.hosts.excel_server"], "CELL_TIMEOUT_SECONDS", 0.05)
        patch.setattr(cells, "call", calculate_forever)
        assert "Choose Write results" in excel.call_function("SEJ_SCORES", ANSWERS[:-1])
    expected = sejxl.call("SEJ_SCORES", ANSWERS[:-1])
    assert_cells_equal(excel.call_function("SEJ_SCORES", ANSWERS[:-1]), expected)

"""The installed product on Windows. .ci/windows runs this file first, with no server started."""

import os
import sys
import time
from pathlib import Path

import sejxl
from sejxl.hosts import doctor, excel
from tests.hosts.cases import ANSWERS, assert_cells_equal
from tests.hosts.simulated_excel import SimulatedExcel


def test_the_first_result_starts_the_installed_server(addin, capsys):
    simulated = SimulatedExcel(addin)
    start = time.perf_counter()
    result = simulated.call_function("SEJ_WEIGHTS", ANSWERS)
    with capsys.disabled():
        print(f"\nTime to the first result: {time.perf_counter() - start:.1f} s")
    assert_cells_equal(result, sejxl.call("SEJ_WEIGHTS", ANSWERS))

    def evaluate_in_server(expression):
        return simulated.dll["com"].get().connection.evaluate_expression(expression)

    assert evaluate_in_server("__import__('os').getpid()") != os.getpid()
    assert evaluate_in_server("__import__('os').environ['APPDATA']") == os.environ["APPDATA"]
    assert evaluate_in_server("'matplotlib' in __import__('sys').modules") is False


def test_the_tests_import_the_installed_package():
    assert Path(sejxl.__file__).is_relative_to(sys.prefix)


def test_the_doctor_misses_only_excel():
    findings = doctor.diagnose_excel(excel.get_default_directory())
    assert [finding.text for finding in findings if finding.remedy] == ["Excel was not found."]

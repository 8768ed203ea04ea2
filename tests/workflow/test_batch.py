"""sejxl run, check and new, as users call them."""

import csv
import errno
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import openpyxl
import pytest

import sejxl
from sejxl.study.sources import Source
from sejxl.workflow import batch
from sejxl.workflow.summary import StudyOutcome
from tests.samples import (
    ANSWERS,
    ITEMS,
    edit_cells,
    write_csv,
    write_study,
    write_workbook,
)
from tests.workflow.tools import invoke_command


def run_as_json(*arguments, cwd):
    return json.loads(invoke_command("run", *arguments, "--json", cwd=cwd).stdout)


def read_sheet_table(path, sheet, first):
    rows = list(openpyxl.load_workbook(path, read_only=True)[sheet].values)
    start = next(index for index, row in enumerate(rows) if row and row[0] == first.title())
    names = [str(name).lower().replace(" ", "_") for name in rows[start]]
    return [dict(zip(names, row, strict=False)) for row in rows[start + 1 :] if row and row[0]]


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


@pytest.mark.slow
def test_the_fifty_studies_match_excalibur(reference_data, tmp_path):
    process = invoke_command("run", reference_data / "delft", "--json", "-o", tmp_path)
    studies = json.loads(process.stdout)
    assert (process.returncode, len(studies)) == (0, 50)
    assert len(list(tmp_path.glob("*.results.xlsx"))) == 50
    assert len(read_sheet_table(tmp_path / "summary.xlsx", "Summary", "study")) == 50
    with (reference_data / "classical" / "excalibur_scores.csv").open(encoding="utf-8") as file:
        printed = [row for row in csv.DictReader(file) if row["reproduced"] == "1"]
    assert len(printed) == 709
    for row in printed:
        table, key = ("scores", "expert") if row["kind"] == "expert" else ("compare", "method")
        (actual,) = [each for each in studies[row["study"]][table] if each[key] == row["name"]]
        for score in filter(row.get, ("calibration", "information", "information_all")):
            assert actual[score] == pytest.approx(float(row[score]), rel=0.005, abs=1e-12), row


@pytest.mark.slow
def test_a_folder_with_all_sorts_in_it(tmp_path):
    studies = tmp_path / "studies"
    for name in ("north/flood.xlsx", "south/Flood.xlsx", "wind.xlsx"):
        write_study(studies / name)
    write_workbook(studies / "bad.xlsx", Answers=edit_cells(ANSWERS, {(1, 2): "x", (2, 3): 1}))
    for name in ("~$wind.xlsx", "broken.xlsx", "notes.docx"):
        (studies / name).write_bytes(b"not a workbook")
    before = read_files(studies)
    for _ in range(2):
        process = invoke_command("run", studies, "-o", studies / "out")
        assert (process.returncode, process.stdout) == (1, "")
        assert "Traceback" not in process.stderr
        for stderr in ("Answers!C2", "Answers!D3", "broken.xlsx: the file is damaged", "3 studies"):
            assert stderr in process.stderr
        assert set(read_files(studies / "out")) == {
            "north - flood.results.xlsx",
            "south - Flood.results.xlsx",
            "wind.results.xlsx",
            "summary.xlsx",
        }
    assert before.items() <= read_files(studies).items()
    rows = read_sheet_table(studies / "out" / "summary.xlsx", "Summary", "study")
    assert {row["study"]: row["status"] for row in rows} == {
        "bad": "failed",
        "broken": "failed",
        "wind": "done",
        "north/flood": "done",
        "south/Flood": "done",
    }


def test_json_equals_the_cells_and_writes_nothing(tmp_path):
    write_study(tmp_path / "flood.xlsx")
    (tables,) = run_as_json("flood.xlsx", "--set", "method=item", cwd=tmp_path).values()
    assert list(read_files(tmp_path)) == ["flood.xlsx"]
    for name, arguments in (("scores", []), ("weights", ["item"]), ("quantiles", ["item"])):
        header, *rows = sejxl.call(f"SEJ_{name}", ANSWERS, ITEMS, *arguments)
        assert tables[name] == [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.slow
def test_results_can_be_run_again_with_their_settings(tmp_path):
    commas = [[str(x).replace(".", ",") for x in row] for row in ANSWERS]
    write_csv(tmp_path / "flood.csv", [["Title"], *commas], ";")
    write_csv(tmp_path / "flood_items.csv", ITEMS)
    settings = ["--set", "overshoot=0.25", "--set", "levels=10% 90%", "--set", "random_seed=7"]
    first = run_as_json("flood.csv", *settings, "-o", "out", cwd=tmp_path)
    second = run_as_json("out/flood.results.xlsx", cwd=tmp_path)["flood.results"]
    for tables in (first["flood"], second):
        assert tables.pop("read_log")
        assert "3 experts, 3 seeds, 1 target" in tables.pop("read_summary")[0]["summary"]
    assert second.pop("audit")[1:] == first["flood"].pop("audit")[1:]
    assert second == first["flood"]
    workbook = openpyxl.load_workbook(tmp_path / "out" / "flood.results.xlsx")
    assert workbook["Answers"]["D2"].value == 1250.5
    assert any(sejxl.__version__ in str(cell.value) for cell in workbook["Findings"]["A"])


@pytest.mark.slow
def test_an_input_is_never_written_to(tmp_path):
    inputs = [write_study(tmp_path / name) for name in ("a.xlsx", "a.results.xlsx", "summary.xlsx")]
    before = read_files(tmp_path)
    assert invoke_command("run", *inputs, "-o", tmp_path).returncode == 0
    assert before.items() <= read_files(tmp_path).items()
    assert len(read_files(tmp_path)) == 7


def test_results_beside_their_inputs_are_not_taken_for_studies(tmp_path):
    write_study(tmp_path / "a.xlsx")
    for _ in range(2):
        assert invoke_command("run", ".", "-o", ".", cwd=tmp_path).returncode == 0
    assert set(read_files(tmp_path)) == {"a.xlsx", "a.results.xlsx", "summary.xlsx"}


@pytest.mark.slow
def test_ids_that_look_like_formulas_stay_text(tmp_path):
    names = {"A": "=1+1", "B": "@x", "C": "-2", "Wind": "=A!B1", "Share": "<r>x</r>"}
    answers, items = ([[names.get(x, x) for x in row] for row in rows] for rows in (ANSWERS, ITEMS))
    write_csv(tmp_path / "=a.csv", answers)
    write_csv(tmp_path / "=a_items.csv", items)
    assert invoke_command("run", "=a.csv", cwd=tmp_path).returncode == 0
    for path in (tmp_path / "results").iterdir():
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert not [cell for cell in cells if cell.data_type == "f"]
    experts = read_sheet_table(tmp_path / "results" / "=a.results.xlsx", "Weights", "expert")
    assert {row["expert"] for row in experts} == {"=1+1", "@x", "-2"}
    with zipfile.ZipFile(tmp_path / "results" / "=a.results.xlsx") as archive:
        charts = [archive.read(name) for name in archive.namelist() if "charts/chart" in name]
    assert charts
    assert all(chart.count(b"<c:f>") == chart.count(b"<c:f>'Chart data'!") for chart in charts)


@pytest.mark.parametrize(
    ("step", "error", "cause"),
    [
        ("write_bytes", OSError(errno.ENOSPC, "No space"), "the disk is full"),
        ("replace", PermissionError(errno.EACCES, "Denied"), "open in Excel"),
    ],
)
@pytest.mark.slow
def test_a_failed_write_keeps_the_earlier_result(step, error, cause, tmp_path, monkeypatch):
    paths, output = (
        [write_study(tmp_path / name) for name in ("a.xlsx", "b.xlsx")],
        tmp_path / "out",
    )
    earlier = sejxl.run(paths[0], output).main_file.read_bytes()
    original = getattr(Path, step)

    def raise_on_results(path, argument):
        if "a.results" in path.name:
            path.touch()
            raise error
        return original(path, argument)

    monkeypatch.setattr(Path, step, raise_on_results)
    first, second = sejxl.run(paths, output).studies
    assert cause in first.errors[0].text
    assert not second.failed
    assert set(read_files(output)) == {"a.outdated.xlsx", "b.results.xlsx", "summary.xlsx"}
    assert earlier in read_files(output).values()


def terminate_on_b(study, source):
    if source.name == "b":
        os._exit(1)
    return batch.Analysis(StudyOutcome(source.name, source.path, ()))


@pytest.mark.slow
def test_a_crashed_process_fails_only_its_own_file(tmp_path):
    sources = [Source(name, write_study(tmp_path / f"{name}.xlsx")) for name in "abcd"]
    outcomes = [each.outcome for (each,) in batch._map_sources("", terminate_on_b, sources, {}, 2)]
    assert [(each.name, each.failed) for each in outcomes] == [(x, x == "b") for x in "abcd"]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_stopping_a_run_leaves_everything_whole(stop, tmp_path):
    content = write_study(tmp_path / "in" / "0.xlsx").read_bytes()
    for number in range(1, 300):
        (tmp_path / "in" / f"{number}.xlsx").write_bytes(content)
    arguments = [sys.executable, "-m", "sejxl", "run", "in", "--jobs", "2"]
    # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint
    ) as run:
        while run.poll() is None and len(list(tmp_path.glob("results/*.xlsx"))) < 3:
            time.sleep(0.01)
        run.send_signal(getattr(signal, stop))
        # This returns only when the worker processes, which share the pipe, have ended too.
        _, stderr = run.communicate(timeout=60)
    assert run.returncode != 0
    assert "Traceback" not in stderr
    assert set(read_files(tmp_path / "in").values()) == {content}
    written = list(tmp_path.glob("results/*.xlsx"))
    assert 3 <= len(written) < 300
    assert all(zipfile.ZipFile(path).testzip() is None for path in written)


@pytest.mark.parametrize(
    "arguments",
    [["run"], ["run", "a", "--set", "overshot=1"], ["run", "a", "--set", "x"], ["new", "y", "a"]],
)
def test_wrong_usage(arguments, tmp_path):
    assert invoke_command(*arguments, cwd=tmp_path).returncode == 2
    assert not read_files(tmp_path)


def test_check_lists_errors_and_warnings(tmp_path):
    write_workbook(tmp_path / "a.xlsx", Answers=edit_cells(ANSWERS, {(1, 3): 5, (2, 2): None}))
    process = invoke_command("check", "a.xlsx", "gone.xlsx", cwd=tmp_path)
    assert process.returncode == 1
    assert [line.split(" (")[0] for line in process.stdout.splitlines()] == [
        "a.xlsx: error: Answers!D2",
        "a.xlsx: warning: Answers!C3",
        "gone.xlsx: error: there is no such file or directory.",
    ]


def test_check_warns_of_a_formula_that_leaves_out_a_table_in_use(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx", Answers=ANSWERS, Items=ITEMS, Settings=[["cutoff", 0.1]]
    )
    workbook = openpyxl.load_workbook(path)
    sheet = workbook.create_sheet("Mine")
    sheet["A1"] = '=INDEX(SEJ_WEIGHTS(Answers!A1:E13, Items!A1:C5, IF(1,"equal","item")),2,5)'
    sheet["A2"] = "=SEJ_WEIGHTS(Answers!A1:E13,Items!A1:C5,,Settings!A1:B1)"
    sheet["A3"] = "=SEJ_WEIGHTS()"
    workbook.save(path)
    process = invoke_command("check", path)
    assert process.returncode == 0
    (warning,) = process.stdout.splitlines()
    assert "Mine!A1: SEJ_WEIGHTS is not given Settings" in warning


@pytest.mark.slow
def test_new_does_not_replace_a_workbook(tmp_path):
    assert invoke_command("new", "elicitation", "study", cwd=tmp_path).returncode == 0
    before = read_files(tmp_path)
    second_run = invoke_command("new", "elicitation", "study.xlsx", "--example", cwd=tmp_path)
    assert (second_run.returncode, read_files(tmp_path)) == (1, before)
    assert "already exists" in second_run.stderr


@pytest.mark.slow
def test_a_default_run_imports_no_optional_library(tmp_path):
    code = (
        "import sys; from sejxl.workflow.run import run; assert run(*sys.argv[1:]).files[1:];"
        "print(*{'scipy.stats', 'scipy.optimize', 'docx', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, write_study(tmp_path / "a.xlsx"), tmp_path]
    assert not subprocess.check_output(command).strip()


@pytest.mark.slow
def test_help_loads_no_numerical_library():
    code = (
        "import sys, sejxl.cli; sys.exit(bool({'numpy', 'pandas', 'openpyxl'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_summary_of_the_users_own_is_kept(tmp_path):
    own = write_workbook(tmp_path / "out" / "summary.xlsx", Notes=[["mine"]]).read_bytes()
    for _ in range(2):
        invoke_command("run", write_study(tmp_path / "a.xlsx"), "-o", tmp_path / "out")
    written = read_files(tmp_path / "out")
    assert sorted(written) == ["a.results.xlsx", "summary (2).xlsx", "summary.xlsx"]
    assert written["summary.xlsx"] == own


def test_a_log_item_whose_range_overflows_is_drawn(tmp_path):
    answers = edit_cells(ANSWERS, {(4, 2): 1e-30, (4, 4): 1e30})
    study = write_workbook(tmp_path / "a.xlsx", Answers=answers, Items=ITEMS)
    assert invoke_command("run", study, "--set", "overshoot=5", cwd=tmp_path).returncode == 0

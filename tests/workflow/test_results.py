"""Results are the user's files too: never lost, never silently stale, and free of private data."""

import json
import shutil

import openpyxl
import pytest

import sejxl
from sejxl.study.sources import find_sources
from tests.conftest import ROOT
from tests.samples import ANSWERS, ITEMS, edit_cells, write_study, write_workbook
from tests.workflow import tools
from tests.workflow.tools import find_in_file, invoke_command, read_rows, run_cli, save_workbook

FAST = {"scrambles": 10}


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def add_sheet(path):
    book = openpyxl.load_workbook(path)
    book.create_sheet("Mine")["A1"] = "my notes"
    book.save(path)
    return path.read_bytes()


@pytest.mark.slow
def test_only_an_unedited_result_of_the_same_source_is_replaced(tmp_path):
    first, second = (write_study(tmp_path / year / "a.xlsx") for year in ("2025", "2026"))
    output = tmp_path / "out"
    original = sejxl.run(first, output, **FAST).main_file.read_bytes()
    for _ in range(2):
        result = sejxl.run(second, output, **FAST)
        assert result.main_file.name == "a (2).results.xlsx"
        assert "a.results.xlsx was edited or has another source" in result.problems[0].text
    assert (output / "a.results.xlsx").read_bytes() == original
    edited = add_sheet(output / "a.results.xlsx")
    assert sejxl.run(first, output, **FAST).main_file.name == "a (3).results.xlsx"
    assert (output / "a.results.xlsx").read_bytes() == edited


def test_results_follow_a_project_that_is_moved(tmp_path):
    sejxl.run(write_study(tmp_path / "old" / "a.xlsx"), tmp_path / "old" / "out", **FAST)
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert not sejxl.run(moved, moved / "out", **FAST).problems
    assert list_names(moved / "out") == ["a.results.xlsx", "summary.xlsx"]


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_result_of_a_study_that_now_fails_is_renamed(tmp_path, is_edited):
    study, output = write_study(tmp_path / "a.xlsx"), tmp_path / "out"
    path = sejxl.run(study, output, **FAST).main_file
    content = add_sheet(path) if is_edited else path.read_bytes()
    write_workbook(study, Answers=edit_cells(ANSWERS, {(1, 2): "x"}), Items=ITEMS)
    assert "was renamed to a.outdated.xlsx" in run_cli("run", study, "-o", output, status=1)
    assert list_names(output) == ["a.outdated.xlsx", "summary.xlsx"]
    assert (output / "a.outdated.xlsx").read_bytes() == content


def test_a_scan_skips_results_under_any_name_and_a_named_one_is_run(tmp_path):
    study = write_study(tmp_path / "a.xlsx")
    copy = shutil.copy(sejxl.run(study, tmp_path / "x", **FAST).main_file, tmp_path / "final.xlsx")
    add_sheet(copy)
    assert [source.path for source in find_sources([tmp_path])] == [study]
    assert [source.path for source in find_sources([copy])] == [copy]


def test_edited_feedback_is_kept(tmp_path):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables())
    path = sejxl.make_feedback(study, tmp_path / "out").files[0]
    edited = add_sheet(path)
    assert sejxl.make_feedback(study, tmp_path / "out").files[0] != path
    assert (path.read_bytes(), len(list_names(path.parent))) == (edited, 5)


def test_results_hold_only_the_columns_that_the_analysis_uses(tmp_path):
    tables = tools.build_tables() | {"Settings": [["contact", "me@x.invalid"], ["title", "Quays"]]}
    for name, header, value in (("Experts", "email", "z@x.invalid"), ("Answers", "why", "Hunch")):
        tables[name] = [
            [*row, value if index else header] for index, row in enumerate(tables[name])
        ]
    path = sejxl.run(save_workbook(tmp_path / "a.xlsx", tables), tmp_path, **FAST).main_file
    assert not find_in_file(path, ["x.invalid", "Hunch", "Wuvort", str(tmp_path)])
    assert read_rows(path, "Answers") == tools.build_tables()["Answers"]
    assert read_rows(path, "Findings")[0] == ["Quays"]


def test_the_audit_hash_changes_with_the_input_and_not_with_its_file(tmp_path):
    def read_audit(answers, name, *options):
        study = write_workbook(tmp_path / name, Answers=answers, Items=ITEMS)
        (tables,) = json.loads(invoke_command("run", study, "--json", *options).stdout).values()
        return {row["name"]: row["value"] for row in tables["audit"]}

    audit = read_audit(ANSWERS, "a.xlsx")
    assert (audit["sejxl"], audit["random_seed"]) == (sejxl.__version__, "0")
    assert {"numpy", "scipy", "pandas", "python"} < audit.keys()
    others = [
        read_audit([["A title"], *ANSWERS], "b.xlsx"),
        read_audit(edit_cells(ANSWERS, {(1, 2): 800.001}), "a.xlsx"),
        read_audit(ANSWERS, "a.xlsx", "--set", "random_seed=1"),
    ]
    assert [x["input_hash"] == audit["input_hash"] for x in others] == [True, False, False]


def test_check_reports_the_errors_of_the_analysis_and_the_warnings_too(tmp_path):
    answers = edit_cells(ANSWERS, {(2, 2): None})
    study = write_workbook(tmp_path / "a.xlsx", Answers=answers, Items=ITEMS)
    run, check = (
        invoke_command(x, study, "--set", "method=user", cwd=tmp_path) for x in ("run", "check")
    )
    assert (run.returncode, check.returncode) == (1, 1)
    assert "warning: Answers!C3" in check.stdout
    assert set(check.stdout.replace("error: ", "").splitlines()) < set(run.stderr.splitlines())


def test_a_result_of_the_first_release_is_kept_and_marked_when_its_study_fails(tmp_path):
    stored = next((ROOT / "tests" / "released").rglob("elicitation.results.xlsx"))
    shutil.copy(stored, tmp_path / "a.results.xlsx")
    write_workbook(tmp_path / "a.xlsx", Answers=edit_cells(ANSWERS, {(1, 2): "x"}))
    assert len(sejxl.run(tmp_path, tmp_path).studies) == 1
    assert (tmp_path / "a.outdated.xlsx").read_bytes() == stored.read_bytes()
    assert len(find_sources([tmp_path])) == 1


@pytest.mark.slow
def test_a_result_that_libreoffice_saved_is_still_a_result_and_is_kept(libreoffice, tmp_path):
    study = write_study(tmp_path / "a.xlsx")
    path = sejxl.run(study, tmp_path, **FAST).main_file
    with libreoffice.open(path) as book:
        book.set("Findings!C1", [["my note"]])
        book.save_as(tmp_path / "final.xlsx")
    assert [source.path for source in find_sources([tmp_path])] == [study]
    content = (tmp_path / "final.xlsx").replace(path).read_bytes()
    assert sejxl.run(study, tmp_path, **FAST).main_file != path
    assert path.read_bytes() == content

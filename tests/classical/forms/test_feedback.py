import errno
from pathlib import Path

import pytest

import sejxl
from tests.workflow import tools
from tests.workflow.tools import NAMES, find_in_file, read_rows, run_cli, save_workbook


def write_feedback(directory, tables, expert="qx-north"):
    run_cli("feedback", save_workbook(directory / "study.xlsx", tables), "-o", directory)
    return directory / f"{expert} - feedback.xlsx"


def find_row(path, sheet, item):
    rows = read_rows(path, sheet)
    return rows[tools.find_question_row(rows, item) - 1]


def test_scores_and_answers_are_the_experts_own(tmp_path):
    tables = tools.build_tables() | {"Settings": [["method", "global"]]}
    path, study = write_feedback(tmp_path, tables), sejxl.from_tables(tables)
    own = sejxl.weights(study).set_index("expert").loc["qx-north"]
    equal = sejxl.compare(study).set_index("method").loc["equal"]
    columns = ["calibration", "information", "combined"]
    you, group = (row[1:4] for row in read_rows(path, "Scores")[3:])
    assert you == pytest.approx(list(own[columns]))
    assert group == pytest.approx(list(equal[columns]))
    assert find_in_file(path, [f"have {own['weight']:.0%} of the weight"])
    first = find_row(path, "Seeds", "S1")
    assert first[3:8] == [*tools.get_answer("qx-north", "S1"), 1234.567, "50% to 95%"]


def test_in_a_panel_of_two_nothing_of_the_other_shows(tmp_path):
    path = write_feedback(tmp_path, tools.build_tables(list(NAMES)[:2]))
    assert not find_in_file(path, ["group ", "group,", "weight in", "of the weight"])


def test_the_names_of_others_are_taken_out_of_questions(tmp_path):
    tables = tools.build_tables()
    tables["Items"][1][1] = "Depth as Dralke measured it"
    path = write_feedback(tmp_path, tables)
    assert not find_in_file(path, tools.list_other_secrets("qx-north"))


def test_an_expert_without_seeds_still_gets_their_answers(tmp_path):
    tables = tools.build_tables()
    del tables["Answers"][1:5]
    path = write_feedback(tmp_path, tables)
    assert find_in_file(path, ["no scores"])
    assert find_row(path, "Seeds", "S1")[7] == "not answered"
    assert find_row(path, "Targets", "T1")[3:6] == tools.get_answer("qx-north", "T1")


def test_one_file_that_cannot_be_written_does_not_stop_the_others(tmp_path, monkeypatch):
    replace_file = Path.replace

    def deny_east(path, target):
        if "qx-east" in target.name:
            raise PermissionError(errno.EACCES, "Denied")
        return replace_file(path, target)

    monkeypatch.setattr(Path, "replace", deny_east)
    output = run_cli(
        "feedback",
        save_workbook(tmp_path / "s.xlsx", tools.build_tables()),
        "-o",
        tmp_path,
        status=1,
    )
    assert "qx-east - feedback.xlsx could not be written" in output
    assert "Made 3 files" in output
    assert not list(tmp_path.glob(".*"))


def test_an_ordinary_word_stays_where_somebody_has_it_for_a_name(tmp_path):
    tables = tools.build_tables()
    tables["Experts"][2][1] = "Plöm Harbour"
    assert find_in_file(write_feedback(tmp_path, tables), ["Depth of the harbour"])


def test_feedback_has_the_ids_that_a_form_as_listed_showed(tmp_path):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables())
    form = sejxl.make_forms(study, tmp_path / "back", as_listed=True).files[0]
    tools.fill_form(form, tools.get_answers("qx-north"))
    feedback = sejxl.make_feedback(*sejxl.collect_forms(study, form).files, tmp_path).files[0]
    assert find_row(feedback, "Seeds", "S3")[0] == "S3"

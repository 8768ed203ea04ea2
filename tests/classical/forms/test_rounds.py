"""Later rounds, partial forms, and the answer columns of other protocols."""

import pytest

import sejxl
from sejxl.classical.forms.instructions import ANSWER_SHEET, GROUP_SHEET
from tests.workflow import tools
from tests.workflow.tools import fill_form, find_in_file, get_answers, read_rows, save_workbook

NORTH = "qx-north"


def list_errors(result):
    return [problem.text for problem in result.problems if problem.level == "error"]


@pytest.mark.slow
def test_rounds_ask_the_targets_and_keep_their_history(tmp_path):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables())
    for number, name in ((2, "second round"), (3, "round 3")):
        form = sejxl.make_forms(study, tmp_path / name, second_round=True).files[0]
        assert form.name == f"{NORTH} - {name}.xlsx"
        assert find_in_file(form, ["harbour", "surge"]) == ["surge"]
        fill_form(form, {"T1": [100 + number, None, None, None, f"Reason {number}"]})
        (study,) = sejxl.collect_forms(study, form).files
    first = tools.get_answer(NORTH, "T1")
    assert [row[2:7] for row in read_rows(study, "Answers") if row[:2] == [NORTH, "T1"]] == [
        [*first, 1, None],
        [102, *first[1:], 2, "Reason 2"],
        [103, *first[1:], 3, "Reason 3"],
    ]


def test_only_approved_reasoning_is_shown_and_without_names(tmp_path):
    tables = tools.build_tables()
    tables["Answers"][0] += ["reasoning", "share"]
    remarks = [["Mine", "yes"], ["As Krin said, tides", "yes"], ["Rude", "Polite"], ["Secret"]]
    for row, cells in zip(tables["Answers"][5::6], remarks, strict=True):
        row += cells
    study = save_workbook(tmp_path / "study.xlsx", tables)
    form = sejxl.make_forms(study, tmp_path, second_round=True).files[0]
    quotes = [row[0] for row in read_rows(form, GROUP_SHEET) if row[0].startswith("“")]
    assert quotes == ["“As [name] said, tides”", "“Polite”"]
    assert not find_in_file(form, ["Rude", "Secret", *tools.list_other_secrets(NORTH)])
    assert sum("charts/chart" in name for name in tools.read_zip_parts(form)) == 2


@pytest.mark.slow
def test_a_first_round_form_cannot_revise_seeds_after_a_later_round(tmp_path):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables())
    first, second = (
        sejxl.make_forms(study, tmp_path / "back", second_round=x).files[0] for x in (False, True)
    )
    fill_form(first, get_answers(NORTH))
    fill_form(second, {"T1": [100, 200, 300]})
    (study,) = sejxl.collect_forms(study, [first, second]).files
    assert not list_errors(sejxl.collect_forms(study, [first, second]))
    fill_form(first, {"S1": [1200, 1234, 1250]})
    (error,) = list_errors(sejxl.collect_forms(study, [first, second]))
    assert "changes the seed S1" in error


@pytest.mark.slow
def test_seeds_and_targets_on_separate_forms_are_merged(tmp_path):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables([NORTH], answered=False))
    for ask, prefix in (("seeds", "S"), ("targets", "T")):
        (form,) = sejxl.make_forms(study, tmp_path / "back", ask=ask).files
        answers = {x: y for x, y in get_answers(NORTH).items() if x.startswith(prefix)}
        assert len(read_rows(form, ANSWER_SHEET)[4:]) == len(answers)
        fill_form(form, answers)
        (study,) = sejxl.collect_forms(study, form).files
    assert {row[1]: row[2:5] for row in read_rows(study, "Answers")[1:]} == get_answers(NORTH)


@pytest.mark.parametrize(
    ("columns", "typed"),
    [
        (["lowest", "highest", "best", "confidence"], [100, 500, 300, 70]),
        (["lower_limit", "25%", "50%", "75%", "upper_limit"], [100, 200, 300, 400, 500]),
    ],
)
@pytest.mark.slow
def test_other_protocols_reach_the_study_and_the_feedback_as_typed(tmp_path, columns, typed):
    tables = tools.build_tables([NORTH]) | {"Answers": [["expert", "item", *columns]]}
    tables["Items"][0].append("label")
    tables["Items"][4].append("Anchor")
    study = save_workbook(tmp_path / "study.xlsx", tables)
    (form,) = sejxl.make_forms(study, tmp_path / "back").files
    fill_form(form, {"S4": typed, "T1": typed})
    result = sejxl.collect_forms(study, form)
    assert not list_errors(result)
    assert read_rows(result.files[0], "Answers")[1] == [NORTH, "S4", *typed]
    (feedback,) = sejxl.make_feedback(result.files[0], tmp_path).files
    (row,) = (row for row in read_rows(feedback, "Seeds") if "Anchor" in row)
    (asked,) = (x for x in read_rows(form, ANSWER_SHEET) if row[2] in x)
    assert row[0] == asked[0]
    assert set(typed) < set(row)


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "header"), [("idea", "Confidence"), ("shelf", "Lower limit")])
def test_a_protocols_template_gives_its_forms(tmp_path, protocol, header):
    tools.run_cli("new", "elicitation", tmp_path / "a.xlsx", "--protocol", protocol, "--example")
    form = sejxl.make_forms(tmp_path / "a.xlsx", tmp_path).files[0]
    assert header in read_rows(form, ANSWER_SHEET)[3]
    tools.run_cli("new", "review", tmp_path / "b.xlsx", "--protocol", protocol, status=2)

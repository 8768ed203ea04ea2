"""A whole elicitation, with every workbook filled in and saved by a real LibreOffice."""

import pandas as pd
import pytest

import sejxl
from sejxl.classical.forms.form_writer import ANSWER_SHEET
from tests.workflow import tools
from tests.workflow.tools import (
    NAMES,
    PEOPLE,
    REALISATIONS,
    find_in_file,
    find_question_row,
    run_cli,
)

pytestmark = pytest.mark.slow


def test_from_template_to_publication(libreoffice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = tools.build_tables()
    run_cli("new", "elicitation", "template.xlsx")
    with libreoffice.open("template.xlsx") as book:
        for table in ("Items", "Experts"):
            book.set(f"{table}!A2", [["" if x is None else x for x in r] for r in typed[table][1:]])
        book.save_as("harbour.xlsx")
    plan = (tmp_path / "harbour.xlsx").read_bytes()

    run_cli("forms", "harbour.xlsx")
    (tmp_path / "back").mkdir()
    for number, (expert, suffix) in enumerate(
        zip(NAMES, ["xlsx", "xlsx", "ods", "xls"], strict=True)
    ):
        form = tmp_path / "forms" / f"{expert}.xlsx"
        assert not find_in_file(
            form, [*REALISATIONS, *tools.list_other_secrets(expert), "vbaProject"]
        )
        with libreoffice.open(form) as book:
            rows = book.get(ANSWER_SHEET)
            for item, values in tools.get_answers(expert).items():
                book.set(f"{ANSWER_SHEET}!D{find_question_row(rows, item)}", [values])
            book.set(f"{ANSWER_SHEET}!H5", f"As {NAMES[expert]} I have seen this")
            assert book.get(f"{ANSWER_SHEET}!G5:G10") == [["OK"]] * 6
            book.save_as(f"back/reply {number}.{suffix}")

    assert "4 of 4 experts" in run_cli("collect", "harbour.xlsx", "back", "-o", "study.xlsx")
    assert (tmp_path / "harbour.xlsx").read_bytes() == plan
    expected = sejxl.scores(sejxl.from_tables(typed))
    pd.testing.assert_frame_equal(sejxl.scores(sejxl.read("study.xlsx")), expected)
    run_cli("run", "study.xlsx")
    pd.testing.assert_frame_equal(sejxl.scores(sejxl.read("results/study.results.xlsx")), expected)

    run_cli("forms", "study.xlsx", "--second-round", "-o", "again")
    run_cli("feedback", "study.xlsx")
    for expert in NAMES:
        own, others = tools.get_answer(expert, "T1"), tools.list_other_secrets(expert)
        form = tmp_path / "again" / f"{expert} - second round.xlsx"
        assert find_in_file(form, [*own, *REALISATIONS, *others]) == own
        feedback = tmp_path / "feedback" / f"{expert} - feedback.xlsx"
        assert find_in_file(feedback, [*own, *REALISATIONS, *others]) == [*own, *REALISATIONS]

    run_cli("anonymise", "study.xlsx", "public.xlsx", "--key", "key.csv")
    assert find_in_file(tmp_path / "study.xlsx", PEOPLE) == PEOPLE
    assert not find_in_file(tmp_path / "public.xlsx", PEOPLE)
    key = {code: expert for code, _, expert, _ in tools.read_rows(tmp_path / "key.csv")}
    scores = sejxl.scores(sejxl.read("public.xlsx"))
    scores["expert"] = scores["expert"].map(key)
    pd.testing.assert_frame_equal(scores.sort_values("expert", ignore_index=True), expected)


def test_the_check_column_and_a_typed_percent_sign(libreoffice, tmp_path):
    study = tools.save_workbook(tmp_path / "study.xlsx", tools.build_tables(answered=False))
    run_cli("forms", study, "-o", tmp_path / "forms")
    with libreoffice.open(tmp_path / "forms" / "qx-east.xlsx") as book:
        row = find_question_row(book.get(ANSWER_SHEET), "S2")
        for values, verdict in [
            ([10, "", ""], "Not complete"),
            ([10, 30, 20], "Must rise to the right"),
            ([10, 10, 20], "Must rise to the right"),
            ([10, 30, 101], "Out of range"),
            ([10, "many", 50], "Numbers only, please"),
            ([0, 30, 100], "OK"),
        ]:
            book.set(f"{ANSWER_SHEET}!D{row}", [values])
            assert book.get(f"{ANSWER_SHEET}!G{row}") == [[verdict]]
        for column, typed in zip("DEF", ["7%", "29%", "50%"], strict=True):
            book.type(f"{ANSWER_SHEET}!{column}{row}", typed)
        xlsx, ods = (book.save_as(tmp_path / name) for name in ("back.xlsx", "back.ods"))
    run_cli("collect", study, xlsx, "-o", tmp_path / "new.xlsx")
    assert tools.read_rows(tmp_path / "new.xlsx", "Answers")[1:] == [["qx-east", "S2", 7, 29, 50]]
    assert f"D{row}" in run_cli("collect", study, ods, status=1)


def fill_forms(libreoffice, directory, get_values):
    """Type `get_values(expert, item, rows from that question down)` into every form."""
    for path in sorted(directory.iterdir()):
        expert = path.stem.partition(" - ")[0]
        with libreoffice.open(path) as book:
            rows = book.get(ANSWER_SHEET)
            for item, *_ in tools.ITEMS[1:]:
                row = find_question_row(rows, item)
                book.set(f"{ANSWER_SHEET}!D{row}", [get_values(expert, item, rows[row - 1 :])])
                assert book.get(f"{ANSWER_SHEET}!G{row}") == [["OK"]]
            book.save_as(directory.with_suffix(".back") / path.name)


def test_copying_the_group_in_a_second_round_changes_no_calibration(libreoffice, tmp_path):
    plan = tools.save_workbook(tmp_path / "plan.xlsx", tools.build_tables(answered=False))
    for name in ("one.back", "two.back"):
        (tmp_path / name).mkdir()
    sejxl.make_forms(plan, tmp_path / "one")
    fill_forms(
        libreoffice, tmp_path / "one", lambda expert, item, _: tools.get_answer(expert, item)
    )
    (first,) = sejxl.collect_forms(plan, tmp_path / "one.back").files
    sejxl.make_forms(first, tmp_path / "two", second_round=True, ask="all")
    fill_forms(libreoffice, tmp_path / "two", lambda expert, item, rows: rows[2][3:6])
    (second,) = sejxl.collect_forms(first, tmp_path / "two.back").files

    columns = ["expert", "calibration", "information"]
    pd.testing.assert_frame_equal(sejxl.scores(second)[columns], sejxl.scores(first)[columns])
    answers = sejxl.read(second).to_frames()["answers"]
    assert answers["round"].tolist() == [1] * 24 + [2] * 24
    (copied,) = set(answers.query("round == 2 and item == 'T1'")["50%"])
    pooled = sejxl.quantiles(second, method="equal").set_index("item")
    assert pooled.loc["T1", "50%"] == pytest.approx(copied)


def test_the_check_column_of_four_step_and_second_round_forms(libreoffice, tmp_path):
    tables = tools.build_tables()
    tables["Answers"] = [
        ["expert", "item", "lowest", "best", "highest", "confidence"],
        *([*row, 80] for row in tables["Answers"][1:]),
    ]
    study = tools.save_workbook(tmp_path / "study.xlsx", tables)
    with libreoffice.open(sejxl.make_forms(study, tmp_path, second_round=True).files[0]) as book:
        row = find_question_row(book.get(ANSWER_SHEET), "T1")
        for values, verdict in [
            ([100, 500, 300, 90], "OK"),
            ([100, 300, 500, 90], "Best must lie between"),
            ([100, 500, 300, 120], "Out of range"),
            (["", "", "", 70], "OK"),
            ([900, "", "", ""], "Best must lie between"),
        ]:
            book.set(f"{ANSWER_SHEET}!D{row}", [values])
            assert book.get(f"{ANSWER_SHEET}!H{row}") == [[verdict]]

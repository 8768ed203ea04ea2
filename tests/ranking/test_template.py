"""The review template in real LibreOffice, against a batch run of the file that it saves."""

import pandas as pd
import pytest

import sejxl
from benchmarks.ranking import simulate_rows
from sejxl.ranking.template.builder import build_template
from sejxl.study.dispatch import to_cells
from sejxl.workflow.analyse import analyse_study
from sejxl.workflow.templates import build_template_workbook

SECTIONS = {
    "SEJ_RANK": "rank",
    "SEJ_FUNDING": "funding",
    "SEJ_TOTALS": "totals",
    "SEJ_DISCUSS": "discuss",
    "SEJ_REVIEWERS": "reviewers",
    "SEJ_EXPLAIN": "explanation",
    "SEJ_CRITERIA": "criteria",
    "SEJ_STAGES": "stages",
}


def open_template(libreoffice, directory, example):
    path = directory / "review.xlsx"
    path.write_bytes(build_template_workbook(build_template(example)))
    return libreoffice.open(path)


def set_settings(book, **values):
    names = [row[0] for row in book.get("Settings")]
    for name, value in values.items():
        book.set(f"Settings!B{names.index(name) + 1}", value)


def assert_equals_batch(book, path, functions):
    tables = {
        part.key: part.table for part in analyse_study(sejxl.read(book.save_as(path))).sections
    }
    for function in functions:
        expected = to_cells(tables[SECTIONS[function]])
        for actual, row in zip(book.result(function), expected, strict=True):
            assert actual == [None if cell == "" else cell for cell in row], function


@pytest.mark.slow
def test_the_example_follows_edits_and_equals_the_batch_results(libreoffice, tmp_path):
    with open_template(libreoffice, tmp_path, example=True) as book:
        before = book.result("SEJ_RANK")
        row = len(book.get("Marks"))
        book.set(f"Marks!C{row}", 11)
        assert "the mark 11 is above highest_mark" in book.result("SEJ_RANK")[0][0]
        assert book.result("SEJ_CHECK")[1][1].startswith(f"Marks!C{row} ")
        book.set(f"Marks!C{row}", 10)
        set_settings(book, lottery_seed=2027)
        assert book.result("SEJ_RANK") != before
        book.set("Decisions!A2", [["P06", "withdrawn"]])
        outcomes = pd.DataFrame(book.result("SEJ_AWARDS")).T.set_index(0).T["outcome"].tolist()
        assert (outcomes.count("funded"), outcomes.count("withdrawn")) == (6, 1)
        assert len(book.result("SEJ_ASSIGN")) == 1 + 20 * 4
        assert_equals_batch(book, tmp_path / "saved.xlsx", SECTIONS)


@pytest.mark.slow
def test_the_papers_largest_call_pasted_into_the_empty_template(libreoffice, tmp_path):
    with open_template(libreoffice, tmp_path, example=False) as book:
        book.set("Marks!A1", simulate_rows(1341, 588))
        set_settings(book, budget=157, best="high")
        assert len(book.result("SEJ_FUNDING")) == 1342
        assert_equals_batch(book, tmp_path / "saved.xlsx", list(SECTIONS)[:6])
        assert len(book.result("SEJ_STAGES")) == 1

"""Forms for dependence, and the collection of their answers."""

import zipfile

import openpyxl
import pytest

import sejxl
from sejxl.dependence.template.builder import build_template
from sejxl.workflow.collect import collect_forms
from sejxl.workflow.forms import make_forms
from tests.samples import write_workbook

HEADER = ["child", "parent", "method", "answer"]
QUESTIONS = [HEADER, ["C", "A", "cpe"], ["C", "B", "cpe"]]
EXPERTS = [["expert", "name", "include"], ["P", "Pia"], ["Q"], ["R", None, "no"]]


@pytest.fixture
def study(tmp_path):
    observations = [["A", "B", "C"], *([n + 0.125, n * 7 % 11, n * 5 % 13] for n in range(12))]
    path = write_workbook(
        tmp_path / "s.xlsx", Arcs=QUESTIONS, Experts=EXPERTS, Observations=observations
    )
    make_forms(path, tmp_path / "forms")
    return path


def fill_form(study, expert, **cells):
    path = study.parent / "forms" / f"{expert} - dependence.xlsx"
    workbook = openpyxl.load_workbook(path)
    for address, value in cells.items():
        workbook["Questions"][address] = value
    workbook.save(path)
    return path


def list_errors(result):
    return [str(problem) for problem in result.problems if problem.level == "error"]


def test_arcs_without_an_expert_are_put_to_every_included_expert(study):
    paths = sorted((study.parent / "forms").iterdir())
    assert [path.name for path in paths] == ["P - dependence.xlsx", "Q - dependence.xlsx"]
    sheet = openpyxl.load_workbook(paths[0])["Questions"]
    assert sheet["B3"].value == (
        "Suppose that A and B are both above their medians. What is the probability that C is "
        "above its median?"
    )
    with zipfile.ZipFile(paths[1]) as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode()
    assert not any(secret in content for secret in ("Pia", "seed", ".125"))


def test_forms_are_collected_in_two_steps(study):
    first = collect_forms(study, fill_form(study, "P", D2="75%", D3="0,8", E3="a hunch"))
    assert not list_errors(first)
    second = collect_forms(first.files[0], fill_form(study, "Q", D2=0.4, D3=0.5))
    assert not list_errors(second)
    collected = sejxl.read(second.files[0])
    for expert, answers in (("P", (0.75, 0.8)), ("Q", (0.4, 0.5))):
        arcs = [HEADER, *([*row, x] for row, x in zip(QUESTIONS[1:], answers, strict=True))]
        assert sejxl.correlation(collected, expert=expert).equals(sejxl.correlation({"arcs": arcs}))
    assert collected.to_frames()["arcs"]["reasoning"][1] == "a hunch"
    assert sejxl.bootstrap(collected, resamples=100)["sample_size"][0] == 12


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            {"D3": 0.4},
            "Questions!D3 (expert P, B → C): 0.4 is not feasible: it must lie strictly "
            "between 0.5 and 1.",
        ),
        ({"D3": "likely"}, 'Questions!D3 (expert P, B → C): "likely" is not a number.'),
        ({}, "Questions!D3 (expert P, B → C): this question has no answer yet."),
        ({"D3": 0.8, "D4": 0.9}, "Questions!D4: this answer belongs to no question"),
        (
            {"B3": "Another question?", "D3": 0.8},
            'the form lacks the question "Suppose that A and B',
        ),
    ],
)
def test_an_invalid_reply_is_named_with_its_form_and_cell(study, cells, message):
    error = list_errors(collect_forms(study, fill_form(study, "P", D2=0.75, **cells)))[0]
    assert "P - dependence.xlsx" in error
    assert message in error


def test_no_form_is_made_from_a_cycle(tmp_path):
    path = write_workbook(
        tmp_path / "s.xlsx", Arcs=[*QUESTIONS, ["A", "C", "rank"]], Experts=EXPERTS
    )
    with pytest.raises(sejxl.InputError, match="cycle"):
        make_forms(path, tmp_path / "forms")


@pytest.mark.slow
def test_from_forms_through_libreoffice_to_the_pooled_matrix(libreoffice, tmp_path):
    tables = {name: grid.rows for name, grid in build_template(True).tables.items()}
    header, *arcs = tables["Arcs"]
    unanswered = [header, *(row[:5] for row in arcs)]
    study = write_workbook(tmp_path / "flood.xlsx", **tables | {"Arcs": unanswered})
    forms = make_forms(study, tmp_path / "forms").files
    (returned := tmp_path / "returned").mkdir()
    for expert, form in zip("ABCDE", forms, strict=True):
        answers = [[row[5]] for row in arcs if row[0] == expert]
        with libreoffice.open(form) as book:
            book.set("Questions!D3", answers[:5])
            book.set("Questions!D9", answers[5:])
            book.save_as(returned / f"reply {expert}.xlsx")
    result = collect_forms(study, returned)
    assert not list_errors(result)
    assert sejxl.pool_correlation(result.files[0]).equals(sejxl.pool_correlation(tables))

"""The dependence template in a real LibreOffice."""

import pytest

import sejxl
from sejxl.dependence.template.builder import build_template
from sejxl.study.dispatch import to_cells
from sejxl.workflow.templates import build_template_workbook


def write_template(directory, example):
    path = directory / "dependence.xlsx"
    path.write_bytes(build_template_workbook(build_template(example)))
    return path


def assert_cells_equal(cells, table):
    expected = [[None if cell == "" else cell for cell in row] for row in to_cells(table)]
    assert len(cells) == len(expected)
    for row, expected_row in zip(cells, expected, strict=True):
        assert row == pytest.approx(expected_row, abs=1e-12)


@pytest.mark.slow
def test_after_edits_every_block_equals_the_batch_results(libreoffice, tmp_path):
    path = write_template(tmp_path, example=True)
    with libreoffice.open(path) as book:
        book.set("Arcs!F6", 0.8)
        book.set("Matrices!D4", 0.3)
        book.set("Experts!C3", "no")
        study = sejxl.read(book.save_as(tmp_path / "edited.xlsx"))
        assert_cells_equal(book.result("SEJ_QUESTIONS"), sejxl.questions(study))
        assert_cells_equal(book.result("SEJ_DCALIBRATION"), sejxl.dcalibration(study))
        assert_cells_equal(book.result("SEJ_DCOMPARE"), sejxl.dcompare(study))
        assert_cells_equal(book.get("Pool!A3:AZ53"), sejxl.pool_correlation(study))
        assert_cells_equal(
            book.get("Seed pool!A3:AZ53"), sejxl.pool_correlation(study, targets="seed")
        )
        for model in ("seed", "target"):
            cells = book.get(f"{model.capitalize()} by expert!A3:W202")
            assert_cells_equal(cells, sejxl.correlation(study, model=model))
        assert book.result("SEJ_CHECK")[1][0] == "ok"
    assert sejxl.dcalibration(study)["expert"].tolist() == list("ACDEF")
    assert not sejxl.pool_correlation(study).equals(sejxl.pool_correlation(sejxl.read(path)))


@pytest.mark.slow
def test_a_workshop_in_the_empty_template(libreoffice, tmp_path):
    with libreoffice.open(write_template(tmp_path, example=False)) as book:
        book.set("Arcs!A2", [["P", "seed", "C", "A", "cpe"], ["P", "seed", "C", "B", "cpe"]])
        assert book.get("Arcs!H2:J3") == [[0, 1, "next"], [None, None, "waiting"]]
        book.set("Arcs!F2", 0.75)
        assert book.get("Arcs!H3:J3") == [[0.5, pytest.approx(1), "next"]]
        book.set("Arcs!F3", 0.4)
        assert book.get("Arcs!J3") == [["infeasible"]]
        assert book.result("SEJ_CHECK")[1][:2] == ["error", "Arcs!F3 (expert P, B → C)"]
        book.set("Arcs!F3", 0.75)
        book.set("Reference!B1", [["A", "B", "C"], [1, 0, 0.5], [0, 1, 0], [0.5, 0, 1]])
        book.set("Reference!A2", [["A"], ["B"], ["C"]])
        assert book.result("SEJ_DCALIBRATION")[1][::3] == ["P", 1]

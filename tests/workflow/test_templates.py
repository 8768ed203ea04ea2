import io
import zipfile

import openpyxl
import pytest

import sejxl
from sejxl.core.kinds import KIND_MODULES
from sejxl.study.registry import get_kind
from sejxl.workflow.templates import build_template_workbook
from tests.conftest import ROOT


def read_cells(file, stored):
    workbook = openpyxl.load_workbook(file, read_only=True, data_only=stored)
    return {
        (sheet.title, cell.coordinate): getattr(cell.value, "text", cell.value)
        for sheet in workbook
        for row in sheet
        for cell in row
        if cell.value is not None
    }


@pytest.mark.parametrize("kind", KIND_MODULES)
@pytest.mark.slow
def test_the_bundled_example_is_current(kind):
    fresh, bundled = (
        io.BytesIO(build_template_workbook(get_kind(kind).build_template(True))),
        ROOT / "templates" / f"{kind}.xlsx",
    )
    for stored in (False, True):
        expected = {
            place: pytest.approx(value, rel=1e-7) if isinstance(value, float) else value
            for place, value in read_cells(fresh, stored).items()
        }
        assert read_cells(bundled, stored) == expected, "run docs/generate.py"
    with zipfile.ZipFile(fresh) as new, zipfile.ZipFile(bundled) as old:
        for part in ("xl/workbook.xml", "xl/styles.xml"):
            assert new.read(part) == old.read(part), "run docs/generate.py"


@pytest.mark.parametrize("kind", KIND_MODULES)
@pytest.mark.slow
def test_an_example_says_that_it_is_invented_and_has_no_errors(kind):
    path = ROOT / "templates" / f"{kind}.xlsx"
    texts = [value for value in read_cells(path, True).values() if isinstance(value, str)]
    assert any("invented" in text for text in texts)
    assert not [text for text in texts if text.startswith("#")]
    assert "error" not in set(sejxl.check(sejxl.read(path))["level"])


@pytest.mark.parametrize("kind", KIND_MODULES)
@pytest.mark.slow
def test_an_empty_template_stores_a_message_and_no_numbers(kind):
    stored = read_cells(
        io.BytesIO(build_template_workbook(get_kind(kind).build_template(False))), True
    )
    assert any(str(value).startswith("#SEJ") for value in stored.values())
    numbers = {sheet for (sheet, _), value in stored.items() if not isinstance(value, str)}
    assert numbers <= {"Settings"}


@pytest.mark.parametrize("kind", KIND_MODULES)
@pytest.mark.slow
def test_drop_downs_reach_other_sheets_only_by_name(kind):
    book = openpyxl.load_workbook(
        io.BytesIO(build_template_workbook(get_kind(kind).build_template(False)))
    )
    rules = [rule for sheet in book for rule in sheet.data_validations.dataValidation]
    sources = {rule.formula1 for rule in rules if rule.type == "list" and rule.formula1[0] != '"'}
    assert sources
    assert sources <= set(book.defined_names)


@pytest.mark.slow
def test_the_stored_weights_are_the_real_ones():
    path = ROOT / "templates" / "elicitation.xlsx"
    rows = list(openpyxl.load_workbook(path, data_only=True)["Results"].values)
    start = next(index for index, row in enumerate(rows) if row[0] == "expert")
    weights = list(sejxl.weights(sejxl.read(path))["weight"])
    assert [row[4] for row in rows[start + 1 : start + 7]] == pytest.approx(weights)

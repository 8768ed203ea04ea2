"""Repairing formulas and registering help, from the add-in's interpreted event handlers."""

import re

import pytest
from pyopenvba.interpreter._values import EMPTY, VBAErrorValue, error

from tests.hosts.simulated_excel import SimulatedExcel, add_member, create_stub, to_vba

# The model of Excel cannot call an add-in from a cell.
UNCALLED = "=IF(TRUE,1,{})"
BROKEN, REPAIRED = (UNCALLED.format(f"{x}SEJ_WEIGHTS(A1:F13)") for x in ("_XLUDF.", ""))
ADDIN_LINK = r"C:\Users\Zoë\XLSTART\SEJXL.xlam"


@pytest.fixture
def excel(addin):
    excel = SimulatedExcel(addin)
    excel.caller = VBAErrorValue(2023)  # as in Excel, when no cell is calling
    add_member(excel.book, "IsAddin", lambda: False)
    return excel


def open_workbook(excel, links=(), protected_view_count=0):
    """The interpreter raises no events, so their handlers become plain procedures."""
    add_member(excel.book, "LinkSources", lambda _: to_vba(list(links), 1) if links else EMPTY)
    events = excel.sources["ThisWorkbook"].replace("WithEvents ", "")
    events = events.replace("Application.ProtectedViewWindows.Count", str(protected_view_count))
    excel.add_module(events.replace("SejRegisterFunctions", ""), name="Events")
    excel.run("host_WorkbookOpen", excel.book)


def set_formula(excel, address, formula):
    (cell := excel.get_range(address)).vba_set("Formula2", formula)
    return cell


@pytest.mark.parametrize("links", [(), (r"C:\other.xlsx", r"C:\not-sejxl.xlam")])
def test_an_unrelated_workbook_is_neither_searched_nor_changed(excel, links):
    excel.book.vba_get("Worksheets").vba_get("Add").vba_set("Name", "SEJ_2024")
    excel.evaluate('ActiveWorkbook.Names.Add("SEJ.Total", "=1").Name')
    set_formula(excel, "A1", "='SEJ_2024'!A2")
    accessed = []
    for member in ("Worksheets", "Sheets", "Saved"):
        add_member(excel.book, member, lambda: accessed.append(True))
    open_workbook(excel, links)
    assert accessed == []
    assert excel.dll["starts"].get() == 0


def test_no_search_uses_find(excel):
    assert not re.search(r"(?m)^[^'\n]*\.Find(Next)?\b", "".join(excel.sources.values()))


def test_a_template_without_calls_starts_no_python(excel):
    excel.evaluate('ActiveWorkbook.Names.Add("SEJ.Answers", "=Sheet1!$A$1:$B$2").Name')
    set_formula(excel, "J1", UNCALLED.format("SEJ_TOTAL(1)+SEJ_WEIGHTS"))
    excel.write_rows("J2", [["A note on SEJ_WEIGHTS("]])
    open_workbook(excel)
    assert excel.dll["starts"].get() == 0


@pytest.mark.parametrize("is_saved", [True, False])
@pytest.mark.parametrize("link", [ADDIN_LINK, "sejxl.xlam", "https://files.example/sejxl.xlam", ""])
def test_opening_our_workbook_repairs_it_and_keeps_its_saved_state(excel, link, is_saved):
    if not link:
        excel.evaluate('ActiveWorkbook.Names.Add("SEJ.Marks", "=Sheet1!$A$1:$B$2").Name')
    cell = set_formula(excel, "J3", BROKEN)
    excel.book.vba_set("Saved", is_saved)
    open_workbook(excel, [link] if link else [])
    assert cell.vba_get("Formula2") == REPAIRED
    assert excel.book.vba_get("Saved") is is_saved


@pytest.mark.parametrize(("protected_view_count", "expected"), [(0, BROKEN), (1, REPAIRED)])
def test_after_protected_view_the_repair_is_done_again(excel, protected_view_count, expected):
    open_workbook(excel, [ADDIN_LINK], protected_view_count)
    cell = set_formula(excel, "J1", BROKEN)
    excel.run("host_WorkbookActivate", excel.book)
    assert cell.vba_get("Formula2") == expected


def test_repair_reports_what_it_entered_and_what_it_could_not(excel):
    cell = set_formula(excel, "J2", BROKEN)
    set_formula(excel, "J9", UNCALLED.format('SEJ_FIT(WEBSERVICE("x"),1,1)'))
    set_formula(excel, "K9", '="SEJ_WEIGHTS("&"is text"')
    excel.get_range("L1:M2").vba_set("FormulaArray", BROKEN)
    report = excel.run("SejRepairWorkbook", excel.book)
    assert report.startswith("SEJ formulas entered again: 2.")
    assert report.endswith("\nSheet1!J9: it refers to something outside the workbook.")
    assert cell.vba_get("Formula2") == excel.get_range("M2").vba_get("FormulaArray") == REPAIRED


def create_excel_2019_cell(formula, has_array):
    def raise_no_member():
        raise error(438)

    cell = create_stub(
        Formula=lambda: formula, HasArray=lambda: has_array, Formula2=raise_no_member
    )
    cell.assignments = []
    cell.vba_set = lambda name, value, *_, **__: cell.assignments.append((name.lower(), value))
    return cell


def test_excel_2019_is_given_formula(excel):
    cell = create_excel_2019_cell(BROKEN, has_array=False)
    assert excel.call_function("ReenterFormula", cell, 0) == ""
    assert cell.assignments == [("formula", REPAIRED)]


def test_the_limit_of_an_array_formula_is_named(excel):
    cell = create_excel_2019_cell(BROKEN + "+1" * 150, has_array=True)
    assert "at most 255 characters" in excel.call_function("ReenterFormula", cell, 0)
    assert cell.assignments == []


@pytest.mark.parametrize("works_when_visible", [True, False])
def test_help_is_registered_again_with_the_add_in_visible(addin, works_when_visible):
    excel, state = SimulatedExcel(addin, this_workbook="Addin"), {"isaddin": True}
    (workbook := create_stub()).vba_set = lambda name, x, *_, **__: state.update({name.lower(): x})
    excel.dll["addin"].set(workbook)

    def describe_function(Macro, Description, Category, ArgumentDescriptions):
        if state["isaddin"] or not works_when_visible:
            raise error(1004, "Cannot edit a macro on a hidden workbook.")
        assert excel.evaluate("Application.EnableEvents") is False

    add_member(excel.application, "MacroOptions", describe_function)
    expected = "" if works_when_visible else "Error 1004: Cannot edit a macro on a hidden workbook."
    assert excel.run("SejRegisterFunctions") == expected
    assert state == {"isaddin": True, "saved": True}
    assert excel.evaluate("Application.EnableEvents And Application.ScreenUpdating") is True

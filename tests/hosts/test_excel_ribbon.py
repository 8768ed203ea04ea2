"""The ribbon's buttons, from their interpreted VBA to Python and back."""

import re
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
from pyopenvba.apps.excel import SheetView
from pyopenvba.apps.excel._io import save_workbook
from pyopenvba.interpreter._values import VBAErrorValue, VBAInt, error

import sejxl
from sejxl.core.errors import Problems
from sejxl.hosts import excel as excel_host
from sejxl.hosts.replies import Reply, report_problems
from sejxl.study.dispatch import get_functions
from tests.hosts.cases import ANSWERS
from tests.hosts.simulated_excel import SimulatedExcel, add_member, create_stub, patches_server

pytestmark = pytest.mark.slow

CANCEL = VBAInt(2, "Integer")


def list_tags(command):
    return re.findall(rf'tag="({command} [^"]+)"', excel_host.build_ribbon_xml())


class ExcelWithRibbon(SimulatedExcel):
    """Adds the few parts of Excel that the ribbon uses and pyOpenVBA's model lacks."""

    def __init__(self, addin):
        super().__init__(addin)
        self.files, self.opened, self.answers = [], [], []
        self.study = None  # a file to use as the workbook's copy
        self.opens_templates = True  # the model is slow on live results
        self.caller = VBAErrorValue(2023)  # as in Excel, when no cell is calling
        self.sheet(1).sheet.vba_set("Name", "Answers")
        self.write_rows("A1", ANSWERS)
        add_member(self.book, "SaveCopyAs", lambda path: self._save_copy(self._record_path(path)))
        add_member(self.book, "FollowHyperlink", lambda path: self.opened.append(Path(path)))
        add_member(self.application.workbooks_, "Open", lambda path: self.opened.append(Path(path)))
        picker = create_stub(Show=lambda: -1.0, SelectedItems=lambda _: self.answers.pop(0))
        picker.vba_set = lambda *_, **__: None
        add_member(self.application, "FileDialog", lambda _: picker)
        add_member(self.application, "GetOpenFilename", lambda Title: self.answers.pop(0))
        add_member(
            self.application,
            "GetSaveAsFilename",
            lambda InitialFileName, FileFilter, Title: self.answers.pop(0),
        )
        add_member(self.application.workbooks_, "Add", lambda path: self._from_template(path))

    def _record_path(self, path):
        self.files.append(Path(path))
        return Path(path)

    def _save_copy(self, path):
        if self.study:
            shutil.copy(self.study, path)
        else:
            save_workbook(self.book, path)

    def _from_template(self, path):
        self.new_workbook = openpyxl.load_workbook(self._record_path(path))
        if not self.opens_templates:
            return self.book
        book = self.open_workbook(path)
        for sheet in self.new_workbook:
            book.sheet_named(sheet.title).vba_set("Visible", sheet.sheet_state == "visible")
        sheets = book.vba_get("Worksheets")
        add_member(sheets, "Copy", lambda After: self._copy_values(book, After))
        add_member(
            book,
            "Worksheets",
            lambda index: sheets.vba_get("Item", [index]) if type(index) is VBAInt else sheets,
        )
        return book

    def _copy_values(self, source, after):
        for sheet in source.sheets_:
            after = self.book.vba_get("Worksheets").vba_get("Add", named={"After": after})
            after.vba_set("Name", sheet.name)
            self.write_rows(f"{sheet.name}!A1", SheetView(sheet).rows()[:12] or [[None]])

    def press_button(self, tag, *answers):
        """Press a button, answer its file dialogs, and return its last message."""
        self.answers = [answer and str(answer) for answer in answers]
        self.dialogs.clear()
        self.run("SejRunButton", create_stub(Tag=lambda: tag))
        assert self.answers == []
        assert not any(map(Path.exists, self.files)), "no copy of the user's data stays behind"
        assert self.evaluate("Application.DisplayAlerts") is True
        return self.dialogs[-1][1] if self.dialogs else ""

    @property
    def sheet_names(self):
        return [sheet.name for sheet in self.book.sheets_]


@pytest.fixture
def excel(addin):
    return ExcelWithRibbon(addin)


def test_check_goes_to_the_first_problem_among_unsaved_edits(excel):
    excel.write_rows("D9", [["many"]])
    excel.book.vba_get("Worksheets").vba_get("Add")
    message = excel.press_button("check")
    assert "1 error" in message
    assert "Answers!D9" in message
    assert excel.evaluate('ActiveSheet.Name & "!" & ActiveCell.Address') == "Answers!$D$9"


def test_results_replace_only_what_sejxl_wrote(excel):
    excel.book.vba_get("Worksheets").vba_get("Add").vba_set("Name", "SEJ Weights")
    excel.write_rows("SEJ Weights!A1", [["mine"]])
    assert excel.press_button("results") == ""
    first = excel.sheet_names
    assert {"Answers", "SEJ Weights", "SEJ Weights 2", "SEJ Findings"} <= set(first)
    assert "Zoë" in str(excel.sheet("SEJ Weights 2").rows())
    assert len(excel.workbooks()) == 1

    excel.write_rows("Answers!A8", [["Yan"]] * 6)
    excel.answer_dialogs(CANCEL)
    excel.press_button("results")
    assert "Zoë" in str(excel.sheet("SEJ Weights 2").rows())

    excel.sheet("SEJ Findings").sheet.vba_set("Name", "Kept")
    excel.press_button("results")
    assert sorted(excel.sheet_names) == sorted([*first, "Kept"])
    assert "Yan" in str(excel.sheet("SEJ Weights 2").rows())
    assert excel.sheet("SEJ Weights").rows() == [["mine"]]
    assert excel.evaluate('Worksheets("SEJ Chart data").Visible') == 0


def test_errors_leave_the_earlier_results_alone(excel):
    excel.press_button("results")
    before = excel.sheet_names
    excel.write_rows("Answers!D9", [["many"]])
    assert "Answers!D9" in excel.press_button("results")
    assert excel.sheet_names == before


def test_a_button_that_needs_a_workbook_says_so(excel):
    excel.book.vba_get("Close", [False])
    assert "Open a workbook" in excel.press_button("check")


def test_run_a_folder(excel, inputs_only, tmp_path):
    shutil.copy(inputs_only, tmp_path / "dikes.xlsx")
    (tmp_path / "broken.xlsx").write_text("not a workbook")
    message = excel.press_button("run", tmp_path)
    assert message.startswith("1 study analysed")
    assert "1 not, because of errors" in message
    assert (tmp_path / "results" / "dikes.results.xlsx").exists()
    assert excel.opened == [tmp_path / "results" / "summary.xlsx"]


def test_an_empty_folder(excel, tmp_path):
    assert f"No studies were found in {tmp_path}." in excel.press_button("run", tmp_path)


def test_an_online_folder(excel):
    assert "synced copy" in excel.press_button("run", "https://example.invalid/studies")


def test_a_cancelled_dialog_writes_nothing(excel, tmp_path):
    assert excel.press_button("collect", tmp_path, False) == ""
    assert excel.files == excel.opened == list(tmp_path.iterdir()) == []


def test_help_opens_and_describes_every_function(excel):
    assert excel.press_button("help") == ""
    texts = [row[0] for row in excel.sheet("Help").rows()]
    assert all(function.signature in texts for function in get_functions().values())


def test_the_doctor_opens_its_findings(excel, monkeypatch, tmp_path):
    monkeypatch.setattr(excel_host, "get_default_directory", lambda: tmp_path)
    assert excel.press_button("doctor") == ""
    assert "Python starts and loads sejxl." in [row[0] for row in excel.sheet("Doctor").rows()]


def test_every_template_in_the_menu_is_created(excel):
    excel.opens_templates = False
    for tag in list_tags("new"):
        assert excel.press_button(tag) == ""
        assert "Settings" in excel.new_workbook.sheetnames


@patches_server
def test_the_self_test_shows_why_the_wizard_has_no_help(excel):
    excel.opens_templates = False

    def refuse_description(Macro, Description, Category, ArgumentDescriptions):
        raise error(1004, "MacroOptions failed")

    add_member(excel.application, "MacroOptions", refuse_description)
    excel.book.vba_set = lambda *_, **__: None  # the model has no IsAddin
    assert excel.press_button("selftest") == ""
    *_, (label, verdict, reason) = excel.new_workbook["Self-test"].values
    assert (label, verdict) == ("Help in the function wizard", "FAIL")
    assert reason == "Error 1004: MacroOptions failed"


def test_many_problems_open_as_a_list():
    problems = Problems()
    for row in range(1, 100):
        problems.add_error(f"Answers!D{row}", "this is not a number.")
    message, (go_to, page) = report_problems(problems, Reply(), go_to_cell=True)
    assert message.startswith("99 errors")
    assert len(message) <= 1000
    assert go_to == ("goto", "Answers!D1")
    assert "Answers!D99" in str([*openpyxl.load_workbook(page.target)["Problems"].values])


def test_forms_are_made_and_collected(excel, inputs_only, tmp_path):
    excel.study = inputs_only
    (tmp_path / "notes.txt").write_text("not to be sent")
    assert "form" in excel.press_button("forms first", tmp_path)
    (directory,) = excel.opened
    assert directory == tmp_path / "forms, first round"
    form = openpyxl.load_workbook(path := min(directory.glob("*.xlsx")))
    sheet = next(sheet for sheet in form if any(not x.protection.locked for r in sheet for x in r))
    for row in sheet:
        entries = [cell for cell in row if not cell.protection.locked]
        for cell, value in zip(entries, (11.5, 12.5, 13.5) * (len(entries) >= 3), strict=False):
            cell.value = value
    (returned := tmp_path / "returned").mkdir()
    form.save(returned / path.name)
    assert "Wrote" in excel.press_button("collect", returned, output := tmp_path / "all.xlsx")
    assert excel.opened[-1] == output
    assert (11.5, 12.5, 13.5) in [x[2:5] for x in openpyxl.load_workbook(output)["Answers"].values]


def test_reviewers_are_assigned(excel, tmp_path):
    workbook = openpyxl.Workbook()
    for sheet, header, count in (("Proposals", "proposal", 4), ("Reviewers", "reviewer", 5)):
        workbook.create_sheet(sheet).append([header])
        for index in range(count):
            workbook[sheet].append([f"{sheet[0]}{index}"])
    excel.study, output = tmp_path / "call.xlsx", tmp_path / "assigned.xlsx"
    workbook.save(excel.study)
    excel.press_button("assign", output)
    assert excel.opened == [output]
    _, *rows = openpyxl.load_workbook(output)["Assignments"].values
    assert len({row[:2] for row in rows if row[0]}) == 4 * 3


def test_feedback_is_written_for_each_expert(excel, tmp_path):
    excel.press_button("feedback", tmp_path)
    assert {path.name.split(" - ")[0] for path in tmp_path.iterdir()} == {"A", "Zoë"}


@pytest.mark.parametrize("labels", ["codes", "names"])
def test_a_word_report_names_people_only_on_request(excel, tmp_path, labels):
    path = tmp_path / "report.docx"
    assert "Wrote" in excel.press_button(f"report {labels}", path)
    assert excel.opened == [path]
    with zipfile.ZipFile(path) as document:
        assert ("Zoë" in document.read("word/document.xml").decode()) == (labels == "names")
    assert (tmp_path / "report.private-key.csv").exists() == (labels == "codes")


def test_anonymise_writes_a_copy_and_its_key(excel, tmp_path):
    assert "do not publish" in excel.press_button("anonymise people", tmp_path / "public.xlsx")
    assert "Zoë" not in str([*openpyxl.load_workbook(tmp_path / "public.xlsx")["Answers"].values])
    assert "Zoë" in (tmp_path / "public.private-key.csv").read_text(encoding="utf-8")


def test_every_export_in_the_menu_imports_again(excel, tmp_path):
    expected = sejxl.scores(sejxl.from_tables({"answers": ANSWERS}))["calibration"].tolist()
    for index, tag in enumerate(list_tags("export")):
        (directory := tmp_path / f"Łódź {index}").mkdir()
        assert "Wrote" in excel.press_button(tag, directory / f"study{tag.split()[1]}")
        exported = max(directory.glob(f"*{tag.split()[1]}"), key=lambda x: x.stat().st_size)
        assert "Wrote" in excel.press_button(
            "import", exported, output := tmp_path / f"{index}.xlsx"
        )
        assert sejxl.scores(output)["calibration"].tolist() == pytest.approx(expected)


def test_an_existing_file_is_not_replaced(excel, tmp_path):
    (path := tmp_path / "mine.xlsx").write_bytes(b"mine")
    assert "exists" in excel.press_button("export .xlsx", path)
    assert path.read_bytes() == b"mine"


def test_repair_is_a_button(excel):
    assert excel.press_button("repair") == "SEJ formulas entered again: 0."

import shutil

import openpyxl
import pytest

from sejxl.classical.forms.form_writer import ANSWER_SHEET
from sejxl.study.forms import FORMAT_VERSION, METADATA_SHEET
from tests.workflow import tools
from tests.workflow.tools import (
    NAMES,
    fill_form,
    find_question_row,
    get_answer,
    get_answers,
    read_rows,
    run_cli,
    save_workbook,
)

# Each collection calculates a live template.
pytestmark = pytest.mark.slow

NORTH = "qx-north"


class ReturnedStudy:
    """A study whose forms have all come back, properly filled in."""

    def __init__(self, directory):
        self.directory, self.tables = directory, tools.build_tables(answered=False)
        self.back, self.new = directory / "back", directory / "new.xlsx"
        self.north = self.back / f"{NORTH}.xlsx"

    def collect_forms(self, status=0):
        study = save_workbook(self.directory / "study.xlsx", self.tables)
        return run_cli("collect", study, self.back, "-o", self.new, status=status)

    def read_answers(self, expert=NORTH):
        return {row[1]: row[2:5] for row in read_rows(self.new, "Answers") if row[0] == expert}

    def locate_cell(self, column, item):
        rows = openpyxl.load_workbook(self.north)[ANSWER_SHEET].values
        return f"{self.north}: {ANSWER_SHEET}!{column}{find_question_row(rows, item)}"


@pytest.fixture(scope="module")
def returned(tmp_path_factory):
    directory = tmp_path_factory.mktemp("returned")
    run_cli(
        "forms",
        save_workbook(directory / "study.xlsx", tools.build_tables(answered=False)),
        "-o",
        directory / "back",
    )
    for expert in NAMES:
        fill_form(directory / "back" / f"{expert}.xlsx", get_answers(expert))
    return directory / "back"


@pytest.fixture
def returned_study(returned, tmp_path):
    shutil.copytree(returned, tmp_path / "back")
    return ReturnedStudy(tmp_path)


def test_experts_are_known_by_their_forms_and_the_missing_are_named(returned_study):
    (returned_study.back / "qx-south.xlsx").unlink()
    returned_study.north.rename(returned_study.back / "qx-south.xlsx")
    (returned_study.back / "~$qx-east.xlsx").write_text("Excel's lock")
    returned_study.tables["Items"][0].append("source")
    returned_study.tables["Items"][1].append("the harbour master")
    returned_study.tables["Settings"] = [["method", "item"]]
    output = returned_study.collect_forms()
    assert "no form from qx-south (Plöm Dralke)." in output
    assert "3 of 4 experts" in output
    assert returned_study.read_answers() == get_answers(NORTH)
    assert not returned_study.read_answers("qx-south")
    assert read_rows(returned_study.new, "Items")[1][:-1] == returned_study.tables["Items"][1]
    assert read_rows(returned_study.new, "Settings")[1][:2] == ["method", "item"]


def test_inserted_rows_and_columns_and_a_renamed_sheet(returned_study):
    def edit(sheet):
        sheet["H5"] = "A hunch"
        sheet.insert_rows(7, 2)
        sheet["B7"], sheet["E8"] = "My own heading", 99
        sheet.insert_rows(1, 3)
        sheet.insert_cols(5)
        sheet.title = "Mine"

    fill_form(returned_study.north, {}, edit)
    assert (
        "Mine!D11: this row belongs to no question, and is left out: 99."
        in returned_study.collect_forms()
    )
    assert returned_study.read_answers() == get_answers(NORTH)
    assert sum("A hunch" in row for row in read_rows(returned_study.new, "Answers")) == 1


def test_numbers_are_read_in_each_experts_own_spelling(returned_study):
    fill_form(returned_study.north, {"S1": ["900,5", "1.234", "2 000"], "S2": ["7%", 20, "35,5 %"]})
    fill_form(
        returned_study.back / "qx-east.xlsx",
        {"S1": ["0.5", "1.234", "2,000"], "T1": ["n/a", "-", "?"]},
    )
    assert "qx-east did not answer T1" in returned_study.collect_forms()
    assert returned_study.read_answers()["S1"] == [900.5, 1234, 2000]
    assert returned_study.read_answers()["S2"] == [7, 20, 35.5]
    assert returned_study.read_answers("qx-east")["S1"] == [0.5, 1.234, 2000]


def test_each_problem_has_its_file_and_cell_and_stays_a_problem(returned_study):
    typed = {"S1": [3, 2, 4], "S2": [5, 50, 150], "S3": [1, "1,234", 9000], "T1": [1, "#REF!", 3]}
    fill_form(returned_study.north, typed | {"T2": [1, 2, 3]})
    output = returned_study.collect_forms(status=1)
    assert (
        f"error: {returned_study.locate_cell('E', 'S1')} (expert {NORTH}, item S1): quantiles must"
        in output
    )
    assert (
        f"error: {returned_study.locate_cell('F', 'S2')} (expert {NORTH}, item S2): 150 is above"
        in output
    )
    assert f'error: {returned_study.locate_cell("E", "S3")}: "1,234" is ambiguous' in output
    assert (
        f"error: {returned_study.locate_cell('E', 'T1')}: the cell shows the error #REF!" in output
    )
    assert "4 errors" in output
    assert "4 errors" in run_cli("check", returned_study.new, status=1)


def test_a_slip_of_units_is_placed_in_the_form(returned_study):
    fill_form(returned_study.north, {"T2": [1, 2, 3]})
    assert (
        f"warning: {returned_study.locate_cell('D', 'T2')} (expert {NORTH}, item T2)"
        in returned_study.collect_forms()
    )


def test_a_changed_unit_is_not_scored(returned_study):
    fill_form(
        returned_study.north,
        {"S1": [9, 12, 15]},
        lambda x: x.cell(find_question_row(x.values, "S1"), 3, "m"),
    )
    assert 'changed the unit from "cm" to "m"' in returned_study.collect_forms(status=1)
    assert returned_study.read_answers()["S1"] == ["9 m", "12 m", "15 m"]


def test_a_form_that_came_back_twice(returned_study):
    shutil.copy(returned_study.north, returned_study.back / "copy.xlsx")
    east = returned_study.back / "qx-east.xlsx"
    fill_form(east, {"S1": [1, 2, 3]}, output_path=returned_study.back / "final.xlsx")
    output = returned_study.collect_forms(status=1)
    assert f"warning: the form of {NORTH} came back more than once, unchanged" in output
    assert f"different answers: {returned_study.back / 'final.xlsx'} and {east}" in output
    assert returned_study.read_answers() == get_answers(NORTH)
    assert not returned_study.read_answers("qx-east")


def test_forms_of_other_studies_are_left_out(returned_study, tmp_path):
    other = tools.build_tables([NORTH], answered=False)
    for row in other["Items"][1:]:
        row[1] = f"{row[1]} in 1990"
    run_cli("forms", save_workbook(tmp_path / "old.xlsx", other), "-o", returned_study.back / "old")
    del returned_study.tables["Experts"][2]
    output = returned_study.collect_forms(status=1)
    assert "this form is from another study (old)" in output
    assert "made for qx-south in the study study, and this study has no such expert" in output
    assert returned_study.read_answers() == get_answers(NORTH)


def test_answers_follow_their_questions_when_the_study_is_edited(returned_study):
    items = returned_study.tables["Items"]
    items[1][0], items[4][0] = "S4", "S1"
    items[3][1] = "MUSSELS on a  pile?"
    returned_study.collect_forms()
    swapped = {"S4": get_answer(NORTH, "S1"), "S1": get_answer(NORTH, "S4")}
    assert returned_study.read_answers() == get_answers(NORTH) | swapped


@pytest.mark.parametrize(
    "wording", ["Height of the next surge in 2050", "Height of the last surge"]
)
def test_a_reworded_question_is_an_error(returned_study, wording):
    returned_study.tables["Items"][5][1] = wording
    assert 'the study has no question "Height of the next surge"' in returned_study.collect_forms(
        status=1
    )
    assert "T1" not in returned_study.read_answers()


def test_damaged_files_cost_one_line_each(returned_study):
    content = returned_study.north.read_bytes()
    (returned_study.back / "cut.xlsx").write_bytes(content[: len(content) // 2])
    (returned_study.back / "empty.xlsx").write_bytes(b"")
    locked = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    (returned_study.back / "locked.xlsx").write_bytes(locked)
    save_workbook(returned_study.back / "other.xlsx", {"Notes": [["lunch"]]})
    book = openpyxl.load_workbook(returned_study.north)
    book[METADATA_SHEET]["B1"] = FORMAT_VERSION + 1
    book.save(returned_study.back / "newer.xlsx")
    lines = returned_study.collect_forms(status=1).splitlines()
    for name, cause in [
        ("cut", "damaged"),
        ("empty", "empty"),
        ("locked", "password"),
        ("other", "not a form"),
        ("newer", "newer sejxl"),
    ]:
        (line,) = (line for line in lines if f"{name}.xlsx" in line)
        assert cause in line.partition(".xlsx")[2]
    assert "4 of 4 experts" in lines[-1]


def test_a_form_of_format_1_is_read(returned_study):
    """Written out by hand, so that a change to the writer cannot hide a break with stored forms."""
    issued = [["question", index, row[1], row[2]] for index, row in enumerate(tools.ITEMS[1:], 1)]
    about = [["study", "study"], ["expert", NORTH], ["round", "first"], ["levels", 0.05, 0.5, 0.95]]
    sheets = {
        "Your answers": [["No.", "Question", "Unit", "5%", "50%", "95%"], [1, "", "cm", 1, 2, 3]],
        "sejxl form": [["sejxl form", 1], *about, *issued],
    }
    save_workbook(returned_study.north, sheets)
    returned_study.collect_forms()
    assert returned_study.read_answers() == {"S1": [1, 2, 3]}


def test_a_second_round_changes_only_what_was_typed(returned_study):
    returned_study.tables = tools.build_tables()
    shutil.rmtree(returned_study.back)
    run_cli(
        "forms",
        save_workbook(returned_study.directory / "study.xlsx", returned_study.tables),
        "--second-round",
        "-o",
        returned_study.back,
    )
    fill_form(returned_study.back / f"{NORTH} - second round.xlsx", {"T1": [100, 200, 300]})
    (returned_study.back / "qx-east - second round.xlsx").unlink()
    assert (
        "no form from qx-east (Krin). Their earlier answers are kept."
        in returned_study.collect_forms()
    )
    assert returned_study.read_answers() == get_answers(NORTH) | {"T1": [100, 200, 300]}
    assert all(
        returned_study.read_answers(expert) == get_answers(expert) for expert in list(NAMES)[1:]
    )


def test_nothing_is_written_over_and_the_arguments_go_in_either_order(returned_study):
    study = save_workbook(returned_study.directory / "study.xlsx", returned_study.tables)
    assert "already exists" in run_cli("collect", study, returned_study.back, "-o", study, status=1)
    (returned_study.directory / "study-collected.xlsx").write_text("mine")
    assert "study-collected-2.xlsx" in run_cli("collect", returned_study.back, study)
    assert (returned_study.directory / "study-collected.xlsx").read_text() == "mine"


def test_without_answers_nothing_is_written(returned_study):
    for path in returned_study.back.iterdir():
        path.unlink()
    assert "nothing is written" in returned_study.collect_forms(status=1)
    assert not returned_study.new.exists()


def test_a_blank_on_a_second_form_keeps_the_earlier_number(returned_study):
    returned_study.tables = tools.build_tables()
    shutil.rmtree(returned_study.back)
    study = save_workbook(returned_study.directory / "study.xlsx", returned_study.tables)
    run_cli("forms", study, "--second-round", "-o", returned_study.back)
    fill_form(returned_study.back / f"{NORTH} - second round.xlsx", {"T1": [100]})
    returned_study.collect_forms()
    assert returned_study.read_answers()["T1"] == [100, *get_answer(NORTH, "T1")[1:]]


def test_ids_alone_do_not_make_two_studies_one(tmp_path):
    tables = {"Items": [["item"], ["Q1"], ["Q2"]], "Experts": [["expert"], ["A"]]}
    assert "forms show the ids Q1 and Q2" in run_cli(
        "forms", save_workbook(tmp_path / "volcano.xlsx", tables), "-o", tmp_path / "back"
    )
    output = run_cli(
        "collect", save_workbook(tmp_path / "dikes.xlsx", tables), tmp_path / "back", status=1
    )
    assert "from another study (volcano)" in output

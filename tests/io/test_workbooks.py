import datetime
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

import sejxl
from sejxl.io.grid import is_blank
from sejxl.io.sheets import open_sheets
from sejxl.io.xlsx import iter_formulas

ROWS = [
    ("text", " padded ", "line\nbreak", "_x0041_", "专家 & <b>"),
    (1, -2, 2.5, 1e-300, True, False),
    (),
    (None, None, datetime.datetime(2020, 5, 2, 12), datetime.time(6, 30)),
]


def load_grids(path):
    with open_sheets(path) as sheets:
        return {name: load() for name, load in sheets.load.items()}


def write_rows(path, **options):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd", **options}) as workbook:
        sheet = workbook.add_worksheet("Data")
        for index, row in enumerate(ROWS):
            sheet.write_row(index, 0, row)
    return path


def transform_parts(path, transform):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, transform(text))
    return path


def write_with_openpyxl(path, epoch=WINDOWS_EPOCH, iso_dates=False):
    workbook = openpyxl.Workbook(iso_dates=iso_dates)
    workbook.epoch, sheet = epoch, workbook.active
    rich_text = CellRichText("plain ", TextBlock(InlineFont(b=True), "bold"))
    for row in (*ROWS[1:], (rich_text, "#N/A", 0.25, 1234.5, datetime.timedelta(hours=30))):
        sheet.append(row)
    sheet["C4"].number_format, sheet["D4"].number_format = "0%", '#,##0.0 "days"'
    workbook.save(path)
    return path


def assert_equals_openpyxl(path):
    workbook = openpyxl.load_workbook(path, data_only=True)
    for name, grid in load_grids(path).items():
        cells = [cell for row in workbook[name].rows for cell in row if not is_blank(cell.value)]
        expected = {(cell.row - 1, cell.column - 1): cell.value for cell in cells}
        actual = {(y, x): grid.rows[y][x] for y, x in grid.find_filled_cells()}
        assert actual == expected


def write_formulas(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet("Shown")
        sheet.write_formula("A1", "=1+1", None, 2)
        sheet.write_array_formula("C3:D5", "{=SEJ_SCORES(A1)}", None, 7)
        sheet.write_formula("F1", '=IF(A1,sej_check(A1),"")', None, "ok")
        workbook.add_worksheet("Copy").hide()
    return path


@pytest.mark.parametrize("options", [{}, {"constant_memory": True}, {"date_1904": True}])
def test_values_round_trip(options, tmp_path):
    assert load_grids(write_rows(tmp_path / "a.xlsx", **options))["Data"].rows == ROWS


def test_strict_ooxml(tmp_path):
    def to_strict(text):
        text = re.sub(r'(<c r="C4"[^>]*)><v>[^<]*', r'\1 t="d"><v>2020-05-02T12:00:00', text)
        pattern = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
        return re.sub(pattern, r"purl.oclc.org/ooxml/\1", text)

    assert (
        load_grids(transform_parts(write_rows(tmp_path / "a.xlsx"), to_strict))["Data"].rows == ROWS
    )


def test_cells_without_addresses(tmp_path):
    path = transform_parts(
        write_rows(tmp_path / "a.xlsx"), lambda x: re.sub(r' r="[A-F]?[12]"', "", x)
    )
    assert load_grids(path)["Data"].rows == ROWS


def test_formatting_beyond_the_data_adds_no_cells(tmp_path):
    blanks = "".join(f'<row r="{n}"><c r="XFD{n}" s="1"/></row>' for n in range(5, 9000))
    last_row = '<row r="9000"><c r="B9000"><v>5</v></c></row></sheetData>'
    path = write_rows(tmp_path / "a.xlsx")
    transform_parts(path, lambda text: text.replace("</sheetData>", blanks + last_row))
    assert load_grids(path)["Data"].rows == [*ROWS, *[()] * 8995, (None, 5)]


def test_rich_text_is_joined_without_its_phonetic_guide(tmp_path):
    rich_text = '<r><t>te</t></r><r><t>xt</t></r><rPh sb="0" eb="1"><t>guide</t></rPh>'
    path = transform_parts(
        write_rows(tmp_path / "a.xlsx"), lambda x: x.replace("<t>text</t>", rich_text)
    )
    assert load_grids(path)["Data"].rows == ROWS


def test_entity_expansion_is_rejected(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE sst [<!ENTITY e0 "0123456789">{entities}]><sst '
    path = write_rows(tmp_path / "a.xlsx")
    transform_parts(path, lambda text: text.replace("<sst ", doctype).replace(">text<", ">&e9;<"))
    with pytest.raises(sejxl.FileError, match="damaged"):
        load_grids(path)


def test_hidden_sheets_and_calculated_ranges(tmp_path):
    grids = load_grids(write_formulas(tmp_path / "a.xlsx"))
    assert [grid.is_hidden for grid in grids.values()] == [False, True]
    assert grids["Shown"].calculated_ranges == [(0, 5, 0, 5), (2, 2, 4, 3)]
    assert dict(iter_formulas(tmp_path / "a.xlsx"))["Shown!C3"] == "=SEJ_SCORES(A1)"


@pytest.mark.slow
def test_hidden_sheets_and_calculated_ranges_saved_by_libreoffice(libreoffice, tmp_path):
    with libreoffice.open(write_formulas(tmp_path / "a.xlsx")) as book:
        ods, xls = (load_grids(book.save_as(tmp_path / f"b.{x}")) for x in ("ods", "xls"))
    assert [grid.is_hidden for grid in (*ods.values(), *xls.values())] == [False, True] * 2
    assert ods["Shown"].calculated_ranges == [(0, 5, 0, 5), (2, 2, 4, 3)]


def test_shared_formulas_are_calculated_ranges(tmp_path):
    cells = (
        '<row r="9"><c r="A9"><f t="shared" ref="A9:B9" si="0">SEJ_X(A1)</f><v>1</v></c>'
        '<c r="B9"><f t="shared" si="0"/><v>2</v></c></row></sheetData>'
    )
    path = transform_parts(
        write_rows(tmp_path / "a.xlsx"), lambda x: x.replace("</sheetData>", cells)
    )
    assert load_grids(path)["Data"].calculated_ranges == [(8, 0, 8, 0), (8, 1, 8, 1)]
    assert_equals_openpyxl(path)


def test_namespace_prefixes(tmp_path):
    def add_prefix(text):
        if not re.search("<(worksheet|workbook|sst|styleSheet) ", text):
            return text
        return re.sub(r"<(/?)(\w+[ />])", r"<\1x:\2", text).replace("xmlns=", "xmlns:x=")

    path = transform_parts(write_rows(tmp_path / "a.xlsx"), add_prefix)
    assert b"<x:row " in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert load_grids(path)["Data"].rows == ROWS


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
@pytest.mark.parametrize("iso_dates", [False, True])
def test_files_written_by_openpyxl(epoch, iso_dates, tmp_path):
    assert_equals_openpyxl(write_with_openpyxl(tmp_path / "a.xlsx", epoch, iso_dates))


@pytest.mark.slow
def test_files_written_by_libreoffice_and_xlsxwriter(libreoffice, request, tmp_path):
    with libreoffice.open(write_with_openpyxl(tmp_path / "a.xlsx")) as book:
        assert_equals_openpyxl(book.save_as(tmp_path / "b.xlsx"))
    assert_equals_openpyxl(request.config.rootpath / "tests" / "released" / "elicitation.xlsx")

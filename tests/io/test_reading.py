import datetime
import zipfile

import openpyxl
import pytest
import xlsxwriter

import sejxl
from sejxl.core import limits
from sejxl.io.delimited import encode_csv, read_csv
from sejxl.io.text import read_text
from sejxl.study.sources import find_sources
from tests.samples import (
    ANSWERS,
    ITEMS,
    compute_cell_results,
    compute_study_results,
    edit_cells,
    write_csv,
    write_study,
    write_workbook,
)

EXPECTED_RESULTS = repr(compute_cell_results(ANSWERS, ITEMS))


def with_decimal_commas(rows):
    return [[str(x).replace(".", ",") if isinstance(x, float) else x for x in row] for row in rows]


@pytest.mark.parametrize(
    ("separator", "convert_rows", "encoding", "title_rows"),
    [
        (",", list, "utf-8", []),
        (",", list, "utf-8-sig", [["Flood study; draft"], []]),
        (";", with_decimal_commas, "cp1252", []),
        (";", with_decimal_commas, "utf-8-sig", [["Flood study, draft 2, 2024"], []]),
        (";", list, "utf-8", []),
        (",", with_decimal_commas, "utf-8", []),
        ("\t", list, "utf-16", []),
    ],
)
def test_csv_dialects_and_encodings(separator, convert_rows, encoding, title_rows, tmp_path):
    write_csv(tmp_path / "Flood items.csv", title_rows + convert_rows(ITEMS), separator, encoding)
    path = write_csv(
        tmp_path / "flood_answers.csv", title_rows + convert_rows(ANSWERS), separator, encoding
    )
    assert repr(compute_study_results(sejxl.read(path))) == EXPECTED_RESULTS


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Zoë", "cp1252"), ("Zoë", "utf-8"), ("Ñ€’", "cp1252"), ("专家", "utf-8"), ("Ж", "utf-16")],
)
def test_accents_and_other_scripts(name, encoding, tmp_path):
    rows = [["expert", "item", "5%", "95%", "realisation"], [name, "S", 1, 3, 2]]
    study = sejxl.read(write_csv(tmp_path / "study.csv", rows, encoding=encoding))
    assert list(sejxl.scores(study)["expert"]) == [name]


def test_excels_separator_line(tmp_path):
    (tmp_path / "a.csv").write_text("sep=|\nx|y,z\n")
    assert read_csv(tmp_path / "a.csv").rows == [("x", "y,z")]


def test_unquoted_decimal_commas_are_not_read_as_other_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("expert,item,5%,50%,95%\nA,S,1,5,7,9\n")
    with pytest.raises(sejxl.InputError, match=r"a\.csv!F2: this row has more values"):
        sejxl.read(tmp_path / "a.csv")


def test_text_in_a_csv_file_stays_text_and_reads_back(tmp_path):
    names = ["=1+1", "@x", "-2", "+3", "'=1", "plain"]
    (tmp_path / "a.csv").write_bytes(encode_csv([names, [-2.5, 0.1, 3, None, 1e-9, 2.0]]))
    lines = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["'=1+1,'@x,'-2,'+3,''=1,plain", "-2.5,0.1,3,,1e-09,2"]
    assert read_csv(tmp_path / "a.csv").rows[0] == tuple(names)


def test_csv_files_of_one_study_are_one_source(tmp_path):
    names = ["a", "a_items", "b_answers", "b-Items", "answers", "items", "ab"]
    for name in names:
        (tmp_path / f"{name}.csv").write_text("x")
    actual = {source.name: source.path.stem for source in find_sources([tmp_path])}
    assert actual == {"a": "a", "ab": "ab", "answers": "answers", "b": "b_answers"}


def test_formulas_are_read_by_their_stored_values(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        for name, rows in (("answers", ANSWERS), ("ITEMS", ITEMS)):
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        sheet.write_formula("B2", "=1300+20", None, 1320)
    assert repr(compute_study_results(sejxl.read(tmp_path / "a.xlsx"))) == EXPECTED_RESULTS


def test_a_formula_without_a_value_does_not_turn_a_seed_into_a_target(tmp_path):
    workbook = openpyxl.load_workbook(write_study(tmp_path / "a.xlsx"))
    workbook["Items"]["B2"] = "=1300+20"
    workbook.save(tmp_path / "b.xlsx")
    with pytest.raises(sejxl.InputError, match=r"Items!B2 .*no stored value"):
        sejxl.read(tmp_path / "b.xlsx")


def test_defined_names_find_tables_on_any_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet("Tom's data")
        for left, rows in ((0, ANSWERS), (5, ITEMS)):
            for index, row in enumerate(rows):
                sheet.write_row(index, left, row)
        workbook.define_name("SEJ.Answers", "='Tom''s data'!$A$1:$E$13")
        workbook.define_name("SEJ.Items", "='Tom''s data'!$F$1:$H$5")
    assert repr(compute_study_results(sejxl.read(tmp_path / "a.xlsx"))) == EXPECTED_RESULTS


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_files_saved_by_libreoffice(suffix, libreoffice, tmp_path):
    with libreoffice.open(write_study(tmp_path / "source.xlsx")) as book:
        book.type("Items!B2", "=1300+20")
        book.type("Items!B5", '=""')
        good = book.save_as(tmp_path / f"good{suffix}")
        book.type("Items!B2", "=1/0")
        book.type("Items!B3", "=NA()")
        book.type("Answers!C3", str(datetime.date(2020, 5, 2)))
        bad = book.save_as(tmp_path / f"bad{suffix}")
    assert repr(compute_study_results(sejxl.read(good))) == EXPECTED_RESULTS
    with pytest.raises(sejxl.InputError) as raised:
        sejxl.read(bad)
    actual = {problem.where.split()[0]: problem.text for problem in raised.value.problems}
    assert "#DIV/0!" in actual["Items!B2"]
    assert "#N/A" in actual["Items!B3"]
    assert "date" in actual["Answers!C3"]


def test_messages_name_the_cell_under_title_rows(tmp_path):
    answers = [["Title"], [], *([None, *row] for row in edit_cells(ANSWERS, {(1, 3): "x"}))]
    with pytest.raises(sejxl.InputError, match=r"Answers!E4 \(expert A, item Rainfall\)"):
        sejxl.read(write_workbook(tmp_path / "a.xlsx", Answers=answers, Items=ITEMS))


def test_unreadable_files_raise_a_one_line_error(tmp_path):
    valid_content = write_study(tmp_path / "whole.xlsx").read_bytes()
    protected = b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le")
    for name, content, cause in [
        ("truncated.xlsx", valid_content[: len(valid_content) // 2], "damaged"),
        ("empty.xlsx", b"", "empty"),
        ("protected.xlsx", protected, "password"),
        ("text.xls", b"hello", "damaged"),
        ("binary.csv", valid_content, "not readable text"),
        ("other.xlsb", valid_content, "Save it as"),
        ("alone.dtt", b"x", "alone.rls"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(sejxl.FileError, match=cause) as raised:
            sejxl.read(tmp_path / name)
        assert "\n" not in str(raised.value)


def test_a_workbook_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    path = write_study(tmp_path / "a.xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(200_000))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    with pytest.raises(sejxl.LimitError, match="unpacked"):
        sejxl.read(path)


DTT = """* CLASS ASCII OUTPUT FILE. NQ=   3   QU=   5  50  95
    1        A    1       log rain UNI  1.00000E+0000  2.00000E+0000  4.00000E+0000 How much?
    1        A    2           wind LOG  1.00000E+0001  2.00000E+0001  4.00000E+0001
    2     B. b    1       log rain UNI -1.00000E+0003  3.00000E+0000  5.00000E+0000
    2     B. b    2           wind LOG -9.99500E+0002 -9.99500E+0002 -9.99500E+0002
"""
RLS = """    1           wind -9.99600E+0002 LOG
    2       log rain  2.50000E+0000 UNI
"""


def read_pair(directory, answers, realisations):
    (directory / "s.DTT").write_text(answers, encoding="utf-8")
    (directory / "s.rls").write_text(realisations, encoding="utf-8")
    return sejxl.read(directory / "s.DTT")


def test_excalibur_conventions(tmp_path):
    answers = [
        ANSWERS[0],
        ["A", "log rain", 1, 2, 4],
        ["A", "wind", 10, 20, 40],
        ["B. b", "log rain", -1000, 3, 5],
    ]
    items = [ITEMS[0], ["log rain", 2.5, "uni"], ["wind", None, "log"]]
    assert repr(compute_study_results(read_pair(tmp_path, DTT, RLS))) == repr(
        compute_cell_results(answers, items)
    )


def test_a_lone_table_that_lacks_a_column_says_which(tmp_path):
    with pytest.raises(sejxl.InputError, match='lacks "item"'):
        sejxl.read(write_csv(tmp_path / "a.csv", [[row[0], *row[2:]] for row in ANSWERS]))


@pytest.mark.parametrize("text", ["a,−0.4\n", "Zoë,1\n", "µ\n", "€\n", "谷荷,Леве\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_short_unicode_text_is_never_taken_for_another_encoding(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.csv") == text

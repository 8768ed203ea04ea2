import csv
import io
import subprocess
import sys
import zipfile
from functools import cache

import docx
import openpyxl
import pandas as pd
import pytest

import sejxl
from sejxl.output.numbers import format_number
from sejxl.output.report import Report, Section
from sejxl.output.word import build_word_document
from sejxl.workflow.analyse import analyse_study
from sejxl.workflow.results import build_results_workbook
from sejxl.workflow.templates import create_template
from tests.conftest import ROOT
from tests.workflow.tools import run_cli

pytestmark = pytest.mark.slow

SURNAMES = "Okafor Lindqvist Marchetti Nakamura Oyelaran Petrov Quist Rahman Szabo Tanaka".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def load_example(tmp_path_factory):
    @cache
    def load_tables(kind):
        """The example's tables, with names for ids, and a name in the title."""
        path = create_template(kind, tmp_path_factory.mktemp(kind) / "example", example=True)
        study = sejxl.read(path)
        frames, names = study.to_frames(), {}
        for frame in frames.values():
            for column in {"expert", "reviewer"} & set(frame):
                frame[column] = [
                    x and names.setdefault(x, f"Dr {SURNAMES[len(names) % 10]}")
                    for x in frame[column]
                ]
        settings = study.changed_settings | {"title": "Study led by Okafor"}
        return sejxl.from_tables(frames).with_settings(**settings)

    return load_tables


def read_xml(path):
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(x).decode() for x in archive.namelist() if x.endswith(".xml"))


def read_tables(path):
    return [
        [[cell.text for cell in row.cells] for row in x.rows] for x in docx.Document(path).tables
    ]


@pytest.mark.parametrize("kind", ["elicitation", "dependence", "review"])
def test_a_report_has_the_workbooks_numbers_and_no_names(kind, load_example, tmp_path):
    study, path = load_example(kind), tmp_path / "report.docx"
    sejxl.write_report(study, path, key=tmp_path / "key.csv")
    text = read_xml(path)
    assert [name for name in SURNAMES if name in text] == []
    assert "Study led by" in text
    key = dict(csv.reader((tmp_path / "key.csv").read_text("utf-8-sig").splitlines()[1:]))
    assert "Dr Okafor" in key.values()

    workbook = openpyxl.load_workbook(
        io.BytesIO(build_results_workbook(study, analyse_study(study)))
    )
    paragraphs = docx.Document(path).paragraphs
    assert [x.text for x in paragraphs if x.style.name == "Heading 1"] == [
        "Results",
        "Evidence",
        "Methods",
        "Appendix",
    ]
    captions = [x for x in paragraphs if x.style.name == "Caption" and x.text.startswith("Table")]
    number_count = 0
    for caption, rows in zip(captions, read_tables(path), strict=True):
        sheet = workbook[caption.text.split(". ")[1].split(" (")[0].split(", ")[0]]
        sheet_rows = [
            {
                format_number(x.value, x.number_format)
                if isinstance(x.value, int | float)
                else str(x.value)
                for x in row
            }
            for row in sheet.iter_rows(5)
        ]
        for row in rows[1:]:
            # With its codes resolved, each row of the report is part of one row of the sheet.
            cells = {
                key.get(cell, cell)
                for cell in row
                if cell in key or cell[-1:].isdigit() or "%" in cell
            }
            assert any(cells <= sheet_row for sheet_row in sheet_rows), (caption.text, row)
            number_count += len(cells)
    assert number_count > 200


def test_codes_do_not_reveal_the_alphabetical_order(load_example, tmp_path):
    sejxl.write_report(load_example("dependence"), tmp_path / "a.docx", key=tmp_path / "key.csv")
    names = pd.read_csv(tmp_path / "key.csv")["id"].tolist()
    assert names != sorted(names)
    scores = next(rows for rows in read_tables(tmp_path / "a.docx") if rows[0][0] == "Expert")
    codes = [row[0] for row in scores[1:]]
    assert codes == sorted(codes)


def test_names_on_request_and_an_edited_report_is_kept(tmp_path):
    study, path = create_template("dependence", tmp_path / "s", example=True), tmp_path / "s.docx"
    run_cli("report", study)
    run_cli("report", study, "--names")
    scores = next(rows for rows in read_tables(path) if rows[0][0] == "Expert")
    assert [row[0] for row in scores[1:]] == sejxl.dcalibration(study)["expert"].tolist()
    document = docx.Document(path)
    document.add_paragraph("My own conclusion")
    document.save(path)
    run_cli("report", study, "-o", path, status=1)
    assert "My own conclusion" in read_xml(path)


def test_a_wide_table_is_split_into_parts_that_fit_the_page():
    table = pd.DataFrame({"id": ["a\x00<b>"], **{f"c{n}": [n + 0.5] for n in range(40)}})
    document = docx.Document(
        io.BytesIO(build_word_document(Report(sections=[Section("k", "T", "", table)])))
    )
    page = document.sections[0]
    for part in document.tables:
        width = sum(column.width for column in part.columns)
        assert width <= page.page_width - page.left_margin - page.right_margin + 1000
        assert part.cell(1, 0).text == "a <b>"
    values = [float(cell.text) for part in document.tables for cell in part.rows[1].cells[1:]]
    assert values == [n + 0.5 for n in range(40)]


def test_figures_show_the_reports_values(load_example):
    study = load_example("dependence")
    figures = sejxl.draw_figures(study)
    bars = next(x for name, x in figures.items() if "by expert" in name).axes[0].patches
    heights = pd.Series([bar.get_height() for bar in bars]).dropna()
    assert sorted(heights) == sorted(sejxl.dcalibration(study)["d_calibration"])


def test_a_run_imports_neither_docx_nor_matplotlib(tmp_path):
    study = create_template("elicitation", tmp_path / "s", example=True)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "sejxl",
        "run",
        study,
        "-o",
        tmp_path / "out",
    ]
    stderr = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert modules & {"xlsxwriter", "docx", "matplotlib"} == {"xlsxwriter"}


def test_panels_named_after_reviewers_keep_their_own_tables(tmp_path):
    marks = [
        [f"P{n}", reviewer, (3 * n + len(reviewer)) % 5 + 1]
        for n in range(6)
        for reviewer in ("Okafor", "Lindqvist", "Mark")
    ]
    proposals = [[f"P{n}", f"Panel {SURNAMES[n % 2]}"] for n in range(6)]
    tables = {
        "marks": [["proposal", "reviewer", "mark"], *marks],
        "proposals": [["proposal", "panel"], *proposals],
        "panels": [["panel", "budget"], ["Panel Okafor", 1], ["Panel Lindqvist", 2]],
    }
    sejxl.write_report(sejxl.from_tables(tables), tmp_path / "a.docx", best="high")
    text = read_xml(tmp_path / "a.docx")
    assert [name for name in SURNAMES if name in text] == []
    paragraphs = docx.Document(tmp_path / "a.docx").paragraphs
    assert [x.text[:7] for x in paragraphs if "Funding, panel" in x.text] == ["Table 1", "Table 2"]
    assert "Mean mark" in text


def test_rows_of_a_long_table_may_split_across_pages(tmp_path):
    """Otherwise LibreOffice can drop the rest of the table at a page break."""
    sejxl.write_report(ROOT / "templates" / "review.xlsx", tmp_path / "report.docx")
    tables = docx.Document(tmp_path / "report.docx").tables
    long_tables = [table for table in tables if len(table.rows) > 16]
    assert long_tables
    assert [table for table in long_tables if "cantSplit" in table._tbl.xml] == []

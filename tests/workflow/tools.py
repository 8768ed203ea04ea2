"""A small invented study, and ways to run the commands on it and to look into their files."""

import csv
import json
import re
import sys
from contextlib import chdir
from html import unescape
from subprocess import CompletedProcess
from unittest.mock import patch
from zipfile import ZipFile

import openpyxl
import pytest
from typer.testing import CliRunner

from sejxl.classical.forms.form_writer import ANSWER_SHEET
from sejxl.cli import app, main

# No two numbers are alike, and each is odd enough to be searched for.
ITEMS = [
    ["item", "question", "unit", "type", "realisation", "scale", "min", "max"],
    ["S1", "Depth of the harbour", "cm", "seed", 1234.567, "uni", None, None],
    ["S2", "Share of late ferries", "%", "seed", 23.4561, "uni", 0, 100],
    ["S3", "Mussels on a pile", "count", "seed", 7654.321, "log", None, None],
    ["S4", "Weight of the old anchor", "kg", "seed", 345.6789, "uni", None, None],
    ["T1", "Height of the next surge", "cm", "target", None, "uni", None, None],
    ["T2", "Cost of a new quay", "k€", "target", None, "log", None, None],
]
NAMES = {"qx-north": "Zyxa Wuvort", "qx-south": "Plöm Dralke", "qx-east": "Krin", "qx-west": "Jovu"}
_CENTRES = {"S1": 1200, "S2": 25, "S3": 7000, "S4": 400, "T1": 310, "T2": 9000}


def get_answer(expert, item):
    index = list(NAMES).index(expert)
    middle = _CENTRES[item] * (0.83171 + 0.11303 * index)
    return [round(middle * factor, 4) for factor in (0.71 - 0.093 * index, 1, 1.37 + 0.171 * index)]


def build_tables(experts=NAMES, answered=True):
    rows = [
        [expert, item, *get_answer(expert, item)]
        for expert in experts
        for item in _CENTRES
        if answered
    ]
    return {
        "Items": [list(row) for row in ITEMS],
        "Experts": [["expert", "name"], *([expert, NAMES.get(expert)] for expert in experts)],
        "Answers": [["expert", "item", "5%", "50%", "95%"], *rows],
    }


def save_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.rows for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


def run_cli(*arguments, status=0):
    """What a command says."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def invoke_command(*arguments, cwd="."):
    """Run the command line's entry point in this process."""
    argv = ["sejxl", *map(str, arguments)]
    with CliRunner().isolation() as streams, chdir(cwd), patch.object(sys, "argv", argv):
        with pytest.raises(SystemExit) as exit_info:
            main()
        sys.stdout.flush()
        sys.stderr.flush()
        stdout, stderr = (stream.getvalue().decode() for stream in streams[:2])
    return CompletedProcess(argv, exit_info.value.code, stdout, stderr)


def compute_results(path):
    """The tables of sejxl run."""
    arguments = ["run", str(path), "--json", "--set", "scrambles=10", "--set", "resamples=100"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    (tables,) = json.loads(result.stdout).values()
    return tables


def find_question_row(rows, item):
    """The number of the row on which a form asks an item's question."""
    question = next(row[1] for row in ITEMS if row[0] == item)
    return next(index for index, row in enumerate(rows, 1) if question in row)


def fill_form(path, answers, edit=None, output_path=None):
    """Type answers into a form, and do anything else to its sheet."""
    book = openpyxl.load_workbook(path)
    sheet = book[ANSWER_SHEET]
    for item, values in answers.items():
        row = find_question_row(sheet.values, item)
        for column, value in enumerate(values, 4):
            sheet.cell(row, column, value)
    if edit:
        edit(sheet)
    book.save(output_path or path)


def get_answers(expert):
    return {item: get_answer(expert, item) for item in _CENTRES}


def read_rows(path, sheet=None):
    if sheet is None:
        return list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    rows = openpyxl.load_workbook(path, data_only=True)[sheet].values
    return [list(row) for row in rows if any(cell is not None for cell in row)]


def read_zip_parts(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def read_all_text(path):
    """All of a file as text; of a workbook, every part unzipped."""
    if path.suffix != ".xlsx":
        return path.read_text("cp1252" if path.suffix in (".dtt", ".rls") else "utf-8")
    return unescape("\n".join(f"{name}\n{text}" for name, text in read_zip_parts(path).items()))


def find_in_file(path, secrets):
    """Those texts and numbers that the file holds anywhere, numbers in any spelling."""
    content = read_all_text(path).casefold()
    numbers = {float(f"{float(x):.10g}") for x in re.findall(r"\d+\.?\d*(?:e[-+]\d+)?", content)}
    return [x for x in secrets if (x.casefold() in content if isinstance(x, str) else x in numbers)]


REALISATIONS = [row[4] for row in ITEMS[1:] if row[4]]
PEOPLE = [*NAMES, *(part for name in NAMES.values() for part in name.split())]


def list_other_secrets(expert):
    others = [other for other in NAMES if other != expert]
    return [
        *others,
        *(part for other in others for part in NAMES[other].split()),
        *(value for other in others for values in get_answers(other).values() for value in values),
    ]

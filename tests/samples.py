"""A small invented study, and ways to put it in files and to run the command on them."""

import csv
import json
import subprocess
import sys

import xlsxwriter

import sejxl

ANSWERS = [
    ["expert", "item", "5%", "50%", "95%"],
    ["A", "Rainfall", 800, 1250.5, 1900],
    ["A", "Wind", 2.5, 7, 21],
    ["A", "Share", 0.1, 0.35, 0.6],
    ["A", "Damage", 1500, 20000, 1250000],
    ["B", "Rainfall", 1100, 1400, 1600],
    ["B", "Wind", 4, 5.5, 8],
    ["B", "Share", 0.3, 0.4, 0.55],
    ["B", "Damage", 9000, 30000, 80000],
    ["C", "Rainfall", 500, 700, 1000],
    ["C", "Wind", 3, 12, 30],
    ["C", "Share", 0.05, 0.2, 0.3],
    ["C", "Damage", 4000, 10000, 300000],
]
ITEMS = [
    ["item", "realisation", "scale"],
    ["Rainfall", 1320, "uni"],
    ["Wind", 6.5, "log"],
    ["Share", 0.32, "uni"],
    ["Damage", None, "log"],
]


def edit_cells(rows, changes):
    """A copy with the cells at {(row, column): value} changed."""
    rows = [list(row) for row in rows]
    for (row, column), value in changes.items():
        rows[row][column] = value
    return rows


def compute_cell_results(answers, items=None, settings=None, experts=None):
    """What the cells show, for comparing two ways of writing one study."""
    return [
        sejxl.call("SEJ_SCORES", answers, items, settings, experts),
        sejxl.call("SEJ_QUANTILES", answers, items, "global", None, settings, experts),
    ]


def compute_study_results(study):
    frames = sejxl.scores(study), sejxl.quantiles(study, method="global")
    return [[list(frame), *frame.to_numpy(dtype=object).tolist()] for frame in frames]


def list_problems(answers, items=None, settings=None, experts=None, level="error"):
    rows = sejxl.call("SEJ_CHECK", answers, items, settings, experts)[1:]
    return [f"{where}: {text}" for row_level, where, text in rows if row_level == level]


def write_workbook(path, **sheets):
    path.parent.mkdir(parents=True, exist_ok=True)
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def write_study(path):
    return write_workbook(path, Answers=ANSWERS, Items=ITEMS)


def write_csv(path, rows, separator=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def run_command(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "sejxl", *map(str, arguments)],
        cwd=cwd,
        capture_output=True,
        text=True,
        encoding="utf-8",
    )


def run_as_json(*arguments, cwd=None):
    return json.loads(run_command("run", *arguments, "--json", cwd=cwd).stdout)

"""An ordinary edit of a workbook gives the clean result, or an error whose line restores it."""

import random
import re
from copy import deepcopy
from functools import cache
from itertools import product

import pytest

import sejxl
from sejxl.dependence.template.builder import build_template
from sejxl.io.grid import Grid
from sejxl.study.assembly import assemble_studies
from sejxl.study.table_names import match_table_name


@cache
def build_clean_sheets(has_observations):
    tables = build_template(True).tables
    sheets = {x: [list(row) for row in tables[x].rows] for x in ("Arcs", "Matrices", "Reference")}
    sheets["Matrices"] += [
        ["G", *(x * 0.8 if isinstance(x, float) and x != 1 else x for x in row[1:])]
        for row in sheets["Matrices"][1:]
    ]
    if has_observations:
        rng, names = random.Random(0), sheets.pop("Reference")[0][1:]
        sheets["Observations"] = [names, *([rng.randrange(90) for _ in names] for _ in range(30))]
    for rows in sheets.values():
        rows[:] = [row + [None] * (len(rows[0]) - len(row)) for row in rows]
    return sheets


def compute_results(sheets, mapping):
    grids = [Grid(rows, sheet=name, is_hidden="hidden" in name) for name, rows in sheets.items()]
    named = [(grid, match_table_name(grid.name)) for grid in grids]
    (study,) = assemble_studies("study", named, {"mapping": mapping})
    scores, pool = sejxl.dcalibration(study), sejxl.pool_correlation(study)
    return sorted(scores["d_calibration"].round(10)), pool.round(10).to_numpy().tolist()


# Each edit returns the words of which an error must name one, and the mapping that is right.


def add_notes_sheet(sheets, name, rng):
    sheets["Notes"] = [["Workshop", "12 May"], ["Room", rng.randrange(9)], ["Lunch", "yes"]]
    return ["Notes"], {"Notes": "ignore"}


def add_column(sheets, name, rng):
    title, values = rng.choice(
        [("Comment", ["unsure", None]), ("Minutes", [3, 12]), ("Check", [0.5])]
    )
    index = rng.choice([0, len(sheets[name][0])])
    for number, row in enumerate(sheets[name]):
        row.insert(index, rng.choice(values) if number else title)
    return [title], {title: "ignore"}


def add_row(sheets, name, rng):
    rows = sheets[name]
    rng.choice(
        [
            lambda: rows.insert(0, ["Flood workshop, day 2"]),
            lambda: rows.insert(rng.randrange(1, len(rows)), []),
            lambda: rows.extend([[], ["Source: invented for this test"]]),
            lambda: rows.insert(rng.randrange(2, len(rows)), list(rows[0])),
        ]
    )()
    return [], {}


def rename_header(sheets, name, rng):
    header = sheets[name][0]
    index = rng.randrange({"Arcs": 6, "Matrices": 3}.get(name, 1))
    if name == "Observations":
        header[index] = header[index].upper()
        return [], {}
    meaning, header[index] = header[index], "Field 7"
    return ["Field 7"], {"Field 7": meaning}


def split_table(sheets, name, rng):
    rows = sheets[name]
    index = rng.randrange(2, len(rows) - 1)
    sheets[name], sheets["Second day"] = rows[:index], [rows[0], *rows[index:]]
    return ["Second day"], {"Second day": name}


def rename_expert(sheets, name, rng):
    label = rng.choice(["Mean", "Total", "Max", "Average"])
    for row in (*sheets["Arcs"], *sheets["Matrices"]):
        row[0] = label if row[0] == ("F" if name == "Matrices" else "B") else row[0]
    return [label], {label: "expert"}


def add_hidden_copy(sheets, name, rng):
    rows = sheets["Old hidden"] = deepcopy(sheets[name])
    rows[2] = [cell / 2 if isinstance(cell, float) and cell != 1 else cell for cell in rows[2]]
    return ["Old hidden"], {"Old hidden": "ignore"}


EDITS = [
    add_notes_sheet,
    add_column,
    add_row,
    rename_header,
    split_table,
    rename_expert,
    add_hidden_copy,
]
TABLES = ["Arcs", "Matrices", "Reference", "Observations"]


def assert_edit_is_harmless(edit, name, seed):
    clean = build_clean_sheets(name == "Observations")
    sheets = deepcopy(clean)
    words, mapping = edit(sheets, name, random.Random(seed))
    try:
        actual = compute_results(sheets, {})
    except sejxl.InputError as error:
        message = str(error)
    else:
        assert actual == compute_results(clean, {})
        return
    assert any(word in message for word in words), message
    assert mapping.items() <= set(re.findall(r'--map "([^"]*)=([^"=]*)"', message)), message
    assert compute_results(sheets, mapping) == compute_results(clean, {})


@pytest.mark.parametrize(("edit", "name"), list(product(EDITS, TABLES)))
def test_each_edit_of_each_table(edit, name):
    assert_edit_is_harmless(edit, name, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "name"), list(product(EDITS, TABLES)))
def test_each_edit_with_more_seeds(edit, name):
    for seed in range(1, 13):
        assert_edit_is_harmless(edit, name, seed)

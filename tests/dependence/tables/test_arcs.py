"""Arcs tables as people type them, seen through the cell functions."""

import datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sejxl
from sejxl.io.grid import Grid

HEADER = ["expert", "model", "child", "parent", "method", "answer"]
ROWS = [
    ["A", "seed", "Y", "X", "cpe", 0.7],
    ["A", "seed", "Z", "X", "cpe", 0.6],
    ["A", "seed", "Z", "Y", "cpe", 0.655],
    ["A", "target", "V", "U", "rrc", -0.4],
    ["A", "target", "V", "W", "rrc", 0.5],
    ["B", "seed", "Y", "X", "rank", 0.2],
    ["B", "seed", "Z", "X", "rank", 0.3],
    ["B", "seed", "Z", "Y", "rank", 0.4],
    ["B", "target", "V", "U", "conditional", 0.1],
    ["B", "target", "V", "W", "conditional", 0.2],
]
CLEAN = [HEADER, *ROWS]


def call_correlation(rows):
    return sejxl.call("SEJ_CORRELATION", Grid(rows, sheet="Arcs"))


def replace_cell(row, column, value):
    rows = [list(cells) for cells in CLEAN]
    rows[row - 1][HEADER.index(column)] = value
    return rows


def merge_repeated_cells(rows):
    """Blank out what a merged cell would cover."""
    result = [rows[0]]
    for above, row in pairwise(rows):
        same = [
            index for index in (0, 1, 2, 4) if above[index] == row[index] and above[0] == row[0]
        ]
        result.append([None if index in same else cell for index, cell in enumerate(row)])
    return result


VARIANTS = {
    "title and notes": [["Workshop"], [], HEADER, *ROWS, [], [None, None, "Source: invented"]],
    "notes beside": [[*row, None, "checked"] for row in CLEAN],
    "blank rows": [cells for row in CLEAN for cells in (row, [None] * 6)],
    "repeated header": [HEADER, *ROWS[:5], HEADER, *ROWS[5:]],
    "headers": [["Expert ID", "MODEL", "Child node", " Parent", "Method", "Value"], *ROWS],
    "columns reversed": [row[::-1] for row in CLEAN],
    "experts reversed": [HEADER, *ROWS[5:], *ROWS[:5]],
    "children mixed": [HEADER, ROWS[1], ROWS[5], ROWS[0], *ROWS[2:5], *ROWS[6:]],
    "text": [HEADER, *([*row[:5], f" {row[5]} "] for row in ROWS)],
    "decimal commas": [HEADER, *([*row[:5], str(row[5]).replace(".", ",")] for row in ROWS)],
    "percent": [HEADER, *([*row[:5], f"{row[5] * 100:g}%"] for row in ROWS)],
    "true minus": replace_cell(5, "answer", "−0.4"),
    "case": replace_cell(4, "child", "z "),
    "method in words": replace_cell(2, "method", "Exceedance"),
    "seed left blank": [[None if cell == "seed" else cell for cell in row] for row in CLEAN],
    "merged": merge_repeated_cells(CLEAN),
    "merged, seed left blank": [
        [None if cell == "seed" else cell for cell in row] for row in merge_repeated_cells(CLEAN)
    ],
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_typed_gives_the_clean_result(variant):
    expected = call_correlation(CLEAN)
    assert len(expected) == 13
    assert call_correlation(VARIANTS[variant]) == expected


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (2, "parent", "Z", "Arcs!D4 (expert A, Y → Z): the arcs form a cycle, Y → Z → Y."),
        (2, "parent", "Y", "Arcs!D2 (expert A, Y → Y): the arcs form a cycle, Y → Y."),
        (4, "parent", "X", "Arcs!D4 (expert A, X → Z): this arc is also in Arcs!D3."),
        (4, "answer", 0.2, "0.2 is not feasible: it must lie strictly between 0.4286 and 0.8571."),
        (2, "answer", 70, "between 0 and 1. For 70 in 100, type 70%."),
        (5, "answer", 0, "Arcs!F6 (expert A, target model, W → V): a ratio needs a first parent"),
        (3, "answer", "n/a", "Arcs!F3 (expert A, X → Z): this question has no answer yet."),
        (3, "answer", "high", 'Arcs!F3 (expert A, X → Z): "high" is not a number.'),
        (3, "answer", "#REF!", "Arcs!F3 (expert A, X → Z): the cell shows the error #REF!"),
        (
            3,
            "answer",
            datetime.datetime(2024, 6, 1),
            "Arcs!F3 (expert A, X → Z): the cell holds a date",
        ),
        (6, "answer", "1,234", 'Arcs!F6 (expert A, target model, W → V): "1,234" is ambiguous'),
        (3, "parent", None, "Arcs!D3 (expert A): this row needs a parent."),
        (3, "parent", "#N/A", "Arcs!D3: the cell shows the error #N/A"),
        (2, "child", None, "Arcs!C2 (expert A): this row needs a child."),
        (4, "method", None, "Arcs!E4 (expert A, Y → Z): this row needs a method"),
        (4, "method", "pearson", "Arcs!E4: method must be conditional, rank, cpe or rrc"),
        (4, "model", "test", "Arcs!B4: model must be seed or target"),
        (2, "expert", None, "Arcs!A2: this row has no expert."),
        (1, "method", "how", 'Arcs!A1: the header lacks "method"'),
        (1, "child", "kid", 'Arcs!A1: the header lacks "child"'),
    ],
)
def test_an_error_is_reported_with_its_cell(row, column, value, message):
    assert message in call_correlation(replace_cell(row, column, value))


def test_a_variable_without_arcs_is_independent():
    rows = [HEADER[2:], ["B", "A", "rank", 0.5], ["C", "none"]]
    assert call_correlation(rows)[3] == ["C", 0, 0, 1]


def test_too_many_variables_are_refused():
    rows = [HEADER[2:], *([f"X{n}", "X", "rank", 0.1] for n in range(500))]
    assert "501 variables in a network is more than the limit of 500" in call_correlation(rows)


CELLS = st.sampled_from(
    [None, "", "X", "Y", "Z", "none", "cpe", "rrc", "target", "#REF!", 0, 1, -1, 0.5, 1e300, True]
)


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 5), CELLS), max_size=4))
def test_any_edit_gives_a_result_or_a_message(edits):
    rows = [list(cells) for cells in CLEAN]
    for row, column, value in edits:
        rows[row][column] = value
    reference = [HEADER[2:], *(row[2:] for row in ROWS[:3])]
    results = [
        *(sejxl.call(name, rows) for name in ("SEJ_CORRELATION", "SEJ_BOUNDS", "SEJ_QUESTIONS")),
        *(sejxl.call(name, reference, rows) for name in ("SEJ_POOL_CORRELATION", "SEJ_ARC_ERRORS")),
    ]
    assert all(isinstance(result, list) or result.startswith("#SEJ") for result in results)

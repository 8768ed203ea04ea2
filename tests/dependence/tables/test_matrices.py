"""Matrices as people type them, seen through the cell functions."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sejxl
from sejxl.dependence.tables.specs import MATRICES
from sejxl.io.grid import Grid
from sejxl.tables.context import ReadContext
from sejxl.tables.layout import identify_table
from tests.dependence.samples import load_reference

FULL = [["", "A", "B", "C"], ["A", 1, 0.6, -0.25], ["B", 0.6, 1, 0.1], ["C", -0.25, 0.1, 1]]
BARE = [row[1:] for row in FULL[1:]]

VARIANTS = {
    "lower triangle": [FULL[0], ["A", 1], ["B", 0.6, 1], FULL[3]],
    "upper triangle": [FULL[0], FULL[1], ["B", None, 1, 0.1], ["C", None, None, 1]],
    "dashes": [FULL[0], ["A", "-", "-", "-"], ["B", 0.6, "-", "n/a"], ["C", -0.25, 0.1, "-"]],
    "no diagonal": [["", "A", "B"], ["B", 0.6], ["C", -0.25, 0.1]],
    "rows in another order": [FULL[0], FULL[3], FULL[1], FULL[2]],
    "title and notes": [["Correlations", "2024"], [], *FULL, [], ["Invented", "by hand"]],
    "notes beside": [[*FULL[0], "note"], *([*row, "checked"] for row in FULL[1:])],
    "totals": [*FULL, ["Total", 1.35, 1.7, 0.85]],
    "margins": [[None] * 6, *([None, None, *row] for row in FULL)],
    "corner": [["variable", "a", "b ", "C"], *FULL[1:]],
    "decimal commas": [[str(cell).replace(".", ",") for cell in row] for row in FULL],
    "percent": [FULL[0], *([row[0], *(f"{x:.0%}" for x in row[1:])] for row in FULL[1:])],
    "names on top only": [FULL[0][1:], *BARE],
    "data frame": pd.DataFrame(BARE, columns=list("ABC"), index=list("ABC")),
    "one of a stack": [
        ["expert", "model", "", "A", "B", "C", "D"],
        *(["E", "seed", *row] for row in FULL[1:]),
    ],
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_matrix_as_typed_is_the_clean_one(variant):
    assert sejxl.call("SEJ_HELLINGER", FULL, VARIANTS[variant]) == 0


@pytest.mark.parametrize("names", [[1, 2, 3], [1.0, 2.0, 3.0], ["1", "2", "3"]])
def test_numbers_can_be_names_and_a_bare_matrix_is_numbered(names):
    numbered = [[None, *names], *([name, *row] for name, row in zip(names, BARE, strict=True))]
    assert sejxl.call("SEJ_HELLINGER", numbered, BARE) == 0


def replace_cells(*edits):
    rows = [list(row) for row in FULL]
    for row, column, value in edits:
        rows[row][column] = value
    return rows


def make_triangle(ab, ac, bc):
    return [FULL[0], ["A", 1], ["B", ab, 1], ["C", ac, bc, 1]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            replace_cells((2, 1, 0.5)),
            "M!B3: the matrix is not symmetric: B and A have 0.5 here and 0.6 at M!C2.",
        ),
        (replace_cells((2, 2, 0.9)), "M!C3: a variable's correlation with itself is 1, not 0.9."),
        (
            make_triangle(60, 0, 0),
            "M!B3: the correlation of B and A must lie between -1 and 1, not 60.",
        ),
        (make_triangle(0.5, None, 0), "M!B4: the correlation of C and A is missing."),
        (make_triangle(0.5, "#DIV/0!", 0), "M!B4: the cell shows the error #DIV/0!"),
        (make_triangle(0.5, "low", 0), 'M!B4: "low" is not a number.'),
        (
            make_triangle(1, 0.3, 0.3),
            "M!A2: the matrix is singular: by the correlations among A and B,",
        ),
        (
            make_triangle(0.9, 0.9, -0.9),
            "M!A2: the correlations among A, B and C contradict each other",
        ),
        (
            make_triangle(-0.49, -0.49, -0.49),
            "M!A2: the correlations among A, B and C are not valid for the normal copula",
        ),
        (
            replace_cells((3, 0, "D")),
            "M!A2: the names across the top and down the side differ in C and D.",
        ),
        (
            make_triangle(0.5, 0, 0)[:3],
            "M!A2: the names across the top and down the side differ in C.",
        ),
        (replace_cells((3, 0, "B")), "M!A4: B already has the row at M!A3."),
        (replace_cells((3, 0, None)), "M!A4: this row has no variable's name."),
        (replace_cells((0, 3, "B")), "M!D2: a second column is headed B."),
        (
            replace_cells((3, 0, "CC"), (0, 3, "CC")),
            'of the first matrix: this one has CC but lacks C. Did you mean "C"?',
        ),
        ([*FULL, [], *FULL], "M!A7: A already has the row at M!A2."),
        ([[0.5, 0.2], [0.1, 0.3]], "M: this is neither arcs"),
    ],
)
def test_an_error_is_reported_with_its_cell(rows, message):
    assert message in sejxl.call("SEJ_HELLINGER", FULL, Grid(rows, sheet="M"))


def test_the_reference_trap_is_refused(reference_data):
    trap = load_reference(reference_data, "dependence_cases")["traps"]["rank_valid_pearson_invalid"]
    assert "normal copula" in sejxl.call("SEJ_HELLINGER", trap["rank_matrix"], BARE)


STACKS = {
    "one header": [
        ["expert", "model", "variable", "A", "B", "U", "V"],
        *(["P", "seed", "A", 1], ["P", "seed", "B", 0.5, 1]),
        *(["P", "target", "U", None, None, 1], ["P", "target", "V", None, None, 0.3, 1]),
        *(["Q", "seed", "A", 1], ["Q", "seed", "B", 0.2, 1]),
    ],
    "a header for each, and merged ids": [
        *(["expert", "model", None, "A", "B"], ["P", None, "A", 1], [None, None, "B", 0.5, 1], []),
        *([None, None, None, "U", "V"], [None, "target", "U", 1], [None, None, "V", 0.3, 1], []),
        *(["expert", "model", None, "A", "B"], ["Q", None, "A", 1], [None, None, "B", 0.2, 1]),
    ],
    "ids on rows of their own": [
        *(["expert", "model", None, "A", "B"], ["P", "seed"], [None, None, "B", 0.5]),
        *(["P", "target", None, "U", "V"], [None, None, "V", 0.3]),
        *(["Q", "seed", None, "A", "B"], [None, None, "B", 0.2]),
    ],
}


@pytest.mark.parametrize("stack", STACKS)
def test_stacked_matrices(stack):
    assert sejxl.call("SEJ_CORRELATION", STACKS[stack]) == [
        ["expert", "model", "variable", "A", "B", "U", "V"],
        ["P", "seed", "A", 1, 0.5, "", ""],
        ["P", "seed", "B", 0.5, 1, "", ""],
        ["P", "target", "U", "", "", 1, 0.3],
        ["P", "target", "V", "", "", 0.3, 1],
        ["Q", "seed", "A", 1, 0.2, "", ""],
        ["Q", "seed", "B", 0.2, 1, "", ""],
    ]


def test_a_grid_of_marks_is_not_taken_for_a_matrix():
    assert identify_table(MATRICES, Grid(FULL), ReadContext())
    assert identify_table(MATRICES, Grid(VARIANTS["names on top only"]), ReadContext())
    assert not identify_table(
        MATRICES, Grid([["proposal", 1, 2], [1, 4, 5], [2, 3, 1]]), ReadContext()
    )
    assert not identify_table(
        MATRICES, Grid([["proposal", 1, 2], [1, 1, None], [2, 3, 1]]), ReadContext()
    )


CELLS = st.sampled_from(
    [None, " ", "A", "B", "expert", "model", "-", "#N/A", 0, 1, 2, -1, 0.5, True]
)


def list_entries(result):
    """Return the pair of names and the value of each entry above or below the diagonal."""
    start = result[0].index("variable")
    return [
        ({row[start].casefold(), name.casefold()}, round(value, 9))
        for row in result[1:]
        for name, value in zip(result[0][start + 1 :], row[start + 1 :], strict=True)
        if value != "" and name != row[start]
    ]


def assert_result_matches_cells(rows):
    """Each correlation is a cell between its two names, and no typed correlation is lost."""
    result = sejxl.call("SEJ_CORRELATION", rows)
    if isinstance(result, str):
        assert result.startswith("#SEJ")
        return
    grid, entries = Grid(rows), list_entries(result)
    typed = [
        ({str(left).casefold(), str(grid.get_value(above, column)).casefold()}, value)
        for index, row in enumerate(rows)
        for column, value in enumerate(row)
        if type(value) in (int, float)
        for left in row[:column]
        for above in range(index)
    ]
    assert all(entry in typed for entry in entries)
    fractions = {value for row in rows for value in row if value in (0.2, 0.3, 0.6, -0.25)}
    assert fractions <= {value for _, value in entries}


def apply_edits(rows, data):
    width = max(map(len, rows))
    rows = [[*row, *[None] * (width - len(row))] for row in rows]
    for _ in range(data.draw(st.integers(1, 2))):
        data.draw(st.sampled_from(rows))[data.draw(st.integers(0, width - 1))] = data.draw(CELLS)
    return rows


@given(st.sampled_from([FULL, VARIANTS["lower triangle"], VARIANTS["no diagonal"]]), st.data())
def test_an_edited_matrix_gives_its_cells_or_a_message(matrix, data):
    assert_result_matches_cells(apply_edits(matrix, data))


@given(st.sampled_from(list(STACKS.values())), st.data())
def test_an_edited_stack_gives_its_cells_or_a_message(stack, data):
    assert_result_matches_cells(apply_edits(stack, data))


@given(st.lists(st.lists(CELLS, max_size=5), min_size=1, max_size=5))
def test_an_arbitrary_grid_raises_no_exception(rows):
    for name, *others in (["SEJ_CORRELATION"], ["SEJ_DCALIBRATION", FULL], ["SEJ_GROUP_TEST"]):
        result = sejxl.call(name, rows, *others)
        assert isinstance(result, list) or result.startswith("#SEJ")

"""Layouts of marks, and invalid marks, through the cell functions."""

import datetime
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sejxl
from sejxl.io.grid import Grid
from sejxl.ranking import limits
from sejxl.ranking.tables.reader import collect_warnings, read_review
from sejxl.study.registry import create_study

HEADER = ["proposal", "reviewer", "mark"]
GRID = [
    ["proposal", "A", "B", "C", "D"],
    ["P1", 5, 4.5, None, 5],
    ["P2", 3, None, 2, 4],
    ["P3", None, 4, 3, 4],
    ["P10", 2, 1, 1, None],
]
ROWS = [
    [row[0], name, mark]
    for row in GRID[1:]
    for name, mark in zip(GRID[0][1:], row[1:], strict=True)
    if mark
]
LIST = [HEADER, *ROWS]
WEIGHTS = [["criterion", "weight"], ["Impact", 3], ["Budget", 1]]
# Weighted 3 to 1, these give the marks of LIST.
WIDE = [
    ["proposal", "reviewer", "Impact", "Budget"],
    *([p, e, mark + 0.25, mark - 0.75] for p, e, mark in ROWS),
]
BY_CRITERION = [
    [*HEADER, "criterion"],
    *([*row[:2], row[index], WIDE[0][index]] for row in WIDE[1:] for index in (2, 3)),
]


def create_grid(rows, name="Marks"):
    return Grid(rows, sheet=name)


def call_rank(marks, criteria=None, proposals=None, **overrides):
    table = [[name, value] for name, value in {"best": "high", **overrides}.items()]
    criteria, proposals = (
        criteria and create_grid(criteria, "Criteria"),
        proposals and create_grid(proposals, "Proposals"),
    )
    return sejxl.call("SEJ_RANK", create_grid(marks), table, None, criteria, proposals)


def build_study(marks, **tables):
    tables = {"Marks": marks, "Settings": [["best", "high"]], **tables}
    return create_study({name: create_grid(rows, name) for name, rows in tables.items()})


def list_problems(marks, **tables):
    checked = build_study(marks, **tables)
    return " ".join(map(str, [*checked.collect_problems(read_review), *collect_warnings(checked)]))


def edit_cell(rows, row, column, value):
    rows = [list(cells) for cells in rows]
    rows[row][column] = value
    return rows


def blank_repeats(rows, *columns):
    """As merged cells leave them."""
    return [
        [
            None
            if above and index in columns and all(above[c] == row[c] for c in columns if c <= index)
            else cell
            for index, cell in enumerate(row)
        ]
        for above, row in zip([None, *rows], rows, strict=False)
    ]


def arrange_pairs(header):
    return [
        header,
        *([p, *(x for row in ROWS if row[0] == p for x in row[1:])] for p, *_ in GRID[1:]),
    ]


LAYOUTS = {
    "grid": GRID,
    "grid, reviewers down the side": [
        ["Reviewer", *[r[0] for r in GRID[1:]]],
        *list(zip(*GRID, strict=True))[1:],
    ],
    "grid with a blank corner": edit_cell(GRID, 0, 0, None),
    "grid with title and footnote": [
        ["Proposals"],
        [],
        *GRID,
        [],
        ["Exported by the grant office"],
    ],
    "grid with means": [
        [*GRID[0], "Mean score", "Rank"],
        *(
            [*row, mean, rank]
            for row, mean, rank in zip(GRID[1:], [4.83, 3, 3.7, 1.33], [1, 3, 2, 4], strict=True)
        ),
        ["Average", 3.3, 3.2, 2, 4.33],
    ],
    "grid with a note directly below": [*GRID, ["Exported by the grant office"]],
    "grid with remarks": [[*GRID[0], "Institute"], *([*row, "Some text"] for row in GRID[1:])],
    "grid with words for no mark": [
        [{None: w}.get(c, c) for c in row]
        for row, w in zip(GRID, ["", "COI", "n/a", "-", "Conflict of interest"], strict=True)
    ],
    "pairs": arrange_pairs(
        ["Proposal", *(f"{x} {n}" for n in (1, 2, 3) for x in ("Reviewer", "Score"))]
    ),
    "pairs with equal headers": arrange_pairs(["Proposal", *["Reviewer", "Mark"] * 3]),
    "synonyms": [["Application ID", " EVALUATOR ", "Score (1-5)"], *ROWS],
    "overall score": [
        ["proposal", "reviewer", "Overall score", "Impact score"],
        *([*row, 1] for row in ROWS),
    ],
    "other columns": [["when", *HEADER, "comment"], *(["today", *row, "fine"] for row in ROWS)],
    "titles, gaps, notes and a total": [
        ["Call 7"],
        [],
        *LIST[:4],
        [None] * 3,
        *LIST[4:],
        ["Total", None, 38.5],
        ["Checked"],
    ],
    "proposals written once": blank_repeats(LIST, 0),
    "reviewers written once": blank_repeats([HEADER, *sorted(ROWS, key=lambda row: row[1])], 1),
    "text with decimal commas": [
        HEADER,
        *([p, e, f" {mark:.1f}".replace(".", ",")] for p, e, mark in ROWS),
    ],
    "case and spaces in ids": edit_cell(edit_cell(LIST, 1, 0, " p1 "), 2, 1, "b"),
    "reviews still to come": [*LIST, ["P1", "C", None], ["P2", "B", "abstained"]],
    "conflicts of interest": [*LIST, ["P1", "C", "coi"], ["P2", "Z", "COI"]],
    "empty optional columns": [[*HEADER, "criterion", "stage"], *ROWS],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_and_spelling_gives_the_clean_result(layout):
    assert [row[1] for row in call_rank(LIST)] == ["proposal", "P1", "P3", "P2", "P10"]
    assert call_rank(LAYOUTS[layout]) == call_rank(LIST)


@pytest.mark.parametrize(
    "marks",
    [
        BY_CRITERION,
        blank_repeats(BY_CRITERION, 0, 1),
        WIDE,
        [
            ["proposal", "reviewer", "Score (impact)", "Budget score", "Score"],
            *([*r, 9] for r in WIDE[1:]),
        ],
        [*BY_CRITERION, ["P1", "A", 99, "total"], ["P1", "C", "COI", None]],
    ],
)
def test_criteria_are_weighted_in_any_layout(marks):
    assert call_rank(marks, WEIGHTS, highest_mark=6) == call_rank(LIST)


def test_without_a_criteria_table_the_overall_mark_ranks():
    marks = [*BY_CRITERION, *([*row, "Overall"] for row in ROWS)]
    assert call_rank(marks) == call_rank(LIST)
    assert "the marks for Budget and Impact are not used" in list_problems(marks)


@pytest.mark.parametrize(("marks", "weights"), [(LIST, []), (WIDE, WEIGHTS[1:])])
def test_a_threshold_on_the_overall_mark(marks, weights):
    criteria = [["criterion", "weight", "threshold"], *weights, ["overall", None, 3]]
    assert [row[0] for row in call_rank(marks, criteria)[1:]] == [1, 2, 3, ""]
    low = call_rank(marks, criteria, best="low")
    assert [row[:2] for row in low[1:]] == [[1, "P10"], [2, "P2"], ["", "P3"], ["", "P1"]]
    assert low[-1][6] == "ineligible: overall 4.833 is above 3"


def test_ids_that_differ_in_their_numbers_are_different():
    ids = ["1.11", "11.1", "111", "-111", "1-11"]
    assert len(call_rank([HEADER, *([name, "A", 1] for name in ids)])) == 1 + len(ids)


def test_letter_grades():
    letters = {5: "A", 4.5: "a−", 4: "B", 3: "very fair", 2: "D", 1: "E"}
    marks = [HEADER, *([p, e, letters[mark]] for p, e, mark in ROWS)]
    assert call_rank(marks, grades="A=5; A-=4,5; B: 4, Very fair = 3,D=2 E=1") == call_rank(LIST)


def test_stages_as_a_column_or_as_two_columns_of_marks():
    long = [
        [*HEADER, "stage"],
        *([*r, "after"] for r in ROWS),
        *([p, e, 6 - m, "before"] for p, e, m in ROWS),
    ]
    wide = [
        ["proposal", "reviewer", "Mark (after)", "Mark (before)"],
        *([*r, 6 - r[2]] for r in ROWS),
    ]
    for marks in long, wide:
        assert call_rank(marks, stage="After") == call_rank(LIST)
        assert "stages before and after. Set stage" in call_rank(marks)
        compared = sejxl.call("SEJ_STAGES", marks, "high")
        assert [row[:4] for row in compared[1:3]] == [["P1", 4, 1, 3], ["P3", 3, 2, 1]]
    assert "Earlier marks are kept for 1 review" in list_problems(
        long[:1] + long[2:], Settings=[["best", "high"], ["stage", "after"]]
    )


PANELS = [["proposal", "panel"], ["P1", "x"], ["P2", "x"], ["P3", "y"], ["P10", "y"]]
BAD_INPUTS = [
    (
        edit_cell(LIST, 2, 2, 45),
        {"highest_mark": 5},
        "Marks!C3 (proposal P1, reviewer B): the mark 45 is above highest_mark, 5.",
    ),
    (
        edit_cell(GRID, 2, 3, 0),
        {"lowest_mark": 1},
        "Marks!D3 (proposal P2, reviewer C): the mark 0 is below lowest_mark, 1.",
    ),
    (
        edit_cell(LIST, 2, 2, "good"),
        {},
        'C3 (proposal P1, reviewer B): "good" is not a number. If it is a grade',
    ),
    (
        edit_cell(GRID, 1, 1, "F"),
        {"grades": "A=5;B=4"},
        'B2 (proposal P1, reviewer A): "F" is not a number. Nor is it one of the grades A and',
    ),
    (
        edit_cell(LIST, 2, 2, "#REF!"),
        {},
        "C3 (proposal P1, reviewer B): the cell shows the error #REF!",
    ),
    (
        edit_cell(LIST, 2, 2, datetime.date(2026, 5, 4)),
        {},
        "C3 (proposal P1, reviewer B): the cell holds a date",
    ),
    (edit_cell(LIST, 2, 2, "4,500"), {}, '"4,500" is ambiguous'),
    (
        edit_cell(LIST, 2, 2, "90%"),
        {},
        "C3 (proposal P1, reviewer B): this mark has a percent sign",
    ),
    ([*LIST, ROWS[0]], {}, "C14 (proposal P1, reviewer A): this mark repeats the one in Marks!C2."),
    (
        edit_cell(GRID, 0, 2, "a"),
        {},
        "C2 (proposal P1, reviewer A): this mark repeats the one in Marks!B2.",
    ),
    (edit_cell(LIST, 4, 1, None), {}, "C5 (proposal P2): this mark has no reviewer."),
    (edit_cell(LIST, 4, 0, None), {}, "C5 (reviewer A): this mark has no proposal."),
    (edit_cell(GRID, 2, 0, None), {}, "B3 (reviewer A): this mark has no proposal."),
    (edit_cell(GRID, 0, 2, None), {}, "C2 (proposal P1): this mark has no reviewer."),
    (
        [[*GRID[0], "Sought"], *([*row, 250_000] for row in GRID[1:])],
        {},
        'F1: the column "Sought" may not be a reviewer',
    ),
    ([["proposal", "Score 1", "Score 2"], ["P1", 1, 2]], {}, "do not say who gave them"),
    (edit_cell(LIST, 0, 1, "who"), {}, 'the header lacks "reviewer"'),
    (edit_cell(LIST, 0, 2, "value?"), {}, 'the header lacks "mark"'),
    (edit_cell(LIST, 2, 1, "B."), {}, 'reviewer B.): this reviewer is spelt almost like "B"'),
    (edit_cell(LIST, 2, 0, "P-1"), {}, 'this proposal is spelt almost like "P1"'),
    ([HEADER], {}, "there are no marks yet"),
    ([HEADER, ["P1", "A", "COI"]], {}, "there are no marks yet"),
    (BY_CRITERION, {}, "the marks are for the criteria Budget and Impact. Add a Criteria table"),
    (edit_cell(WIDE, 0, 3, "Method"), {}, "add a Criteria table"),
    (
        BY_CRITERION[:-1],
        {"criteria": WEIGHTS},
        "C24 (proposal P10, reviewer C): this review has no mark for Budget.",
    ),
    (
        edit_cell(WIDE, 1, 3, None),
        {"criteria": WEIGHTS},
        "D2 (proposal P1, reviewer A): this review has no mark for Budget.",
    ),
    (
        BY_CRITERION,
        {"criteria": edit_cell(WEIGHTS, 1, 0, "Impcat")},
        'Criteria!A2: no mark has the criterion Impcat. Did you mean "Impact"?',
    ),
    (WIDE, {"criteria": edit_cell(WEIGHTS, 1, 1, None)}, "Criteria!B2: Impact needs a weight"),
    (
        WIDE,
        {"criteria": [WEIGHTS[0], ["Impact", "75%"], ["Budget", 25]]},
        "Criteria!B2: this weight has a percent sign",
    ),
    (
        WIDE,
        {"criteria": [WEIGHTS[0], ["Impact", 0], ["Budget", 0]]},
        "no criterion has a weight above 0",
    ),
    (LIST, {"proposals": PANELS[:-1]}, "proposal P10 has no panel"),
    (LIST, {"proposals": edit_cell(PANELS, 2, 1, None)}, "Proposals!B3: proposal P2 has no panel"),
    (
        LIST,
        {"proposals": [["proposal", "cost"], ["P1", -1]]},
        "Proposals!B2: a cost must not be negative",
    ),
    (LIST, {"lowest_mark": 5, "highest_mark": 1}, "lowest_mark (5) must be below highest_mark (1)"),
    (LIST, {"grades": "A, B, C"}, "grades must read like A=5"),
    (LIST, {"grades": "A=5; a=4"}, "two different marks"),
    (LIST, {"grades": "A=5; none=0"}, '"none" has a meaning already'),
    (LIST, {"stage": "after"}, "the marks have no stages"),
    (LIST, {"best": None, "model": "mean"}, "set best to high or low"),
]


@pytest.mark.parametrize(
    ("marks", "overrides", "message"), BAD_INPUTS, ids=[x[2] for x in BAD_INPUTS]
)
def test_each_error_names_its_location(marks, overrides, message):
    message_text = call_rank(marks, **overrides)
    assert message_text[:4] == "#SEJ"
    assert message in message_text


@pytest.mark.parametrize(
    ("marks", "tables", "message"),
    [
        (
            [*LIST, ["P1", "A", "COI"]],
            {},
            "C2 (proposal P1, reviewer A): the reviewer has a conflict",
        ),
        ([*LIST, ["P4", "A", None]], {}, "Not ranked, for lack of marks: P4."),
        ([*GRID, ["P4"]], {}, "Not ranked, for lack of marks: P4."),
        ([*LIST, ["P4", "Z", 3]], {}, "2 groups that share no reviewer (those of P1 and P4)"),
        ([*LIST, ["P4", "A", 3]], {}, "Ranked on a single review: P4."),
        (LIST, {"Proposals": [["proposal"], ["P1"], ["P2"], ["P3"], ["P100"]]}, 'mean "P100"?'),
    ],
)
def test_implausible_inputs_get_a_warning(marks, tables, message):
    assert not list_problems(LIST)
    assert message in list_problems(marks, **tables)
    assert isinstance(call_rank(marks), list)


def test_panels_come_from_the_proposals_or_from_beside_the_marks():
    expected = call_rank(LIST, proposals=PANELS)
    assert [row[:2] for row in expected[1:]] == [[1, "P1"], [2, "P2"], [1, "P3"], [2, "P10"]]
    beside = [[*HEADER, "Panel"], *([*row, dict(PANELS)[row[0]]] for row in ROWS)]
    assert call_rank(beside) == call_rank(blank_repeats(beside, 3)) == expected
    assert call_rank(LIST, proposals=blank_repeats(PANELS, 1)) == expected
    assert 'D3 (proposal P1): the panel is "y" here' in call_rank(edit_cell(beside, 2, 3, "y"))


def test_totals_and_footnotes_under_the_other_tables():
    criteria = [*WEIGHTS, ["Total", 4]], [*WEIGHTS, [], ["Agreed in May"]]
    for table in criteria:
        assert call_rank(WIDE, table, [*PANELS, [], ["As of 4 May"]]) == call_rank(
            LIST, None, PANELS
        )


def test_panel_budgets():
    def call_funding(budgets, proposals=PANELS):
        table = create_grid([["panel", "budget"], *budgets], "Panels")
        return sejxl.call(
            "SEJ_FUNDING", LIST, [["best", "high"], ["budget", 1]], table, None, proposals
        )

    assert [row[7] for row in call_funding([["X", 2], ["Y", 1]])[1:]] == [*["fund"] * 3, "reject"]
    assert "there is no budget for panel y" in call_funding([["x", 2]])
    assert "Panels!B3: panel y needs a budget" in call_funding([["x", 2], ["y", None]])
    assert "no proposal has a panel" in call_funding([["x", 2]], None)


def test_too_many_marks_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MARKS", 11)
    assert "12 marks is more than the limit of 11" in call_rank(GRID)


def test_a_sheet_full_of_faults_gets_a_bounded_list():
    problems = build_study([HEADER, *([f"P{n}", "A", "x"] for n in range(3000))]).collect_problems(
        read_review
    )
    assert len(problems) < 1010
    assert "the same goes for 2,000 more cells" in str(problems[1000])


@pytest.mark.parametrize("function", ["SEJ_RANK", "SEJ_REVIEWERS", "SEJ_FUNDING", "SEJ_CRITERIA"])
def test_row_order_changes_no_digit(function):
    criteria = [[*WEIGHTS[0], "threshold"], [*WEIGHTS[1], 2], WEIGHTS[2]]
    options = [["best", "high"], ["budget", 2], ["lottery_seed", 7]]
    expected = sejxl.call(function, BY_CRITERION, options, None, criteria)
    shuffled = [BY_CRITERION[0], *random.Random(0).sample(BY_CRITERION[1:], len(BY_CRITERION) - 1)]
    assert isinstance(expected, list)
    assert (
        sejxl.call(function, shuffled, options, None, [criteria[0], *criteria[:0:-1]]) == expected
    )


HEADINGS = [
    *HEADER,
    "criterion",
    "stage",
    "panel",
    "cost",
    "weight",
    "threshold",
    "before",
    "after",
]
WORDS = ["", "P1", "P2", "A", "Impact", "overall", "COI", "Mean", "#N/A", "Reviewer 2", "Mark 2"]
NUMBERS = [None, None, 0, 1, 2, 2.5, -1, 1e150, 1e-300, True, "1,234", "5%"]
CELLS = st.sampled_from([*HEADINGS, *WORDS, *NUMBERS])


@st.composite
def draw_edited_table(draw, tables):
    rows = [list(row) for row in draw(st.sampled_from(tables)) if row]
    for _ in range(draw(st.integers(0, 3))):
        row = rows[draw(st.integers(0, len(rows) - 1))]
        row[draw(st.integers(0, len(row) - 1))] = draw(CELLS)
    return rows[: draw(st.integers(1, 30))]


@settings(max_examples=400)
@given(
    draw_edited_table([*LAYOUTS.values(), WIDE, BY_CRITERION])
    | st.lists(st.lists(CELLS, max_size=5), max_size=6),
    st.none() | draw_edited_table([WEIGHTS]),
    st.none() | draw_edited_table([PANELS]),
)
@pytest.mark.slow
def test_any_grid_gives_a_result_or_our_own_message(marks, criteria, proposals):
    result = call_rank(marks, criteria, proposals)
    if isinstance(result, str):
        assert result.startswith("#SEJ ")
    else:
        assert all(isinstance(row[2], float) == (row[4] > 0) for row in result[1:])

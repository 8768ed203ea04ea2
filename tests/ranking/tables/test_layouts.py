"""What is no mark never counts, and no mark, cost or threshold is lost or misread."""

import pytest

import sejxl
from tests.samples import write_csv, write_workbook

GRID = [["proposal", "Ann", "Bob", "Cy"], ["P1", 8, 9, 8], ["P2", 5, 4, 7], ["P3", 7, 6, 9]]
HEADER = ["proposal", "reviewer", "mark"]
ROWS = [[row[0], name, x] for row in GRID[1:] for name, x in zip(GRID[0][1:], row[1:], strict=True)]
LIST = [HEADER, *ROWS]


def rank_by_mean(marks, settings="high", criteria=None, proposals=None):
    result = sejxl.call("SEJ_RANK", marks, settings, "mean", criteria, proposals)
    return result if isinstance(result, str) else [row[:4] for row in result[1:]]


def append_column(rows, heading, *values):
    return [[*row, value] for row, value in zip(rows, [heading, *values], strict=True)]


CLEAN = rank_by_mean(LIST)


@pytest.mark.parametrize(
    "marks",
    [
        [[n or "No.", *row] for n, row in enumerate(GRID)],
        [[n or "Lfd", *row] for n, row in enumerate(GRID)],
        [row[::-1] for row in GRID],
        [[*HEADER, "cost"], [None, None, "-", "$"], *([*row, 5] for row in ROWS)],
        append_column(GRID, "ID", 1, 2, 3),
        append_column(GRID, "Duration (months)", 12, 48, 24),
        append_column(GRID, "Moyenne", 8.3, 5.3, 7.3),
        append_column(append_column(GRID, "Max", 9, 7, 9), "SD", 0.58, 1.53, 1.53),
        [*GRID, ["Reviewer average", 6.7, 6.3, 8], ["Max", 8, 9, 9], ["Std dev", 1.5, 2.5, 1]],
        [["proposal", "Max", "Min Li", "SD"], *GRID[1:]],
        [["proposal", "NR", "ID", "N"], *GRID[1:]],
        append_column(append_column(GRID, "N", 3, 3, 3), "Pages", 9, 15, 12),
        [
            ["Project", "Spring call"],
            *GRID,
            ["Number of reviews", 3, 3, 3],
            [],
            ["Checked by", "Jo"],
        ],
        [["Project", "Spring call", "Reviewer", "all"], *LIST],
        [[*HEADER[:2], "Score (1-9)", "Overall confidence", "Age"], *([*r, 3, 1] for r in ROWS)],
        [[*HEADER[:2], "Final score", "Reason for score"], *([*r, "good"] for r in ROWS)],
        [[None, "P1", "P2", "P3"], *map(list, list(zip(*GRID, strict=True))[1:])],
        [HEADER, *([p, "SD" if name == "Bob" else name, x] for p, name, x in ROWS)],
        [["proposal", "reviewer", "Overall merit", "Confidence score"], *([*r, 3] for r in ROWS)],
        [["Proposal", "Proposal ID", *HEADER[1:]], *(["Same title", *row] for row in ROWS)],
        [[*HEADER, "COI"], *([*row, "no"] for row in ROWS), ["P2", "Dee", 10, "yes"]],
        [
            ["proposal", *(f"{x} {y}" for y in "ABC" for x in ("Reviewer", "Score")), "Score"],
            *([p, 101, a, 102, b, 103, c, 1] for p, a, b, c in GRID[1:]),
        ],
    ],
)
def test_the_same_as_the_clean_list(marks):
    assert rank_by_mean(marks) == CLEAN


def test_proposals_whose_names_have_attribute_words():
    assert len(rank_by_mean([GRID[0], ["RANGE", 1, 2, 3], ["Max", 1, 2, 3], *GRID[1:]])) == 5
    by_reviewer = [["reviewer", "Low cost homes", "Long range radar"], ["Ann", 9, 2], ["Bob", 8, 3]]
    assert [row[1] for row in rank_by_mean(by_reviewer)] == by_reviewer[0][1:]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        (append_column(GRID, "Mark", 8, 5, 7), '"Mark" may not be a reviewer'),
        (append_column(GRID, "Looptijd", 12, 48, 24), '"Looptijd" may not be a reviewer'),
        ([*GRID, ["proposal", "Dee", "Eve", "Flo"], ["P4", 1, 2, 3]], "this second header has"),
        ([HEADER, ["P1", "Ann", "(8)"], *ROWS[1:]], '"(8)" is in brackets'),
        (
            [["proposal", "reviewer", "Impact", "Budget score"], *([*row, 3] for row in ROWS)],
            '"Impact" and "Budget score" could each be the mark',
        ),
    ],
)
def test_what_could_be_misread_is_an_error(marks, message):
    assert message in rank_by_mean(marks)


def test_a_reviewer_with_only_unknown_grades_is_not_left_out():
    marks = [["proposal", "Ann", "Bob"], ["P1", "A", "A+"], ["P2", "B", "B+"]]
    assert '"A+" is not a number' in rank_by_mean(marks, [["best", "high"], ["grades", "A=5; B=4"]])


def test_percent_signs_follow_a_scale_up_to_100():
    marks = [HEADER, *([p, name, f"{x}0%"] for p, name, x in ROWS)]
    result = rank_by_mean(marks, [["best", "high"], ["highest_mark", 100]])
    assert [row[2] for row in result] == pytest.approx([10 * row[2] for row in CLEAN])


def list_decisions(cost, budget, unit="money"):
    settings = [["best", "high"], ["model", "mean"], ["budget_unit", unit]]
    costs = [["proposal", "cost"], *([row[0], cost] for row in GRID[1:])]
    result = sejxl.call("SEJ_FUNDING", LIST, settings, budget, None, costs if cost else None)
    return result if isinstance(result, str) else [row[7] for row in result[1:]]


@pytest.mark.parametrize(
    ("cost", "budget"), [("€ 110.000", 300_000), ("£110,000", "300,000"), (110_000, "€300.000")]
)
def test_money_has_no_three_decimals(cost, budget):
    assert (
        list_decisions(cost, budget)
        == list_decisions(110_000, 300_000)
        != list_decisions(110, 300_000)
    )


def test_doubtful_money_is_an_error():
    assert '"110.000" is ambiguous' in list_decisions("110.000", 300_000)
    assert "set budget_unit to money" in list_decisions(None, 300_000, "proposals")


def test_thresholds_are_kept_or_refused():
    marks = [[*HEADER, "criterion"], *([*row, name] for row in ROWS for name in ("X", "Y"))]

    def rank_with_threshold(heading, threshold, *more):
        rows = [["criterion", "weight", heading], ["X", 1, threshold], ["Y", 1, None], *more]
        return rank_by_mean(marks, [["best", "high"], ["highest_mark", 10]], rows)

    assert [row[0] for row in rank_with_threshold("Minimum score", 6)] == [1, 2, ""]
    assert "Total" in rank_with_threshold("threshold", None, ["Total", None, 6])
    assert all(
        "must be a mark on the scale" in rank_with_threshold("threshold", x) for x in ("70%", 70)
    )


def test_an_ineligible_proposal_has_no_rank():
    proposals = [["proposal", "Eligible"], ["P1", "no"], ["P2", "yes"], ["P3", None]]
    assert [row[:2] for row in rank_by_mean(LIST, proposals=proposals)] == [
        [1, "P3"],
        [2, "P2"],
        ["", "P1"],
    ]


def test_files_with_other_layouts(tmp_path):
    own = {x: [HEADER[::2], *(row[::2] for row in ROWS if row[1] == x)] for x in GRID[0][1:]}
    listing = [["Application", "Title", "Institution", "Country"], ["P1", "Dikes", "Uni", "UK"]]
    across = [["Reviewer", "P1", "P2", "P3"], *list(zip(*GRID, strict=True))[1:]]
    for path in (
        write_workbook(tmp_path / "own.xlsx", **own),
        write_workbook(tmp_path / "listed.xlsx", Scores=LIST, Applications=listing),
        write_csv(tmp_path / "across.csv", across),
    ):
        result = sejxl.rank(sejxl.read(path), best="high", model="mean")
        assert result.iloc[:, :4].to_numpy().tolist() == CLEAN

"""An input gives the clean result, or an error whose offered line gives the clean result."""

import random
import re
from contextlib import suppress

import openpyxl
import pytest

import sejxl
from sejxl.core.errors import InputError
from tests.samples import write_csv, write_workbook

HEADER = ["proposal", "reviewer", "mark"]
REVIEWERS = ["Ann Lee", "Bob Call", "Cy Fox", "Dee Roe"]
_generator = random.Random(1)
GRID = [
    ["proposal", *REVIEWERS],
    *([f"P{number}", *_generator.choices(range(2, 10), k=4)] for number in range(1, 10)),
]
ROWS = [[row[0], name, x] for row in GRID[1:] for name, x in zip(REVIEWERS, row[1:], strict=True)]
SETTINGS = {"best": "high", "model": "mean", "budget": 3}


def rank_file(path, **settings):
    table = sejxl.rank(sejxl.read(path, **SETTINGS, **settings)).dropna(subset="rank")
    return [(x.proposal, round(x.score, 9), x.reviews) for x in table.itertuples()]


def compute_expected(rows):
    marks = {}
    for proposal, _, mark in rows:
        marks.setdefault(proposal, []).append(mark)
    results = [(name, round(sum(x) / len(x), 9), len(x)) for name, x in marks.items()]
    return sorted(results, key=lambda result: (-result[1], result[0]))


CLEAN = compute_expected(ROWS)
WITHOUT_P1 = [result for result in CLEAN if result[0] != "P1"]


def list_remedies(message):
    """Parse each group of options that a message offers into keyword arguments."""
    remedies = []
    for line in re.findall(r'(?:--(?:map|set) "[^"]*" ?)+', message):
        options = re.findall(r'--(map|set) "([^"]*)=([^"=]*)"', line)
        mapping = {name: value for kind, name, value in options if kind == "map"}
        remedies.append({x: y for kind, x, y in options if kind == "set"} | {"mapping": mapping})
    return remedies


def add_column(rows, header, get_cell):
    return [[*rows[0], header], *([*row, get_cell(row)] for row in rows[1:])]


def build_export(header, format_row):
    return [header, *(format_row(number, *row) for number, row in enumerate(ROWS, 1))]


@pytest.mark.parametrize(
    "rows",
    [
        build_export(
            ["paper", "title", "review", "email", "reviewername", "Overall merit", "Expertise"],
            lambda n, p, r, m: [p, f"On {p}", f"{n}A", f"{r[:2]}@example.org", r, m, n % 3],
        ),
        build_export(
            [
                "Paper ID",
                "Reviewer Name",
                "Reviewer Number",
                "Q1 (Overall Rating)",
                "Q1 (Overall Rating - Value)",
            ],
            lambda n, p, r, m: [p, r, n % 3, "Weak accept", m],
        ),
        build_export(
            [
                "#",
                "submission #",
                "member #",
                "member name",
                "scores",
                "total score",
                "reviewer email",
            ],
            lambda n, p, r, m: [n, p, len(r), r, f"Overall evaluation: {m}\nConfidence: 3", m, ""],
        ),
        build_export(
            ["forum", "signatures", "rating", "confidence"],
            lambda n, p, r, m: [p, r, f"{m}: Top 50% of papers", "3: sure"],
        ),
        build_export(HEADER, lambda n, p, r, m: [p, r, [f"{m} - Good", f"Fair ({m})"][n % 2]]),
        add_column([HEADER, *ROWS], "Total score", lambda row: 1),
        build_export(HEADER, lambda n, p, r, m: [p, r, f"{m}/10"]),
        [
            ["proposal", "criterion", *REVIEWERS],
            *([x[0], y, *x[1:]] for x in GRID[1:] for y in ("overall", "Plan")),
        ],
        add_column(GRID, "Total", lambda row: sum(row[1:])),
        add_column(GRID, "Summe", lambda row: sum(row[1:])),
        add_column(GRID, "Year", lambda row: 2026),
        [["proposal", *(f"{name} score" for name in REVIEWERS)], *GRID[1:]],
        [*add_column([HEADER, *ROWS], "Exclude", lambda row: ""), ["P1", "Eve", 9, "yes"]],
        [
            *add_column([HEADER, *ROWS], "Any conflict of interest?", lambda _: "No"),
            ["P1", "Eve", 9, "Yes"],
        ],
    ],
    ids=lambda rows: str(rows[0][-1]),
)
def test_certain_input_is_read_unaided(tmp_path, rows):
    assert rank_file(write_csv(tmp_path / "input.csv", rows)) == CLEAN


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            build_export([*HEADER[:2], "Review Vote", "Total Score"], lambda n, *row: [*row, 21]),
            '"Review Vote" and "Total Score" could each be the mark',
        ),
        (build_export([*HEADER[:2], "OveMer", "RevExp"], lambda n, *row: [*row, 2]), "OveMer"),
        (
            build_export(["ID", "Which proposal is it?", "Reviewer", "Score"], lambda *row: row),
            'lacks "proposal"',
        ),
        (
            build_export(
                ["PI", "proposal title", "Rev lname", "Rev fname", "Score"],
                lambda n, p, r, m: [f"{p} PI", p, *r.split()[::-1], m],
            ),
            'lacks "proposal" and "reviewer"',
        ),
        ([["proposal", "judged by", "mark"], *ROWS], 'lacks "reviewer"'),
        (add_column(GRID, "Team size", lambda row: row[1] % 3 + 2), '"Team size" may not be'),
        (add_column(GRID, "Std dev", lambda row: 3), '"Std dev" may not be'),
        (add_column(GRID, "Mean", lambda row: 5), '"Mean" may not be'),
        ([["Pie", *(f"Judge {x}" for x in range(1, 5))], *GRID[1:]], 'lacks "proposal"'),
        (
            [
                ["Email Address", *(f"Rate [{row[0]}]" for row in GRID[1:])],
                *[*zip(*GRID, strict=True)][1:],
            ],
            'lacks "reviewer"',
        ),
        ([["item_id", "user_id", "rating"], *ROWS], 'lacks "proposal" and "reviewer"'),
        ([["paper_id", 0, 1, 2, 3], *GRID[1:]], "do not say who gave them"),
        ([["proposal", *(f"Score {x}" for x in range(1, 5))], *GRID[1:]], "do not say who"),
        ([["voorstel", "beoordelaar", "cijfer"], *ROWS], 'lacks "proposal", "reviewer" and "mark"'),
        (
            add_column([[*HEADER[:2], "Merit"], *ROWS], "Average score", lambda row: 5.5),
            '"Merit" and "Average score"',
        ),
        (add_column(GRID, "Gewogen", lambda row: 0.3 * sum(row[1:])), '"Gewogen" may not be'),
        ([HEADER, *ROWS, ["P1", "Eve", -1]], "the mark -1 is far outside"),
        ([HEADER, *ROWS, ["P1", "Eve", 22]], "the mark 22 is far outside"),
        ([HEADER, *ROWS, ["P1", "Eve", -999]], "code for a missing value"),
        (add_column([HEADER, *ROWS], "status", lambda row: "Triaged"), 'unknown value "Triaged"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_input_is_read_with_the_first_offered_line(tmp_path, rows, cause):
    path = write_csv(tmp_path / "input.csv", rows)
    with pytest.raises(InputError, match=cause) as error:
        rank_file(path)
    assert rank_file(path, **list_remedies(str(error.value))[0]) == CLEAN


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row[1:] for row in GRID[1:]], "no header row was found"),
        (
            [["Proposal ID", "Reviewer scores"], *([x[0], f"{x[1]}, {x[2]}"] for x in GRID[1:])],
            "several marks in one cell",
        ),
        ([HEADER, ["P01", *ROWS[0][1:]], *ROWS[1:]], 'spelt almost like "P1"'),
        ([*GRID, ["MEDIAN", 9, 9, 9, 9]], '"MEDIAN", but its numbers do not follow'),
        (
            [["proposal", "Reviewer 1", "Reviewer 2", "Reviewer 3"], ["P1", 1, 2, 3], ["P2", 2, 3]],
            "do not say who gave them",
        ),
        (
            add_column([HEADER, *ROWS], "withdrawn", lambda row: "yes" * (row == ROWS[1])),
            "P1 is withdrawn in another row",
        ),
        (
            add_column([HEADER, *ROWS], "I confirm that I have no conflict", lambda row: "yes"),
            "if it denies one",
        ),
        (
            [[*HEADER, "stage"], *([*row, "north"] for row in ROWS[:5]), [*ROWS[6], "south"]],
            "order of the stages north and south is not certain",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_input_names_its_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        rank_file(write_csv(tmp_path / "input.csv", rows))


@pytest.mark.parametrize(
    "marks", [[1, 2, 3, 9], [-2, -1, 0, 3], [1, 8, 9, 10], [0, 5, 10], [35, 90]]
)
def test_ordinary_scales_have_no_outlier(marks):
    rows = [HEADER, *([f"P{index}", "A", mark] for index, mark in enumerate(marks * 3))]
    assert isinstance(sejxl.call("SEJ_RANK", rows, "high"), list)


@pytest.mark.parametrize(
    ("header", "flagged", "other"),
    [
        ("eligible", "no", "yes"),
        ("Eligibility", "Not eligible", "Eligible"),
        ("ineligible", "x", None),
        ("exclude", "excluded", None),
        ("withdrawn", True, False),
        ("Withdrawn on", "2027-01-04", None),
        ("Eligibility check", "Fail", "Pass"),
        ("Status", "Withdrawn", "submitted"),
    ],
)
def test_exclusions_apply_in_any_table(tmp_path, header, flagged, other):
    def add_flag_column(rows):
        return add_column(rows, header, lambda row: flagged if row[0] == "P1" else other)

    listing = add_flag_column([row[:1] for row in GRID])
    for index, sheets in enumerate(
        [
            {"Marks": add_flag_column([HEADER, *ROWS])},
            {"Marks": add_flag_column(GRID)},
            {"Marks": GRID, "Applications": listing},
        ]
    ):
        assert rank_file(write_workbook(tmp_path / f"{index}.xlsx", **sheets)) == WITHOUT_P1


@pytest.mark.parametrize(
    "sheets",
    [
        {"Marks": GRID, "Conflicts": [HEADER[:2], ["P1", "ann lee"]]},
        {"Marks": GRID, "Conflicts": [GRID[0], ["P1", "x"], ["P2", "no"]]},
        {"Marks": GRID, "Proposals": [["proposal", "Conflicts"], ["P1", "Ann Lee"]]},
        {"Marks": GRID, "Reviewers": [["reviewer", "COI"], ["Ann Lee", "P1"], ["Eve", "P2, P3"]]},
        {"Marks": add_column(GRID, "COI", lambda row: "Ann Lee" * (row[0] == "P1"))},
        {
            "Marks": [
                [*HEADER, "stage"],
                *([*x, "after"] for x in ROWS),
                ["P1", "Ann Lee", "COI", "before"],
            ]
        },
    ],
)
def test_a_conflict_sets_the_mark_aside(tmp_path, sheets):
    path = write_workbook(tmp_path / "input.xlsx", **sheets)
    assert rank_file(path) == compute_expected(ROWS[1:])
    assert "set aside" in " ".join(sejxl.check(path, best="high")["problem"])
    sejxl.convert(path, tmp_path / "converted.csv")
    assert rank_file(tmp_path / "converted.csv") == compute_expected(ROWS[1:])


@pytest.mark.parametrize(
    "sheets",
    [
        {"Withdrawn": [["proposal"], ["P1"]]},
        {"Proposals": [["proposal", "Ruled ineligible"], ["P1", "yes"]]},
    ],
)
def test_an_unread_exclusion_is_an_error(tmp_path, sheets):
    with pytest.raises(InputError, match=r"(?i)withdrawn|ineligible"):
        rank_file(write_workbook(tmp_path / "a.xlsx", Marks=GRID, **sheets))


def test_a_misspelt_conflict_is_an_error(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Marks=GRID, Conflicts=[HEADER[:2], ["P1", "Lee"]])
    with pytest.raises(InputError, match=r'Conflicts!B2.*Did you mean "Ann Lee"'):
        rank_file(path)


def test_an_excluded_reviewer_has_no_marks(tmp_path):
    reviewers = [["reviewer", "exclude"], ["Cy Fox", "yes"]]
    path = write_workbook(tmp_path / "a.xlsx", Marks=GRID, Reviewers=reviewers)
    assert rank_file(path) == compute_expected([row for row in ROWS if row[1] != "Cy Fox"])


def test_a_criterion_marked_not_applicable_omits_its_review(tmp_path):
    rows = [
        [*HEADER[:2], "Need", "Plan"],
        *([*row, row[2]] for row in ROWS),
        ["P1", "Eve", 9, "N/A"],
    ]
    criteria = [["criterion", "weight"], ["Need", 1], ["Plan", 1]]
    path = write_workbook(tmp_path / "a.xlsx", Marks=rows, Criteria=criteria)
    assert rank_file(path) == CLEAN
    assert "left out: it has no mark for Plan" in " ".join(
        sejxl.check(path, best="high")["problem"]
    )


def test_a_sheet_for_each_reviewer_can_have_criteria(tmp_path):
    sheets = {
        name: [
            ["proposal", "Need", "Plan"],
            *([x[0], x[2] + 1, x[2] - 1] for x in ROWS if x[1] == name),
        ]
        for name in REVIEWERS
    }
    criteria = [["criterion", "weight"], ["Need", 1], ["Plan", 1]]
    assert rank_file(write_workbook(tmp_path / "a.xlsx", **sheets, Criteria=criteria)) == CLEAN


def apply_edit(kind, rows, generator):
    """Return the edited sheets, and a text that an error must name."""
    middle = generator.randrange(2, len(rows) - 1)
    if kind == "extra sheet":
        notes = [["Meeting", "Room"], ["4 May", generator.randrange(99)]]
        return {"Marks": rows, "Agenda": notes}, "Agenda"
    if kind == "extra column":
        name = generator.choice(["Team size", "Pages", "Final score", "Confidence", "Total", "Age"])
        position = generator.randrange(1, len(rows[0]) + 1)
        cells = [name, *generator.choices(range(2, 10), k=len(rows) - 1)]
        edited = [[*x[:position], y, *x[position:]] for x, y in zip(rows, cells, strict=True)]
        return {"Marks": edited}, name
    if kind == "extra row":
        label = generator.choice(["Total", "Average", "Mean score"])
        numbers = [x + 0.5 if isinstance(x, int) else None for x in rows[middle][1:]]
        return {"Marks": [["Spring call"], [], *rows, [label, *numbers]]}, label
    if kind == "renamed header":
        index = generator.randrange(3) if rows[0] == HEADER else 0
        name = generator.choice(["Field A", "Kolom", "Q7"])
        return {"Marks": [[*rows[0][:index], name, *rows[0][index + 1 :]], *rows[1:]]}, name
    if kind == "split table":
        name = generator.choice(["Late marks", "Marks (2)", "Sheet2"])
        return {"Marks": rows[:middle], name: [rows[0], *rows[middle:]]}, name
    if kind == "summary name":
        name, person = generator.choice(["Max", "Sum", "Mean", "SD"]), generator.choice(REVIEWERS)
        return {"Marks": [[name if x == person else x for x in row] for row in rows]}, name
    return {"Marks": rows, "hidden": rows[:middle]}, "hidden"


EDITS = [
    "extra sheet",
    "extra column",
    "extra row",
    "renamed header",
    "split table",
    "summary name",
    "hidden copy",
]


@pytest.mark.slow
@pytest.mark.parametrize("kind", EDITS)
@pytest.mark.parametrize("rows", [[HEADER, *ROWS], GRID], ids=["list", "grid"])
def test_ordinary_edits_never_give_other_numbers(tmp_path, kind, rows):
    for seed in range(5):
        sheets, subject = apply_edit(kind, rows, random.Random(seed))
        path = write_workbook(tmp_path / f"{seed}.xlsx", **sheets)
        if "hidden" in sheets:
            workbook = openpyxl.load_workbook(path)
            workbook["hidden"].sheet_state = "hidden"
            workbook.save(path)
        try:
            outcomes = [rank_file(path)]
        except InputError as error:
            outcomes = [str(error)]
        if isinstance(message := outcomes[0], str):
            assert subject in message
            for remedy in list_remedies(message):
                with suppress(InputError):
                    outcomes.append(rank_file(path, **remedy))
        assert CLEAN in outcomes, (seed, outcomes[0])


@pytest.mark.parametrize("name", ["input.csv", "marks.csv"])
def test_criteria_under_reviewers_names_are_refused_with_the_cause(tmp_path, name):
    header = [["", "Ann", "", "Bob"], ["proposal", "Impact", "Quality", "Impact", "Quality"]]
    path = write_csv(tmp_path / name, [*header, ["P1", 4, 5, 3, 4], ["P2", 2, 3, 2, 2]])
    with pytest.raises(InputError, match="Marks needs one header row"):
        rank_file(path)

"""Other people's headers are read as they mean, or refused with a line that works."""

import pytest

from tests.classical.tables.sheets import (
    describe_panel,
    list_messages,
    list_offered_mappings,
    read_sheets,
)
from tests.samples import ANSWERS, ITEMS, edit_cells

HEADER, *BODY = ANSWERS
NAMES = [row[0] for row in ITEMS[1:]]


def read_answers(rows, **settings):
    return read_sheets({"Data": rows}, **settings).panel


def build_survey(titles, suffixes, cells=lambda expert: [expert]):
    header = [*titles, *(item + suffix for item in NAMES for suffix in suffixes)]
    return [
        header,
        *([*cells(x), *(v for row in BODY if row[0] == x for v in row[2:])] for x in "ABC"),
    ]


def build_item_rows(*headers, experts="ABC"):
    rows = [
        [item, *(v for x in experts for row in BODY if row[:2] == [x, item] for v in row[2:])]
        for item in NAMES
    ]
    return [*headers, *rows]


def append_column(rows, header, get_cell):
    return [[*rows[0], header], *([*row, get_cell(row)] for row in rows[1:])]


@pytest.mark.parametrize(
    "rows",
    [
        [["Expert ID", "LabelQuestion", "Q5th", "Q50th", "Q95th"], *BODY],
        [
            ["Expert_ID", "Q_ID", "5%ile (0;inf) [m]", "50%ile (0;inf) [m]", "95%ile (0;inf) [m]"],
            *BODY,
        ],
        [
            ["expert", "item", "Percentile", "Value"],
            *([*x[:2], level, x[i]] for i, level in ((3, 50), (2, 5), (4, 95)) for x in BODY),
        ],
        [
            ["expert", "item", "quantile", "answer"],
            *(
                [*x[:2], level, x[i]]
                for x in BODY
                for i, level in ((2, "0,05"), (3, "median"), (4, "95%"))
            ),
        ],
        build_survey(
            ["ID", "Email", "Name"],
            [" - 5%", " - 50%", " - 95%"],
            lambda x: [ord(x), f"{x}@example.org", x],
        ),
        [
            ["Q0", *(f"Q{x}_{y}" for x in "1234" for y in "123")],
            *(survey := build_survey(["Your name"], [" - 5%", " - 50%", " - 95%"]))[:1],
            ['{"ImportId":"QID1"}'] * 13,
            *survey[1:],
        ],
        append_column(ANSWERS, "Confidence", lambda _: "90%"),
        [survey[0], [None, *["mm"] * 12], *survey[1:]],
        build_item_rows(["item", *(f"{x} {level}" for x in "ABC" for level in HEADER[2:])]),
        build_item_rows([None, "A", None, None, "B", None, None, "C"], ["item", *HEADER[2:] * 3]),
        build_item_rows(
            ["Question", "A", None, None, "B", None, None, "C"], [None, *[0.05, 0.5, 0.95] * 3]
        ),
        append_column(ANSWERS, "Confidence", lambda _: 3),
        append_column(
            [*ANSWERS, ["D", "Wind", 1, 2, 3], ["A", "Old", 1, 2, 3]],
            "exclude",
            lambda x: "yes" if x[4] == 3 else "no",
        ),
    ],
)
def test_read_unaided(rows):
    assert describe_panel(read_answers(rows)) == describe_panel(read_answers(ANSWERS))


@pytest.mark.parametrize(
    ("rows", "choice"),
    [
        ([["id", "var", "q1", "q2", "q3"], *BODY], 0),
        ([["expert", "item", "low", "best", "high"], *BODY], 0),
        ([["expert", "item", "worst case", "typical", "optimistic"], *BODY], 0),
        ([["expert", "item", "5%", "50%", "top"], *BODY], 0),
        (build_survey(["name"], ["_min", "_best", "_max"]), 0),
        (build_survey(["name"], ["_1", "_2", "_3"]), 0),
        (build_survey(["Colour"], [" - 5%", " - 50%", " - 95%"]), 0),
        (
            [
                ["expert", "item", "quantile", "value"],
                *([*x[:2], i - 1, x[i]] for x in BODY for i in (2, 3, 4)),
            ],
            0,
        ),
        (
            [
                ["expert", "item", "level", "value"],
                *([*x[:2], "  abc"[i], x[i]] for x in BODY for i in (2, 4, 3)),
            ],
            0,
        ),
        (
            [
                ["user_name", "item", "element", "value"],
                *([*x[:2], HEADER[i], x[i]] for x in BODY for i in (2, 4, 3)),
            ],
            0,
        ),
        (
            build_item_rows(
                ["item", *(f"{x} {y}" for x in ("A", "B", "C", "Mean") for y in HEADER[2:])],
                experts="ABCA",
            ),
            0,
        ),
        (append_column(ANSWERS, "Confidence", lambda _: 70), 1),
        (append_column(ANSWERS, "max", lambda row: row[4] * 2), 1),
        (append_column(ANSWERS, "Use in analysis", lambda _: 1), 0),
        ([*ANSWERS, ["Example", "Wind", 1, 2, 3]], 0),
    ],
)
def test_the_offered_line_gives_the_clean_panel(rows, choice):
    mapping = list_offered_mappings(list_messages({"Data": rows})[0])[choice]
    assert describe_panel(read_answers(rows, mapping=mapping)) == describe_panel(
        read_answers(ANSWERS)
    )
    assert not [
        x for x in list_messages({"Data": rows}, "warning", mapping=mapping) if x.startswith("map")
    ]


@pytest.mark.parametrize(
    ("headers", "levels", "limits"),
    [
        (["Q1", "Median", "Q3"], [0.25, 0.5, 0.75], None),
        (["Lower quartile", "Median", "Upper quartile"], [0.25, 0.5, 0.75], None),
        ([1, 50, 99], [0.01, 0.5, 0.99], None),
        (["P1", "50%", "99%"], [0.01, 0.5, 0.99], None),
        ([0.4, 0.7, 1], [0.4, 0.7], [float("nan"), 30]),
        (["0%", "50%", "100%"], [0.5], [10, 30]),
    ],
)
def test_levels(headers, levels, limits):
    panel = read_answers([["expert", "item", *headers], ["A", "T", 10, 20, 30]])
    assert panel.levels.tolist() == levels
    assert (
        panel.limits is None
        if limits is None
        else panel.limits[0, 0] == pytest.approx(limits, nan_ok=True)
    )


def test_first_and_last_names_are_joined():
    rows = build_survey(
        ["First Name", "Last Name", "Email address"],
        [" - 5%", " - 50%", " - 95%"],
        lambda x: ["Ana", x, x],
    )
    assert read_answers(rows).experts == ("Ana A", "Ana B", "Ana C")


def test_an_item_in_two_columns_is_joined_on_request():
    rows = append_column(
        [HEADER, *([x[0], "1A", *x[2:]] for x in BODY)],
        "species",
        lambda x: BODY[[y[2:] for y in BODY].index(x[2:])][1],
    )
    (message,) = list_messages({"Data": rows})
    assert read_answers(rows, mapping=list_offered_mappings(message)[0]).items[0] == "1A Damage"


def test_the_header_of_items_is_never_a_data_row():
    items = [
        ["IDX", "SHORT Q", "REALIZATION", "QUEST_TYPE"],
        *([i, x[0], x[1], "seed"] for i, x in enumerate(ITEMS[1:])),
    ]
    (message,) = list_messages({"Answers": ANSWERS, "Items": items})
    assert list_offered_mappings(message) == [{"SHORT Q": "item"}]


@pytest.mark.parametrize(
    ("header", "on", "off"),
    [
        ("exclude", None, "x"),
        ("Withdrawn", "no", "yes"),
        ("eligibility", "eligible", "ineligible"),
        ("status", "active", "Withdrawn"),
    ],
)
@pytest.mark.parametrize("sheet", ["Experts", "Sheet2"])
def test_columns_that_switch_an_expert_off(header, on, off, sheet):
    experts = [["expert", header], ["A", on], ["B", off], ["C", on]]
    assert read_sheets({"Answers": ANSWERS, sheet: experts}).panel.experts == ("A", "C")


def test_an_item_called_total_is_data_where_items_lists_it():
    answers, items = (
        [["Total" if x == "Damage" else x for x in row] for row in rows]
        for rows in (ANSWERS, ITEMS)
    )
    assert "Total" in read_sheets({"Answers": answers, "Items": items}).panel.items
    assert '"Total=item"' in list_messages({"Answers": answers})[0]


def test_an_item_may_be_called_like_a_level():
    rows = [["name", "Q1 - 5%", "Q1 - Median", "Q1 - 95%"], ["A", 1, 2, 3]]
    assert read_answers(rows).answers.tolist() == [[[1, 2, 3]]]


def test_bounds_may_be_infinite_and_need_their_own_header():
    items = append_column(append_column(ITEMS, "lower bound", lambda _: 0), "max", lambda _: "inf")
    sheets = {"Answers": ANSWERS, "Items": items}
    mapping = list_offered_mappings(list_messages(sheets)[0])[0]
    panel = read_sheets(sheets, mapping=mapping).panel
    assert (panel.lower[0], panel.upper[0]) == (0, float("inf"))


def test_a_sheet_for_each_round():
    sheets = {"Round 1": ANSWERS, "Round 2": [HEADER, ["A", "Damage", 1, 2, 3]]}
    elicitation = read_sheets(sheets, mapping=dict.fromkeys(sheets, "Answers"))
    assert [panel.answers[0, 0, 1] for _, panel in elicitation.rounds] == [20000, 2]


def test_background_is_the_scale_where_it_holds_scales():
    items = edit_cells(ITEMS, {(0, 2): "Background"})
    assert read_sheets({"Answers": ANSWERS, "Items": items}).panel.log.sum() == 2


def test_realisations_as_rows_of_the_long_layout():
    rows = [*ANSWERS, ["True value", "Wind", None, 6.5, None]]
    assert read_answers(rows).realisations[-1] == 6.5


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (edit_cells(ANSWERS, {(3, 0): None}), "Data!A4: this answer has no expert"),
        (
            [
                HEADER,
                *(
                    [{"B": "Benn" if x[1] == "Wind" else "Ben"}.get(x[0], x[0]), *x[1:]]
                    for x in BODY
                ),
            ],
            "Benn answered only items that Ben did not",
        ),
        (
            edit_cells(
                build_survey(["name"], [" - 5%", " - 50%", " - 95%"]), {(0, 1): "Rainfal - 5%"}
            ),
            "Rainfal has no column for 50% and 95%",
        ),
        (
            [
                [None, None, "Rain", None, None, "Wind"],
                ["expert", *HEADER[2:] * 2],
                ["A", 1, 2, 3, 4, 5, 6],
            ],
            'lacks "item"',
        ),
        (
            append_column(ANSWERS, "exclude", lambda x: "yes" if x == BODY[4] else None),
            "one answer or the whole expert",
        ),
        (
            [
                ["expert", "item", "level", "value"],
                ["A", "S", "5%", 1],
                ["A", "S", "95%", 3],
                ["A", "S", "5%", 2],
            ],
            "twice",
        ),
        (
            [
                ["expert", "item", "level", "value", "truth"],
                ["A", "S", "5%", 1, 2],
                ["A", "S", "95%", 3, 4],
            ],
            "is 4 here, but 2",
        ),
    ],
)
def test_errors_name_their_cause(rows, expected):
    assert expected in " ".join(list_messages({"Data": rows}))

"""Four-step answers, plausible limits, levels by item, switches, branches, groups and rounds."""

from math import nan

import pytest

import sejxl
from sejxl.classical.tables.reader import read_elicitation, read_items, tabulate_four_step
from tests.classical.tables.sheets import (
    describe_panel,
    list_messages,
    list_offered_mappings,
    load_sheets,
    read_sheets,
)
from tests.samples import ANSWERS, ITEMS, edit_cells

FOUR_STEP = [
    ["expert", "item", "lowest", "highest", "best", "confidence"],
    ["A", "T", 10, 40, 20, 50],
    ["B", "T", 15, 25, 18, 80],
]
SHELF = [
    ["expert", "item", "L", "Q1", "Median", "Q3", "U"],
    ["A", "T", 1, 10, 20, 30, 100],
    ["B", "T", None, 15, 18, 25, 60],
]
BRANCHES = [
    ["item", "branch_of", "total", "realisation", "include"],
    ["Rainfall", None, None, 1320, None],
    ["Wind", "Type", 100, None, None],
    ["Share", "type", None, None, None],
    ["Damage", None, None, None, None],
]
ROUNDS = [
    [*ANSWERS[0], "round"],
    *([*row, None] for row in ANSWERS[1:]),
    ["A", "Damage", 1, 2, 3, 2],
    ["A", "Wind", 6, 6.5, 7, "Round 2"],
    ["D", "Wind", 6, 6.5, 7, 2],
]


@pytest.mark.parametrize(
    ("item", "settings", "expected"),
    [
        (["uni", None], {}, [4, 20, 52]),
        (["uni", 50], {}, [4, 20, 50]),
        (["log", None], {}, [20 / 2**1.6, 20, 20 * 2**1.6]),
        (["uni", None], {"interval_level": 0.9}, [2, 20, 56]),
    ],
)
def test_four_step_answers_are_standardised(item, settings, expected):
    elicitation = read_sheets(
        {"Answers": FOUR_STEP, "Items": [["item", "scale", "max"], ["T", *item]]}, **settings
    )
    assert elicitation.panel.levels.tolist() == ([0.05, 0.5, 0.95] if settings else [0.1, 0.5, 0.9])
    assert tabulate_four_step(elicitation).iloc[0, 2:].tolist() == pytest.approx(
        [10, 20, 40, 0.5, *expected]
    )


@pytest.mark.parametrize(
    "rows",
    [
        edit_cells(FOUR_STEP, {(1, 5): 0.5, (2, 5): "80%"}),
        [["name", "T_min", "T_max", "T_best", "T_conf"], *([x[0], *x[2:]] for x in FOUR_STEP[1:])],
        [
            ["expert", "item", "Lower limit", "Upper limit", "Most likely", "Confidence (%)"],
            *FOUR_STEP[1:],
        ],
    ],
)
def test_ways_to_write_four_step_answers(rows):
    assert describe_panel(read_sheets({"Data": rows}).panel) == describe_panel(
        read_sheets({"Data": FOUR_STEP}).panel
    )


def test_confidences_that_contradict_the_headers():
    rows = [
        ["expert", "item", "Lower (5%)", "Upper (95%)", "Best estimate", "Confidence (%)"],
        *FOUR_STEP[1:],
    ]
    (message,) = list_messages({"Data": rows})
    four_step, quantiles = (
        read_sheets({"Data": rows}, mapping=x).panel for x in list_offered_mappings(message)
    )
    assert four_step.answers[0, 0].tolist() == [4, 20, 52]
    assert quantiles.answers[0, 0].tolist() == [10, 20, 40]


def test_unknown_four_step_headers_get_their_line():
    rows = [
        ["Participant", "Question", "Lowest_Pr", "Highest_Pr", "Best_Pr", "Degree_of_Belief"],
        *FOUR_STEP[1:],
    ]
    (mapping,) = list_offered_mappings(list_messages({"Data": rows})[0])
    assert read_sheets({"Data": rows}, mapping=mapping).panel.answers[0, 0].tolist() == [4, 20, 52]


def test_plausible_limits():
    assert read_sheets({"Data": SHELF}).panel.limits.ravel() == pytest.approx(
        [1, 100, nan, 60], nan_ok=True
    )
    on_bounds = {
        "Answers": edit_cells(SHELF, {(1, 2): 0, (1, 5): 100}),
        "Items": [["item", "scale", "max"], ["T", "log", 100]],
    }
    assert read_sheets(on_bounds).panel.limits[0, 0] == pytest.approx([nan, nan], nan_ok=True)


@pytest.mark.parametrize(
    ("sheets", "location", "expected"),
    [
        ({"Answers": edit_cells(FOUR_STEP, {(1, 5): 0})}, "Answers!F2", "above 0"),
        ({"Answers": edit_cells(FOUR_STEP, {(1, 5): 120})}, "Answers!F2", "at most 100%"),
        ({"Answers": edit_cells(FOUR_STEP, {(1, 5): 1})}, "Answers!F2", "rating"),
        ({"Answers": edit_cells(FOUR_STEP, {(1, 5): None})}, "Answers!F2", "missing"),
        (
            {"Answers": edit_cells(FOUR_STEP, {(1, 4): 50})},
            "Answers!D2",
            "highest must not be below best",
        ),
        (
            {"Answers": edit_cells(SHELF, {(1, 2): 12})},
            "Answers!C2",
            "below the lowest quantile, 10",
        ),
        (
            {"Answers": edit_cells(SHELF, {(2, 6): 25})},
            "Answers!G3",
            "above the highest quantile, 25",
        ),
        ({"Answers": SHELF, "Items": [["item", "max"], ["T", 90]]}, "Answers!G2", "max of 90"),
        ({"Items": edit_cells(BRANCHES, {(2, 2): None})}, "Items!C4", "no total"),
        ({"Items": edit_cells(BRANCHES, {(3, 2): 1})}, "Items!C3", "totals 1 and 100"),
        ({"Items": edit_cells(BRANCHES, {(2, 2): 0})}, "Items!C3", "above 0"),
        ({"Items": edit_cells(BRANCHES, {(3, 1): None})}, "Items!B3", "only branch"),
        ({"Items": edit_cells(BRANCHES, {(1, 1): "Type"})}, "Items!B2", "not a seed"),
        ({"Items": edit_cells(BRANCHES, {(3, 4): "no"})}, "Items!E4", "without this item"),
        ({"Items": edit_cells(BRANCHES, {(4, 2): 5})}, "Items!B5", "no branch_of"),
        ({"Answers": edit_cells(ROUNDS, {(13, 5): "final"})}, "Answers!F14", "whole number"),
        ({"Answers": edit_cells(ROUNDS, {(13, 5): None})}, "Answers!C14", "twice"),
    ],
)
def test_bad_input_is_an_error_with_its_cell(sheets, location, expected):
    (message,) = list_messages({"Answers": ANSWERS} | sheets)
    assert message.startswith(location)
    assert expected in message


def test_levels_can_differ_by_item():
    rows = [
        ["expert", "item", "5%", "25%", "50%", "75%", "95%"],
        ["A", "S", 1, 2, 3, 4, 5],
        ["B", "S", 1, 2, 4, 5, 6],
        ["A", "T", 1, None, 3, None, 5],
        ["B", "T", 2, None, 3, None, 7],
    ]
    assert read_sheets({"Data": rows}).panel.level_mask.sum(axis=1).tolist() == [5, 3]
    (warning, *_) = list_messages({"Data": edit_cells(rows, {(2, 3): None})}, "warning")
    assert "lacks 25%" in warning


def test_switching_an_item_off_equals_deleting_it_even_with_a_bad_answer():
    items = [
        [*ITEMS[0], "include"],
        *([*row, "no" if row[0] == "Wind" else None] for row in ITEMS[1:]),
    ]
    switched = read_sheets({"Answers": edit_cells(ANSWERS, {(2, 3): "x"}), "Items": items})
    deleted = read_sheets(
        {
            name: [x for x in rows if "Wind" not in x]
            for name, rows in (("Answers", ANSWERS), ("Items", ITEMS))
        }
    )
    assert describe_panel(switched.panel) == describe_panel(deleted.panel)


def test_branches_share_the_total_that_one_gives():
    branches = read_sheets({"Answers": ANSWERS, "Items": BRANCHES}).panel.branches
    assert branches == (None, None, ("type", 100), ("type", 100))


def test_groups_come_from_experts_or_from_beside_the_answers():
    groups = {"A": "Lab; field", "B": "lab", "C": None}
    beside = {"Answers": [[*ANSWERS[0], "Group"], *([*x, groups[x[0]]] for x in ANSWERS[1:])]}
    for sheets in (beside, {"Answers": ANSWERS, "Experts": [["expert", "group"], *groups.items()]}):
        assert read_sheets(sheets).panel.groups == (("Lab", "field"), ("Lab",), ())


def test_a_later_round_changes_targets_and_no_score():
    before, after = (load_sheets({"Answers": rows, "Items": ITEMS}) for rows in (ANSWERS, ROUNDS))
    assert (
        sejxl.scores(after)["calibration"][:3].tolist()
        == sejxl.scores(before)["calibration"].tolist()
    )
    (_, first), (number, second) = after.read_validated(read_elicitation).rounds
    assert (number, first.answers[0, 0].tolist(), second.answers[0, 0].tolist()) == (
        2,
        ANSWERS[4][2:],
        [1, 2, 3],
    )
    assert not second.answered[3].any()


def test_a_planned_study_lists_its_items_in_order():
    items = [
        ["item", "type", "label", "section", "background", "unit", "max"],
        ["Z", "seed", "short", "Part 1", "See page 3", "%", "100%"],
        ["A"],
    ]
    first, second = read_items(load_sheets({"Items": items}))
    assert (first.id, first.is_seed, first.label, first.section, first.background, first.upper) == (
        "Z",
        True,
        "short",
        "Part 1",
        "See page 3",
        100,
    )
    assert (second.id, second.is_seed) == ("A", False)


@pytest.mark.parametrize(
    "sheets",
    [
        {"Answers": FOUR_STEP},
        {"Answers": SHELF},
        {"Answers": ROUNDS, "Items": BRANCHES},
        {
            "Answers": [
                [*ANSWERS[0], "group", "exclude"],
                *([*x, x[0] * 2, x[4] == 21] for x in ANSWERS[1:]),
            ],
            "Experts": [["expert", "status"], ["C", "withdrawn"]],
        },
    ],
)
def test_exported_tables_read_the_same(sheets):
    study = load_sheets(sheets)
    original, copy = (
        x.read_validated(read_elicitation) for x in (study, sejxl.from_tables(study.to_frames()))
    )
    assert describe_panel(copy.panel) == describe_panel(original.panel)
    assert len(copy.rounds) == len(original.rounds)

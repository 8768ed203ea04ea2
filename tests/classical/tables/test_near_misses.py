"""Elicitations that are nearly as expected give the clean result or say why not, never another."""

import pytest

import sejxl
from tests.samples import (
    ANSWERS,
    ITEMS,
    compute_cell_results,
    compute_study_results,
    edit_cells,
    list_problems,
    write_workbook,
)

CLEAN = compute_cell_results(ANSWERS, ITEMS)
BODY = ANSWERS[1:]
TRUTH = {row[0]: row[1:] for row in ITEMS[1:]}


def replace_levels(*quantiles):
    return [["expert", "item", *quantiles], *BODY]


def build_survey(who, title):
    items = [row[0] for row in ITEMS[1:]]
    header = ["Timestamp", who, *(title(item, level) for item in items for level in (5, 50, 95))]
    return [
        header,
        *(["noon", x, *(v for row in BODY if row[0] == x for v in row[2:])] for x in "ABC"),
    ]


def build_expert_sheets(extra=(), values=lambda row: ()):
    header = [*ANSWERS[0][1:], *extra]
    return {x: [header, *([*r[1:], *values(r)] for r in BODY if r[0] == x)] for x in "ABC"}


def read_workbook(tmp_path, **sheets):
    return sejxl.read(write_workbook(tmp_path / "study.xlsx", **sheets))


def join_problems(study):
    return " ".join(f"{where}: {text}" for _, where, text in sejxl.check(study).to_numpy())


@pytest.mark.parametrize(
    "answers",
    [
        replace_levels("5%", "Best estimate", "95%"),
        [[*row[:3], row[4], row[3]] for row in replace_levels("5%", "Best guess", "95%")],
        replace_levels("P5", "Median", "95%"),
        replace_levels("5% (mm)", "50% (mm)", "95% (mm)"),
        [[*row[:3], row[4], None, row[3]] for row in ANSWERS],
        [[*ANSWERS[0], "50% (round 1)", "2024"], *([*row, 1, 1e9] for row in BODY)],
        [[*row[:4], "mean" if row[3] == "50%" else row[3], row[4]] for row in ANSWERS],
        [*ANSWERS, [], ["Checked by", "Jo", "and", "Al"]],
        [
            [*row, row[0] == "noon" or "Confidence (90%)"]
            for row in build_survey("id", "{} - {}%".format)
        ],
        replace_levels("5%", "Median value", "95th percentile (high end)"),
        [[*row[:3], None, row[3], None, row[4]] for row in ANSWERS],
        [[*ANSWERS[0], "Q1", "Best guess"], *([*row, 7, 9] for row in BODY)],
        [[*ANSWERS[0], "Width of 90% range"], *([*row, 1e9] for row in BODY)],
        [*ANSWERS[:5], ["Expert", "ITEM", "5%", "50%", "95%"], *ANSWERS[5:]],
        build_survey("Email Address", lambda item, level: f"{item} - {level}% (mm)"),
        build_survey("What is your name?", lambda item, level: f"{item}_{level}"),
        build_survey("expert", lambda item, level: f"{level}% {item}"),
        build_survey(
            "expert", lambda item, x: f"{item} - {'best estimate' if x == 50 else f'{x}%'}"
        ),
    ],
)
def test_the_same_as_the_clean_table(answers):
    assert compute_cell_results(answers, ITEMS) == CLEAN


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (
            replace_levels("5%", "Most likely", "95%"),
            'column 4: The column "Most likely" looks like a',
        ),
        ([[*r[:3], r[4], r[3]] for r in replace_levels("5%", "Mid", "95%")], '"Mid" looks like a'),
        (edit_cells(ANSWERS, {(1, 0): "A."}), 'This expert is spelt almost like "A"'),
        (replace_levels("q025", "q50", "q975"), '"q025=2.5%" --map "q50=50%" --map "q975=97.5%"'),
        (replace_levels("Low", "Median", "High"), '--map "Low=5%" --map "High=95%"'),
        ([[*row, None, *row] for row in ANSWERS], "column 7: A second table of answers"),
        (
            [*ANSWERS[:5], replace_levels("10%", "50%", "90%")[0], *ANSWERS[5:]],
            "row 6, column 3: This se",
        ),
        (build_survey("Colour", lambda item, x: f"{item} - {x}%"), "do not say who gave them"),
    ],
)
def test_what_could_be_misread_is_an_error(answers, expected):
    assert expected in list_problems(answers, ITEMS)[0]


def test_a_table_beside_the_answers_is_not_joined_by_position():
    side = [["Seed", "True value"], ["Share", 0.32], ["Rainfall", 1320], *[[]] * 10]
    answers = [[*row, None, *more] for row, more in zip(ANSWERS, side, strict=True)]
    assert compute_cell_results(answers, ITEMS) == CLEAN


@pytest.mark.parametrize(
    "settings",
    [
        [["overshoot", None, 0.5]],
        [["overshoot = 0.5"], ["blank = default"]],
        "overshoot=0.5",
        [["Study", "Dikes"], ["setting", "meaning", "value"], ["overshoot", "margin", 0.5]],
        [["overshoot", 0.5], [], ["Note:", "as agreed"]],
    ],
)
def test_a_setting_whose_value_is_not_right_beside_it(settings):
    assert compute_cell_results(ANSWERS, ITEMS, settings) == compute_cell_results(
        ANSWERS, ITEMS, [["overshoot", 0.5]]
    )


def test_a_value_without_a_name_is_no_setting():
    assert "need their names" in sejxl.call("SEJ_SCORES", ANSWERS, ITEMS, 0.5)


@pytest.mark.parametrize(
    ("realisation", "unit", "upper", "expected"),
    [
        ("47%", None, None, 0.47),
        ("47%", "%", None, 47),
        (47, None, None, 47),
        (0.47, "%", None, 0.47),
        (None, None, 100, 47),
        (None, "%", 1, 0.47),
    ],
)
@pytest.mark.parametrize("other", [[20, 30, 40], [0.2, 0.3, 0.4]])
def test_percent_signs_are_decided_by_the_item_alone(realisation, unit, upper, expected, other):
    answers = [
        ANSWERS[0],
        ["A", "S", "40%", "47%", "60%"],
        ["A", "T", *other],
        ["B", "T", "20%", "30%", "40%"],
    ]
    items = [["item", "realisation", "unit", "max"], ["S", realisation, unit, upper], ["T"]]
    assert sejxl.call("SEJ_QUANTILES", answers, items, "equal")[1][2] == expected


def test_ids_that_only_look_alike_are_kept_apart():
    names = {"A": "Li Na", "B": "Lina", "Wind": "T -5", "Share": "T 5"}
    answers = [[names.get(cell, cell) for cell in row] for row in ANSWERS]
    assert list_problems(answers) == []


def test_ids_that_end_in_a_colon_are_no_footnotes():
    rows = [[f"{row[0]}:", *row[1:]] for row in BODY]
    scores = sejxl.call("SEJ_SCORES", [ANSWERS[0], *rows[:8], [], *rows[8:]], ITEMS)
    assert [row[0] for row in scores[1:]] == ["A:", "B:", "C:"]


def test_a_decimal_comma_in_one_table_casts_doubt_on_the_other():
    answers, items = edit_cells(ANSWERS, {(2, 2): "2,5"}), edit_cells(ITEMS, {(1, 1): "1.320"})
    assert (
        'Items, row 2, column 2 (item Rainfall): "1.320" is ambiguous'
        in list_problems(answers, items)[0]
    )
    answers, items = edit_cells(ANSWERS, {(1, 4): "1.900"}), edit_cells(ITEMS, {(2, 1): "6,5"})
    assert '"1.900" is ambiguous' in list_problems(answers, items)[0]


def test_sheet_names_stand_in_for_a_blank_expert_column(tmp_path):
    sheets = build_expert_sheets(["expert"], lambda row: [None])
    assert compute_study_results(read_workbook(tmp_path, **sheets, Items=ITEMS)) == CLEAN


def test_an_experts_sheet_is_not_also_the_items(tmp_path):
    extra = ["realisation", "scale", "min", "max"]
    sheets = build_expert_sheets(extra, lambda row: [*TRUTH[row[1]], row[2], row[4]])
    assert compute_study_results(read_workbook(tmp_path, **sheets)) == CLEAN


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (["Vraag", "5%", "50%", "95%"], '--map "Vraag=item"'),
        (["item", "a", "b", "c"], '--map "a=5%" --map "b=50%" --map "c=95%"'),
        (["item", "10%", "50%", "90%"], "gave 10%, 50% and 90%, and never 5% and 95%"),
    ],
)
def test_no_expert_is_lost_to_a_header(tmp_path, header, expected):
    sheets = build_expert_sheets()
    sheets["B"][0] = header
    with pytest.raises(sejxl.InputError, match=expected):
        read_workbook(tmp_path, **sheets, Items=ITEMS)


def test_two_sheets_of_realisations_are_not_guessed_between(tmp_path):
    with pytest.raises(sejxl.InputError, match="Key2: this sheet has the headers of Items"):
        read_workbook(tmp_path, North=ANSWERS, Key1=ITEMS, Key2=ITEMS)


def test_a_sheet_of_realisations_need_not_list_the_targets(tmp_path):
    study = read_workbook(tmp_path, Answers=ANSWERS, Realisations=ITEMS[:-1])
    assert compute_study_results(study) == compute_cell_results(
        ANSWERS, edit_cells(ITEMS, {(4, 2): None})
    )
    assert "and so targets: Damage" in join_problems(study)
    with pytest.raises(sejxl.InputError, match="Damage is not in the Items table"):
        read_workbook(tmp_path, Answers=ANSWERS, Items=ITEMS[:-1])

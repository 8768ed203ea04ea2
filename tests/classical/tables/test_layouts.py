"""Each way of laying out or typing a study gives the clean one's results."""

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

HEADER, *BODY = ANSWERS
FACTS = {item: facts for item, *facts in ITEMS[1:]}
NAMES = list(FACTS)


@pytest.fixture(scope="module")
def clean():
    results = compute_cell_results(ANSWERS, ITEMS)
    assert [len(table) for table in results] == [4, 5]
    return results


def clear_repeats(rows, column):
    return [
        [
            None
            if position == column and index and row[position] == rows[index - 1][position]
            else cell
            for position, cell in enumerate(row)
        ]
        for index, row in enumerate(rows)
    ]


def format_numbers(rows, spell):
    return [[spell(x) if isinstance(x, int | float) else x for x in row] for row in rows]


def build_survey(header_of):
    header = ["Respondent", *(header_of(item, level) for item in NAMES for level in (5, 50, 95))]
    rows = [[expert, *(x for row in BODY if row[0] == expert for x in row[2:])] for expert in "ABC"]
    return [header, *rows]


@pytest.mark.parametrize(
    "header",
    [
        ["Expert", "ITEM", 0.05, 0.5, 0.95],
        ["ExpertID", "Item ID", "0.05", "0.50", "0.95"],
        [" expert ", "Question", "0,05", "0,5", "0,95"],
        ["expert", "variable", "q5", "q50", "q95"],
        ["expert", "item", "P05", "P50", "P95"],
        ["expert", "item", 5, 50, 95],
        ["expert", "item", "5th percentile", "Median", "95th percentile"],
        ["expert", "item", "Lower (5%)", "Best estimate (50 %)", "Upper (95%)"],
        ["expert", "item", "q0.05", "q0.5", "q0.95"],
    ],
)
def test_headers(header, clean):
    assert compute_cell_results([header, *BODY], ITEMS) == clean


LAYOUTS = {
    "title and blank rows": [
        ["Flood study"],
        [],
        ["2024", 5],
        HEADER,
        [],
        *BODY[:5],
        [None] * 5,
        *BODY[5:],
    ],
    "moved right": [[None, None, *row] for row in ANSWERS],
    "columns in another order": [[row[4], row[1], row[2], row[0], row[3]] for row in ANSWERS],
    "extra column": [[*HEADER, "comment"], *([*row, "sure"] for row in BODY)],
    "notes beside": [[*HEADER, None, "item", 0.1], [*BODY[0], None, "check this", 3], *BODY[1:]],
    "note below": [*ANSWERS, [], ["Source: the workshop"]],
    "total below": [*ANSWERS, ["Total", None, 16909.95, 63375.95, 1634560.45]],
    "row of units": [HEADER, [None, None, "low", "middle", "high"], *BODY],
    "unused quantile": [[*HEADER, "25%"], *BODY],
    "header repeated": [*ANSWERS[:5], HEADER, *ANSWERS[5:]],
    "experts written once": clear_repeats(ANSWERS, 0),
    "items written once": clear_repeats([HEADER, *sorted(BODY, key=lambda row: row[1])], 1),
    "experts as headings": [
        HEADER,
        *(x for e in "ABC" for x in ([e], *([None, *row[1:]] for row in BODY if row[0] == e))),
    ],
    "ids in another case": edit_cells(ANSWERS, {(2, 0): "a ", (6, 1): "WIND"}),
    "numbers as text": format_numbers(ANSWERS, str),
    "decimal commas": format_numbers(ANSWERS, lambda x: str(x).replace(".", ",")),
    "thousands": format_numbers(ANSWERS, lambda x: f"{x:,}"),
    "continental": format_numbers(ANSWERS, lambda x: f"{x:,}".translate(str.maketrans(",.", ".,"))),
    "percent signs": edit_cells(ANSWERS, {(3, 2): "10%", (3, 3): "35%", (3, 4): "60 %"}),
    "survey": build_survey(lambda item, level: f"{item} - {level}%"),
    "survey with an average": [
        *build_survey(lambda item, level: f"{item}: {level}%"),
        ["Average", 800, 1116.83, 1500],
    ],
    "survey with brackets": build_survey(lambda item, level: f"{item} [{level}th percentile]"),
    "survey with underscores": build_survey(lambda item, level: f"{item}_q{level}"),
    "survey with fractions": build_survey(lambda item, level: f"{item}_{level / 100}"),
    "items merged above quantiles": [
        ["expert", *(x for item in NAMES for x in (item, None, None))],
        [None, *build_survey(lambda _, level: f"{level}%")[0][1:]],
        *build_survey(lambda *_: "")[1:],
    ],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_in_cells_and_in_a_file(name, clean, tmp_path):
    assert compute_cell_results(LAYOUTS[name], ITEMS) == clean
    path = write_workbook(tmp_path / "study.xlsx", Sheet1=LAYOUTS[name], Items=ITEMS)
    assert repr(compute_study_results(sejxl.read(path))) == repr(clean)


@pytest.mark.parametrize("beside", ["ABC", "A", "C"])
def test_one_table_with_realisations(beside, clean):
    rows = [[*row, *FACTS[row[1]]] if row[0] in beside else row for row in BODY]
    assert compute_cell_results([[*HEADER, "Realization", "Scale"], *rows]) == clean


def test_realisations_as_a_row_of_a_survey(clean):
    truth = ["Realisation", *(x for item in NAMES for x in (None, FACTS[item][0], None))]
    scales = [[item, scale] for item, _, scale in ITEMS]
    assert compute_cell_results([*LAYOUTS["survey"], truth], scales) == clean


def test_items_with_a_title_and_a_footnote(clean):
    items = [["Items"], [], ["ID", "True value (SI)", "Scale"], *ITEMS[1:], [], ["Source: us"]]
    assert compute_cell_results(ANSWERS, items) == clean


def test_percent_signs_among_whole_percentages():
    answers = [HEADER, ["A", "S", 7, 40, 80], ["B", "S", 20, 30, 50]]
    typed = edit_cells(answers, {(1, 2): "7%", (1, 3): "40%", (1, 4): "80%"})
    items = [["item", "realisation"], ["S", 7]]
    assert compute_cell_results(typed, items) == compute_cell_results(answers, items)
    assert compute_cell_results(answers, edit_cells(items, {(1, 1): "7%"})) == compute_cell_results(
        answers, items
    )


@pytest.mark.parametrize("nothing", ["n/a", "-", None, ""])
def test_no_answer(nothing):
    typed = edit_cells(ANSWERS, {(4, position): nothing for position in (2, 3, 4)})
    assert compute_cell_results(typed, ITEMS) == compute_cell_results(
        ANSWERS[:4] + ANSWERS[5:], ITEMS
    )


def test_ids_are_text_in_natural_order():
    ids = [1, 1.0, "1 ", "1.0", *["10"] * 4, *[2] * 4]
    typed = [HEADER, *([expert, *row[1:]] for expert, row in zip(ids, BODY, strict=True))]
    assert [row[0] for row in compute_cell_results(typed, ITEMS)[0]] == ["expert", "1", "2", "10"]


@pytest.mark.parametrize("with_column", [False, True])
def test_a_sheet_per_expert(with_column, clean, tmp_path):
    first = 0 if with_column else 1
    sheets = {
        f"Form {expert}" if with_column else expert: [
            row[first:] for row in ANSWERS if row[0] in (expert, "expert")
        ]
        for expert in "ABC"
    }
    path = write_workbook(tmp_path / "study.xlsx", Notes=[["Hello"]], Truth=ITEMS, **sheets)
    assert repr(compute_study_results(sejxl.read(path))) == repr(clean)


def test_a_sheet_per_expert_names_that_sheet_in_messages(tmp_path):
    good, bad = [HEADER[1:], ["S", 1, 2, 3]], [["Answers of B"], HEADER[1:], ["S", 1, "x", 3]]
    with pytest.raises(sejxl.InputError, match=r"B!C3 \(expert B, item S\)"):
        sejxl.read(write_workbook(tmp_path / "study.xlsx", A=good, B=bad))


def test_a_sheet_per_study(clean, tmp_path):
    whole = [[*HEADER, "realisation", "scale"], *([*row, *FACTS[row[1]]] for row in BODY)]
    path = write_workbook(tmp_path / "all.xlsx", North=whole, South=whole[:9])
    north, south = sejxl.read_all(path)
    assert (north.name, south.name) == ("all - North", "all - South")
    assert repr(compute_study_results(north)) == repr(clean)
    assert list(sejxl.scores(south)["expert"]) == ["A", "B"]
    with pytest.raises(sejxl.FileError, match="several studies"):
        sejxl.read(path)


def test_a_fault_in_a_survey_names_its_own_cell():
    (fault,) = list_problems(edit_cells(LAYOUTS["survey"], {(2, 5): "lots"}), ITEMS)
    assert fault.startswith("Answers, row 3, column 6 (expert B, item Wind)")


def test_numbered_quantile_columns_are_not_taken_for_percentages():
    assert (
        "do not give their levels"
        in list_problems([["expert", "item", "Q1", "Q2", "Q3"], *BODY])[0]
    )


def test_a_survey_may_have_a_realisation_column_for_each_item():
    header = ["expert", "Rain - 5%", "Rain - 50%", "Rain - 95%", "Rain - true value"]
    survey = [header, ["A", 1, 2, 4, 3], ["B", 2, 5, 9, 3]]
    rows = [[*HEADER, "realisation"], ["A", "Rain", 1, 2, 4, 3], ["B", "Rain", 2, 5, 9, 3]]
    assert sejxl.call("SEJ_SCORES", survey)[1][:2] == ["A", 1]
    assert compute_cell_results(survey) == compute_cell_results(rows)

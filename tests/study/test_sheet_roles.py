"""The role of each sheet: a table, a study of its own, unused, or an error with its remedy."""

import re

import openpyxl
import pytest
import xlsxwriter
from openpyxl.workbook.defined_name import DefinedName

import sejxl
from sejxl.study.read_log import summarise_read_log
from tests.samples import write_workbook

EXPERTS = ["Ana", "Ben", "Cy", "Dee"]
ITEMS = [["item", "realisation"], ["S1", 41.5], ["S2", 55.5], ["S3", 47.5], ["T1"]]
HEADER = ["expert", "item", "5%", "50%", "95%"]
ROWS = [
    [expert, item, 20 + 3 * i + j, 40 + (7 * i * i + 5 * j) % 19, 70 + i * j + 2 * i]
    for i, expert in enumerate(EXPERTS)
    for j, (item, *_) in enumerate(ITEMS[1:])
]
FIRST, SECOND = [HEADER, *ROWS[:8]], [HEADER, *ROWS[8:]]
BY_EXPERT = {x: [HEADER[1:], *(row[1:] for row in ROWS if row[0] == x)] for x in EXPERTS}
MARKS = [
    ["proposal", "reviewer", "mark"],
    *([f"P{i}", x, 9 - i + (i + j) % 2] for i in range(1, 7) for j, x in enumerate(EXPERTS)),
]


def compute_pool(study, **settings):
    return (
        sejxl.quantiles(study, method="global", **settings)
        .select_dtypes("number")
        .to_numpy()[-1, :3]
        .tolist()
    )


CLEAN = {"answers": [HEADER, *ROWS], "items": ITEMS}


@pytest.fixture
def write_sheets(tmp_path):
    return lambda sheets: write_workbook(tmp_path / "study.xlsx", **sheets)


def read_error(path, **settings):
    with pytest.raises(sejxl.InputError) as error:
        sejxl.read_all(path, **settings)
    return str(error.value)


@pytest.mark.parametrize(
    "sheets",
    [
        {"Answers - Table 1": [HEADER, *ROWS], "Items - Table 1": ITEMS},
        {"Sheet1": [HEADER, *ROWS], "Truth": ITEMS},
        {**BY_EXPERT, "Items": ITEMS},
        {"Answers": [HEADER, *ROWS], "Items": ITEMS, "Agenda": [["Welcome", 9], ["Lunch", 12]]},
    ],
    ids=["Numbers", "other names", "a sheet per expert", "an unrelated sheet"],
)
def test_certain_sheets_are_read_unaided(write_sheets, sheets):
    assert compute_pool(write_sheets(sheets)) == compute_pool(CLEAN)


@pytest.mark.parametrize(
    ("sheets", "name", "meaning"),
    [
        ({"Answers": FIRST, "Late": SECOND}, "Late", "Answers"),
        ({"Answers": [HEADER, *ROWS[:12]], "Dee": BY_EXPERT["Dee"]}, "Dee", "Answers"),
        ({"Answers": [HEADER, *ROWS], "Answers (2)": FIRST}, "Answers (2)", "ignore"),
        (
            {**BY_EXPERT, "Ben corrected": [*BY_EXPERT["Ben"][:-1], ["T1", 1, 2, 3]]},
            "Ben corrected",
            "ignore",
        ),
        ({**BY_EXPERT, "Sheet9": BY_EXPERT["Ben"]}, "Sheet9", "ignore"),
        ({**BY_EXPERT, "Summary": [HEADER[1:], ["S1", 1, 2, 3]]}, "Summary", "ignore"),
    ],
)
def test_a_doubtful_sheet_is_an_error_whose_line_settles_it(write_sheets, sheets, name, meaning):
    path = write_sheets(sheets | {"Items": ITEMS})
    message = read_error(path)
    assert f'--map "{name}={meaning}"' in message
    assert compute_pool(path, mapping={name: meaning}) == compute_pool(CLEAN)


def test_a_further_sheet_with_other_headers_is_an_error(write_sheets):
    renamed = [["Who", "Q", "Low", "Mid", "High"], *ROWS[8:]]
    assert "Day 2" in read_error(write_sheets({"Answers": FIRST, "Items": ITEMS, "Day 2": renamed}))
    sheets = {"Marks": MARKS[:17], "Batch 2": [["Ref", "Judge", "Points"], *MARKS[17:]]}
    assert "Batch 2" in read_error(write_sheets(sheets), best="high")


def test_a_further_sheet_without_a_header_is_not_offered_a_column_mapping(write_sheets):
    message = read_error(write_sheets({"Answers": FIRST, "Items": ITEMS, "Sheet2": ROWS[8:]}))
    assert "no header row" in message
    assert re.findall(r'--map "(.*?)"', message) == ["Sheet2=ignore"]


@pytest.mark.parametrize("name", ["Ineligible", "Withdrawn"])
def test_a_sheet_that_lists_excluded_proposals_is_not_passed_over(write_sheets, name):
    assert name in read_error(
        write_sheets({"Marks": MARKS, name: [["proposal"], ["P1"]]}), best="high"
    )


def test_rows_that_pool_the_others_are_left_out(write_sheets):
    means = [
        ["Pooled", item, *(sum(row[k] for row in ROWS if row[1] == item) / 4 for k in (2, 3, 4))]
        for item, *_ in ITEMS[1:]
    ]
    path = write_sheets({"Answers": [HEADER, *ROWS, *means], "Items": ITEMS})
    assert compute_pool(path) == compute_pool(CLEAN)


def test_an_unused_column_of_zeros_and_ones_gets_a_warning(write_sheets):
    roster = [["expert", "Attended"], *([x, int(x != "Ben")] for x in EXPERTS)]
    path = write_sheets({"Answers": [HEADER, *ROWS], "Items": ITEMS, "Experts": roster})
    table = sejxl.check(path).set_index("level")
    assert table.loc[["warning"], "problem"].str.contains('"Attended"').any()


def test_sheets_mapped_to_study_are_separate_studies(write_sheets):
    path = write_sheets({"North": FIRST, "South": SECOND, "Items": ITEMS})
    assert '--map "North=study" --map "South=study"' in read_error(path)
    north, south = sejxl.read_all(path, mapping={"North": "study", "South": "study"})
    assert (north.name, south.name) == ("study - North", "study - South")
    assert compute_pool(south) == compute_pool({"answers": SECOND, "items": ITEMS})


def test_versions_of_a_table_are_separate_studies_only_if_declared(write_sheets):
    path = write_sheets(
        {"Final": [HEADER, *ROWS[:-1]], "Final v2": [HEADER, *ROWS], "Items": ITEMS}
    )
    with pytest.raises(sejxl.InputError, match="named like a version of Final"):
        sejxl.read_all(path)
    first, second = sejxl.read_all(path, mapping={"Final": "study", "Final v2": "study"})
    assert compute_pool(first) != compute_pool(second) == compute_pool(CLEAN)


def test_rows_beyond_a_defined_name_are_not_dropped(write_sheets):
    path = write_sheets({"Data": [HEADER, *ROWS], "Items": ITEMS})
    workbook = openpyxl.load_workbook(path)
    workbook.defined_names["SEJ.Answers"] = DefinedName("SEJ.Answers", attr_text="Data!$A$1:$E$9")
    workbook.save(path)
    assert "Data outside its named ranges, row 10" in read_error(path)


def test_formula_results_beside_the_data_are_not_input(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "study.xlsx") as workbook:
        for name, rows in {"Answers": [HEADER, *ROWS], "Items": ITEMS}.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        sheet = workbook.add_worksheet("Pool")
        sheet.write_array_formula("A1:D2", "{=SEJ_QUANTILES(Answers!A:E)}", None, "item")
        sheet.write_row(0, 1, HEADER[2:])
        sheet.write_row(1, 0, ["T1", 1, 2, 3])
    assert compute_pool(path) == compute_pool(CLEAN)
    assert "not used" not in summarise_read_log(sejxl.read(path))


def test_map_rows_work_in_a_settings_sheet_and_in_a_range(write_sheets):
    answers = [["Who", *HEADER[1:]], *ROWS]
    settings = [["method", "global"], ["map Who", "expert"]]
    path = write_sheets({"Answers": answers, "Items": ITEMS, "Settings": settings})
    assert compute_pool(path) == compute_pool(CLEAN)
    expected = sejxl.call("SEJ_WEIGHTS", [HEADER, *ROWS], ITEMS, None, settings[:1])
    assert isinstance(expected, list)
    assert sejxl.call("SEJ_WEIGHTS", answers, ITEMS, None, settings) == expected


def test_a_mapping_must_have_a_known_name_and_meaning(write_sheets):
    path = write_sheets({"Answers": [HEADER, *ROWS], "Items": ITEMS})
    problems = sejxl.check(sejxl.read(path, mapping={"Remarks": "ignore"}))
    assert ["warning", "map Remarks"] in problems.iloc[:, :2].to_numpy().tolist()
    assert 'Did you mean "expert"?' in read_error(path, mapping={"Who": "expret"})


def test_two_settings_sheets_must_not_contradict_each_other(write_sheets):
    settings = {"Settings": [["method", "equal"]], "More": [["method", "global"]]}
    path = write_sheets({"Answers": [HEADER, *ROWS], "Items": ITEMS, **settings})
    with pytest.raises(sejxl.InputError, match="More: method differs"):
        sejxl.read(path, mapping={"More": "Settings"})

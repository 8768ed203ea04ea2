from itertools import pairwise

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sejxl
from sejxl.classical.forms.form_writer import ANSWER_SHEET, GROUP
from sejxl.workflow.file_names import create_stems
from tests.workflow import tools
from tests.workflow.tools import NAMES, find_in_file, read_rows, run_cli, save_workbook

FORM = "qx-north.xlsx"
SECOND = "qx-north - second round.xlsx"


def write_forms(directory, tables, *options):
    directory.mkdir(exist_ok=True)
    return run_cli(
        "forms", save_workbook(directory / "study.xlsx", tables), "-o", directory, *options
    )


def read_group_rows(path):
    rows = read_rows(path, ANSWER_SHEET)
    return {rows[index - 2][1]: row[3:6] for index, row in enumerate(rows) if GROUP in row}


@pytest.mark.parametrize(
    ("name", "options"), [(FORM, []), (SECOND, ["--second-round", "--ask", "all"])]
)
def test_a_form_is_the_same_whatever_the_realisations_and_the_seeds(tmp_path, name, options):
    other = tools.build_tables()
    # The targets become the seeds, and one of them lies far outside all answers.
    for row, value in zip(other["Items"][1:], [None] * 4 + [-1e6, 5.5], strict=True):
        row[3:5] = "seed" if value else "target", value
    write_forms(tmp_path / "one", tools.build_tables(), *options)
    write_forms(tmp_path / "two", other, *options)
    one, two = (tools.read_zip_parts(tmp_path / directory / name) for directory in ("one", "two"))
    del one["docProps/core.xml"], two["docProps/core.xml"]  # the time of day
    assert one == two
    assert not find_in_file(tmp_path / "one" / name, [">S1<", ">T1<", "seed", ">target"])


def test_as_listed_keeps_order_and_ids(tmp_path):
    write_forms(tmp_path, tools.build_tables(answered=False), "--as-listed")
    rows = read_rows(tmp_path / FORM, ANSWER_SHEET)[4:]
    assert [row[:2] for row in rows] == [row[:2] for row in tools.ITEMS[1:]]


def test_seeds_and_targets_show_their_bounds_alike(tmp_path):
    tables = tools.build_tables(answered=False)
    tables["Items"][4][6:] = tables["Items"][5][6:] = 0, 350
    assert "of S4 is within 10% of the realisation" in write_forms(tmp_path, tables)
    units = [row[2] for row in read_rows(tmp_path / FORM, ANSWER_SHEET)]
    assert {"kg\n(0 to 350)", "cm\n(0 to 350)"} < {*units}


@pytest.mark.parametrize(
    ("row", "text", "is_leak"),
    [
        (1, "Depth of the harbour (1,234.567 in the survey)", True),
        (1, "Depth of the harbour, about 1 235 cm", True),
        (2, "Share of late ferries (was 23,5%)", True),
        (5, "Surge, given a depth of 1234.567", True),
        (1, "Depth of the harbour in 1200 at pier 1", False),
    ],
)
def test_a_realisation_in_the_wording_stops_the_forms(tmp_path, row, text, is_leak):
    tables = tools.build_tables(answered=False)
    tables["Items"][row][1] = text
    study = save_workbook(tmp_path / "study.xlsx", tables)
    output = run_cli("forms", study, "-o", tmp_path / "a", status=int(is_leak))
    assert ("the realisation of S" in output, (tmp_path / "a").exists()) == (is_leak, not is_leak)
    assert "4 forms" in run_cli("forms", study, "-o", tmp_path / "b", "--allow-leaks")


def list_form_texts(path):
    rows = read_rows(path, ANSWER_SHEET)[4:]
    return [row[1] or row[0] for row in rows]


def test_linked_questions_stay_together_while_seeds_and_targets_are_mixed(tmp_path):
    chains = [
        ["Share of eggs that are cracked?", "For that same survey, how many were dirty?"],
        ["Chance of a low dose?", "... of a medium dose?", "Of a high dose? (T1 to T3 sum to 1)"],
    ]
    seeds = [*(f"Weight of sample {x}?" for x in "ABCDEF"), *chains[0]]
    targets = [*chains[1], *(f"Cost of plan {x}?" for x in "ABCD")]
    items = [[f"S{index}", text, 77.7] for index, text in enumerate(seeds, 1)]
    items += [[f"T{index}", text] for index, text in enumerate(targets, 1)]
    tables = tools.build_tables(answered=False) | {
        "Items": [["item", "question", "realisation"], *items]
    }
    assert "seeds and targets are mixed" in write_forms(tmp_path, tables)
    texts = list_form_texts(tmp_path / FORM)
    assert all("\n".join(chain) in "\n".join(texts) for chain in chains)
    number = texts.index(chains[1][0]) + 1
    assert texts[number + 2] == f"T1 is No. {number}."
    assert sum((x in seeds) != (y in seeds) for x, y in pairwise(texts)) > 2


def test_sections_labels_backgrounds_and_settings_are_shown(tmp_path):
    settings = {"title": "Quays", "introduction": "Why", "contact": "Desk 4", "deadline": "Friday"}
    tables = tools.build_tables(answered=False) | {"Settings": list(map(list, settings.items()))}
    tables["Items"] = [
        ["item", "question", "realisation", "section", "label", "background", "include"],
        ["S1", "How deep?", 71.5, "Water", "Depth", "At low tide."],
        ["S2", "How heavy?", 32.5, "Land"],
        ["S3", "How old?", 12.5, "Land", None, None, "no"],
        ["T1", "How high?", None, "Water"],
    ]
    write_forms(tmp_path, tables)
    expected = ["Water", "Depth", "How deep?", "At low tide.", "How high?", "Land", "How heavy?"]
    assert list_form_texts(tmp_path / FORM) == expected
    assert len(find_in_file(tmp_path / FORM, settings.values())) == 4


def test_only_the_cells_for_answers_are_open_and_each_is_validated(tmp_path):
    write_forms(tmp_path, tools.build_tables(answered=False))
    book = openpyxl.load_workbook(tmp_path / FORM)
    assert all(sheet.protection.sheet for sheet in book)
    sheet = book[ANSWER_SHEET]
    unlocked = {c.coordinate for row in sheet.rows for c in row if not c.protection.locked}
    assert unlocked == {f"{column}{row}" for column in "DEFH" for row in range(5, 11)}
    rules = sheet.data_validations.dataValidation
    assert [str(rule.sqref) for rule in rules] == [f"D{row}:F{row}" for row in range(5, 11)]


def test_the_group_is_the_equal_pool_rounded(tmp_path):
    tables = tools.build_tables()
    write_forms(tmp_path, tables, "--second-round")
    pooled = sejxl.quantiles(sejxl.from_tables(tables), method="equal").set_index("item")
    shown = read_group_rows(tmp_path / SECOND)["Height of the next surge"]
    assert shown == [round(value) for value in pooled.loc["T1"]]


def test_no_group_of_two(tmp_path):
    tables = tools.build_tables(list(NAMES)[:3])
    tables["Answers"].pop()
    assert "not shown for T2" in write_forms(tmp_path, tables, "--second-round")
    shown = read_group_rows(tmp_path / SECOND)
    assert shown.pop("Cost of a new quay") == [None] * 3
    assert all(all(values) for values in shown.values())


def test_realisations_may_come_later_and_switched_off_experts_get_no_form(tmp_path):
    tables = tools.build_tables()
    tables["Items"][1][4] = None
    tables["Experts"][0].append("include")
    tables["Experts"][2].append("no")
    assert "3 forms" in write_forms(tmp_path, tables, "--second-round")
    assert not list(tmp_path.glob("qx-south*"))


def test_a_form_that_is_there_is_never_replaced(tmp_path):
    write_forms(tmp_path, tools.build_tables(list(NAMES)[:2], answered=False))
    tools.fill_form(tmp_path / FORM, {"S1": [1, 2, 3]})
    before = (tmp_path / FORM).read_bytes()
    (tmp_path / "qx-east.xlsx").write_text("mine")
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables(answered=False))
    output = run_cli("forms", study, "-o", tmp_path, status=1)
    assert "qx-east.xlsx already exists" in output
    assert "Made 1 form " in output
    assert (tmp_path / FORM).read_bytes() == before
    assert (tmp_path / "qx-east.xlsx").read_text() == "mine"


@pytest.mark.parametrize(
    ("table", "rows", "message"),
    [
        ("Items", [["item", "question"]], "no questions yet"),
        ("Experts", [["expert"]], "nobody to make a form for"),
        ("Items", [["item", "max"], ["S1", "lots"]], "Items!B2"),
        ("Items", [["item"], ["S1"], ["s1"]], "Items!A3"),
    ],
)
def test_a_faulty_plan_gives_no_forms(tmp_path, table, rows, message):
    study = save_workbook(
        tmp_path / "study.xlsx", tools.build_tables(answered=False) | {table: rows}
    )
    assert message in run_cli("forms", study, "-o", tmp_path / "forms", status=1)
    assert not (tmp_path / "forms").exists()


def test_file_names_of_awkward_ids():
    ids = ["a/b", "a\\b", "CON", "nul.txt", "..", "Ａ", "a", "-2", "x.", "é" * 200]
    assert create_stems(ids) == [
        *("a_b", "a_b (2)", "CON_", "nul_.txt", "_.", "Ａ", "a (2)", "_2", "x", "é" * 75)
    ]


@given(st.lists(st.text("aA./\\:*~ é\u0301\0(2)", max_size=5), max_size=12))
def test_file_names_are_plain_and_distinct(ids):
    stems = create_stems(ids)
    assert len({stem.casefold() for stem in stems}) == len(ids)
    assert all(
        x and x[0] not in ".~" and x[-1] not in ". " and not {*x} & {*"/\\:*\0"} for x in stems
    )


def test_percentages_that_a_spreadsheet_stored_as_fractions(tmp_path):
    tables = tools.build_tables(answered=False)
    tables["Items"][2][4] = 0.23
    study = save_workbook(tmp_path / "study.xlsx", tables)
    assert "realisation of S2 is 1% or less" in run_cli("forms", study, "-o", tmp_path / "forms")
    tables["Items"][2][7] = 1
    assert "type 100 for 100%" in run_cli(
        "forms", save_workbook(study, tables), "-o", tmp_path / "x", status=1
    )

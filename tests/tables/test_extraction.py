"""Header matching, mapping and the accounting of rows and columns, on a table of no domain."""

import re

import numpy as np
import pytest

from sejxl.core.errors import InputError, Problems
from sejxl.io.grid import Grid
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import ColumnSpec
from sejxl.tables.layout import TableSpec, read_table

SPEC = TableSpec(
    "Sales",
    columns={
        "shop": ColumnSpec("id", ("shop name", "shop code")),
        "month": ColumnSpec("id"),
        "amount": ColumnSpec("value", ("revenue", "turnover")),
    },
    required=("shop", "amount"),
)
HEADER = ["shop", "month", "amount"]
ROWS = [["North", "Jan", 4], ["South", "Jan", 6], ["North", "Feb", 1], ["South", "Feb", 2]]


def read_rows(rows, separator="", **settings):
    grid = Grid(rows, sheet="S", separator=separator)
    return read_table(SPEC, [grid], ReadContext(**settings))


def list_rows(table):
    return [list(row) for row in zip(*(table[name] for name in HEADER), strict=True)]


def list_unused(table):
    return {entry.subject: entry.rule for entry in table.context.log if not entry.is_used}


def find_offered_mappings(rows):
    with pytest.raises(InputError) as error:
        read_rows(rows)
    return re.findall(r'--map "(.+?)=(.+?)"', str(error.value))


def read_amounts(cells, separator="", **settings):
    problems = Problems()
    table = read_rows([["shop", "amount"], *(["A", x] for x in cells)], separator, **settings)
    return table.read_numbers(["amount"], problems)[:, 0].tolist(), " ".join(map(str, problems))


def test_everything_left_out_is_logged():
    rows = [["Sales 2026"], [], [*HEADER, "Notes"], *ROWS[:2], HEADER, [*ROWS[2], "late"], ROWS[3]]
    table = read_rows([*rows, ["Total", None, 13], [], ["Source:", "invented"]])
    assert list_rows(table) == ROWS
    assert list_unused(table) == {
        "column Notes": "no column of this table has that header",
        "row 1": "above the header",
        "row 6": "a repeated header",
        "row 9": "Total of the other rows",
        "row 11": "a note under the table",
    }
    assert table.locate_cell(2, "amount") == "S!C7"


def test_subtotals_are_compared_within_their_group():
    assert list_rows(read_rows([HEADER, *ROWS, ["Mean", "Jan", 5], ["Mean", "Feb", 1.5]])) == ROWS


def test_a_summary_that_does_not_follow_needs_a_mapping():
    rows = [HEADER, *ROWS, ["Sum", "Jan", 3]]
    keep, ignore = find_offered_mappings(rows)
    assert list_rows(read_rows(rows, mapping=(keep,))) == rows[1:]
    assert list_rows(read_rows(rows, mapping=(ignore,))) == ROWS


def test_max_is_a_name_unless_its_numbers_follow():
    assert len(read_rows([HEADER, *ROWS, ["Max", "Jan", 5]])) == 5
    assert len(read_rows([HEADER, *ROWS, ["Max", "Jan", 6]])) == 4


def test_rival_columns_need_a_mapping_unless_one_is_canonical():
    rows = [["shop", "Revenue", "Turnover"], ["A", 1, 2]]
    amounts = [read_rows(rows, mapping=(x,))["amount"][0] for x in find_offered_mappings(rows)]
    assert amounts == [1, 2]
    assert read_rows([["shop", "Revenue", "Amount"], ["A", 1, 2]])["amount"][0] == 2


def test_rival_ids_are_accepted_only_if_one_to_one():
    rows = [["shop name", "shop code", "amount"], ["North", 1, 5], ["South", 2, 6]]
    assert list(read_rows(rows)["shop"]) == ["North", "South"]
    assert len(find_offered_mappings([*rows, ["North", 3, 7]])) == 2


def test_a_missing_column_is_suggested_and_mapped_ids_are_joined():
    rows = [["Town", "Street", "Takings"], ["Ely", "High", 3]]
    assert find_offered_mappings([["shop", *rows[0][1:]], rows[1]]) == [("Takings", "amount")]
    mapping = (("town", "shop"), ("street", "shop"), ("takings", "amount"))
    assert list_rows(read_rows(rows, mapping=mapping)) == [["Ely High", None, 3]]


def test_an_unused_column_of_yes_and_no_gets_a_warning():
    (warning,) = read_rows([[*HEADER, "Closed"], [*ROWS[0], "yes"]]).context.problems
    assert '"Closed" holds yes and no' in warning.text


@pytest.mark.parametrize(
    ("shops", "expected"),
    [(["A", None, "B", None], [0, 0, 1, 1]), (["A", "A", None, "B"], [0, 0, -1, 1])],
)
def test_blanks_are_filled_only_where_each_id_is_written_once(shops, expected):
    table = read_rows([["shop", "amount"], *([shop, 1] for shop in shops)])
    assert table.read_ids("shop", Problems(), forward_fill=True).codes.tolist() == expected


@pytest.mark.parametrize("code", [-999, "-999.5", -9999, -99, 9999])
def test_a_missing_value_code_is_an_error_until_declared(code):
    assert "missing_values" in read_amounts([3, code])[1]
    np.testing.assert_equal(
        read_amounts([3, code], missing_values=(float(code),)), ([3, np.nan], "")
    )
    assert read_amounts([3, code], missing_values="none") == ([3, float(code)], "")


@pytest.mark.parametrize("cells", [[-1000, 3], [-99, -40], [999, 700]])
def test_plausible_numbers_are_no_codes(cells):
    assert read_amounts(cells) == (cells, "")


def test_the_separator_is_evidence_for_a_decimal_comma():
    cells = ["1,200", "2.5"]
    assert "decimal=comma" in read_amounts(cells, ";")[1]
    assert read_amounts(cells, ";", decimal="comma") == ([1.2, 2.5], "")
    assert read_amounts(cells, ";", decimal="point") == ([1200, 2.5], "")
    assert read_amounts(cells, ",") == ([1200, 2.5], "")

"""No expert's matrix is passed over, and nothing but data counts as an observation."""

import pytest

import sejxl
from tests.samples import write_workbook

ARCS = ["child", "parent", "method", "answer"]
DATA = [["day", "X", "Y"], *([f"day {n}", n, n * 7 % 11] for n in range(12))]


def make_matrix(correlation):
    return [[None, "X", "Y"], ["X", 1, correlation], ["Y", correlation, 1]]


def test_a_sheet_for_each_expert(tmp_path):
    stacked = [["expert", *ARCS], ["A", "Y", "X", "rank", 0.2], ["B", "Y", "X", "rank", 0.7]]
    expected = sejxl.call("SEJ_DCALIBRATION", make_matrix(0.5), stacked)[1:]
    for sheets in (
        {"A": make_matrix(0.2), "B": [["A title"], *make_matrix(0.7)]},
        {row[0]: [ARCS, row[1:]] for row in stacked[1:]},
    ):
        study = sejxl.read(
            write_workbook(tmp_path / "a.xlsx", Reference=make_matrix(0.5), **sheets)
        )
        actual = sejxl.dcalibration(study).round(12).to_numpy().tolist()
        assert actual == [[name, *(round(x, 12) for x in values)] for name, *values in expected]


def test_matrices_with_a_row_of_totals_are_recognised_on_any_sheet(tmp_path):
    rows = [["expert", "variable", "X", "Y"], *(["A", *row] for row in make_matrix(0.2)[1:])]
    path = write_workbook(tmp_path / "a.xlsx", Sheet1=[*rows, ["Total", None, 1.2, 1.2]])
    assert sejxl.correlation(path)["Y"].tolist() == [0.2, 1]


def test_the_experts_sheet_of_a_workbook_switches_an_expert_off(tmp_path):
    arcs = [["expert", *ARCS], ["A", "Y", "X", "rank", 0.2], ["B", "Y", "X", "rank", 0.7]]
    path = write_workbook(
        tmp_path / "a.xlsx", Arcs=arcs, Experts=[["expert", "include"], ["B", "no"]]
    )
    assert sejxl.pool_correlation(path, method="equal")["Y"][0] == pytest.approx(0.2)


def test_matrices_side_by_side_are_refused():
    both = [[*a, None, *b] for a, b in zip(make_matrix(0.2), make_matrix(0.7), strict=True)]
    assert "Put several matrices under each other" in sejxl.call(
        "SEJ_DCALIBRATION", make_matrix(0.5), both
    )


def test_variables_that_differ_only_in_punctuation():
    arcs = [ARCS, ["Soil moisture", "Rain", "rank", 0.5], ["Flow", "Soil-moisture", "rank", 0.5]]
    assert "spelt almost like" in sejxl.call("SEJ_CORRELATION", arcs)


def test_totals_are_no_observations():
    with_totals = [*DATA, ["Mean", 5.5, 4.6], ["Total", 66, 55]]
    assert sejxl.call("SEJ_DCALIBRATION", with_totals, make_matrix(0.2)) == sejxl.call(
        "SEJ_DCALIBRATION", DATA, make_matrix(0.2)
    )


@pytest.mark.parametrize("table", ["observations", "reference"])
def test_a_missing_value_code_is_an_error_until_it_is_declared(table):
    coded, blank = (
        {table: [*DATA, ["x", x, 1]], "matrices": make_matrix(0.2)} for x in (-999, None)
    )
    with pytest.raises(sejxl.InputError, match="missing_values=-999"):
        sejxl.dcalibration(coded)
    assert sejxl.dcalibration(coded, missing_values=[-999]).equals(sejxl.dcalibration(blank))
    assert not sejxl.dcalibration(coded, missing_values="none").equals(sejxl.dcalibration(blank))


def test_equal_pooling_needs_no_reference():
    assert sejxl.call("SEJ_POOL_CORRELATION", None, make_matrix(0.2), None, "equal")[1][0] == "X"

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import sejxl
from sejxl.dependence.numerics.scales import METHODS
from tests.dependence.samples import (
    build_reference_network,
    extract_numbers,
    generate_matrices,
    label_matrix,
    load_reference,
    make_names,
)

HEADER = ["child", "parent", "method", "answer"]


@pytest.mark.parametrize("method", METHODS)
def test_reference_networks_through_cells(reference_data, method):
    for case in load_reference(reference_data, "dependence_cases")["cases"]:
        arcs = build_reference_network(case, method).arcs
        linked = {name for arc in arcs for name in arc[:2]}
        isolated = [[name, "none"] for name in make_names(case["n"]) if name not in linked]
        cells = [HEADER, *map(list, arcs), *isolated]
        matrix = sejxl.call("SEJ_CORRELATION", cells)
        assert matrix[0] == ["variable", *make_names(case["n"])]
        assert_allclose(extract_numbers(matrix), case["rank_matrix"], rtol=0, atol=1e-10)
        header, *rows = sejxl.call("SEJ_BOUNDS", cells)
        assert header == ["child", "parent", "lower", "upper", "conditional", "rank"]
        for row, arc, expected in zip(rows, arcs, case["arcs"], strict=True):
            key = "rank_correlation" if arc.method == "rank" else arc.method
            implied = expected["conditional_rank_correlation"], expected["rank_correlation"]
            expected_row = [*expected.get(f"{key}_bounds", (-1, 1)), *implied]
            assert_allclose(row[2:], expected_row, rtol=0, atol=1e-8)
        answers = sejxl.call("SEJ_ARCS", matrix, cells)
        assert_allclose([row[3] for row in answers[1:]], [arc.answer for arc in arcs], atol=1e-9)


@given(generate_matrices(5))
def test_a_matrix_gives_arcs_that_give_it_back(rank):
    arcs = sejxl.call("SEJ_ARCS", label_matrix(rank))
    assert_allclose(extract_numbers(sejxl.call("SEJ_CORRELATION", arcs)), rank, atol=1e-9)


UNFINISHED = [
    HEADER,
    ["C", "A", "cpe", 0.75],
    [None] * 4,
    ["C", "B", "cpe", None],
    ["C", "D", "rrc", None],
    ["E", "A", "rank", 0.5],
    ["E", "B", "conditional", None],
]


def test_bounds_are_given_for_each_childs_first_unanswered_row():
    rows = sejxl.call("SEJ_BOUNDS", UNFINISHED)
    # With independent parents, asin(ρ) can add ±(π/2 − π/4) to the π/4 of the first answer.
    assert rows[2] == ["C", "B", 0.5, pytest.approx(1), "", ""]
    assert rows[3] == ["C", "D", "", "", "", ""]
    assert rows[5] == ["E", "B", -1, 1, "", ""]


def test_questions_line_up_with_the_table():
    rows = sejxl.call("SEJ_QUESTIONS", [*UNFINISHED, [None] * 4])
    assert [row[2] for row in rows] == ["status", "ok", "", "next", "waiting", "ok", "next"]
    assert [row[3] for row in rows[1:]] == [
        "Suppose that A is above its median. What is the probability that C is above its median?",
        "",
        "Suppose that A and B are both above their medians. What is the probability that C is "
        "above its median?",
        "What is the rank correlation of C with D, as a multiple of that of C with A?",
        "What is the rank correlation of E with A?",
        "With A held fixed, what is the rank correlation of E with B?",
    ]


def test_an_infeasible_answer_stops_the_bounds_but_only_its_own_question():
    cells = [*UNFINISHED[:3], ["C", "B", "cpe", 0.4], *UNFINISHED[4:]]
    message = "0.4 is not feasible: it must lie strictly between 0.5 and 1."
    assert sejxl.call("SEJ_BOUNDS", cells) == f"#SEJ Arcs, row 4, column 4 (B → C): {message}"
    statuses = [row[2] for row in sejxl.call("SEJ_QUESTIONS", cells)[1:]]
    assert statuses == ["ok", "", "infeasible", "waiting", "ok", "next"]
    cells[3][3] = "high"
    assert sejxl.call("SEJ_QUESTIONS", cells)[3][2:] == ["error", '"high" is not a number.']


def test_one_experts_matrix_does_not_wait_for_the_others():
    cells = [["expert", *HEADER], ["P", "B", "A", "rank", 0.5], ["Q", "B", "A", "rank", 2]]
    assert_allclose(
        extract_numbers(sejxl.call("SEJ_CORRELATION", cells, "p")), [[1, 0.5], [0.5, 1]]
    )
    assert "not feasible" in sejxl.call("SEJ_CORRELATION", cells)
    assert "expert R has no such model" in sejxl.call("SEJ_CORRELATION", cells, "R")
    assert "no arcs for this model" in sejxl.call("SEJ_CORRELATION", cells, None, "target")


def test_the_distance_between_two_variables_has_a_closed_form():
    distance = sejxl.hellinger(np.eye(2), [[1, 0.6], [0.6, 1]])
    assert distance == pytest.approx((1 - (1 - 0.6**2) ** 0.25 / (1 - 0.3**2) ** 0.5) ** 0.5)

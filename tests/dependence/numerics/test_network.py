import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sejxl.dependence.numerics.matrix import to_pearson
from sejxl.dependence.numerics.network import (
    Arc,
    CyclicNetworkError,
    Network,
    compute_answers,
    format_range,
    solve_network,
    solve_networks,
)
from sejxl.dependence.numerics.scales import METHODS
from tests.dependence.samples import (
    build_reference_network,
    generate_networks,
    load_reference,
    make_names,
)

BOUNDS = {"rank": "rank_correlation_bounds", "cpe": "cpe_bounds", "rrc": "rrc_bounds"}


@pytest.fixture(scope="module")
def reference(reference_data):
    return load_reference(reference_data, "dependence_cases")


@pytest.mark.parametrize("method", METHODS)
def test_reference_matrices_answers_and_bounds(reference, method):
    tolerances = reference["conventions"]["suggested_tolerance"]
    assert len(reference["cases"]) == 14
    for case in reference["cases"]:
        network = build_reference_network(case, method)
        solution = solve_network(network)
        matrix = solution.correlations.select_variables(make_names(case["n"]))
        assert_allclose(matrix, case["rank_matrix"], rtol=0, atol=tolerances["matrix"])
        assert np.linalg.det(to_pearson(matrix)) == pytest.approx(case["pearson_determinant"])

        exact = solve_network(build_reference_network(case, "conditional")).correlations
        assert_allclose(
            compute_answers(exact, network),
            [arc.answer for arc in network.arcs],
            rtol=0,
            atol=tolerances.get(method, tolerances["matrix"]),
        )
        for arc, bounds, expected in zip(
            network.arcs, solution.get_bounds(), case["arcs"], strict=True
        ):
            expected_bounds = expected[BOUNDS[arc.method]] if arc.method in BOUNDS else [-1, 1]
            tolerance = tolerances["cpe_bounds" if method == "cpe" else "rrc"]
            assert_allclose(bounds, expected_bounds, rtol=0, atol=tolerance)


@pytest.mark.parametrize("method", ["cpe", "rrc"])
def test_reference_infeasible_answers_are_refused_with_their_bounds(reference, method):
    cases = {case["name"]: case for case in reference["cases"]}
    for infeasible in reference["infeasible_answers"]:
        case = cases[infeasible["case"]]
        arcs = list(build_reference_network(case, method).arcs)
        index = [(a["child"], a["parent"]) for a in case["arcs"]].index(
            (infeasible["child"], infeasible["parent"])
        )
        arcs[index] = arcs[index]._replace(answer=infeasible[f"{method}_to_reject"])
        solution = solve_network(Network(arcs))
        assert solution.correlations is None
        assert (
            format_range(*case["arcs"][index][f"{method}_bounds"]) in solution.error_messages[index]
        )


@given(generate_networks(max_correlation=0.8), st.data())
def test_answers_to_matrix_to_answers_is_the_identity(network, data):
    matrix = solve_network(network).correlations
    questions = [arc._replace(method=data.draw(st.sampled_from(METHODS))) for arc in network.arcs]
    answers = compute_answers(matrix, Network(questions))
    answered = Network(
        [arc._replace(answer=answer) for arc, answer in zip(questions, answers, strict=True)],
        network.variables,
    )
    recovered = solve_network(answered).correlations
    assert_allclose(compute_answers(recovered, answered), answers, rtol=0, atol=1e-9)
    assert_allclose(
        compute_answers(matrix, network), [arc.answer for arc in network.arcs], atol=1e-9
    )
    assert_allclose(recovered.select_variables(matrix.variables), matrix.rank, atol=1e-6)


@given(generate_networks(), st.data())
def test_what_is_shown_of_an_unfinished_network_stays_true(network, data):
    questions = [arc._replace(method="rank") for arc in network.arcs]
    answers = compute_answers(solve_network(network).correlations, Network(questions))
    full = [arc._replace(answer=answer) for arc, answer in zip(questions, answers, strict=True)]
    partial_arcs = [
        arc._replace(answer=math.nan) if data.draw(st.booleans()) else arc for arc in full
    ]
    for early, late in zip(
        solve_network(Network(partial_arcs)).get_bounds(),
        solve_network(Network(full)).get_bounds(),
        strict=True,
    ):
        if not math.isnan(early[0]):
            assert_allclose(early, late, atol=1e-9)


def test_a_question_waits_only_for_the_answers_that_it_depends_on():
    arcs = [
        Arc("B", "A", "rank", math.nan),
        Arc("D", "B", "rank", 0.5),
        Arc("D", "C", "rank", 0.5),
        Arc("D", "A", "rank", math.nan),
    ]
    assert [not math.isnan(lower) for lower, _ in solve_network(Network(arcs)).get_bounds()] == [
        1,
        1,
        1,
        0,
    ]


def test_a_cycle_is_named_in_the_direction_of_its_arcs():
    arcs = [Arc(child, parent, "rank", 0.1) for parent, child in ("AB", "BC", "CA", "CD")]
    with pytest.raises(CyclicNetworkError, match="B → C → A → B"):
        Network(arcs)


def test_a_ratio_to_zero_is_refused():
    solution = solve_network(Network([Arc("C", "A", "cpe", 0.5), Arc("C", "B", "rrc", 1)]))
    assert "not 0" in solution.error_messages[1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("answer", [1, -1, 7, 12.5, 1e300, 1 - 1e-15])
def test_answers_at_or_past_the_ends_are_refused(method, answer):
    assert "between" in solve_network(Network([Arc("B", "A", method, answer)])).error_messages[0]


def test_a_narrow_range_is_printed_with_enough_digits():
    assert format_range(-1, 1) == "between -1 and 1"
    assert format_range(0.96712, 0.99388) == "between 0.9672 and 0.9938"
    assert format_range(0.99999121, 0.99999879) == "between 0.99999121 and 0.99999879"


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_reproduces_the_reference_networks(reference, method):
    for case in reference["cases"]:
        if len(case["arcs"]) > 25:
            continue
        network = build_reference_network(case, method)
        copies = [Network(network.arcs, network.variables) for _ in range(6)]
        matrix = solve_networks(copies)[3].correlations.select_variables(make_names(case["n"]))
        assert_allclose(matrix, case["rank_matrix"], rtol=0, atol=1e-10)


def test_a_batch_equals_its_networks_solved_singly():
    rng, names, networks = np.random.default_rng(0), make_names(6), []
    pairs = [(child, parent) for index, child in enumerate(names) for parent in names[:index]]
    questions = [
        Arc(*pair, "cpe" if i % 3 else METHODS[i // 3 % 4], 0) for i, pair in enumerate(pairs)
    ]
    for index in range(20):
        arcs = [Arc(*pair, "conditional", rng.uniform(-0.6, 0.9)) for pair in pairs]
        answers = compute_answers(solve_network(Network(arcs)).correlations, Network(questions))
        answers[11] = {0: 1.5, 7: math.nan}.get(index, answers[11])
        networks.append(
            Network([x._replace(answer=y) for x, y in zip(questions, answers, strict=True)])
        )
    solutions = solve_networks(networks)
    assert [index for index, x in enumerate(solutions) if not x.correlations] == [0, 7]
    for actual, expected in zip(solutions, map(solve_network, networks), strict=True):
        assert actual.error_messages == expected.error_messages
        assert_allclose(actual.partials, expected.partials, rtol=0, atol=1e-8)
        assert_allclose(actual.get_bounds(), expected.get_bounds(), rtol=0, atol=1e-10)
        if expected.correlations:
            assert_allclose(actual.correlations.rank, expected.correlations.rank, rtol=0, atol=1e-9)

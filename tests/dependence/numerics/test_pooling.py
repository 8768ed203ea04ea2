import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sejxl.core.errors import InputError
from sejxl.dependence.numerics.matrix import is_definite, to_pearson
from sejxl.dependence.numerics.pooling import (
    compute_divergence,
    compute_performance_weights,
    pool_matrices,
    to_d_calibration,
    to_distance,
)
from tests.dependence.samples import generate_matrices, load_reference, make_equicorrelated


def compute_distance(first, second):
    return to_distance(compute_divergence(np.array(first), np.array(second)))


@pytest.fixture(scope="module")
def paper(reference_data):
    return load_reference(reference_data, "paper_matrices")


def test_reference_distances(reference_data):
    reference = load_reference(reference_data, "dependence_cases")
    matrix_by_name = {case["name"]: np.array(case["rank_matrix"]) for case in reference["cases"]}
    for pair in reference["hellinger"]:
        first = matrix_by_name[pair["a"]]
        second = np.eye(len(first)) if pair["b"] == "identity" else matrix_by_name[pair["b"]]
        assert compute_distance(first, second) == pytest.approx(pair["d_h_rank"], abs=1e-9)
        pearson = compute_distance(to_pearson(first), to_pearson(second))
        assert pearson == pytest.approx(pair["d_h_pearson"], abs=1e-9)


def test_the_papers_distances(paper):
    for pair in paper["distances"]:
        actual = compute_distance(*(paper["matrices"][pair[side]]["rank_matrix"] for side in "ab"))
        assert actual == pytest.approx(pair["d_h_rank"], abs=1e-9)
        assert actual == pytest.approx(pair["published_d_h"], abs=pair["tolerance_rank"])


def test_the_papers_pool_of_two_experts(paper):
    matrix_by_name = {
        name: np.array(matrix["rank_matrix"]) for name, matrix in paper["matrices"].items()
    }
    expected = paper["combination"]
    estimates = np.array(
        [matrix_by_name["G_M1RRC"], matrix_by_name["M_M1RRC"], matrix_by_name["M2"]]
    )
    weights = compute_performance_weights(matrix_by_name["M1"], estimates, 0, optimise=True).weights
    assert_allclose(weights, [*expected["weights"], 0], atol=1e-9)
    pooled = pool_matrices(estimates, weights)
    assert 1 - compute_distance(matrix_by_name["M1"], pooled) == pytest.approx(
        0.95, abs=expected["tolerance"]
    )
    assert_allclose(pooled, matrix_by_name["Global_M1RRC"], rtol=0, atol=expected["tolerance_eq3"])


def test_the_pool_is_valid_where_the_mean_of_rank_matrices_is_not(reference_data):
    trap = load_reference(reference_data, "dependence_cases")["traps"]["pool_not_normal_copula"]
    estimates = np.array([trap["rank_a"], trap["rank_b"]])
    assert not is_definite(to_pearson(estimates.mean(axis=0)))
    assert is_definite(to_pearson(pool_matrices(estimates, np.array(trap["weights"]))))


@given(generate_matrices(5), generate_matrices(5), generate_matrices(5))
def test_the_distance_is_a_metric(first, second, third):
    assert compute_distance(first, first) == 0
    assert compute_distance(first, second) == compute_distance(second, first)
    assert (
        compute_distance(first, third)
        <= compute_distance(first, second) + compute_distance(second, third) + 1e-7
    )


@given(generate_matrices(4), st.lists(generate_matrices(4), min_size=1, max_size=5).map(np.array))
def test_every_pool_is_valid_and_no_cutoff_beats_the_optimised_one(reference, estimates):
    best = compute_performance_weights(reference, estimates, 0, optimise=True)
    min_distance = compute_distance(reference, pool_matrices(estimates, best.weights))
    for cutoff in to_d_calibration(compute_divergence(reference, estimates)):
        weights = compute_performance_weights(reference, estimates, cutoff, optimise=False).weights
        pooled = pool_matrices(estimates, weights)
        assert is_definite(to_pearson(pooled))
        assert (pooled == pooled.T).all()
        assert (pooled.diagonal() == 1).all()
        assert compute_distance(reference, pooled) >= min_distance - 1e-6
    repeated = compute_performance_weights(reference, estimates, best.cutoff, optimise=False)
    assert_allclose(repeated.weights, best.weights)


def test_experts_are_told_apart_where_every_distance_rounds_to_one():
    estimates = np.array([make_equicorrelated(200, 0.97), make_equicorrelated(200, 0.95)])
    assert (compute_distance(np.eye(200), estimates) == 1).all()
    weights = compute_performance_weights(np.eye(200), estimates, 0, optimise=False).weights
    assert weights[1] > 0.99


def test_a_cutoff_that_nobody_reaches_is_refused():
    with pytest.raises(InputError, match=r"no expert reaches 0\.9"):
        compute_performance_weights(
            np.eye(3), make_equicorrelated(3, 0.8)[None], 0.9, optimise=True
        )

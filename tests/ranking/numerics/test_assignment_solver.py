"""The assignment solver, against published optima, enumeration and a linear program."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.sparse import eye, kron, vstack

from benchmarks.assignment import AFFINITY_MODELS, create_request
from sejxl.core.errors import InputError
from sejxl.ranking.numerics.assignment import solve_assignment
from sejxl.ranking.numerics.assignment_connectivity import count_extra_components
from sejxl.ranking.numerics.assignment_loads import balance_loads


def is_feasible(request, pairs):
    loads = pairs.sum(axis=0)
    return (
        (pairs.sum(axis=1) == request.review_counts).all()
        and ((request.min_loads <= loads) & (loads <= request.max_loads)).all()
        and (pairs >= request.fixed).all()
        and (pairs <= request.allowed).all()
    )


def enumerate_assignments(request):
    choices = [
        combinations(np.flatnonzero(row), count)
        for row, count in zip(request.allowed, request.review_counts, strict=True)
    ]
    for choice in product(*choices):
        pairs = np.zeros_like(request.allowed)
        pairs[np.arange(len(pairs))[:, None], choice] = True
        if is_feasible(request, pairs):
            yield pairs


def create_tiny_request(seed):
    generator = np.random.default_rng(seed)
    shape = generator.integers(2, 5), 4
    allowed = generator.random(shape) < 0.8
    fixed = allowed & (generator.random(shape) < 0.1)
    fixed &= (fixed.cumsum(axis=0) < 2) & (fixed.cumsum(axis=1) < 2)
    affinity = generator.normal(size=shape).round(seed % 3)
    return replace(
        create_request(affinity, review_count=generator.integers(1, 3)),
        allowed=allowed,
        fixed=fixed,
        min_loads=generator.integers(0, 2, 4).astype(float),
        max_loads=generator.integers(1, 5, 4).astype(float),
    )


@pytest.mark.parametrize(("min_load", "expected"), [(0, 201.88), (2, 150.04)])
def test_midl_optimum(reference_data, min_load, expected):
    table = pd.read_csv(reference_data / "assignment" / "midl_affinities.csv")
    affinity = table.pivot_table("affinity", "proposal", "reviewer").to_numpy()
    request = create_request(affinity, min_load, 4)
    result = solve_assignment(request)
    assert result.optimal_affinity == pytest.approx(expected, abs=0.005)
    assert is_feasible(request, result.pairs)
    assert result.total_affinity >= 0.99 * result.optimal_affinity
    assert result.extra_components == 0


def test_optimum_and_feasibility_agree_with_enumeration():
    infeasible_count = 0
    for request in map(create_tiny_request, range(60)):
        totals = [request.affinity[pairs].sum() for pairs in enumerate_assignments(request)]
        if totals:
            result = solve_assignment(request)
            assert result.optimal_affinity == pytest.approx(max(totals), abs=1e-9)
            assert is_feasible(request, result.pairs)
        else:
            infeasible_count += 1
            with pytest.raises(InputError, match="infeasible"):
                solve_assignment(request)
    assert 5 < infeasible_count < 40


def test_balanced_bounds_admit_a_most_even_assignment_and_span_one_review():
    for seed in range(30):
        request = replace(create_tiny_request(seed), max_loads=np.full(4, np.inf))
        if loads := [pairs.sum(axis=0) for pairs in enumerate_assignments(request)]:
            balanced = balance_loads(request)
            even = min(loads, key=lambda load: (load**2).sum())
            assert ((balanced.min_loads <= even) & (even <= balanced.max_loads)).all()
            assert (balanced.max_loads - balanced.min_loads <= 1).all()


def test_loads_are_even_within_each_panel():
    request = create_request(np.random.default_rng(0).random((40, 12)))
    allowed = (np.arange(40) < 30)[:, None] == (np.arange(12) < 4)
    loads = solve_assignment(replace(request, allowed=allowed)).pairs.sum(axis=0)
    assert (set(loads[:4]), set(loads[4:])) == ({22, 23}, {3, 4})


MODELS = AFFINITY_MODELS | {
    "product": lambda generator, rows, columns: (
        generator.random((rows, 1)) * generator.random(columns)
    ),
    "distance": lambda generator, rows, columns: (
        -abs(generator.random((rows, 1)) - generator.random(columns) ** 4)
    ),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("min_load", "max_load"), [(0, 7), (5, 7)])
def test_optimum_agrees_with_the_full_linear_program(model, min_load, max_load):
    affinity = MODELS[model](np.random.default_rng(1), 70, 35)
    by_reviewer = kron(np.ones((1, 70)), eye(35))
    expected = linprog(
        -affinity.ravel(),
        vstack([by_reviewer, -by_reviewer]),
        np.repeat([max_load, -min_load], 35),
        kron(eye(70), np.ones((1, 35))),
        np.full(70, 3),
        bounds=(0, 1),
    )
    result = solve_assignment(create_request(affinity, min_load, max_load))
    assert result.optimal_affinity == pytest.approx(-expected.fun, abs=1e-6)


@pytest.mark.parametrize(
    ("cross_affinity", "expected_count", "expected_total"),
    [(0.9, 0, 53.7), (0.75, 1, 53.5), (0, 2, 54)],
)
def test_connecting_gives_up_at_most_one_percent(cross_affinity, expected_count, expected_total):
    same_topic = (np.arange(18) // 6)[:, None] == np.arange(9) // 3
    request = create_request(np.where(same_topic, 1, cross_affinity), 6, 6)
    result = solve_assignment(request)
    assert (result.optimal_affinity, result.initial_extra_components) == (54, 2)
    assert result.extra_components == expected_count
    assert result.total_affinity == pytest.approx(expected_total)
    assert is_feasible(balance_loads(request), result.pairs)


def test_separate_budgets_are_not_connected():
    topics = np.arange(12) // 6
    request = create_request(np.where(topics[:, None] == np.arange(6) // 3, 1, 0.99))
    result = solve_assignment(replace(request, budget_groups=topics))
    assert result.total_affinity == 36
    assert count_extra_components(result.pairs, np.zeros(12, int)) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"allowed": np.tri(4, 4, 1, bool)}, r"\(3\) for P1 \(2 available\)"),
        ({"max_loads": np.full(4, 2.0)}, "need 12 further reviews, 4 more than max_reviews"),
        ({"min_loads": np.array([5.0, 0, 0, 0])}, "min_reviews of R1 requires 5 further reviews"),
    ],
)
def test_infeasible_request_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        solve_assignment(replace(create_request(np.ones((4, 4))), **changes))

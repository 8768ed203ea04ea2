import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sejxl.ranking.numerics.budget_allocation import (
    OUTSIDE,
    TIED,
    WITHIN,
    BudgetAllocation,
    compute_ranks,
)


def test_equal_merits_share_a_rank_within_their_pool():
    merit = np.array([3, 5, 5 + 1e-12, 1, 5, 9])
    assert compute_ranks(merit, np.array([0, 0, 0, 0, 1, 1]), 1e-9).tolist() == [3, 1, 1, 4, 2, 1]


def test_a_budget_that_ends_among_equals_leaves_them_tied():
    allocation = BudgetAllocation.from_amounts(np.zeros(4, int), np.ones(4), np.array([2.0]))
    assert allocation.compute_coverage(np.array([1, 2, 2, 4])).tolist() == [
        WITHIN,
        TIED,
        TIED,
        OUTSIDE,
    ]


def test_money_adds_up_exactly():
    allocation = BudgetAllocation.from_amounts(
        np.zeros(3, int), np.array([0.1, 0.2, 0.01]), np.array([0.3])
    )
    assert allocation.compute_coverage(np.array([1, 2, 3])).tolist() == [WITHIN, WITHIN, OUTSIDE]


def allocate_sequentially(merit, pool, cost, budget):
    funded, remaining = np.zeros(len(merit), bool), list(budget)
    for entrant in np.argsort(-merit):
        if cost[entrant] <= budget[pool[entrant]]:
            remaining[pool[entrant]] -= cost[entrant]
            funded[entrant] = remaining[pool[entrant]] >= 0
    return funded


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6)), min_size=1, max_size=10),
    st.lists(st.integers(0, 15), min_size=3, max_size=3),
)
def test_an_entrant_is_funded_exactly_when_it_exceeds_its_threshold(entrants, budget):
    pool, cost = np.transpose(entrants)
    allocation = BudgetAllocation.from_amounts(pool, cost * 1.0, np.array(budget, float))
    merits = np.random.default_rng(0).normal(size=(3, len(pool)))
    for merit, rank, threshold in zip(merits, *allocation.compute_thresholds(merits), strict=True):
        assert (rank == compute_ranks(merit, pool, 0)).all()
        assert (
            (allocation.compute_coverage(rank) == WITHIN)
            == allocate_sequentially(merit, pool, cost, budget)
        ).all()
        for entrant in range(len(pool)):
            for other_merit in (-9, -0.5, 0, 0.5, 9):
                changed = np.where(np.arange(len(pool)) == entrant, other_merit, merit)
                funded = allocate_sequentially(changed, pool, cost, budget)[entrant]
                assert funded == (other_merit > threshold[entrant])


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6)), min_size=1, max_size=10),
    st.lists(st.integers(0, 15), min_size=3, max_size=3),
)
def test_skipping_agrees_with_a_plain_loop(entrants, budget):
    pool, cost = np.transpose(entrants)
    allocation = BudgetAllocation.from_amounts(
        pool, cost * 1.0, np.array(budget, float), skips=True
    )
    merits = np.random.default_rng(0).normal(size=(3, len(pool)))
    for merit, rank, threshold in zip(merits, *allocation.compute_thresholds(merits), strict=True):
        remaining, coverage = list(budget), allocation.compute_coverage(rank)
        for entrant in np.argsort(-merit):
            is_funded = cost[entrant] <= remaining[pool[entrant]]
            remaining[pool[entrant]] -= cost[entrant] * is_funded
            assert (threshold[entrant] < 0) == (coverage[entrant] == WITHIN) == is_funded

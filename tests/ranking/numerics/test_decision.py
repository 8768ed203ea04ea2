import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sejxl.ranking.numerics.budget_allocation import (
    OUTSIDE,
    WITHIN,
    BudgetAllocation,
    compute_ranks,
)
from sejxl.ranking.numerics.decision import classify_by_interval
from sejxl.ranking.numerics.uncertainty import Uncertainty


def build_uncertainty(expected, low, high):
    zeros = np.zeros(len(low))
    ranks = np.array([low, low, high, high], float)
    return Uncertainty(np.zeros((2, len(low))), ranks, np.array(expected, float), zeros, zeros)


def classify_ranks(budget, expected, low, high):
    """Return a letter for each entrant of a count budget: fund, lottery or reject."""
    count = len(expected)
    allocation = BudgetAllocation.from_amounts(
        np.zeros(count, int), np.ones(count), np.array([budget])
    )
    classes = classify_by_interval(
        allocation, np.arange(count) + 1, build_uncertainty(expected, low, high)
    )
    return "".join(np.select([classes.fund, classes.undecided], ["f", "l"], "r"))


def test_those_whose_interval_covers_the_line_enter_the_lottery():
    expected = [1.1, 2.4, 3.2, 3.8, 4.6, 5.9]
    assert classify_ranks(3, expected, [1, 2, 2, 3, 4, 6], [1, 3, 4, 5, 5, 6]) == "ffllrr"


def test_those_ranked_between_two_entrants_enter_the_lottery():
    expected = [1.1, 2.4, 3.2, 3.8, 4.6, 5.9]
    assert classify_ranks(3, expected, [1, 2, 2, 4, 3, 6], [1, 3, 4, 5, 5, 6]) == "fflllr"
    assert classify_ranks(3, expected, [1, 2, 2, 3, 4, 6], [4, 3, 4, 5, 5, 6]) == "llllrr"


def test_there_is_no_lottery_when_all_who_would_enter_it_can_be_funded():
    assert classify_ranks(2, *[[1, 2, 3]] * 3) == "ffr"


small = st.integers(1, 8)


@given(
    st.lists(st.tuples(st.integers(0, 1), small, small, small, small), min_size=1, max_size=12),
    st.tuples(st.integers(0, 12), st.integers(0, 12)),
    st.booleans(),
    st.booleans(),
)
def test_only_a_cost_inverts_the_classes_whatever_the_intervals(entrants, budget, is_money, skips):
    pool, merit, cost, *ends = np.transpose(entrants)
    cost = cost * 1.0 if is_money else np.ones(len(pool))
    allocation = BudgetAllocation.from_amounts(pool, cost, np.array(budget, float), skips=skips)
    rank = compute_ranks(merit * 1.0, pool, 0)
    uncertainty = build_uncertainty(np.mean(ends, axis=0), *np.sort(ends, axis=0))
    classes = classify_by_interval(allocation, rank, uncertainty)
    remaining = budget - np.bincount(pool, cost * classes.fund, 2)
    assert (remaining >= 0).all()
    level = 2 * classes.fund + classes.undecided
    is_inverted = (pool[:, None] == pool) & (rank[:, None] <= rank) & (level[:, None] < level)
    is_too_costly = (level == 0) & (cost > remaining[pool]) & is_money
    assert not is_inverted[~is_too_costly].any()
    if not is_money:
        official = allocation.compute_coverage(rank)
        assert not classes.fund[official == OUTSIDE].any()
        assert (level[official == WITHIN] > 0).all()

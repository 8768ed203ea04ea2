"""The calculated decision: fund, lottery or reject (Heyard, Ott, Salanti and Egger 2022)."""

import hashlib
from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Bools, Ints
from sejxl.ranking.numerics.budget_allocation import (
    OUTSIDE,
    TIED,
    WITHIN,
    BudgetAllocation,
    compute_ranks,
)
from sejxl.ranking.numerics.marks import encode_pairs
from sejxl.ranking.numerics.uncertainty import Uncertainty


@dataclass(frozen=True, eq=False)
class Classification:
    """Masks over the entrants. The `undecided` enter a lottery, or are tied at the line."""

    fund: Bools
    undecided: Bools


def classify_by_rank(allocation: BudgetAllocation, rank: Ints) -> Classification:
    coverage = allocation.compute_coverage(rank)
    return Classification(coverage == WITHIN, coverage == TIED)


def classify_by_interval(
    allocation: BudgetAllocation, rank: Ints, uncertainty: Uncertainty
) -> Classification:
    """Classify by the funding line: the expected rank of the last entrant within the budget.

    The lottery spans the official ranking from the first entrant that is not certainly before the
    line to the last that is not certainly beyond it, so the three classes are contiguous.
    """
    pool, expected = allocation.pool, uncertainty.expected_rank
    # Equal ranks get equal treatment.
    tie = np.unique(encode_pairs(pool, rank), return_inverse=True)[1]
    _, low, high, _ = uncertainty.aggregate_groups(tie).ranks
    expected_order = compute_ranks(-expected, pool, 0)
    fund, lottery = np.zeros((2, len(rank)), bool)
    is_active, remaining = allocation.payable, allocation.budget
    while is_active.any():
        rest = allocation.restrict_to(is_active, remaining)
        is_covered = rest.compute_coverage(expected_order) != OUTSIDE
        line = allocation.compute_pool_maxima(expected, is_covered)
        official = rest.compute_coverage(rank)
        is_certain = (official == WITHIN) & (high < line)
        first_uncertain = -allocation.compute_pool_maxima(-rank, is_active & ~is_certain)
        is_candidate = is_active & ((official != OUTSIDE) | (low <= line))
        fund |= is_active & (rank < first_uncertain)
        remaining = allocation.budget - allocation.sum_costs(fund)
        entries = is_active & ~fund & (rank <= allocation.compute_pool_maxima(rank, is_candidate))
        entries &= allocation.cost <= remaining[pool]
        needs_lottery = (allocation.sum_costs(entries) > remaining)[pool]
        lottery |= entries & needs_lottery
        fund |= entries & ~needs_lottery
        remaining = allocation.budget - allocation.sum_costs(fund)
        # With over_budget = skip, a pool without a lottery gets a new line for its remainder.
        is_active = is_active & ~fund & ~needs_lottery & (allocation.cost <= remaining[pool])
        is_active &= allocation.skips
    return Classification(fund, lottery)


def compute_draw_key(seed: int, proposal: str) -> bytes:
    """Return the sort key of the draw, which anyone can check and no software update changes."""
    return hashlib.sha256(f"{seed}:{proposal}".encode()).digest()

"""Ranks within pools, and the allocation of each pool's budget in rank order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from sejxl.core.arrays import Bools, Floats, Ints

OUTSIDE, TIED, WITHIN = range(3)


def compute_ranks(merit: Floats, pool: Ints, tolerance: float) -> Ints:
    """Ranks within each pool, highest merit first. Near-equal merits share one: 1, 2, 2, 4."""
    order = np.lexsort((-merit, pool))
    indices = np.arange(len(order))
    is_pool_start = np.diff(pool[order], prepend=-1) != 0
    is_rank_start = is_pool_start | (np.diff(merit[order], prepend=np.inf) < -tolerance)
    rank = np.empty_like(order)
    rank[order] = (
        np.maximum.accumulate(indices * is_rank_start)
        - np.maximum.accumulate(indices * is_pool_start)
        + 1
    )
    return rank


def spend_budget(
    queue: Iterable[list[int]], cost: Sequence[int], budget: int, *, skips: bool
) -> tuple[list[int], list[int]]:
    """Spend `budget` on groups of tied entrants in turn; return the funded and the undecided.

    The undecided are those of the group at the budget's end that the remainder pays for singly.
    """
    funded: list[int] = []
    for group in queue:
        affordable = [entrant for entrant in group if cost[entrant] <= budget]
        total = sum(cost[entrant] for entrant in affordable)
        if total > budget or (len(affordable) < len(group) and not skips):
            return funded, affordable
        funded += affordable
        budget -= total
    return funded, []


@dataclass(frozen=True, eq=False)
class BudgetAllocation:
    """Each entrant's pool and cost, and each pool's budget, in whole units so that sums are exact.

    A budget is spent in rank order, and stops at the first proposal that it cannot pay for unless
    it `skips`. One that costs more than the whole budget is not `payable`, and blocks nobody.
    """

    pool: Ints
    cost: Ints
    budget: Ints
    payable: Bools
    scale: float  # units in an amount of 1
    skips: bool = False

    @classmethod
    def from_amounts(
        cls, pool: Ints, cost: Floats, budget: Floats, *, skips: bool = False
    ) -> "BudgetAllocation":
        payable = cost <= budget[pool]
        cost = cost * payable
        total = float(cost.sum() or 1)
        scale = 10.0 ** np.floor(14 - np.log10(total))
        budget = np.minimum(budget, 2 * total)
        units, budget_units = (
            np.rint(amounts * scale).astype(np.int64) for amounts in (cost, budget)
        )
        return cls(pool, units, budget_units, payable, scale, skips)

    def to_units(self, amount: float) -> int:
        return round(float(amount) * float(self.scale))

    def restrict_to(self, mask: Bools, budget: Ints) -> "BudgetAllocation":
        """Return the allocation of `budget` among the entrants in `mask`, without skipping."""
        return replace(self, cost=self.cost * mask, budget=budget, payable=mask, skips=False)

    def sum_costs(self, mask: Bools) -> Ints:
        """Return each pool's total cost of the entrants in `mask`."""
        totals = np.zeros_like(self.budget)
        np.add.at(totals, self.pool[mask], self.cost[mask])
        return totals

    def compute_pool_maxima(self, values: Floats | Ints, mask: Bools) -> Floats:
        """Return for each entrant the maximum of its pool's `values` in `mask`, or -inf."""
        maxima = np.full(len(self.budget), -np.inf)
        np.maximum.at(maxima, self.pool[mask], values[mask].astype(float))
        return maxima[self.pool]

    def iter_queues(self, rank: Ints) -> Iterator[Iterator[list[int]]]:
        """Yield each pool's payable entrants in rank order, in groups of equal rank."""
        order = np.lexsort((rank, self.pool))
        for start, stop in pairwise(self._offsets.tolist()):
            entrants = order[start:stop][self.payable[order[start:stop]]].tolist()
            yield (list(group) for _, group in groupby(entrants, rank.item))

    @cached_property
    def _offsets(self) -> Ints:
        """Where each pool starts and the last one ends, with entrants in order of pool."""
        return np.concatenate([[0], np.bincount(self.pool, minlength=len(self.budget)).cumsum()])

    @cached_property
    def _cumulative_budget(self) -> Ints:
        """Each pool's budget, on top of the costs of all earlier pools."""
        costs = np.concatenate([[0], self.cost[np.argsort(self.pool)].cumsum()])
        return costs[self._offsets[:-1]] + self.budget

    def compute_coverage(self, rank: Ints) -> Ints:
        """WITHIN or OUTSIDE the budget, or TIED where it ends among proposals of equal rank."""
        coverage, cost = np.full(len(rank), OUTSIDE), self.cost.tolist()
        for queue, budget in zip(self.iter_queues(rank), self.budget.tolist(), strict=True):
            funded, tied = spend_budget(queue, cost, budget, skips=self.skips)
            coverage[funded], coverage[tied] = WITHIN, TIED
        return coverage

    def compute_thresholds(self, merit: Floats) -> tuple[Ints, Floats]:
        """For each row of untied merits: the ranks, and what each entrant must beat to be funded.

        A threshold depends on the other entrants alone, so the probability of exceeding it can be
        computed exactly (Rao-Blackwellisation). With `skips` it is -inf if funded, and else inf.
        """
        order = np.argsort(-merit, axis=1)
        if len(self.budget) > 1:
            pools = self.pool.astype(np.min_scalar_type(len(self.budget)))[order]
            order = np.take_along_axis(order, np.argsort(pools, axis=1, kind="stable"), axis=1)
        row_count, entrant_count = merit.shape
        pool, row = self.pool[order[0]], np.arange(row_count)[:, None]
        cost = self.cost[order]
        flat_order = order + row * entrant_count
        rank, threshold = np.empty(merit.size, np.int64), np.empty(merit.size)
        rank[flat_order] = np.arange(entrant_count) - self._offsets[pool] + 1
        if self.skips:
            is_funded = self._spend_with_skips(cost, pool, self.payable[order])
            threshold[flat_order] = np.where(is_funded, -np.inf, np.inf)
        else:
            # With equal costs, every row has its rivals at the same positions.
            rival_index = self._find_rivals(cost[: 1 if self._has_equal_costs else None], pool)
            has_rival = rival_index < self._offsets[pool + 1]
            rival_merit = merit.take(
                flat_order.take(rival_index + row * entrant_count, mode="clip")
            )
            threshold[flat_order] = np.where(has_rival, rival_merit, -np.inf)
        threshold = np.where(self.payable, threshold.reshape(merit.shape), np.inf)
        return rank.reshape(merit.shape), threshold

    def _find_rivals(self, cost: Ints, pool: Ints) -> Ints:
        """Return the position that each entrant must overtake, from rows of sorted costs."""
        # One running total through all rows lets one search serve them all.
        cumulative_cost, row = cost.cumsum().reshape(cost.shape), np.arange(len(cost))[:, None]
        limit = self._cumulative_budget[pool] + cumulative_cost[0, -1:] * row
        limit -= cost * (cumulative_cost > limit)
        return np.searchsorted(cumulative_cost.ravel(), limit, "right") - row * cost.shape[1]

    @cached_property
    def _has_equal_costs(self) -> bool:
        return not np.ptp(self.cost)

    def _spend_with_skips(self, cost: Ints, pool: Ints, is_active: Bools) -> Bools:
        """`spend_budget` for many rows at once, each in order of `pool` and then of merit."""

        def accumulate_costs(mask: Bools) -> tuple[Ints, Ints]:
            """Return the running total within each pool, and the pool's total."""
            totals = np.pad((cost * mask).cumsum(axis=1), ((0, 0), (1, 0)))
            before = totals[:, self._offsets[pool]]
            return totals[:, 1:] - before, totals[:, self._offsets[pool + 1]] - before

        is_funded, remaining = np.zeros_like(is_active), self.budget[pool]
        while (is_active := is_active & ~is_funded & (cost <= remaining)).any():
            is_funded |= is_active & (accumulate_costs(is_active)[0] <= remaining)
            remaining = self.budget[pool] - accumulate_costs(is_funded)[1]
        return is_funded

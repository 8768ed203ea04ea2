"""The final outcome: the calculated decision, then the lottery, then the Decisions table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.ranking.numerics.budget_allocation import spend_budget
from sejxl.ranking.numerics.decision import (
    Classification,
    classify_by_interval,
    classify_by_rank,
    compute_draw_key,
)
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.review import PanelDecision


@dataclass
class PoolAwards:
    """The awards from one budget. Keys and items are entrant indices, amounts are in units.

    `reserves` holds groups of tied entrants, in order. `lottery_budget` is the part of the budget
    that goes by lot; until the draw, only the `pending` entrants may take it.
    """

    budget: int
    funded: dict[int, int] = field(default_factory=dict)
    pending: list[int] = field(default_factory=list)
    reserves: list[list[int]] = field(default_factory=list)
    drawn: dict[int, bool] = field(default_factory=dict)  # in the order of the draw
    promoted: list[int] = field(default_factory=list)  # from the reserves, with freed money
    lottery_budget: int = 0

    @property
    def remaining(self) -> int:
        return self.budget - sum(self.funded.values())


@dataclass(frozen=True, eq=False)
class Awards:
    classification: Classification
    pools: list[PoolAwards]


def compute_awards(ranking: Ranking) -> Awards:
    """Raise InputError if the Decisions table overspends, or funds an excluded proposal."""
    allocation, rank = ranking.allocation, ranking.pool_rank
    if ranking.options.decision_rule == "rank":
        classification = classify_by_rank(allocation, rank)
    else:
        classification = classify_by_interval(allocation, rank, ranking.uncertainty)
    cost = allocation.cost.tolist()
    problems, pools = Problems(), []
    decisions = _group_decisions(ranking, problems)
    for pool_index, queue in enumerate(allocation.iter_queues(rank)):
        pool = PoolAwards(allocation.to_units(ranking.budgets[pool_index]))
        _calculate_awards(pool, ranking, classification, list(queue), cost)
        if decisions[pool_index]:
            _apply_decisions(pool, ranking, decisions[pool_index], cost, problems)
        pools.append(pool)
    problems.raise_errors()
    return Awards(classification, pools)


def _group_decisions(ranking: Ranking, problems: Problems) -> dict[int, dict[int, PanelDecision]]:
    """Return the decisions about entrants, by pool and by entrant index."""
    decisions: dict[int, dict[int, PanelDecision]] = defaultdict(dict)
    for row in ranking.review.decisions:
        if row.decision == "fund" and (note := ranking.notes[row.proposal]):
            name = ranking.review.proposals[row.proposal]
            problems.add_error(row.location, f"proposal {name} cannot be funded ({note}).")
        for entrant in np.flatnonzero(ranking.entrant_indices == row.proposal).tolist():
            decisions[int(ranking.allocation.pool[entrant])][entrant] = row
    return decisions


def _calculate_awards(
    pool: PoolAwards,
    ranking: Ranking,
    classification: Classification,
    queue: list[list[int]],
    cost: Sequence[int],
) -> None:
    """Fill `pool` as if the Decisions table were empty."""
    entrants = [entrant for group in queue for entrant in group]
    pool.funded = {i: cost[i] for i in entrants if classification.fund[i]}
    pool.pending = [i for i in entrants if classification.undecided[i]]
    pool.reserves = _remove_entrants(queue, {*pool.funded, *pool.pending})
    if ranking.options.decision_rule == "rank":
        return
    pool.lottery_budget = pool.remaining if pool.pending else 0
    if (seed := ranking.options.lottery_seed) is None:
        return

    def sort_by_draw(group: list[int]) -> list[int]:
        names = ranking.entrant_names
        return sorted(group, key=lambda entrant: compute_draw_key(seed, str(names[entrant])))

    entries = sort_by_draw(pool.pending)
    winners, _ = spend_budget([[i] for i in entries], cost, pool.remaining, skips=True)
    pool.funded |= {i: cost[i] for i in winners}
    pool.drawn, pool.pending = {i: i in pool.funded for i in entries}, []
    # The draw also orders tied reserves.
    others = [i for group in pool.reserves for i in sort_by_draw(group)]
    pool.reserves = [[i] for i in (*entries, *others) if i not in pool.funded]
    if ranking.allocation.skips:
        _fund_reserves(pool, cost, skips=True)


def _apply_decisions(
    pool: PoolAwards,
    ranking: Ranking,
    decisions: dict[int, PanelDecision],
    cost: Sequence[int],
    problems: Problems,
) -> None:
    allocation, is_money = ranking.allocation, ranking.options.budget_unit == "money"
    calculated, undecided = pool.funded, pool.pending
    amounts = {
        i: allocation.to_units(
            ranking.costs[i] if row.amount is None or not is_money else row.amount
        )
        for i, row in decisions.items()
        if row.decision == "fund"
    }
    pool.funded = {i: amount for i, amount in calculated.items() if i not in decisions} | amounts
    pool.pending = [i for i in undecided if i not in decisions]
    pool.reserves = _remove_entrants(pool.reserves, set(decisions))
    committed = 0
    if undecided and pool.lottery_budget:
        unassigned = pool.lottery_budget - sum(amounts.get(i, 0) for i in undecided)
        committed = min(max(unassigned, 0), sum(cost[i] for i in pool.pending))
    if (shortfall := committed - pool.remaining) > 0:
        added = [decisions[i] for i in sorted(amounts) if amounts[i] > calculated.get(i, 0)]
        problems.add_error(added[0].location, _describe_shortfall(ranking, added, shortfall))
        return
    # The undecided head the queue, as one tied group.
    is_lottery = bool(pool.pending and pool.lottery_budget)
    pool.reserves = [pool.pending, *pool.reserves] if pool.pending else pool.reserves
    pool.promoted = _fund_reserves(pool, cost, skips=allocation.skips)
    if undecided and pool.lottery_budget:
        pool.lottery_budget = pool.remaining if is_lottery and pool.pending else 0


def _fund_reserves(pool: PoolAwards, cost: Sequence[int], *, skips: bool) -> list[int]:
    """Spend the remainder down the reserve list, and return the entrants that it funds."""
    funded, pool.pending = spend_budget(pool.reserves, cost, pool.remaining, skips=skips)
    pool.funded |= {i: cost[i] for i in funded}
    pool.reserves = _remove_entrants(pool.reserves, {*funded, *pool.pending})
    return funded


def _remove_entrants(queue: list[list[int]], removed: set[int]) -> list[list[int]]:
    return [kept for group in queue if (kept := [i for i in group if i not in removed])]


def _describe_shortfall(ranking: Ranking, added: list[PanelDecision], shortfall: int) -> str:
    review, amount = ranking.review, shortfall / ranking.allocation.scale
    is_money = ranking.options.budget_unit == "money"
    missing = format_amount(amount) if is_money else format_count(round(amount), "award")
    panel = review.panel[added[0].proposal] if review.panel is not None else ""
    owner = f" of panel {panel}" if review.panel_budgets else ""
    names = format_list(review.proposals[[row.proposal for row in added]])
    return (
        f"funding {names} exceeds the budget{owner} by {missing}. Raise the budget, or add a "
        "decision that rejects or reduces another award."
    )


def format_amount(amount: float) -> str:
    return f"{round(amount, 6):,.15g}"

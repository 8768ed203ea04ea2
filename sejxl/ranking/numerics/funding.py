"""The tables of the funding decision: by proposal, and by budget."""

import numpy as np
import pandas as pd

from sejxl.core.arrays import Bools, Floats
from sejxl.ranking.numerics.awards import Awards, compute_awards
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.results import DECIMALS, require_budget, tabulate_with_intervals

TOTAL_LABEL = "Whole call"
_OUTCOMES = {"fund": "funded", "reject": "rejected", "withdrawn": "withdrawn"}


def tabulate_funding(ranking: Ranking, awards: Awards | None = None) -> pd.DataFrame:
    require_budget(ranking)
    awards, uncertainty = awards or compute_awards(ranking), ranking.uncertainty
    classes = [awards.classification.fund, awards.classification.undecided]
    undecided_label = "pending" if ranking.options.decision_rule == "rank" else "lottery"
    drawn, draw_order = np.full((2, len(ranking.entrants)), None)
    for pool in awards.pools:
        drawn[list(pool.drawn)] = list(pool.drawn.values())
        draw_order[list(pool.drawn)] = range(1, len(pool.drawn) + 1)
    columns = {
        "p_funded": uncertainty.probability.round(DECIMALS),
        "decision": np.select(classes, ["fund", undecided_label], "reject"),
        "drawn": drawn,
        "draw_order": draw_order,
        "p_funded_se": uncertainty.standard_error.round(DECIMALS),
    }
    table = tabulate_with_intervals(ranking, columns)
    table = table.fillna({"p_funded": 0.0, "p_funded_se": 0.0, "decision": "reject"})
    table = table.astype({"drawn": "boolean", "draw_order": "Int64"})
    outcomes = _tabulate_outcomes(ranking, awards).loc[table["proposal"]]
    return table.assign(**outcomes.reset_index(drop=True))


def tabulate_totals(ranking: Ranking, awards: Awards | None = None) -> pd.DataFrame:
    """Return a row for each panel, and one for their sum. A shared budget is in that row alone."""
    require_budget(ranking)
    awards = awards or compute_awards(ranking)
    outcomes = _tabulate_outcomes(ranking, awards)
    panel, names = ranking.panels
    counts = {"proposals": np.bincount(panel)} | {
        outcome: np.bincount(panel[outcomes["outcome"] == outcome], minlength=len(names))
        for outcome in ("funded", "pending")
    }
    is_money = ranking.options.budget_unit == "money"
    awarded = np.bincount(panel, outcomes["amount"]) if is_money else counts["funded"] * 1.0
    units = [[pool.remaining, pool.lottery_budget] for pool in awards.pools]
    left, by_lot = np.array(units, float).T / ranking.allocation.scale
    by_pool = pd.DataFrame({"budget": ranking.budgets, "left": left, "by_lot": by_lot})
    table = pd.DataFrame({"panel": names, **counts, "awarded": awarded})
    table = table.join(by_pool.iloc[:0] if ranking.panels_compete else by_pool)
    if len(names) > 1 or not names[0]:
        total = {name: [table[name].sum()] for name in (*counts, "awarded")}
        last_row = pd.DataFrame({"panel": TOTAL_LABEL, **total}).assign(**by_pool.sum())
        table = pd.concat([table, last_row], ignore_index=True) if len(names) > 1 else last_row
    table["share_by_lot"] = table["by_lot"] / table["budget"].where(table["budget"] != 0, 1)
    return table[["panel", *counts, "budget", "awarded", "left", "share_by_lot"]]


def _tabulate_outcomes(ranking: Ranking, awards: Awards) -> pd.DataFrame:
    """Return the final columns for every proposal of the review, indexed by its id."""
    review, indices = ranking.review, ranking.entrant_indices
    outcome = np.full(len(review.proposals), "rejected", object)
    reason, note = np.full(len(outcome), "", object), ranking.notes.copy()
    reserve_order = np.full(len(outcome), np.nan)
    note[indices[_find_skipped(ranking, awards)]] = "costs more than is left of the budget"
    note[indices[~ranking.allocation.payable]] = "costs more than the whole budget"
    for pool in awards.pools:
        sizes = np.array([len(group) for group in pool.reserves], np.int64)
        reserves = indices[[entrant for group in pool.reserves for entrant in group]]
        outcome[reserves] = "reserve"
        reserve_order[reserves] = np.repeat(sizes.cumsum() - sizes + 1, sizes)
        outcome[indices[pool.pending]] = "pending"
        outcome[indices[list(pool.funded)]] = "funded"
        note[indices[pool.promoted]] = "funded from the reserve list"
        if not pool.lottery_budget or pool.drawn:
            note[indices[pool.pending]] = "tied at the line: for the panel to decide"

    outcome[review.withdrawn] = "withdrawn"
    cost = np.full(len(outcome), np.nan) if review.cost is None else review.cost
    amount: Floats = cost.copy()
    for row in review.decisions:
        reason[row.proposal] = row.reason
        if outcome[row.proposal] != "withdrawn":
            outcome[row.proposal] = _OUTCOMES[row.decision]
        if row.amount is not None:
            amount[row.proposal] = row.amount
        note[row.proposal] = (
            ranking.notes[row.proposal] or f"{_OUTCOMES[row.decision]} in Decisions"
        )
    has_amounts = not np.isnan(amount).all()
    amount[outcome != "funded"] = 0 if has_amounts else np.nan
    columns = {"cost": cost} if ranking.options.budget_unit == "money" else {}
    table = pd.DataFrame({"note": note, **columns, "outcome": outcome, "amount": amount})
    table = table.assign(reserve_order=pd.array(reserve_order, "Int64"), reason=reason)
    return table.set_axis(review.proposals)


def _find_skipped(ranking: Ranking, awards: Awards) -> Bools:
    """Return the mask of entrants that lose to one behind them, because of their cost."""
    allocation, classification = ranking.allocation, awards.classification
    is_considered = classification.fund | classification.undecided
    is_awarded, is_skipped = np.zeros((2, len(is_considered)), bool)
    decided = [row.proposal for row in ranking.review.decisions]
    for pool in awards.pools:
        is_awarded[[*pool.funded, *pool.pending]] = True
        wins = list(pool.drawn.values())
        last_win = max((index for index, won in enumerate(wins) if won), default=0)
        is_skipped[list(pool.drawn)[:last_win]] = True
    is_selected = is_considered | (is_awarded & ~np.isin(ranking.entrant_indices, decided))
    last_rank = allocation.compute_pool_maxima(ranking.pool_rank, is_selected)
    is_skipped |= ~is_considered & (ranking.pool_rank <= last_rank)
    return is_skipped & ~is_awarded & (ranking.options.budget_unit == "money")

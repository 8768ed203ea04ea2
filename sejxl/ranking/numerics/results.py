"""The result tables that have a row for each proposal."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sejxl.core.arrays import Floats, Ints
from sejxl.core.errors import InputError
from sejxl.ranking.numerics.budget_allocation import OUTSIDE, TIED, WITHIN
from sejxl.ranking.numerics.marks import sum_by_group
from sejxl.ranking.numerics.models import estimate_scores
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.uncertainty import compute_pass_probability

OUTCOMES = {OUTSIDE: "outside budget", TIED: "tied at the line", WITHIN: "within budget"}
# Of a sampled probability; further digits would be noise.
DECIMALS = 3
# In standard errors; a review further than this from the others is listed for discussion.
DISAGREEMENT_LIMIT = 2.5
Columns = Mapping[str, NDArray[Any]]


def tabulate_ranks(ranking: Ranking) -> pd.DataFrame:
    marks = ranking.marks
    groups = {"group": marks.groups[0] + 1} if marks.groups[0].any() else {}
    table = _tabulate_proposals(
        ranking,
        {"mean_mark": marks.means, "reviews": marks.per_proposal, **groups},
        {"rank": ranking.rank, "rank_by_mean": ranking.rank_by_mean},
        by_panel=True,
    )
    table["reviews"] = table["reviews"].fillna(0)
    leading_columns = "rank", "proposal", "score", "mean_mark", "reviews", "rank_by_mean", "note"
    return order_columns(table, *leading_columns, *table.columns.drop(list(groups)))


def tabulate_intervals(ranking: Ranking) -> pd.DataFrame:
    return tabulate_with_intervals(ranking, {})


def compute_coverages(ranking: Ranking) -> tuple[Ints, Ints]:
    """How far the budget reaches for each entrant, by the scores and by the plain means."""
    require_budget(ranking)
    allocation = ranking.allocation
    by_mean = ranking.compute_ranks(ranking.marks.means, allocation.pool)
    return allocation.compute_coverage(ranking.pool_rank), allocation.compute_coverage(by_mean)


def compute_coincidence(ranking: Ranking) -> float | None:
    """The share of the plain mean's clear choices that the scores choose too, if it has any."""
    by_score, by_mean = compute_coverages(ranking)
    selected = by_score[by_mean == WITHIN]
    return float((selected != OUTSIDE).mean()) if len(selected) else None


def compute_disagreement(ranking: Ranking) -> Floats:
    """Return each corrected mark's distance from the mean of its proposal's others.

    The unit is the standard error under the median reviewer's noise: a reviewer's own noise
    would grow with the very review that is tested. Every model uses the fit of `learned`.
    """
    marks, options = ranking.marks, ranking.options
    is_learned = options.model == "learned"
    estimate = (
        ranking.estimate
        if is_learned
        else estimate_scores(marks, replace(options, model="learned"))
    )
    corrected = marks.value - estimate.fit.bias[marks.reviewer]
    counts = marks.per_proposal[marks.proposal]
    deviation = corrected - sum_by_group(marks.proposal, corrected)[marks.proposal] / counts
    noise = np.median(estimate.fit.sd) or np.inf
    return np.abs(deviation) * np.sqrt(counts / np.maximum(counts - 1, 1)) / noise


def tabulate_discussion(ranking: Ranking) -> pd.DataFrame:
    """List the entrants whose outcome differs by the plain mean, or whose reviewers disagree."""
    marks, entrants = ranking.marks, ranking.entrants
    distance = compute_disagreement(ranking)
    # Of two reviews neither is the outlier, so no reviewer is named.
    order = np.lexsort((-distance.round(9), marks.proposal))
    outlier = order[np.cumsum(marks.per_proposal) - marks.per_proposal][entrants]
    disagrees = distance[outlier] > DISAGREEMENT_LIMIT
    reviewer = ranking.review.reviewers[marks.reviewers[marks.reviewer[outlier]]]
    by_score, by_mean = np.full((2, len(entrants)), "", object)
    if ranking.has_budget:
        labels = np.array([OUTCOMES[outcome] for outcome in sorted(OUTCOMES)], object)
        by_score, by_mean = (labels[coverage] for coverage in compute_coverages(ranking))
    reasons = ["", "outcome differs by the mean", "reviewers disagree"]
    reasons.append("; ".join(reasons[1:]))
    added_columns = {
        "reason": np.array(reasons, object)[(by_score != by_mean) + 2 * disagrees],
        "disagreement": distance[outlier],
        "reviewer": np.where(disagrees & (marks.per_proposal[entrants] > 2), reviewer, ""),
    }
    columns = {
        "outcome": by_score,
        "outcome_by_mean": by_mean,
        "rank": ranking.pool_rank,
        "rank_by_mean": ranking.compute_ranks(marks.means, ranking.allocation.pool),
    }
    table = _tabulate_proposals(
        ranking,
        {"mean_mark": marks.means},
        columns | added_columns,
        by_panel=not ranking.panels_compete,
    )
    table = table[table["reason"].fillna("") != ""].reset_index(drop=True)
    return table[[*table.columns.drop(["note", *added_columns]), *added_columns]]


def tabulate_criteria(ranking: Ranking) -> pd.DataFrame:
    """Each criterion estimated alone. Only the plain mean decides whether a proposal passes."""
    review, options = ranking.review, ranking.options
    tables = []
    for criterion, marks in ranking.stage.criteria.items():
        criterion_estimate = (
            ranking.estimate if marks is ranking.marks else estimate_scores(marks, options)
        )
        threshold = review.thresholds.get(criterion)
        table = {
            "proposal": review.proposals[marks.proposals],
            "criterion": criterion,
            "score": criterion_estimate.fit.score,
            "mean_mark": marks.means,
            "threshold": np.nan,
            "passes": None,
            "p_pass": np.nan,
        }
        if threshold is not None:
            table |= {
                "threshold": threshold,
                "passes": ranking.check_threshold(criterion),
                "p_pass": compute_pass_probability(
                    criterion_estimate, threshold, ranking.direction, options.random_seed
                ).round(DECIMALS),
            }
        tables.append(pd.DataFrame(table).astype({"passes": "boolean"}))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def require_budget(ranking: Ranking) -> None:
    if not ranking.has_budget:
        raise InputError.from_location(
            "Settings",
            "There is no budget. Set budget to the number of proposals that can be funded "
            "(or to an amount, with budget_unit money), or give each panel's in a Panels table.",
        )


def tabulate_with_intervals(ranking: Ranking, extra_columns: Columns) -> pd.DataFrame:
    """Intervals are stretched to hold the official value, which is not a summary of the draws."""
    uncertainty, rank = ranking.uncertainty, ranking.pool_rank
    score = ranking.estimate.fit.score[ranking.entrants]
    intervals = {
        "score_low": np.minimum(uncertainty.scores[0], score),
        "score_high": np.maximum(uncertainty.scores[1], score),
        "rank_low": np.minimum(uncertainty.ranks[0].astype(np.intp), rank),
        "rank_high": np.maximum(uncertainty.ranks[-1].astype(np.intp), rank),
        **extra_columns,
        "rank": rank,
    }
    marked_columns = {"mean_mark": ranking.marks.means}
    table = _tabulate_proposals(
        ranking, marked_columns, intervals, by_panel=not ranking.panels_compete
    )
    return order_columns(table, "proposal", "score", *intervals)


def _tabulate_proposals(
    ranking: Ranking, marked_columns: Columns, entrant_columns: Columns, *, by_panel: bool
) -> pd.DataFrame:
    """A row for every proposal, best first, from columns for those with marks and for entrants.

    Excluded proposals follow the ranked by score, and those without marks come last.
    """
    review, marks, proposal_count = ranking.review, ranking.marks, len(ranking.review.proposals)

    merit = np.full(proposal_count, -np.inf)
    merit[marks.proposals] = ranking.direction * ranking.estimate.fit.score
    merit[ranking.entrant_indices] = 0
    rank = np.full(proposal_count, proposal_count + 1)
    rank[ranking.entrant_indices] = entrant_columns["rank"]
    order = np.lexsort((-merit, rank, ranking.panels[0] * by_panel))

    def align_columns(columns: Columns, indices: Ints) -> dict[str, Any]:
        source = np.full(proposal_count, -1)
        source[indices] = np.arange(len(indices))
        return {name: _select_nullable(values, source[order]) for name, values in columns.items()}

    labels = {"note": ranking.notes, "title": review.title, "panel": review.panel}
    return pd.DataFrame(
        {
            "proposal": review.proposals[order],
            **align_columns(entrant_columns, ranking.entrant_indices),
            **align_columns(
                {"score": ranking.estimate.fit.score, **marked_columns}, marks.proposals
            ),
            **{name: values[order] for name, values in labels.items() if values is not None},
        }
    )


def _select_nullable(values: NDArray[Any], source: Ints) -> Any:
    """The values at `source`, blank where that is -1. Whole numbers stay whole."""
    if values.dtype.kind == "i":
        return pd.array(values, "Int64").take(source, allow_fill=True)
    values = values.astype(object) if values.dtype.kind == "U" else values
    return pd.api.extensions.take(values, source, allow_fill=True)


def order_columns(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return table[list(dict.fromkeys([*columns, *table.columns]))]

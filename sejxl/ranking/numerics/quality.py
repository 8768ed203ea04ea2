"""Quality assurance: unusual reviewers, unconnected groups, and what the discussion changed."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sejxl.core.arrays import Ints
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.ranking.numerics import models
from sejxl.ranking.numerics.awards import compute_awards
from sejxl.ranking.numerics.marks import encode_pairs
from sejxl.ranking.numerics.ranked_stage import TIE_TOLERANCE, Ranking
from sejxl.ranking.numerics.results import tabulate_ranks
from sejxl.ranking.numerics.review import Names

OFFSET_SD_LIMIT, OFFSET_SCATTER_LIMIT, SCATTER_RATIO_LIMIT, STANDARD_ERROR_LIMIT = 2.5, 0.5, 1.5, 3
FLAG_RULE = (
    "A reviewer's offset and scatter are the mean and the standard deviation of their marks less "
    "the proposals' scores. A reviewer is flagged as harsh or lenient if their offset differs "
    f"from the median reviewer's by more than {OFFSET_SD_LIMIT:g} robust standard deviations of "
    f"all offsets and by more than {OFFSET_SCATTER_LIMIT:g} times the other reviewers' scatter, "
    f"and as erratic if their scatter is more than {SCATTER_RATIO_LIMIT:g} times the others'. "
    f"Either difference must also exceed {STANDARD_ERROR_LIMIT} standard errors."
)
# The standard deviation of a normal distribution, in median absolute deviations.
_MAD_TO_SD = 1 / ndtri(0.75)


def tabulate_reviewers(ranking: Ranking) -> pd.DataFrame:
    """Flags rest on the marks themselves: `bias` and `sd` are shrunk towards the other
    reviewers', which would hide a lone outlier among many who agree."""
    marks, fit = ranking.marks, ranking.estimate.fit
    counts = marks.per_reviewer
    differences = marks.value - fit.score[marks.proposal]
    offset = np.bincount(marks.reviewer, differences) / counts
    squares = np.bincount(marks.reviewer, (differences - offset[marks.reviewer]) ** 2)
    dof, others_dof = np.maximum(counts - 1, 1), (counts - 1).sum() - (counts - 1)
    scatter = np.sqrt(squares / dof)
    others_scatter = np.sqrt((squares.sum() - squares) / np.maximum(others_dof, 1))
    # Without other reviewers to compare with, or any difference in the marks, nobody is unusual.
    others_scatter = np.maximum(
        others_scatter, np.where(others_dof > 0, TIE_TOLERANCE * marks.spread or np.inf, np.inf)
    )
    lenience = ranking.direction * (offset - np.median(offset))
    offset_limit = np.maximum(
        OFFSET_SCATTER_LIMIT * others_scatter,
        STANDARD_ERROR_LIMIT * np.maximum(scatter, others_scatter) / np.sqrt(counts),
    )
    robust_sd = _MAD_TO_SD * np.median(np.abs(lenience))
    biased = np.abs(lenience) > np.maximum(offset_limit, OFFSET_SD_LIMIT * robust_sd)
    ratio_error = np.sqrt((1 / dof + 1 / np.maximum(others_dof, 1)) / 2)
    erratic = scatter > others_scatter * np.maximum(
        SCATTER_RATIO_LIMIT, 1 + STANDARD_ERROR_LIMIT * ratio_error
    )
    flags = np.array(
        [["", "erratic"], ["harsh", "harsh, erratic"], ["lenient", "lenient, erratic"]], object
    )
    return pd.DataFrame(
        {
            "reviewer": ranking.review.reviewers[marks.reviewers],
            "marks": counts,
            "bias": fit.bias,
            "sd": fit.sd,
            "flag": flags[biased * (1 + (lenience > 0)), erratic.astype(np.intp)],
            "offset": offset,
            "scatter": scatter,
            "mean_mark": np.bincount(marks.reviewer, marks.value) / counts,
            "conflicts": ranking.review.conflicts[marks.reviewers],
        }
    )


def tabulate_groups(ranking: Ranking) -> pd.DataFrame:
    """The groups that share no reviewer and no proposal, numbered as in the rank table."""
    marks, review = ranking.marks, ranking.review
    proposals, reviewers = marks.groups
    sizes = np.bincount(proposals)
    return pd.DataFrame(
        {
            "group": np.arange(len(sizes)) + 1,
            "proposals": sizes,
            "reviewers": np.bincount(reviewers),
            "mean_mark": np.bincount(proposals, marks.means) / sizes,
            "proposal_ids": _format_members(review.proposals[marks.proposals], proposals),
            "reviewer_ids": _format_members(review.reviewers[marks.reviewers], reviewers),
        }
    )


def has_unconnected_rivals(ranking: Ranking) -> bool:
    """Whether proposals of different groups compete with each other."""
    pool = ranking.allocation.pool
    pairs = encode_pairs(pool, ranking.marks.groups[0][ranking.entrants])
    return len(np.unique(pairs)) > len(np.unique(pool))


def collect_ranking_warnings(ranking: Ranking) -> Problems:
    """Return warnings about a ranking, or raise InputError for its settings or decisions."""
    review, marks, problems = ranking.review, ranking.marks, Problems()
    models.validate_model(marks, ranking.options)
    if ranking.has_budget and any(row.decision == "fund" for row in review.decisions):
        compute_awards(ranking)  # Only the calculated result shows whether they overspend.
    stage = f" at the stage {ranking.stage_name}" if ranking.stage_name else ""
    if has_unconnected_rivals(ranking):
        first_indices = np.unique(marks.groups[0], return_index=True)[1]
        examples = format_list(review.proposals[marks.proposals[first_indices]], 5)
        problems.add_warning(
            "Marks",
            f"The proposals fall into {len(first_indices):,} groups that share no reviewer "
            f"(those of {examples}), so a harsh group cannot be "
            "told from a weak one. Compare proposals within a group, or give each group a panel "
            "and a budget of its own.",
        )
    if len(unmarked := review.proposals[ranking.notes == "no marks"]):
        problems.add_warning(
            "Marks", f"Not ranked, for lack of marks{stage}: {format_list(unmarked)}."
        )
    if len(single_review := review.proposals[marks.proposals[marks.per_proposal == 1]]):
        problems.add_warning(
            "Marks", f"Ranked on a single review{stage}: {format_list(single_review)}."
        )
    own_marks = review.stages[ranking.stage_name].overall
    if carried_count := len(marks.value) - len(own_marks.value):
        own_counts = np.bincount(own_marks.proposals, own_marks.per_proposal, len(review.proposals))
        affected = marks.proposals[marks.per_proposal > own_counts[marks.proposals]]
        problems.add_warning(
            "Marks",
            f"Earlier marks are kept for {format_count(carried_count, 'review')} without marks"
            f"{stage}, of {format_list(review.proposals[affected])}.",
        )
    if review.decisions and not ranking.has_budget:
        problems.add_warning("Decisions", "the table is not used, as no budget is set.")
    if ranking.options.decision_rule == "rank" and ranking.options.lottery_seed is not None:
        problems.add_warning("Settings", "lottery_seed is not used, as decision_rule is rank.")
    if review.panel_budgets and ranking.options.budget is not None:
        problems.add_warning(
            "Settings", "budget is not used, as the Panels table has each panel's."
        )
    if ranking.panels_compete:
        problems.add_warning(
            "Settings",
            "The panels share one budget, so funding ranks the proposals across panels. "
            "To fund each panel alone, give their budgets in a Panels table.",
        )
    return problems


def select_stages(
    ranking: Ranking, before: str | None, after: str | None
) -> tuple[Ranking, Ranking]:
    """The rankings of two stages: by default the first and the last, which may be the same."""
    names = list(ranking.review.stages)
    if len(names) < 2 and (before or after):
        raise InputError.from_location(
            "Marks", "There is only one stage. Add a stage column, with before and after, say."
        )
    if len(names) < 2:
        return ranking, ranking

    def get_ranking(stage: str) -> Ranking:
        if stage == ranking.options.stage:
            return ranking
        return Ranking(ranking.review, replace(ranking.options, stage=stage))

    later = get_ranking(
        after or [name for name in names if name.casefold() != str(before).casefold()][-1]
    )
    return get_ranking(before or next(name for name in names if name != later.stage_name)), later


def tabulate_stages(before: Ranking, after: Ranking) -> pd.DataFrame:
    """`rise` is the number of places that a proposal gained."""
    measures = ["rank", "score", "mean_mark"]
    table = _join_stages(tabulate_ranks(before), tabulate_ranks(after), "proposal", measures)
    table.insert(3, "rise", table["rank_before"] - table["rank_after"])
    return table.iloc[:0] if before is after else table


def tabulate_stage_reviewers(before: Ranking, after: Ranking) -> pd.DataFrame:
    measures = ["bias", "sd", "flag"]
    table = _join_stages(
        tabulate_reviewers(before), tabulate_reviewers(after), "reviewer", measures
    )
    table = table.fillna({"flag_before": "", "flag_after": ""})
    return table.iloc[:0] if before is after else table


def _join_stages(
    before: pd.DataFrame, after: pd.DataFrame, key: str, measures: list[str]
) -> pd.DataFrame:
    """Each measure before and after, in the order of the later table."""
    sides = {"before": before.set_index(key), "after": after.set_index(key)}
    columns = {f"{name}_{side}": sides[side][name] for name in measures for side in sides}
    if "panel" in after:
        columns["panel"] = sides["after"]["panel"]
    order = sides["after"].index.union(sides["before"].index, sort=False)
    return pd.DataFrame(columns, order).reset_index()


def _format_members(names: Names, group: Ints) -> list[str]:
    offsets = np.cumsum(np.bincount(group))[:-1]
    return [
        format_list(part, 4) for part in np.split(names[np.argsort(group, kind="stable")], offsets)
    ]

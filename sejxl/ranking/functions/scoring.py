"""Ranking proposals from reviewers' marks."""

from dataclasses import replace
from typing import Unpack

import pandas as pd

from sejxl.core.errors import InputError
from sejxl.io.cells import suggest_name
from sejxl.io.grid import Grid
from sejxl.ranking.numerics import explanation, quality, results
from sejxl.ranking.numerics.funding import tabulate_funding, tabulate_totals
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.options import RankingSettings
from sejxl.ranking.tables.reader import read_ranking
from sejxl.study.declaration import Argument, declare_function, read_single_value
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.tables.ids import normalise_id, read_ids


def _load_ranking(study: StudyInput, settings: RankingSettings) -> Ranking:
    return read_ranking(resolve_study(study, settings, "Marks"))


def _read_id(grid: Grid) -> str:
    return normalise_id(read_single_value(grid))


MARKS = Argument(
    "marks",
    "The Marks table with its header: proposal, reviewer and mark, or a grid of proposals by "
    "reviewers.",
    required=True,
    table="Marks",
)
SETTINGS = Argument(
    "settings",
    'The Settings table, or just "high" or "low" to say which marks are best.',
    required=True,
    table="Settings",
    setting="best",
)
MODEL = Argument("model", "learned (the default), paper, discrete or mean.", setting="model")
BUDGET = Argument(
    "budget",
    "How many proposals can be funded (or how much money, if budget_unit says so), or the Panels "
    "table with its header: panel and budget.",
    table="Panels",
    setting="budget",
)
CRITERIA = Argument(
    "criteria",
    "The Criteria table with its header: criterion, weight and threshold.",
    table="Criteria",
)
PROPOSALS = Argument(
    "proposals",
    "The Proposals table with its header: proposal, title, cost, panel, eligible and withdrawn.",
    table="Proposals",
)
DECISIONS = Argument(
    "decisions",
    "The Decisions table with its header: proposal, decision (fund, reject or withdrawn), reason "
    "and amount.",
    table="Decisions",
)
CONFLICTS = Argument(
    "conflicts",
    "The Conflicts table with its header: proposal and reviewer. These pairs' marks do not count.",
    table="Conflicts",
)
PROPOSAL = Argument("proposal", "The id of one proposal; by default all.", read=_read_id)
BEFORE = Argument("before", "The earlier stage; by default the first.", read=_read_id)
AFTER = replace(BEFORE, name="after", help="The later stage; by default the last.")


@declare_function("SEJ_RANK", "review", MARKS, SETTINGS, MODEL, CRITERIA, PROPOSALS, CONFLICTS)
def rank(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Ranks the proposals, best first, allowing for each reviewer's bias and noise.

    Equal scores share a rank, and each panel is ranked alone. A proposal that is ineligible or has
    no marks has no rank, and `note` says why.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `rank`, `proposal`, `score`, `mean_mark`, `reviews`, `rank_by_mean` (the rank by the plain
        mean), `note` and, where they apply, `title`, `panel` and `group`.

    Notes
    -----
    mark = score + bias + normal noise, with a bias and a variance for each reviewer.
    """
    return results.tabulate_ranks(_load_ranking(study, settings))


@declare_function("SEJ_REVIEWERS", "review", MARKS, SETTINGS, MODEL, CRITERIA, CONFLICTS)
def reviewers(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Gives each reviewer's bias and noise, and flags the unusually harsh, lenient or erratic.

    A positive bias means higher marks, whichever end is best. `bias` and `sd` are the model's
    cautious estimates. `offset` and `scatter` are the plain mean and standard deviation of the
    reviewer's marks less the scores (0 for one mark), and the flags rest on them.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `reviewer`, `marks`, `bias`, `sd` (the noise), `flag`, `offset`, `scatter`, `mean_mark`,
        `conflicts`.

    Notes
    -----
    bias = Σ(mark − score)/(n + λ) over the reviewer's n marks, where λ is the prior's weight.
    """
    return quality.tabulate_reviewers(_load_ranking(study, settings))


@declare_function(
    "SEJ_FUNDING", "review", MARKS, SETTINGS, BUDGET, CRITERIA, PROPOSALS, DECISIONS, CONFLICTS
)
def funding(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Decides which proposals are funded: the calculated decision with its 90% intervals, and each
    proposal's final outcome and amount after the lottery and the panel's decisions.

    `decision` (fund, lottery or reject) follows from the marks alone; with `decision_rule` rank, a
    tie at the line is pending. `drawn` (true for a winner) and `draw_order` stay blank until
    `lottery_seed` is set. `outcome` is funded, reserve, rejected, withdrawn or pending. `p_funded`
    is the probability that the budget would reach the proposal if all true scores were known, not
    its chance of an award.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `score`, `score_low`, `score_high`, `rank_low`, `rank_high`, `p_funded`,
        `decision`, `drawn`, `draw_order`, `p_funded_se` (its Monte Carlo standard error), `rank`,
        `mean_mark`, `note` and, where they apply, `title`, `panel` and `cost`;
        then `outcome`, `amount`, `reserve_order` and `reason` (from the Decisions table).

    Notes
    -----
    The lottery rule follows Heyard, Ott, Salanti and Egger (2022), Statistics and Public Policy
    9(1).
    """
    return tabulate_funding(_load_ranking(study, settings))


@declare_function(
    "SEJ_AWARDS", "review", MARKS, SETTINGS, BUDGET, CRITERIA, PROPOSALS, DECISIONS, CONFLICTS
)
def list_awards(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Gives each proposal's final outcome and amount: SEJ_FUNDING without the evidence, to print.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `rank`, `proposal`, `title`, `outcome`, `amount`, `reserve_order`, `note`, `panel`; `title`
        and `panel` are empty where the call has none.

    Notes
    -----
    The rows and values are those of `funding`.
    """
    columns = ["rank", "proposal", "title", "outcome", "amount", "reserve_order", "note", "panel"]
    return funding(study, **settings).reindex(columns=columns, fill_value="")


@declare_function(
    "SEJ_TOTALS", "review", MARKS, SETTINGS, BUDGET, CRITERIA, PROPOSALS, DECISIONS, CONFLICTS
)
def summarise_awards(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Gives each panel's number of awards, the total awarded, and what is left of its budget.

    `budget`, `awarded` and `left` are in the unit of the budget. `left` includes what a lottery
    that is not yet drawn will spend.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `panel`, `proposals`, `funded`, `pending`, `budget`, `awarded`, `left`, `share_by_lot`.

    Notes
    -----
    share_by_lot = (budget − cost of the proposals funded outright)/budget, or 0 without a lottery.
    """
    return tabulate_totals(_load_ranking(study, settings))


@declare_function("SEJ_EXPLAIN", "review", MARKS, SETTINGS, PROPOSAL, CRITERIA, CONFLICTS)
def explain_scores(
    study: StudyInput, proposal: str | int | None = None, **settings: Unpack[RankingSettings]
) -> pd.DataFrame:
    """Shows how each review contributes to a proposal's score: its mark, the correction for the
    reviewer's bias, and its weight.

    A proposal's weights sum to 1, and its contributions to its score. Its last row is the average
    of the call (for model paper, the middle of the scale), which weighs more the less evidence
    there is. Model mean has no such row, and model discrete is not a weighted sum.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    proposal : str, optional
        The id of one proposal; by default all.
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `reviewer`, `mark`, `correction`, `weight`, `contribution`.

    Notes
    -----
    contribution = weight·(mark + correction), with correction = −bias and weight ∝ 1/sd².
    """
    ranking = _load_ranking(study, settings)
    if proposal is None:
        return explanation.tabulate_contributions(ranking)
    names = ranking.review.proposals.tolist()
    index = int(read_ids([proposal]).find_indices(names).max(initial=-1))
    if index < 0:
        message = f"there is no proposal {proposal}.{suggest_name(str(proposal), names)}"
        raise InputError.from_location("The argument proposal", message)
    return explanation.tabulate_contributions(ranking, index)


@declare_function("SEJ_INTERVALS", "review", MARKS, SETTINGS, MODEL, CRITERIA, PROPOSALS, CONFLICTS)
def intervals(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Gives 90% intervals for the proposals' scores and ranks; it needs no budget.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `score`, `score_low`, `score_high`, `rank_low`, `rank_high`, `rank`,
        `mean_mark`, `note` and, where they apply, `title` and `panel`.

    Notes
    -----
    The 5th and 95th percentiles of Gibbs draws from the posterior, seeded by `random_seed`.
    """
    return results.tabulate_intervals(_load_ranking(study, settings))


@declare_function("SEJ_DISCUSS", "review", MARKS, SETTINGS, BUDGET, CRITERIA, PROPOSALS, CONFLICTS)
def to_discuss(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Lists the proposals to discuss: those whose outcome by score differs from that by the plain
    mean, and those with a review far from the others.

    An outcome is `within budget`, `tied at the line` or `outside budget`, and blank without a
    budget. `disagreement` is the largest distance, in standard errors, of a corrected mark from the
    mean of the proposal's others; above 2.5 the proposal is listed, with that `reviewer`.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `outcome`, `outcome_by_mean`, `rank`, `rank_by_mean`, `score`, `mean_mark` and,
        where they apply, `title` and `panel`; then `reason`, `disagreement`, `reviewer`.

    Notes
    -----
    Each budget is allocated in rank order, once by `score` and once by `mean_mark`.
    """
    return results.tabulate_discussion(_load_ranking(study, settings))


@declare_function("SEJ_CRITERIA", "review", MARKS, SETTINGS, MODEL, CRITERIA, CONFLICTS)
def criterion_scores(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Scores each criterion alone, with the probability that it meets its threshold.

    The plain mean decides `passes`; `p_pass` is advice.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `criterion`, `score`, `mean_mark`, `threshold`, `passes`, `p_pass`.

    Notes
    -----
    The model is fitted to each criterion's marks separately.
    """
    return results.tabulate_criteria(_load_ranking(study, settings))


@declare_function("SEJ_GROUPS", "review", MARKS, SETTINGS, CRITERIA, CONFLICTS)
def groups(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Lists the groups of proposals that share no reviewer, whose marks cannot be calibrated
    against each other.

    SEJ_RANK gives every proposal's group.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `group`, `proposals`, `reviewers`, `mean_mark`, and the first few of each in `proposal_ids`
        and `reviewer_ids`.

    Notes
    -----
    A group is a connected component of the bipartite graph of proposals and reviewers.
    """
    return quality.tabulate_groups(_load_ranking(study, settings))


@declare_function(
    "SEJ_STAGES", "review", MARKS, SETTINGS, MODEL, CRITERIA, PROPOSALS, BEFORE, AFTER, CONFLICTS
)
def stages(
    study: StudyInput,
    *,
    before: str | None = None,
    after: str | None = None,
    **settings: Unpack[RankingSettings],
) -> pd.DataFrame:
    """Compares the rankings of two stages, such as before and after the panel's discussion.

    With one stage there is nothing to compare, and the table is empty.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    before, after : str, optional
        Stage names; by default the first and the last.
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `rank_before`, `rank_after`, `rise` (the ranks gained), `score_before`,
        `score_after`, `mean_mark_before`, `mean_mark_after` and, where it applies, `panel`.

    Notes
    -----
    Each stage is fitted separately; rise = rank_before − rank_after.
    """
    ranking = _load_ranking(study, settings)
    return quality.tabulate_stages(*quality.select_stages(ranking, before, after))


@declare_function(
    "SEJ_STAGE_REVIEWERS", "review", MARKS, SETTINGS, MODEL, CRITERIA, BEFORE, AFTER, CONFLICTS
)
def stage_reviewers(
    study: StudyInput,
    *,
    before: str | None = None,
    after: str | None = None,
    **settings: Unpack[RankingSettings],
) -> pd.DataFrame:
    """Compares each reviewer's bias and noise at two stages.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    before, after : str, optional
        Stage names; by default the first and the last.
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `reviewer`, `bias_before`, `bias_after`, `sd_before`, `sd_after`, `flag_before`,
        `flag_after`.

    Notes
    -----
    Each stage is fitted separately.
    """
    ranking = _load_ranking(study, settings)
    return quality.tabulate_stage_reviewers(*quality.select_stages(ranking, before, after))

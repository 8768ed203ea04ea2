"""The findings of a review's report, in sentences."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from sejxl.core.formatting import format_count, format_list
from sejxl.ranking.numerics import results
from sejxl.ranking.numerics.awards import format_amount
from sejxl.ranking.numerics.ranked_stage import Ranking

# A longer list of winners would not fit a cell; it is then omitted whole.
_MAX_NAMES = 200
_MAX_PANELS = 50


def describe_ranking(ranking: Ranking, table: pd.DataFrame) -> list[str]:
    first = table[table["rank"].eq(1).fillna(False)]
    has_panels = len(ranking.panels[1]) > 1
    parts = first.groupby("panel", sort=False) if has_panels else [("", first)] * (not first.empty)
    return [
        f"First in {f'panel {panel}' if has_panels else 'the ranking'}: "
        f"{format_list(rows['proposal'])} ({rows['score'].iloc[0]:.3g})."
        for panel, rows in list(parts)[:_MAX_PANELS]
    ]


def describe_awards(ranking: Ranking, table: pd.DataFrame, totals: pd.DataFrame) -> list[str]:
    """Return the sum of all panels, then each panel's awards and lottery."""
    sentences = [_describe_total(ranking, totals.iloc[-1])]
    if len(totals) == 1:
        sentences[0] += _describe_winners(table)
    elif len(totals) <= _MAX_PANELS + 1:
        for _, total in totals.iloc[:-1].iterrows():
            rows = table[table["panel"] == total["panel"]]
            text = f"Panel {total['panel']}: {_describe_total(ranking, total)}"
            sentences.append(text + _describe_winners(rows))
            if not ranking.panels_compete:
                sentences += _describe_undecided(rows, total, f"Panel {total['panel']}: ")
    if len(totals) == 1 or ranking.panels_compete:
        sentences += _describe_undecided(table, totals.iloc[-1], "")
    return sentences + _describe_next_steps(ranking, table, totals.iloc[-1])


def _describe_total(ranking: Ranking, total: pd.Series) -> str:
    is_money = ranking.options.budget_unit == "money"
    verb = "is" if total["funded"] == 1 else "are"
    text = f"{total['funded']:,} of {format_count(total['proposals'], 'proposal')} {verb} funded"
    if is_money:
        text += f", for {format_amount(total['awarded'])}"
    if pd.notna(total["budget"]):
        budget = format_amount(total["budget"])
        budget = budget if is_money else format_count(round(total["budget"]), "award")
        left = format_amount(total["left"]) if total["left"] else "nothing"
        verb = "is" if is_money or total["left"] < 2 else "are"
        text += f". Of a budget of {budget}, {left} {verb} left"
        text += " unspent" if total["left"] and not total["pending"] else ""
    return f"{text}, with {total['pending']:,} pending." if total["pending"] else f"{text}."


def _describe_winners(table: pd.DataFrame) -> str:
    winners = table["proposal"][table["outcome"] == "funded"]
    return f" Funded: {_format_names(winners)}." if len(winners) else ""


def _describe_undecided(table: pd.DataFrame, total: pd.Series, prefix: str) -> list[str]:
    sentences = []
    pending = table["proposal"][table["outcome"] == "pending"]
    is_drawn = table["drawn"].notna().any()
    if total["share_by_lot"]:
        entries = table["proposal"][table["drawn"].notna()] if is_drawn else pending
        text = (
            f"{prefix}{len(entries):,} proposals are too close to the funding line for the marks "
            f"to decide, so {total['share_by_lot']:.0%} of the budget goes by lot among them"
        )
        if is_drawn:
            winners = table["proposal"][table["drawn"].fillna(False)]
            sentences.append(f"{text}. The draw chose {_format_names(winners)}.")
        else:
            sentences.append(f"{text}: {_format_names(entries)}.")
    if len(pending) and (is_drawn or not total["share_by_lot"]):
        sentences.append(
            f"{prefix}{_format_names(pending)} {'is' if len(pending) == 1 else 'are'} tied at the "
            "funding line. The panel decides, in the Decisions table."
        )
    return sentences


def _describe_next_steps(ranking: Ranking, table: pd.DataFrame, total: pd.Series) -> list[str]:
    options, sentences = ranking.options, []
    is_money = options.budget_unit == "money"
    if total["share_by_lot"]:
        text = f"The lottery was drawn with the seed {options.lottery_seed}."
        if options.lottery_seed is None:
            text = "The lottery is not drawn yet. Once the marks are final, set lottery_seed."
        if is_money:
            text += " With a budget in money, cheaper entrants win more often."
        if options.lottery_seed is None and total["share_by_lot"] > 0.5:
            text += " For a smaller lottery, lower lottery_interval or set decision_rule to rank."
        sentences.append(text)
    elif options.decision_rule == "lottery" and not total["pending"]:
        sentences.append("No lottery is needed.")
    if is_money and options.over_budget == "stop" and not total["pending"]:
        cheapest = table["cost"][table["outcome"] == "reserve"].min()
        if cheapest <= total["left"] and len(ranking.budgets) == 1:
            sentences.append(
                "What is left would pay for a proposal further down the reserve list. "
                "To spend it, set over_budget to skip."
            )
    if decisions := ranking.review.decisions:
        labels = {"fund": "funded", "reject": "rejected", "withdrawn": "withdrawn"}
        names = (
            f"{ranking.review.proposals[x.proposal]} ({labels[x.decision]})" for x in decisions
        )
        text = f"The outcomes include these recorded decisions: {_format_names(list(names))}."
        if len(promoted := table["proposal"][table["note"] == "funded from the reserve list"]):
            text += f" Funded from the reserve list: {_format_names(promoted)}."
            if ranking.allocation.skips:
                text += " Record each as fund in Decisions, so that later decisions leave it so."
        sentences.append(text)
    return sentences


def describe_call(ranking: Ranking) -> list[str]:
    marks, stage = ranking.marks, ranking.stage_name
    text = (
        f"{format_count(len(marks.reviewers), 'reviewer')} gave "
        f"{format_count(len(marks.value), 'review')} of "
        f"{format_count(len(marks.proposals), 'proposal')}"
        f"{f' at the stage {stage}' if stage else ''}; {ranking.options.best} marks are best."
    )
    if len(ranking.panels[1]) > 1 and not ranking.panels_compete:
        text += f" Each of the {len(ranking.panels[1])} panels is ranked alone."
    sentences = [text]
    notes = pd.Series(ranking.notes)
    for label in "Ineligible", "Withdrawn":
        if len(names := ranking.review.proposals[notes.str.startswith(label.lower())]):
            sentences.append(
                f"{label}: {format_count(len(names), 'proposal')} ({format_list(names, 20)})."
            )
    return sentences


def compare_with_mean(ranking: Ranking, table: pd.DataFrame) -> list[str]:
    rank_changes = (table["rank"] - table["rank_by_mean"]).abs().dropna()
    if ranking.options.model == "mean" or rank_changes.empty:
        return []
    if not rank_changes.any():
        return ["The plain mean gives the same ranking."]
    text = (
        f"Compared with the plain mean, a proposal moves by {rank_changes.mean():.1f} places on "
        f"average and by {rank_changes.max():,} at most."
    )
    if ranking.has_budget and (share := results.compute_coincidence(ranking)) is not None:
        text += (
            f" Of those that the plain mean puts within the budget, the scores keep {share:.0%} "
            "there (the degree of coincidence)."
        )
    return [text]


def describe_discussion(table: pd.DataFrame) -> list[str]:
    masks = {
        "the plain mean gives another outcome for": table["outcome"] != table["outcome_by_mean"],
        "the reviewers disagree about": table["disagreement"] > results.DISAGREEMENT_LIMIT,
    }
    return [
        f"To discuss: {text} {format_list(table['proposal'][mask], 20)}."
        for text, mask in masks.items()
        if mask.any()
    ]


def describe_flags(table: pd.DataFrame) -> str:
    flagged = table[table["flag"] != ""]
    if flagged.empty:
        return "No reviewer is unusually harsh, lenient or erratic."
    names = (f"{row.reviewer!s} ({row.flag!s})" for row in flagged.itertuples())
    return (
        f"Flagged for a second look: {format_count(len(flagged), 'reviewer')} of {len(table):,}, "
        f"namely {format_list(names, 6)}. A flag is no proof of a fault."
    )


def describe_stage_change(before: Ranking, after: Ranking, table: pd.DataFrame) -> str:
    rank_changes = table["rise"].abs().dropna()
    fits = before.estimate.fit, after.estimate.fit
    bias = [f"{np.abs(fit.bias).mean():.2g}" for fit in fits]
    noise = [f"{fit.sd.mean():.2g}" for fit in fits]
    text = (
        f"From the stage {before.stage_name} to the stage {after.stage_name}, "
        f"{(rank_changes > 0).sum():,} of {format_count(len(rank_changes), 'proposal')} "
        f"changed rank. The average size of a reviewer's bias went from {bias[0]} to {bias[1]} "
        f"marks, and their noise from {noise[0]} to {noise[1]}."
    )
    shares = [results.compute_coincidence(stage) for stage in (before, after) if stage.has_budget]
    if shares and None not in shares:
        text += f" The degree of coincidence was {shares[0]:.0%} before and {shares[1]:.0%} after."
    return text


def _format_names(names: Collection[str]) -> str:
    if len(names) > _MAX_NAMES:
        return 'see the table "Funding"'
    return format_list(names, _MAX_NAMES)

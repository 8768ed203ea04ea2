"""Each score as a weighted sum of corrected marks."""

import numpy as np
import pandas as pd

from sejxl.core.errors import InputError
from sejxl.ranking.numerics.marks import sum_by_group
from sejxl.ranking.numerics.models import LinearForm
from sejxl.ranking.numerics.ranked_stage import Ranking

PRIOR_LABELS = {"learned": "(average of the call)", "paper": "(middle of the scale)"}


def tabulate_contributions(ranking: Ranking, proposal_index: int | None = None) -> pd.DataFrame:
    """Return a row for each review and one for the prior; contributions sum to the score."""
    marks, review, form = ranking.marks, ranking.review, _require_linear_form(ranking)
    prior_count = len(marks.proposals) if form.prior_weight.any() else 0
    proposal = np.concatenate([marks.proposals[marks.proposal], marks.proposals[:prior_count]])
    prior_label = np.full(prior_count, PRIOR_LABELS.get(ranking.options.model), object)
    table = pd.DataFrame(
        {
            "proposal": review.proposals[proposal],
            "reviewer": np.append(review.reviewers[marks.reviewers[marks.reviewer]], prior_label),
            "mark": np.append(marks.value, np.full(prior_count, form.prior_mean)),
            "correction": np.append(form.correction, np.zeros(prior_count)),
            "weight": np.append(form.weight, form.prior_weight[:prior_count]),
        }
    )
    table["contribution"] = table["weight"] * (table["mark"] + table["correction"])
    rows = np.argsort(proposal, kind="stable")
    if proposal_index is not None:
        rows = np.flatnonzero(proposal == proposal_index)
        if not len(rows):
            name = review.proposals[proposal_index]
            raise InputError.from_location("Marks", f"proposal {name} has no marks, so no score.")
    return table.iloc[rows].reset_index(drop=True)


def tabulate_adjustments(ranking: Ranking) -> pd.DataFrame:
    """Split score − mean_mark into the effects of bias, of weighting and of the prior."""
    marks, form = ranking.marks, _require_linear_form(ranking)
    score = ranking.estimate.fit.score
    for_bias = sum_by_group(marks.proposal, form.correction) / marks.per_proposal
    weighted_sum = sum_by_group(marks.proposal, form.weight * (marks.value + form.correction))
    weighted_mean = weighted_sum / sum_by_group(marks.proposal, form.weight)
    return pd.DataFrame(
        {
            "proposal": ranking.review.proposals[marks.proposals],
            "mean_mark": marks.means,
            "for_bias": for_bias,
            "for_noise": weighted_mean - marks.means - for_bias,
            "for_evidence": score - weighted_mean,
            "score": score,
        }
    )


def _require_linear_form(ranking: Ranking) -> LinearForm:
    if ranking.options.model == "discrete":
        raise InputError.from_location(
            "Settings",
            "a score of model 'discrete' is not a weighted sum of marks. Set model to learned, "
            "paper or mean.",
        )
    return ranking.estimate.compute_linear_form(ranking.marks)

"""The methods and references of a review's report."""

from sejxl.core.formatting import format_list
from sejxl.ranking.numerics.quality import FLAG_RULE
from sejxl.ranking.numerics.ranked_stage import Ranking

_NORMAL = (
    "Each mark was modelled as the proposal's score plus the reviewer's bias plus normal noise, "
    "with a bias and a noise variance for each reviewer."
)
_MODELS = {
    "learned": f"{_NORMAL} The spread of the scores, biases and variances was estimated from the "
    "marks themselves, by variational Bayes, so that scores with little evidence move towards the "
    "call's average. The scores involve no random draws.",
    "paper": f"{_NORMAL} The scores are the posterior mode under fixed priors centred on the "
    "middle of the scale, which pull proposals with few reviews towards it.",
    "discrete": "Each reviewer was modelled as giving exactly the proposal's whole-number score "
    "plus their own bias with some probability, and otherwise any other mark. The scores are the "
    "most probable that a search found.",
    "mean": "Each proposal's score is the plain mean of its marks, with no allowance for the "
    "reviewers' bias or noise.",
}


def describe_methods(ranking: Ranking, is_sampled: bool) -> list[str]:
    review, options = ranking.review, ranking.options
    scores = _MODELS[options.model]
    if len(review.weights) > 1:
        weights = (f"{name} ({weight:.0%})" for name, weight in review.weights.items() if weight)
        scores = f"A review's mark is the weighted mean of {format_list(weights, 30)}. {scores}"
    if review.thresholds:
        comparison = "at least" if ranking.direction > 0 else "at most"
        thresholds = (f"{value:g} for {name}" for name, value in review.thresholds.items())
        scores += f" To be eligible, a proposal needed a plain mean of {comparison} "
        scores += f"{format_list(thresholds, 30)}."
    paragraphs = [scores]
    if is_sampled:
        paragraphs.append(
            "The 90% intervals come from sampling the model's posterior distribution, with the "
            f"random seed {options.random_seed}."
        )
    if is_sampled and ranking.has_budget:
        error = max(ranking.uncertainty.standard_error.max(initial=0), 0.001)
        paragraphs[-1] += (
            " So do the probabilities of being within the budget, whose Monte Carlo standard "
            f"error is at most {error:.3f}."
        )
        paragraphs.append(_describe_decision_rule(ranking))
    return [*paragraphs, FLAG_RULE]


def _describe_decision_rule(ranking: Ranking) -> str:
    options = ranking.options
    text = "Each budget was spent in the order of the ranking"
    if options.budget_unit == "money" and options.over_budget == "skip":
        text += ", passing over any proposal that the remainder could not pay for"
    elif options.budget_unit == "money":
        text += ", up to the first proposal that the remainder could not pay for"
    if options.decision_rule == "rank":
        text += ". A tie at the funding line is left to the panel."
    else:
        text += (
            ". The funding line is the expected rank of the last proposal that the budget covers. "
            f"Proposals whose {options.lottery_interval:.0%} rank interval covers the line, and "
            "any ranked between them, enter a lottery (after Heyard, Ott, Salanti and Egger 2022). "
            'The lottery takes them in the order of the SHA-256 hashes of "seed:proposal", and '
            "each wins if the remainder pays for it."
        )
    if ranking.review.decisions:
        text += (
            " The recorded decisions were applied to this result, and what they freed went down "
            "the reserve list."
        )
    return text


def list_references(ranking: Ranking) -> list[str]:
    if not ranking.has_budget or ranking.options.decision_rule == "rank":
        return []
    return [
        "Heyard, R., Ott, M., Salanti, G. and Egger, M. (2022). Rethinking the funding line at the "
        "Swiss National Science Foundation: Bayesian ranking and lottery. Statistics and Public "
        "Policy 9(1)."
    ]

"""Titles, explanations and column styles of the result tables, for reports and the template."""

from sejxl.output.report import ColumnStyle, Section

_SECTIONS = [
    Section(
        "funding",
        "Funding",
        "Each proposal's outcome, then the evidence. "
        "Within budget is the probability that the budget would reach the proposal if all true "
        "scores were known; it is not the chance of an award.",
        part="answer",
    ),
    Section(
        "totals",
        "Totals",
        "What is awarded from each budget, and what is left. Until a lottery is drawn, its "
        "entrants are pending and its share counts as left.",
        part="answer",
    ),
    Section(
        "notes",
        "Exceptions",
        "The proposals whose outcome does not follow from their rank and the draw alone.",
        part="answer",
    ),
    Section(
        "rank",
        "Ranking",
        "Best first. The score is the proposal's marks, corrected for each reviewer's bias and "
        "drawn towards the call's average where there is little evidence. Equal scores share a "
        "rank.",
    ),
    Section(
        "intervals",
        "Intervals",
        "90% intervals of each score and rank. Where two proposals' intervals overlap widely, the "
        "marks say little about their order.",
        part="appendix",
    ),
    Section(
        "discuss",
        "To discuss",
        "Proposals that the scores and the plain mean put on different sides of the funding line, "
        "and those with a review more than 2.5 standard errors from the others (the "
        "disagreement), after correcting for bias.",
    ),
    Section(
        "reviewers",
        "Reviewer bias",
        "A positive bias means higher marks than others would give; bias and noise are cautious "
        "estimates. Offset and scatter are what the reviewer's marks show by themselves, and the "
        "flags rest on those.",
    ),
    Section(
        "adjustments",
        "From mean to score",
        "Why a higher mean can lose: the mean mark plus three adjustments is the score. They "
        "allow for harsh or lenient reviewers, give erratic reviewers less weight, and draw a "
        "score with little evidence towards the call's average.",
        part="appendix",
    ),
    Section(
        "explanation",
        "Explanation",
        "How each review enters a score: its contribution is weight × (mark + correction). The "
        "correction removes the reviewer's bias. A proposal's weights add up to 1, and its "
        "contributions to its score.",
        part="workbook",
    ),
    Section(
        "criteria",
        "By criterion",
        "Each criterion scored alone. The plain mean decides whether a proposal passes; the "
        "probability that its true score meets the threshold is advice.",
        part="workbook",
    ),
    Section(
        "groups",
        "Groups",
        "These groups share no reviewer, so nothing shows whether a group with poor marks has "
        "weak proposals or harsh reviewers. The ranking gives each proposal's group.",
        part="appendix",
    ),
    Section(
        "stages",
        "Stages",
        "The rankings of the first and the last stage. Rise is the number of ranks gained.",
        part="appendix",
    ),
    Section(
        "stage_reviewers",
        "Reviewers by stage",
        "Each reviewer's bias and noise at the first and the last stage. A discussion should "
        "mainly shrink the biases.",
        part="appendix",
    ),
]
SECTIONS = {section.key: section for section in _SECTIONS}

_IN_MARKS = {
    **dict.fromkeys(("score", "mean_mark", "mark", "threshold", "bias", "offset", "scatter"), ""),
    **dict.fromkeys(("score_before", "score_after", "mean_mark_before", "mean_mark_after"), ""),
    **dict.fromkeys(("bias_before", "bias_after", "correction", "contribution"), ""),
    "score_low": "Score from",
    "score_high": "Score to",
    "sd": "Noise",
    "sd_before": "Noise before",
    "sd_after": "Noise after",
    "for_bias": "For reviewers' bias",
    "for_noise": "For reviewers' noise",
    "for_evidence": "Towards the average",
}


def build_styles(mark_format: str, money_format: str) -> dict[str, ColumnStyle]:
    return {name: ColumnStyle(heading, mark_format) for name, heading in _IN_MARKS.items()} | {
        **dict.fromkeys(("cost", "budget", "awarded", "left"), ColumnStyle("", money_format)),
        "amount": ColumnStyle("", money_format, has_total=True),
        "outcome": ColumnStyle(colours={"funded": "main", "pending": "accent"}),
        "decision": ColumnStyle(
            "By the marks", labels={"fund": "above line", "reject": "below line"}
        ),
        "rank_low": ColumnStyle("Rank from"),
        "rank_high": ColumnStyle("Rank to"),
        "reserve_order": ColumnStyle("Reserve no."),
        "draw_order": ColumnStyle("Draw no."),
        "p_funded": ColumnStyle("Within budget", "0%"),
        "p_pass": ColumnStyle("Probability of passing", "0%"),
        "share_by_lot": ColumnStyle("", "0%"),
        "weight": ColumnStyle("", "0.000"),
        "disagreement": ColumnStyle("", "0.0"),
        "proposal_ids": ColumnStyle("Which proposals"),
        "reviewer_ids": ColumnStyle("Which reviewers"),
    }

"""The settings of a ranking of proposals."""

from dataclasses import dataclass
from typing import Literal

from sejxl.core.options import CommonOptions, CommonSettings, Rule, declare_option


@dataclass(frozen=True, kw_only=True)
class RankingOptions(CommonOptions):
    best: str | None = declare_option(
        None,
        Rule(
            "Which end of the scale is best. It has no default, because a wrong guess would "
            "reverse the ranking.",
            choices=("high", "low"),
            aliases={"highest": "high", "higher": "high", "lowest": "low", "lower": "low"},
        ),
    )
    model: str = declare_option(
        "learned",
        Rule(
            "How the marks become scores.",
            choices=("learned", "paper", "discrete", "mean"),
            aliases={"plain mean": "mean", "average": "mean"},
        ),
    )
    lowest_mark: float | None = declare_option(
        None, Rule("The smallest mark on the scale.", "number", shapes_input=True)
    )
    highest_mark: float | None = declare_option(
        None, Rule("The largest mark on the scale.", "number", shapes_input=True)
    )
    grades: str | None = declare_option(
        None,
        Rule(
            "The mark that each letter grade stands for, such as A=5; B=4; C=3.",
            "text",
            shapes_input=True,
        ),
    )
    stage: str | None = declare_option(
        None, Rule("Where the marks have several stages, the one that ranks.", "text")
    )
    budget: float | None = declare_option(
        None,
        Rule(
            "How many proposals can be funded, or how much money.",
            "number",
            low=0,
            is_money=True,
            is_per_study=True,
        ),
    )
    budget_unit: str = declare_option(
        "proposals",
        Rule(
            "Whether a budget counts proposals or money.",
            choices=("proposals", "money"),
            aliases={"count": "proposals", "cost": "money"},
        ),
    )
    over_budget: str = declare_option(
        "stop",
        Rule(
            "Whether spending stops at a proposal that the remaining money cannot pay for, or "
            "skips it.",
            choices=("stop", "skip"),
        ),
    )
    decision_rule: str = declare_option(
        "lottery",
        Rule(
            "Whether proposals too close to the funding line enter a lottery, or the ranking "
            "alone decides.",
            choices=("lottery", "rank"),
            aliases={"ranking": "rank"},
        ),
    )
    lottery_interval: float = declare_option(
        0.5,
        Rule(
            "A proposal enters the lottery if its rank interval of this probability covers the "
            "funding line. A smaller value gives a smaller lottery.",
            "number",
            low=0,
            high=1,
        ),
    )
    lottery_seed: int | None = declare_option(
        None,
        Rule(
            "Draws the lottery. Choose it in a way that nobody can predict, once the marks are "
            "final; while it is blank nothing is drawn.",
            "whole",
            low=0,
            high=2**53,
        ),
    )
    reviews_per_proposal: int = declare_option(
        3, Rule("How many reviewers each proposal is assigned.", "whole", low=1, high=100)
    )


class RankingSettings(CommonSettings, total=False):
    """The keyword form of `RankingOptions`."""

    best: Literal["high", "low"] | None
    model: Literal["learned", "paper", "discrete", "mean"] | None
    lowest_mark: float | None
    highest_mark: float | None
    grades: str | None
    stage: str | None
    budget: float | None
    budget_unit: Literal["proposals", "money"] | None
    over_budget: Literal["stop", "skip"] | None
    decision_rule: Literal["lottery", "rank"] | None
    lottery_interval: float | None
    lottery_seed: int | None
    reviews_per_proposal: int | None

"""The settings of the Classical Model and its validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from sejxl.core.options import CommonOptions, CommonSettings, Rule, declare_option

Method = Literal[
    "equal",
    "global",
    "global_opt",
    "item",
    "item_opt",
    "user",
    "quantile_mean",
    "quantile_loss",
    "erf",
]


@dataclass(frozen=True, kw_only=True)
class WeightingOptions:
    """The settings of the studies in which experts get weights."""

    method: str = declare_option(
        "global_opt",
        Rule(
            "How the experts are weighted.",
            choices=get_args(Method),
            aliases={
                "equal weights": "equal",
                "global optimised": "global_opt",
                "item optimised": "item_opt",
                "user weights": "user",
                "quantile average": "quantile_mean",
                "expected relative frequency": "erf",
            },
        ),
    )
    cutoff: float = declare_option(
        0.0,
        Rule(
            "Experts who are calibrated below this get no weight. "
            "For the optimised methods it is the floor of the search.",
            "number",
            low=0,
            high=1,
            synonyms=("alpha", "significance level"),
        ),
    )


@dataclass(frozen=True, kw_only=True)
class ClassicalOptions(CommonOptions, WeightingOptions):
    overshoot: float = declare_option(
        0.1,
        Rule(
            "How far an item's range reaches beyond the outermost answers, as a share of their "
            "span.",
            "number",
            low=1e-9,
            high=10,
        ),
    )
    calibration_power: float = declare_option(
        1.0,
        Rule(
            "Below 1, calibration is tested as if there were fewer seeds.",
            "number",
            low=1e-9,
            high=1,
        ),
    )
    ties: str = declare_option(
        "stop",
        Rule(
            "What to do with equal quantiles in one answer: stop with an error, or spread them "
            "slightly apart.",
            choices=("stop", "spread"),
            shapes_input=True,
        ),
    )
    levels: tuple[float, ...] | None = declare_option(
        None,
        Rule("The decision maker's quantiles to report; blank for those elicited.", "levels"),
    )
    scrambles: int = declare_option(
        10_000,
        Rule(
            "How many random panels the Random Expert Hypothesis is tested against.",
            "whole",
            low=1,
            high=10_000_000,
        ),
    )
    up_to: int = declare_option(
        1, Rule("The most seeds or experts that robustness leaves out at a time.", "whole", low=1)
    )
    training: int | str | None = declare_option(
        None,
        Rule(
            "How many seeds cross-validation fits the weights on, or all for every number in "
            "turn; blank for 80% of them.",
            "whole",
            choices=("all",),
            low=1,
        ),
    )
    tails: str = declare_option(
        "panel",
        Rule(
            "How far the pool's tails reach: to the range of the whole panel, or of the experts "
            "with weight.",
            choices=("panel", "weighted"),
        ),
    )
    interval_level: float = declare_option(
        0.8,
        Rule(
            "The confidence to which four-step (IDEA) intervals are standardised.",
            "number",
            low=0.01,
            high=0.999,
            shapes_input=True,
        ),
    )
    field: str | None = declare_option(
        None,
        Rule(
            "The study's field, by which a summary of many studies is grouped.",
            "text",
            affects_results=False,
        ),
    )


class ClassicalSettings(CommonSettings, total=False):
    """The keyword form of `ClassicalOptions`."""

    method: Method | None
    cutoff: float | None
    overshoot: float | None
    calibration_power: float | None
    ties: Literal["stop", "spread"] | None
    levels: Sequence[float] | str | None
    scrambles: int | None
    up_to: int | None
    training: int | Literal["all"] | None
    tails: Literal["panel", "weighted"] | None
    interval_level: float | None
    field: str | None

"""How a setting is declared. Each numerical package declares its own in its `options` module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from math import inf
from typing import Any, Literal, TypedDict


@dataclass(frozen=True)
class Rule:
    """What a setting means and which values it takes.

    A value is one of `choices`, or else is read as `holds` says. `aliases` maps other spellings
    to choices. `shapes_input` marks a setting that changes how the tables are read.
    """

    help: str
    holds: Literal["choice", "number", "whole", "text", "levels", "numbers"] = "choice"
    choices: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    low: float = float("-inf")
    high: float = float("inf")
    shapes_input: bool = False
    synonyms: tuple[str, ...] = ()  # other names of the setting
    affects_results: bool = True
    is_money: bool = False
    is_per_study: bool = False  # a total, which several studies of one file cannot each have


Rules = Mapping[str, Rule]


def declare_option(default: object, rule: Rule) -> Any:
    """A field of an options class."""
    return field(default=default, metadata={"rule": rule})


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    """The settings of every kind of study."""

    random_seed: int = declare_option(
        0, Rule("Fixes the random draws, so that results repeat.", "whole", low=0, high=2**53)
    )
    title: str | None = declare_option(
        None, Rule("The study's title, on forms and reports.", "text", affects_results=False)
    )
    introduction: str | None = declare_option(
        None,
        Rule("A paragraph about the study, on forms and reports.", "text", affects_results=False),
    )
    contact: str | None = declare_option(
        None, Rule("Whom to ask, and where to send a form.", "text", affects_results=False)
    )
    deadline: str | None = declare_option(
        None, Rule("When forms are due.", "text", affects_results=False)
    )
    decimal: str | None = declare_option(
        None,
        Rule(
            "The decimal mark of numbers that are stored as text. Needed only if an error asks.",
            choices=("point", "comma"),
            aliases={"dot": "point", "period": "point", "full stop": "point"},
            shapes_input=True,
        ),
    )
    missing_values: tuple[float, ...] | Literal["none"] | None = declare_option(
        None,
        Rule(
            "Numbers that stand for no value. While it is blank, a code such as -999 is an error.",
            "numbers",
            choices=("none",),
            shapes_input=True,
        ),
    )


def describe_rule(rule: Rule) -> str:
    """The values that a setting takes, in words."""
    descriptions = {
        "choice": "",
        "text": "any text",
        "levels": "percentages, such as 5% 50% 95%",
        "numbers": "numbers, such as -999 -9999",
        "number": "a number",
        "whole": "a whole number",
    }
    description = descriptions[rule.holds]
    if rule.low > -inf:
        description += " above 0" if 0 < rule.low < 1e-6 else f" from {rule.low:,.16g}"
    if rule.high < inf:
        description += f" up to {rule.high:,.16g}"
    return " or ".join(filter(None, [description, *rule.choices]))


def get_option_rules(options_type: type) -> dict[str, Rule]:
    return {option.name: option.metadata["rule"] for option in fields(options_type)}


def get_option_defaults(options_type: type) -> dict[str, object]:
    return {option.name: option.default for option in fields(options_type)}


class CommonSettings(TypedDict, total=False):
    """The keyword form of `CommonOptions`."""

    random_seed: int | None
    title: str | None
    introduction: str | None
    contact: str | None
    deadline: str | None
    decimal: Literal["point", "comma"] | None
    missing_values: float | Sequence[float] | Literal["none"] | None
    mapping: Mapping[str, str] | None

"""The wording of a form's instructions and column hints, for each protocol."""

from collections.abc import Sequence

ANSWER_SHEET, GROUP_SHEET = "Your answers", "The group"

# By column of Answers: its header on the form, the hint above that, and its meaning.
_NAMED_COLUMNS = {
    "lower_limit": (
        "Lower limit",
        "surely\nnot lower",
        "you would be astonished by a lower value.",
    ),
    "upper_limit": (
        "Upper limit",
        "surely\nnot higher",
        "you would be astonished by a higher value.",
    ),
    "lowest": (
        "Lowest",
        "realistically",
        "realistically, the lowest that the true value could be.",
    ),
    "highest": ("Highest", "realistically", "realistically, the highest that it could be."),
    "best": ("Best", "between\nthe two", "your best estimate, between your lowest and highest."),
    "confidence": (
        "Confidence",
        "50 to 100\nper cent",
        "how sure you are, from 50 to 100 per cent, that the true value lies between your lowest "
        "and highest.",
    ),
}


def describe_column(name: str) -> tuple[str, str, str]:
    """Return the header, hint and meaning of a value column, such as "5%" or "best"."""
    if name in _NAMED_COLUMNS:
        return _NAMED_COLUMNS[name]
    percent = float(name[:-1])
    if percent == 50:
        return (
            name,
            "as likely\neither way",
            "the true value is as likely to be below this number as above it.",
        )
    chance = f"{min(percent, 100 - percent):.10g}% chance"
    direction, side = ("lower", "below") if percent < 50 else ("higher", "above")
    return (
        name,
        f"{chance}\nit is {direction}",
        f"you see a {chance} that the true value is {side} this number.",
    )


def list_instructions(
    columns: Sequence[str], *, is_later_round: bool, is_scored: bool
) -> list[tuple[str, Sequence[str]]]:
    levels = [name for name in columns if name.endswith("%")]
    advice = [
        "Start with the extremes: what could make the value surprisingly low, or high? Choose the "
        "middle last."
    ] * (len(columns) > 2)
    if len(levels) > 1:
        advice.append(
            f"Of 100 true values, about {float(levels[-1][:-1]) - float(levels[0][:-1]):.0f} "
            "should "
            f"lie between your {levels[0]} and {levels[-1]} numbers. Most people's ranges are too "
            "narrow for that."
        )
    advice.append(
        "Some true values may be known to the organisers. " * is_scored
        + "Say just what you believe, with no more and no less certainty than you have."
    )
    revising = [
        "Under the yellow cells stand your earlier answer and the group's, in which every expert "
        "counts equally. The group's is rounded, and is blank where fewer than three answered.",
        f'The sheet "{GROUP_SHEET}" shows the other experts\' ranges, without names, and any '
        "reasoning that the organisers have passed on.",
        "Change an answer only if you have reason to: the aim is not to agree. A yellow cell that "
        "you leave blank keeps your earlier number.",
    ]
    entering = [
        "Type only numbers, in the unit shown. If the unit is %, type 40 for 40%."
        + " When a row is complete, its numbers increase from left to right." * (len(levels) > 1),
        "The Check column tells you whether an answer is complete and in order."
        + " Leave a row blank only if you cannot answer at all." * (not is_later_round),
    ]
    opening = (
        f'The questions are on the sheet "{ANSWER_SHEET}". For each, say how uncertain you are '
        "about its true value."
    )
    return [
        ("", [opening]),
        ("In this round", revising if is_later_round else []),
        ("What the numbers mean", [f"{x}: {y}" for x, _, y in map(describe_column, columns)]),
        ("Judging well", advice),
        ("Filling it in", entering),
    ]

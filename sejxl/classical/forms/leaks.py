"""Find what a form would disclose: realisations, which items are seeds, and experts' names."""

import re
from collections.abc import Iterable, Sequence
from math import isclose, isfinite

from sejxl.classical.forms.questions import Question
from sejxl.classical.tables.items import Item
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import is_percent_unit
from sejxl.study.redaction import Redactor
from sejxl.tables.numbers import parse_number_text

_NUMBER = re.compile(
    r"(?<![\w.,])(\d{1,3}(?:[ '\u00a0\u202f]\d{3})+|\d+(?:[.,]\d+)*)([eE][-+]?\d+)?( ?%)?"
)
_NATURAL_BOUNDS = (0, 1, -1, 100, -100, 360)
# Fewer significant digits than this match another item's realisation by chance too often.
_MIN_DIGITS = 3


def report_realisations(
    questions: Sequence[Question],
    items: Sequence[Item],
    preface: str,
    is_allowed: bool,
    problems: Problems,
) -> None:
    """Report each realisation of `items` that the questions' texts or the `preface` contain."""
    sources: list[tuple[str, Item | None, str]] = [("Settings", None, preface)]
    sources += [(f"Item {x.item.id}", x.item, _join_texts(x)) for x in questions]
    seeds = [item for item in items if isfinite(item.realisation)]
    for location, owner, text in sources:
        for match in _NUMBER.finditer(text):
            digit_count = len(re.sub(r"\D", "", match[1]).strip("0"))
            spellings = (
                *parse_number_text(match[0])[:2],
                *parse_number_text(match[0].rstrip("% "))[:2],
            )
            numbers = {number for number in spellings if number is not None}
            for seed in seeds if digit_count >= _MIN_DIGITS else [x for x in seeds if x is owner]:
                value = abs(seed.realisation)
                if seed is owner and digit_count >= _MIN_DIGITS:
                    value = float(f"{value:.{digit_count}g}")
                if any(isclose(number, value, rel_tol=1e-9) for number in numbers):
                    message = f"the wording contains {match[0]}, the realisation of {seed.id}."
                    if is_allowed:
                        problems.add_warning(location, message)
                    else:
                        advice = "Reword it, or add --allow-leaks if this is a coincidence."
                        problems.add_error(location, f"{message} {advice}")


def warn_of_hints(questions: Sequence[Question], people: Iterable[str], problems: Problems) -> None:
    redactor = Redactor(people, keep_lower_case=True)
    for message, matches in (
        (
            "a min or max of {} is within 10% of the realisation, and the forms show it. Widen it "
            "unless it is a natural limit.",
            [x for x in questions if _has_revealing_bound(x.item)],
        ),
        (
            "the forms show the ids {}, since these have no question of their own. Make sure that "
            "the ids do not tell seeds from targets.",
            [x for x in questions if x.wording not in (x.item.question, x.item.label)],
        ),
        (
            "the realisation of {} is 1% or less. Experts type 40 for 40%, but a spreadsheet "
            "stores a typed 40% as 0.4.",
            [x for x in questions if is_percent_unit(x.item.unit) and 0 < x.item.realisation <= 1],
        ),
        (
            "the wording of {} contains an expert's name, which the other experts will see.",
            [x for x in questions if redactor.redact_text(_join_texts(x)) != _join_texts(x)],
        ),
    ):
        if matches:
            problems.add_warning("Items", message.format(format_list(x.item.id for x in matches)))


def _join_texts(question: Question) -> str:
    item = question.item
    return "\n".join([question.wording, item.unit, item.label, item.background, item.section])


def _has_revealing_bound(item: Item) -> bool:
    bounds = {item.lower, item.upper}.difference(_NATURAL_BOUNDS)
    return any(isclose(bound, item.realisation, rel_tol=0.1) for bound in bounds)
